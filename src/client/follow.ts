import type { SessionEvent } from "../protocol/events.ts";
import type { Interrupt, Session } from "../protocol/session.ts";
import { BelayError } from "./error.ts";
import { streamEvents } from "./events.ts";
import type { Transport } from "./transport.ts";

/** How often one interrupt is put to `onInterrupt` while its answers do not fit. */
const ANSWER_ATTEMPTS = 5;
/** Someone else answered first, or the session ended meanwhile. The events say how it goes on. */
const OVERTAKEN = ["safe_point_consumed", "stale_safe_point", "session_ended"];

export type Answer = Record<string, unknown>;

export interface InterruptContext {
  session: Session;
  /** Aborts once the interrupt needs no answer any more, so that a prompt can close. */
  signal: AbortSignal;
  /** Why the previous answer did not fit. */
  refusal?: BelayError;
}

export interface FollowOptions {
  /** Returns the answer, or nothing to leave it to whoever has `respond_url`. Any answer ends a pause. */
  // biome-ignore lint/suspicious/noConfusingVoidType: a handler that only passes the link on has no return statement.
  onInterrupt?(interrupt: Interrupt, context: InterruptContext): Answer | void | Promise<Answer | void>;
  onEvent?(event: SessionEvent): unknown;
  /** `onEvent` gets the events after this `seq`. */
  after?: number;
  signal?: AbortSignal;
}

/** Follows a session to its end. Events keep flowing while `onInterrupt` waits for a person. */
export async function followSession(transport: Transport, path: string, options: FollowOptions): Promise<Session> {
  const stop = new AbortController();
  const signal = AbortSignal.any(options.signal ? [options.signal, stop.signal] : [stop.signal]);
  const patient = { signal, retrySeconds: transport.reconnectSeconds };
  let asking = new AbortController();

  function ask(session: Session): void {
    const open = AbortSignal.any([signal, asking.signal]);
    putToHandler(transport, path, options, { session, signal: open }).catch((error) => {
      if (!open.aborted) stop.abort(error);
    });
  }

  try {
    let session = await transport.json<Session>("GET", path, { signal });
    ask(session);
    for await (const event of streamEvents(transport, path, { ...patient, after: options.after })) {
      await options.onEvent?.(event);
      // The session that was last read already reflects the events up to its own `last_seq`.
      if (event.seq <= session.last_seq) continue;
      if (event.type === "interrupt" || (event.type === "state" && event.data.previous === "waiting_human")) {
        const asked = session.interrupt?.safe_point_id;
        session = await transport.json<Session>("GET", path, patient);
        if (session.interrupt?.safe_point_id === asked) continue;
        asking.abort();
        asking = new AbortController();
        ask(session);
      }
    }
    return await transport.json<Session>("GET", path, patient);
  } finally {
    stop.abort();
  }
}

async function putToHandler(transport: Transport, path: string, options: FollowOptions, context: InterruptContext) {
  const { interrupt } = context.session;
  if (!interrupt || interrupt.answered) return;
  const { signal } = context;
  let refusal: BelayError | undefined;
  for (let attempt = 1; ; attempt++) {
    const answer = await options.onInterrupt?.(interrupt, { ...context, refusal });
    if (!answer || signal.aborted) return;
    const { safe_point_id, kind } = interrupt;
    const [command, json] = kind === "pause" ? ["resume", { safe_point_id }] : ["respond", { safe_point_id, answer }];
    try {
      await transport.json("POST", `${path}/${command}`, { json, signal, retrySeconds: transport.reconnectSeconds });
      return;
    } catch (error) {
      if (!(error instanceof BelayError)) throw error;
      if (OVERTAKEN.includes(error.code)) return;
      if (error.code !== "invalid_answer" || attempt === ANSWER_ATTEMPTS) throw error;
      refusal = error;
    }
  }
}
