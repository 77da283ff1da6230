// One route, three ways: a page of JSON, a WebSocket, or server-sent events.
import type { Context } from "hono";
import { MORE_TO_COME } from "../durable/env.ts";
import { connectToSession, sessionOf } from "../durable/session-stub.ts";
import { parseOrRefuse } from "../protocol/errors.ts";
import { PING } from "../protocol/events.ts";
import { PageQuery } from "../protocol/requests.ts";
import { type App, readQuery } from "./context.ts";

const HEARTBEAT_MS = 15_000;
/** A reader who falls this far behind loses its socket, and gets the rest from the log when it reads again. */
const BUFFER_CHARS = 256 * 1024;

export async function serveEvents(c: Context<App>): Promise<Response> {
  const { sessionId, caller } = c.var;
  const lastSeen = c.req.header("last-event-id")?.trim();
  const page = parseOrRefuse(PageQuery, { ...readQuery(c), ...(lastSeen && { after: lastSeen }) });
  const connect = (after: number, paged: boolean) => connectToSession(c.env, sessionId, { caller, after, paged });
  if (c.req.header("upgrade")?.toLowerCase() === "websocket") return connect(page.after, false);
  if (!c.req.header("accept")?.toLowerCase().includes("text/event-stream")) {
    return c.json(await sessionOf(c.env, sessionId).events(caller, page));
  }
  const stream = await bridge(page.after, (after) => connect(after, true));
  const headers = { "content-type": "text/event-stream; charset=utf-8", "content-encoding": "identity" };
  return c.body(stream.pipeThrough(new TextEncoderStream()), 200, headers);
}

/** The Worker holds the stream and the session only a WebSocket, so that the session can hibernate. */
async function bridge(after: number, connect: (after: number) => Promise<Response>): Promise<ReadableStream<string>> {
  let socket: WebSocket | null = null;
  let heartbeat: ReturnType<typeof setInterval> | undefined;
  // Connected beforehand, so that a refusal is still an HTTP error.
  let first: Response | undefined = await connect(after);

  function hangUp(): void {
    socket?.close();
    socket = null;
  }

  function listen({ webSocket }: Response, stream: ReadableStreamDefaultController<string>): void {
    socket = webSocket;
    // A comment, so that the reply's headers go out even when no event is due.
    stream.enqueue(":\n\n");
    webSocket?.addEventListener("message", ({ data }) => {
      if (socket !== webSocket) return;
      stream.enqueue(
        String(data)
          .split("\n")
          .map((event) => `id: ${++after}\ndata: ${event}\n\n`)
          .join(""),
      );
      if ((stream.desiredSize ?? 0) <= 0) hangUp();
    });
    webSocket?.addEventListener("close", ({ code }) => {
      if (socket !== webSocket) return;
      socket = null;
      // After the session's restart too, the next pull connects again, and the reader notices nothing.
      if (code !== 1000) stream.enqueue(code === MORE_TO_COME ? ":\n\n" : `data: ${PING}\n\n`);
      else {
        clearInterval(heartbeat);
        stream.close();
      }
    });
    webSocket?.accept();
  }

  return new ReadableStream<string>(
    {
      start(stream) {
        heartbeat = setInterval(() => socket && stream.enqueue(`data: ${PING}\n\n`), HEARTBEAT_MS);
      },
      async pull(stream) {
        try {
          if (!socket) listen(first ?? (await connect(after)), stream);
          first = undefined;
        } catch {
          clearInterval(heartbeat);
          stream.close();
        }
      },
      cancel() {
        clearInterval(heartbeat);
        hangUp();
      },
    },
    { highWaterMark: BUFFER_CHARS, size: (text) => text.length },
  );
}
