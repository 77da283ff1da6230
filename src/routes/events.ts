// One route, three ways: a page of JSON, a WebSocket, or server-sent events.
import { connectToSession } from "../durable/session-stub.ts";
import { PING } from "../protocol/events.ts";
import { EventPage } from "../protocol/replies.ts";
import { PageQuery } from "../protocol/requests.ts";
import { define, type Operation, type Route } from "./operation.ts";

const HEARTBEAT_MS = 15_000;
const PING_FRAME = `data: ${PING}\n\n`;
/** A reader who falls this far behind loses its socket, and gets the rest from the log when it reads again. */
const BUFFER_CHARS = 256 * 1024;

export function defineEvents(route: Route, id: string, access: "sessionKey" | "watchLink" | "eventsLink"): Operation {
  return define(route, id, access, "The session's events", {
    description:
      "As a stream or a WebSocket, the backlog and then live events with no gap or repeat. Each message is an Event or a Ping. The stream closes after the latest run's final state.",
    needs: ["read"],
    query: PageQuery,
    prepareQuery: (given, c) => ({ ...given, after: c.req.header("last-event-id")?.trim() || given.after }),
    headers: ["Last-Event-ID"],
    reply: [EventPage, "text/event-stream"],
    emptyReplies: { 101: "With Upgrade: websocket." },
    refusals: ["limit_reached"],
    async handle({ c, session, sessionId, caller, query: page }) {
      const connect = (after: number, paged: boolean) => connectToSession(c.env, sessionId, { caller, after, paged });
      if (c.req.header("upgrade")?.toLowerCase() === "websocket") return connect(page.after, false);
      if (!c.req.header("accept")?.toLowerCase().includes("text/event-stream")) {
        return c.json(await session.events(caller, page));
      }
      const stream = await bridge(page.after, (after) => connect(after, true));
      const headers = { "content-type": "text/event-stream; charset=utf-8", "content-encoding": "identity" };
      return c.body(stream.pipeThrough(new TextEncoderStream()), 200, headers);
    },
  });
}

/** The Worker holds the stream and the session only a WebSocket, so that the session can hibernate. */
async function bridge(after: number, connect: (after: number) => Promise<Response>): Promise<ReadableStream<string>> {
  // Connected beforehand, so that a refusal is still an HTTP error.
  let first: Response | undefined = await connect(after);
  let socket: WebSocket | null = null;
  let heartbeat: ReturnType<typeof setInterval> | undefined;

  function hangUp(): void {
    clearInterval(heartbeat);
    if (socket?.readyState === WebSocket.OPEN) socket.close();
    socket = null;
  }

  async function pull(stream: ReadableStreamDefaultController<string>): Promise<void> {
    if (socket) return;
    const webSocket = (first ?? (await connect(after).catch(() => undefined)))?.webSocket;
    first = undefined;
    if (!webSocket) return stream.close();
    socket = webSocket;
    function push(text: string): void {
      stream.enqueue(text);
      if ((stream.desiredSize ?? 0) <= 0) hangUp();
    }
    heartbeat = setInterval(() => push(PING_FRAME), HEARTBEAT_MS);
    webSocket.addEventListener("message", ({ data }) => {
      if (socket === webSocket)
        push(String(data).replace(/([^\n]+)\n?/g, (_, event) => `id: ${++after}\ndata: ${event}\n\n`));
    });
    webSocket.addEventListener("close", ({ code }) => {
      if (socket !== webSocket) return;
      hangUp();
      // After the session's restart, the ping causes a pull, which connects again.
      if (code === 1000) stream.close();
      else push(PING_FRAME);
    });
    webSocket.accept();
    // A comment, so that the reply's headers go out even when no event is due.
    push(":\n\n");
  }

  return new ReadableStream({ pull, cancel: hangUp }, { highWaterMark: BUFFER_CHARS, size: (text) => text.length });
}
