import type { Child } from "hono/jsx/dom";
import type { Belay } from "../../../client/belay.ts";
import { SCRIPT_LACKS } from "../../../protocol/action-words.ts";
import type { Action, Write } from "../../../protocol/actions.ts";
import type { SessionEvent } from "../../../protocol/events.ts";
import type { Replay } from "../../../protocol/replies.ts";
import { ActionLine, RequestLine } from "../../approval.tsx";
import { Address } from "../../interrupt.tsx";
import { usePolled } from "../hooks.ts";
import { Clock, Empty, Rows, saveFile } from "../parts.tsx";

interface Source {
  belay: Belay;
  id: string;
}

export function WriteLine({ write }: { write: Write }) {
  const { status, in_doubt } = write;
  const tone = in_doubt ? "warn" : status === null ? "plain" : status < 400 ? "good" : "bad";
  return (
    <>
      <span class="grow">
        <RequestLine {...write} />
      </span>
      {write.by === "person" && <span class="hint">by a person</span>}
      {write.by === "agent" && write.action_id === null && <span class="hint">by the page itself</span>}
      <span class={`badge ${tone}`}>{in_doubt ? "in doubt" : (status ?? "no answer")}</span>
    </>
  );
}

/** Stands above the views, since what was done on the sites matters more than how. */
export function Actions({ actions }: { actions: Action[] }) {
  if (actions.length === 0) return null;
  return (
    <section class="held">
      <h2>Actions</h2>
      <ol class="rows deeds" aria-label="Actions">
        {actions.map((action) => (
          <ActionRow key={action.id} action={action} />
        ))}
      </ol>
    </section>
  );
}

function ActionRow({ action }: { action: Action }) {
  const { step, writes, unsent } = action;
  return (
    <li>
      <details>
        <summary class="row">
          <span class="hint">Step {step}</span>
          <ActionLine action={action} />
        </summary>
        {writes.map((write) => (
          <p class="row">
            <WriteLine write={write} />
          </p>
        ))}
        {unsent && (
          <p class="row">
            <span class="grow">
              <RequestLine {...unsent} />
            </span>
            <span class="badge plain">not sent: {unsent.reason.replaceAll("_", "-")}</span>
          </p>
        )}
      </details>
    </li>
  );
}

export function Writes({ belay, id }: Source) {
  const { value, error } = usePolled(() => belay.writes(id), [id]);
  const rows = value?.map((write) => (
    <li class="row" key={write.id}>
      <span class="hint">Step {write.step}</span>
      <WriteLine write={write} />
    </li>
  ));
  return (
    <Log
      name="Writes"
      rows={rows}
      error={error}
      about="Each request that can change something on a site is listed here."
    />
  );
}

export function SafePoints({ belay, id }: Source) {
  const { value, error } = usePolled(() => belay.safePoints(id), [id]);
  const rows = value?.map((point) => (
    <li class="row" key={point.id}>
      <span class="hint">Step {point.step}</span>
      <span class="grow">
        <Address url={point.url ?? "No page"} />
      </span>
      {point.consumed && <span class="badge plain">consumed</span>}
      <Clock at={point.at} />
    </li>
  ));
  return (
    <Log
      name="Safe points"
      rows={rows}
      error={error}
      about="These are the moments from which a run can go on after a wait or a crash."
    />
  );
}

export function Events({ events }: { events: SessionEvent[] }) {
  const rows = events.toReversed().map(({ seq, at, type, data }) => (
    <li class="row" key={seq}>
      <span class="hint">{seq}</span>
      <strong>{type}</strong>
      <Clock at={at} />
      <code class="grow prose">{JSON.stringify(data)}</code>
    </li>
  ));
  return <Log name="Events" rows={rows} about="They are on their way." />;
}

export function Script({ script }: Pick<Replay, "script">) {
  if (script.length === 0) return <Empty title="No script">It grows with each step that succeeds.</Empty>;
  const text = `[\n${script.map((step) => `  ${JSON.stringify(step)}`).join(",\n")}\n]\n`;
  return (
    <div class="card">
      <div class="spread">
        <p class="muted">As the script of a new task, this repeats the run with no tokens.</p>
        <button type="button" class="small" onClick={() => saveFile("script.json", new Blob([text]))}>
          Download script
        </button>
      </div>
      <p class="notice warn">{SCRIPT_LACKS} Saving the run as a routine keeps them.</p>
      <pre>{text}</pre>
    </div>
  );
}

function Log({ about, ...list }: { name: string; rows?: Child[]; error?: Error; about: string }) {
  return <Rows {...list} empty={<Empty title={`No ${list.name.toLowerCase()}`}>{about}</Empty>} />;
}
