import { useEffect, useRef, useState } from "hono/jsx/dom";
import type { Belay } from "../../../client/belay.ts";
import { sleep } from "../../../client/transport.ts";
import type { Action } from "../../../protocol/actions.ts";
import type { SessionEvent } from "../../../protocol/events.ts";
import type { Replay } from "../../../protocol/replies.ts";
import type { Session } from "../../../protocol/session.ts";
import { toError } from "../hooks.ts";

/** A stream would hold one of the six connections that a browser makes to a host, so the view asks instead. */
const BUSY_MS = 400;
const IDLE_MS = 2000;
const KEPT_EVENTS = 1000;

export interface Watched extends Omit<Replay, "has_more"> {
  session: Session;
  actions: Action[];
  events: SessionEvent[];
}

/** Keeps a session, its steps, its actions and its latest events up to date for as long as the view is shown. */
export function useSession(belay: Belay, id: string) {
  const [state, setState] = useState<{ watched?: Watched; error?: Error }>({});
  const wake = useRef(() => {});

  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    const events: SessionEvent[] = [];
    let replay: Replay = { steps: [], script: [], has_more: false };

    /** Gives the earliest step whose writes have changed. */
    async function readEvents({ last_seq }: Session): Promise<number> {
      let earliest = Infinity;
      for (let after = Math.max(events.at(-1)?.seq ?? 0, last_seq - KEPT_EVENTS); after < last_seq; ) {
        const page = await belay.eventPage(id, { after, signal });
        events.push(...page.events);
        after = page.events.at(-1)?.seq ?? last_seq;
        for (const { type, data } of page.events)
          if (type === "progress" && data.kind === "write") earliest = Math.min(earliest, data.write.step);
      }
      events.splice(0, events.length - KEPT_EVENTS);
      return earliest;
    }

    async function read(before: Session | undefined): Promise<Watched> {
      const session = await belay.get(id, { signal });
      const earliest = await readEvents(session);
      // A write can fall into doubt as its run ends, which makes no event. The last steps may still gain results.
      const settled = session.writes_in_doubt === before?.writes_in_doubt ? replay.steps.slice(0, -2) : [];
      let steps = settled.filter(({ step }) => step < earliest);
      do {
        replay = await belay.replay(id, { after: steps.at(-1)?.step, signal });
        steps = [...steps, ...replay.steps];
        replay.steps = steps;
      } while (replay.has_more);
      const actions = await belay.actions(id, { signal });
      return { session, actions, steps, script: replay.script, events: [...events] };
    }

    async function keepReading() {
      for (let latest: Session | undefined; !signal.aborted; ) {
        const woken = new Promise<void>((resolve) => {
          wake.current = resolve;
        });
        const news = await read(latest).then(
          (watched) => ({ watched, error: undefined }),
          (thrown) => ({ error: toError(thrown) }),
        );
        if (!signal.aborted) setState((old) => ({ ...old, ...news }));
        // After a failure, all steps are read again.
        latest = "watched" in news ? news.watched.session : undefined;
        const pauseMs = latest?.status === "running" || latest?.status === "queued" ? BUSY_MS : IDLE_MS;
        // A forgotten tab must not keep a parked session awake.
        do {
          if (await Promise.race([woken.then(() => true), sleep(pauseMs)])) break;
        } while (document.hidden && !signal.aborted);
      }
    }
    void keepReading();
    return () => stop.abort();
  }, [id]);

  return { ...state, refresh: () => wake.current?.() };
}
