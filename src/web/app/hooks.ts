import { useEffect, useState } from "hono/jsx/dom";
import { makeKey } from "../../client/calls.ts";
import { BelayError } from "../../client/error.ts";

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
  /** For a button. With a question, the reader has to agree first. */
  function press(action: () => Promise<unknown>, question?: string) {
    return () => (!question || confirm(question)) && run(action);
  }
  return { ...state, press, submit, clear: () => setState({ busy: state.busy }) };
}

/** Every press of one form sends the same key, so that a press after a lost reply finds what the first one started. */
export function useOneStart(list: string) {
  const [idempotencyKey, setKey] = useState(makeKey);
  return {
    renew: () => setKey(makeKey()),
    send: <Reply>(start: (options: { idempotencyKey: string }) => Promise<Reply>) =>
      start({ idempotencyKey }).catch((error) => {
        if (!(error instanceof BelayError && error.code === "idempotency_conflict")) throw error;
        throw new Error(`An earlier press went through, with what the form held then. Look for it under ${list}.`);
      }),
  };
}

const POLL_MS = 2000;

/** Loads now, and again and again while the page is in view, or `once` until it succeeds. A failure keeps the last value of the same inputs. */
export function usePolled<Value>(load: () => Promise<Value>, inputs: unknown[], { once = false } = {}) {
  const [state, setState] = useState<{ value?: Value; error?: Error }>({});
  const [round, setRound] = useState(0);
  useEffect(() => () => setState({}), inputs);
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
        if (once && !news.error) return;
      }
      setTimeout(poll, POLL_MS);
    }
    void poll();
    return () => {
      wanted = false;
    };
  }, [round, ...inputs]);
  return { ...state, refresh: () => setRound((last) => last + 1) };
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Belay`;
  }, [title]);
}
