import { useEffect, useState } from "hono/jsx/dom";
import type { Belay } from "../../../client/belay.ts";
import { hasEnded } from "../../../protocol/lifecycle.ts";
import { formatCost, formatCount, formatTime, formatValues, shorten } from "../../format.ts";
import { TASK_CHARS, WholeTask } from "../../interrupt.tsx";
import { useAction, useOneStart, usePolled, useTitle } from "../hooks.ts";
import { Absent, isGone, Problem, STATUS_LOOKS, Stats, StatusBadge, saveFile, Tabs } from "../parts.tsx";
import { Asked, type SessionProps } from "./asked.tsx";
import { Actions, Events, SafePoints, Script, Writes } from "./logs.tsx";
import { Steps } from "./steps.tsx";
import { useSession } from "./use-session.ts";

const VIEWS = ["Steps", "Writes", "Safe points", "Events", "Script"] as const;
const INPUT_CHARS = 1000;

export function SessionView({ belay, id, readOnly }: { belay: Belay; id: string; readOnly?: boolean }) {
  const { watched, error, refresh } = useSession(belay, id);
  const [view, setView] = useState<(typeof VIEWS)[number]>("Steps");
  const status = watched?.session.status;
  useTitle(status ? STATUS_LOOKS[status][0] : "Run");
  if (!watched || isGone(error)) {
    return (
      <Absent noun="run" error={error}>
        It was erased, or the link is wrong or too old. {!readOnly && <a href="#/">Show all runs</a>}
      </Absent>
    );
  }
  const { session, steps } = watched;
  const task = session.task ?? (session.routine ? `The routine ${session.routine.name}` : "A script or a program");
  const takesMessages = status !== "cancelled" && !(status === "completed" && session.model === "script");
  const warnings = session.result?.warnings ?? [];
  const props = { belay, session, readOnly, refresh };
  return (
    <main class="page">
      <div class="spread">
        <div class="actions" role="status">
          <StatusBadge status={session.status} success={session.result?.success} />
          {warnings.length > 0 && <span class="badge warn">{formatCount(warnings.length, "warning")}</span>}
          <code class="muted">{session.id}</code>
        </div>
        {!readOnly && <Commands {...props} />}
      </div>
      <div>
        <h1 dir="auto">{shorten(task, TASK_CHARS)}</h1>
        <WholeTask task={task} />
      </div>
      <Figures {...props} />
      {!readOnly && <GivenInput {...props} />}
      <Problem error={error} />
      {session.writes_in_doubt > 0 && (
        <p class="notice warn">
          <strong>{formatCount(session.writes_in_doubt, "write")} in doubt.</strong> The site may have acted although
          the page does not show it. See Writes below.
        </p>
      )}
      {session.interrupt && <Asked key={session.interrupt.safe_point_id} {...props} interrupt={session.interrupt} />}
      <Outcome {...props} />
      <Actions actions={watched.actions} />
      {!readOnly && takesMessages && <Composer {...props} />}
      <Tabs label="Views of this run" names={VIEWS} chosen={view} onChoose={setView} />
      <div>
        {view === "Steps" && <Steps belay={belay} id={id} steps={steps} status={session.status} />}
        {view === "Writes" && <Writes belay={belay} id={id} />}
        {view === "Safe points" && <SafePoints belay={belay} id={id} />}
        {view === "Events" && <Events events={watched.events} />}
        {view === "Script" && <Script script={watched.script} />}
      </div>
    </main>
  );
}

function Figures({ session, readOnly }: SessionProps) {
  const { usage, routine, batch_id } = session;
  const link = (path: string, text: string) => (readOnly ? text : <a href={`#/${path}`}>{text}</a>);
  const metadata = Object.entries(session.metadata).map(([key, value]) => `${key}=${value}`);
  return (
    <Stats
      values={{
        "Place in queue": session.queue_position ?? undefined,
        Routine: routine
          ? link(`routines/${routine.name}?version=${routine.version}`, `${routine.name}@${routine.version}`)
          : undefined,
        Batch: batch_id ? link(`batches/${batch_id}`, shorten(batch_id, 12)) : undefined,
        Model: session.model === "script" ? "none" : session.model,
        Run: session.run > 1 ? session.run : undefined,
        Steps: session.step,
        Tokens: (usage.input_tokens + usage.output_tokens).toLocaleString("en"),
        Cost: formatCost(usage.cost_usd),
        Browser: `${Math.round(usage.browser_seconds)} s${session.browser === "none" ? "" : `, ${session.browser}`}`,
        Started: formatTime(session.created_at),
        Metadata: metadata.join(", ") || undefined,
      }}
    />
  );
}

