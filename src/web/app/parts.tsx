import type { Child } from "hono/jsx/dom";
import { BelayError } from "../../client/error.ts";
import type { Status } from "../../protocol/lifecycle.ts";

export type Look = [label: string, tone: string];

export const STATUS_LOOKS: Record<Status, Look> = {
  queued: ["Queued", "plain"],
  running: ["Running", "busy"],
  waiting_human: ["Needs a person", "warn"],
  completed: ["Completed", "good"],
  error: ["Error", "bad"],
  cancelled: ["Cancelled", "plain"],
};

export function Badge({ look: [label, tone] }: { look: Look }) {
  return <span class={`badge ${tone}`}>{label}</span>;
}

export function StatusBadge({ status, success }: { status: Status; success?: boolean | null }) {
  return <Badge look={status === "completed" && success === false ? ["Unsuccessful", "bad"] : STATUS_LOOKS[status]} />;
}

export function Stats({ values }: { values: Record<string, Child> }) {
  const shown = Object.entries(values).filter(([, value]) => value !== undefined);
  return (
    <dl class="stats">
      {shown.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Empty({ title, children }: { title: string; children?: Child }) {
  return (
    <p class="empty">
      <strong>{title}</strong> {children}
    </p>
  );
}

export function Problem({ error }: { error: Error | undefined }) {
  if (!error) return null;
  return (
    <p class="notice bad" role="alert">
      {error.message}
    </p>
  );
}

/** A list that may still be loading, or be empty. After a failure it keeps the rows that it had. */
export function Rows({ name, rows, error, empty }: { name: string; rows?: Child[]; error?: Error; empty: Child }) {
  return (
    <>
      <Problem error={error} />
      {!rows ? (
        !error && <p class="muted">Loading…</p>
      ) : rows.length === 0 ? (
        empty
      ) : (
        <ol class="rows" aria-label={name}>
          {rows}
        </ol>
      )}
    </>
  );
}

/** The inside of a list's row: one line that names it, and its facts below. */
export function Summary({ title, facts }: { title: Child; facts: (string | false | null)[] }) {
  return (
    <span class="grow">
      <span class="clip">{title}</span>
      <span class="hint clip">{facts.filter(Boolean).join(" · ")}</span>
    </span>
  );
}

/** Stands in for a page until what it shows has loaded, and once that is gone. */
export function Absent({ noun, error, children }: { noun: string; error?: Error; children: Child }) {
  return (
    <main class="page">
      {isGone(error) ? (
        <div class="empty">
          <h1>This {noun} is not here</h1>
          <p>{children}</p>
        </div>
      ) : error ? (
        <Problem error={error} />
      ) : (
        <p class="muted">Loading…</p>
      )}
    </main>
  );
}

export function isGone(error: Error | undefined): boolean {
  return error instanceof BelayError && ["not_found", "link_expired"].includes(error.code);
}

export function Tabs<Name extends string>(props: {
  label: string;
  names: readonly Name[];
  chosen: Name;
  onChoose: (name: Name) => void;
}) {
  return (
    <nav class="views" aria-label={props.label}>
      {props.names.map((name) => (
        <button
          type="button"
          aria-pressed={name === props.chosen ? "true" : "false"}
          onClick={() => props.onChoose(name)}
        >
          {name}
        </button>
      ))}
    </nav>
  );
}

export function Clock({ at }: { at: string }) {
  return (
    <time class="hint" datetime={at} title={at}>
      {new Date(at).toLocaleTimeString()}
    </time>
  );
}

export function saveFile(name: string, contents: Blob): void {
  // As its own type, a site's HTML file could be opened as a page of the console's origin.
  const href = URL.createObjectURL(new Blob([contents], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
