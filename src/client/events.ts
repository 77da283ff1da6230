import { createParser } from "eventsource-parser";
import type { SessionEvent } from "../protocol/events.ts";
import { hasEnded } from "../protocol/lifecycle.ts";
import type { Session } from "../protocol/session.ts";
import { BelayError } from "./error.ts";
import { backOff, type RequestOptions, sleep, type Transport } from "./transport.ts";

/** The service sends pings, so a stream that stays silent for this long is dead. */
const SILENCE_MS = 75_000;

/** Yields each event after `after` once and in order, across any number of connections, until the session has ended. */
export async function* streamEvents(
  transport: Transport,
  path: string,
  { after = 0, signal, retrySeconds }: RequestOptions & { after?: number },
): AsyncGenerator<SessionEvent, void> {
  let heardAt = Date.now();
  for (let quietTries = 0; ; quietTries++) {
    const hangUp = new AbortController();
    const response = await transport.open("GET", `${path}/events`, {
      query: { after },
      headers: { accept: "text/event-stream" },
      signal: AbortSignal.any(signal ? [signal, hangUp.signal] : [hangUp.signal]),
      retrySeconds,
    });
    retrySeconds = transport.reconnectSeconds;
    try {
      for await (const event of readMessages(response, hangUp)) {
        quietTries = 0;
        if (event.seq > after) {
          after = event.seq;
          signal?.throwIfAborted();
          yield event;
        }
        heardAt = Date.now();
      }
    } finally {
      hangUp.abort();
    }
    // A proxy's cut looks like a normal close, so only the session can say whether more is to come.
    const session = await transport.json<Session>("GET", path, { signal, retrySeconds });
    if (hasEnded(session.status) && session.last_seq <= after) return;
    if (Date.now() - heardAt > SILENCE_MS + retrySeconds * 1000) {
      throw transport.unreachable(new Error("its event stream keeps closing"));
    }
    await sleep(backOff(quietTries), signal);
  }
}

/** Ends quietly when the connection does, however it does. Pings come through too, without a `seq`. */
async function* readMessages(response: Response, hangUp: AbortController): AsyncGenerator<SessionEvent> {
  if (!response.body || !response.headers.get("content-type")?.startsWith("text/event-stream")) {
    throw new BelayError("bad_reply", "The events did not come as a stream. Check the address.");
  }
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const messages: SessionEvent[] = [];
  const parser = createParser({ onEvent: ({ data }) => messages.push(JSON.parse(data)) });
  for (;;) {
    const silence = setTimeout(() => hangUp.abort(), SILENCE_MS);
    const chunk = await reader.read().catch(() => undefined);
    clearTimeout(silence);
    if (!chunk || chunk.done) return;
    parser.feed(chunk.value);
    yield* messages.splice(0);
  }
}