/** Whoever answers a batch's row needs to know which row it is. */
function GivenInput({ belay, session }: SessionProps) {
  const { value } = usePolled(() => belay.assignment(session.id), [], { once: true });
  const input = formatValues(value?.input ?? {});
  return input ? <Stats values={{ Input: shorten(input, INPUT_CHARS) }} /> : null;
}

function Commands({ belay, session, refresh }: SessionProps) {
  const { id, status } = session;
  const { busy, error, press } = useAction();
  function command(question: string | undefined, action: () => Promise<unknown>) {
    return press(() => action().then(refresh), question);
  }
  // The run goes on to its next safe point, which can take a while.
  const [pausing, setPausing] = useState(false);
  useEffect(() => setPausing(false), [status]);
  const pause = command(undefined, () => belay.pause(id).then((now) => setPausing(now.status === "running")));
  const cancel = command("Cancel this run? It cannot be continued afterwards.", () => belay.cancel(id));
  const erase = command("Erase this run, with its steps and files, for good?", async () => {
    await belay.delete(id);
    location.hash = "/";
  });
  return (
    <div class="actions">
      <a class="hint" href={session.links.watch} target="_blank" rel="noreferrer">
        Read-only link
      </a>
      {hasEnded(status) && !session.routine && (
        <a class="button small" href={`#/sessions/${id}/save`}>
          Save as routine
        </a>
      )}
      {status === "running" && (
        <button type="button" class="small" disabled={busy || pausing} onClick={pause}>
          {pausing ? "Pausing…" : "Pause"}
        </button>
      )}
      <button type="button" class="small danger" disabled={busy} onClick={hasEnded(status) ? erase : cancel}>
        {hasEnded(status) ? "Erase" : "Cancel"}
      </button>
      <Problem error={error} />
    </div>
  );
}

function Outcome({ belay, session: { result, error, files }, readOnly }: SessionProps) {
  const download = useAction();
  if (!result && !error && files.length === 0) return null;
  const warnings = result?.warnings ?? [];
  const tone = result?.success ? (warnings.length > 0 ? "warn" : "good") : result || error ? "bad" : "plain";
  const save = (id: string, name: string) => async () => saveFile(name, await (await belay.downloadFile(id)).blob());
  return (
    <section class={`card outcome ${tone}`} aria-label="Outcome">
      <h2>{result ? "Result" : error ? `Stopped: ${error.code}` : "Downloads so far"}</h2>
      {warnings.length > 0 && (
        <div class="notice warn" role="alert">
          <strong>Read this before you rely on the result</strong>
          <ul>
            {warnings.map(({ message }) => (
              <li class="prose">{message}</li>
            ))}
          </ul>
        </div>
      )}
      {(result || error) && <p class="prose">{result?.message ?? error?.message}</p>}
      {error?.progress && (
        <details>
          <summary>How far it got</summary>
          <pre>{error.progress}</pre>
        </details>
      )}
      {result?.data != null && <pre>{JSON.stringify(result.data, null, 2)}</pre>}
      {files.map(({ id, name, size }) => (
        <p key={id} class="actions">
          <bdi>{name}</bdi>
          <span class="hint">{formatCount(size, "byte")}</span>
          {!readOnly && (
            <button
              type="button"
              class="small"
              aria-label={`Download ${name}`}
              onClick={download.press(save(id, name))}
            >
              Download
            </button>
          )}
        </p>
      ))}
      <Problem error={download.error} />
    </section>
  );
}

function Composer({ belay, session, refresh }: SessionProps) {
  const { busy, error, submit } = useAction();
  const once = useOneStart("Events");
  const [sentIn, setSentIn] = useState("");
  const moment = `${session.run} ${session.step}`;
  const label = hasEnded(session.status) ? "Follow up or retry" : "Steer the agent";
  const send = submit(async ({ text = "" }, form) => {
    await once.send((options) => belay.message(session.id, text, { ...options, retrySeconds: 5 }));
    once.renew();
    form.reset();
    setSentIn(moment);
    refresh();
  });
  return (
    <form onSubmit={send}>
      <div class="composer">
        <input name="text" aria-label={label} placeholder={`${label}…`} autocomplete="off" required />
        <button type="submit" disabled={busy}>
          Send
        </button>
      </div>
      {sentIn === moment && (
        <p class="hint" role="status">
          {session.model === "script"
            ? "Sent. The script stops before its next step."
            : "Sent. The agent reads it before its next step."}
        </p>
      )}
      <Problem error={error} />
    </form>
  );
}
