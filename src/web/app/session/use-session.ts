import { useEffect, useRef, useState } from "hono/jsx/dom";
import type { Belay } from "../../../client/belay.ts";
import { sleep } from "../../../client/transport.ts";
import type { Action } from "../../../protocol/actions.ts";
import type { SessionEvent } from "../../../protocol/events.ts";
import type { Replay } from "../../../protocol/replies.ts";
import type { Session } from "../../../protocol/session.ts";
import { toError } from "../hooks.ts";

/** A place in the queue, a late screenshot and a follow-up from elsewhere come without an event. */
const IDLE_MS = 3000;
/** Many events in a burst cause one reading. */
const BURST_MS = 200;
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
    let listening = false;

    async function listen(after: number) {
      listening = true;
      for await (const event of belay.events(id, { after, signal })) {
        if (events.push(event) > KEPT_EVENTS) events.shift();
        wake.current?.();
      }
    }

    async function read(): Promise<Watched> {
      const session = await belay.get(id, { signal });
      const heard = events.at(-1)?.seq ?? Math.max(0, session.last_seq - KEPT_EVENTS);
      if (!listening && heard < session.last_seq) {
        // The next reading shows a lasting failure, and listens again.
        void listen(heard)
          .catch(() => {})
          .then(() => {
            listening = false;
          });
      }
      // The last steps may still gain results and screenshots.
      let steps = replay.steps.slice(0, -2);
      do {
        replay = await belay.replay(id, { after: steps.at(-1)?.step, signal });
        steps = [...steps, ...replay.steps];
        replay.steps = steps;
      } while (replay.has_more);
      const actions = await belay.actions(id, { signal });
      return { session, actions, steps, script: replay.script, events: [...events] };
    }

    async function keepReading() {
      while (!signal.aborted) {
        const woken = new Promise<void>((resolve) => {
          wake.current = resolve;
        });
        const news = await read().then(
          (watched) => ({ watched, error: undefined }),
          (thrown) => ({ error: toError(thrown) }),
        );
        if (!signal.aborted) setState((old) => ({ ...old, ...news }));
        await sleep(BURST_MS);
        // A forgotten tab must not keep a parked session awake.
        do {
          if (await Promise.race([woken.then(() => true), sleep(IDLE_MS)])) break;
        } while (document.hidden && !signal.aborted);
      }
    }
    void keepReading();
    return () => stop.abort();
  }, [id]);

  return { ...state, refresh: () => wake.current?.() };
}
