import { type Child, useEffect, useState } from "hono/jsx/dom";
import type { Status } from "../../protocol/lifecycle.ts";

export const STATUS_LOOKS: Record<Status, [label: string, tone: string]> = {
  queued: ["Queued", "plain"],
  running: ["Running", "busy"],
  waiting_human: ["Needs a person", "warn"],
  completed: ["Completed", "good"],
  error: ["Error", "bad"],
  cancelled: ["Cancelled", "plain"],
};

export function StatusBadge({ status, success }: { status: Status; success?: boolean | null }) {
  const [label, tone] = status === "completed" && success === false ? ["Unsuccessful", "bad"] : STATUS_LOOKS[status];
  return <span class={`badge ${tone}`}>{label}</span>;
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

export function Clock({ at }: { at: string }) {
  return (
    <time class="hint" datetime={at} title={at}>
      {new Date(at).toLocaleTimeString()}
    </time>
  );
}

export function toError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown));
}

/** Runs what a button or a form starts, and keeps its progress and its failure for the view. */
export function useAction() {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  function run(action: () => Promise<unknown>): void {
    setState({ busy: true });
    action().then(
      () => setState({ busy: false }),
      (thrown) => setState({ busy: false, error: toError(thrown) }),
    );
  }
  function submit(action: (typed: Record<string, string>, form: HTMLFormElement) => Promise<unknown>) {
    return (event: Event) => {
      event.preventDefault();
      const form = event.target;
      if (state.busy || !(form instanceof HTMLFormElement && event instanceof SubmitEvent)) return;
      const entries = [...new FormData(form, event.submitter)].map(([name, value]) => [name, String(value)]);
      run(() => action(Object.fromEntries(entries), form));
    };
  }
  return { ...state, run, submit };
}

const POLL_MS = 2000;

/** Loads now, and again and again while the page is in view. A failure keeps the last value. */
export function usePolled<Value>(load: () => Promise<Value>, inputs: unknown[]) {
  const [state, setState] = useState<{ value?: Value; error?: Error }>({});
  useEffect(() => {
    let wanted = true;
    async function poll() {
      if (!wanted) return;
      if (!document.hidden) {
        const news = await load().then(
          (value) => ({ value, error: undefined }),
          (thrown) => ({ error: toError(thrown) }),
        );
        if (wanted) setState((old) => ({ ...old, ...news }));
      }
      setTimeout(poll, POLL_MS);
    }
    void poll();
    return () => {
      wanted = false;
    };
  }, inputs);
  return state;
}

export function saveFile(name: string, contents: Blob): void {
  // As its own type, a site's HTML file could be opened as a page of the console's origin.
  const href = URL.createObjectURL(new Blob([contents], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
