import { Connection } from "@cloudflare/puppeteer/internal/cdp/Connection.js";
import type { ConnectionTransport } from "@cloudflare/puppeteer/internal/common/ConnectionTransport.js";

const COMMAND_MS = 30_000;
const BEAT_MS = 2500;
const PING_BEATS = 2;
const SILENT_BEATS = 4;
/**
 * Chrome refuses a command to a closed session without naming that session. Puppeteer numbers each session's commands
 * apart, so it would fail the connection's own command of that number. The session's end fails the right one.
 */
const FOR_CLOSED_SESSION = /^\{"id":\d+,"error":\{"code":-32001,/;

export interface Line {
  connection: Connection;
  /** Resolves, with the reason, when the socket closes or goes silent. */
  lost: Promise<string>;
  end(reason: string): void;
}

/** CDP over a socket. It keeps the browser alive with a cheap command, and gives it up when nothing comes back. */
export function openLine(socket: WebSocket): Line {
  const lost = Promise.withResolvers<string>();
  const transport: ConnectionTransport = { send, close: () => socket.close() };
  const connection = new Connection("", transport, 0, COMMAND_MS);
  // Beats are counted, not timed, so that a stall on this side is not taken for silence on the other.
  const beatsSince = { heard: 0, sent: 0 };
  const heart = setInterval(() => {
    beatsSince.heard += 1;
    beatsSince.sent += 1;
    if (beatsSince.heard > SILENT_BEATS) end("the browser stopped answering");
    // Browser Run closes a browser that gets no command, however much its pages have to say.
    else if (beatsSince.heard === PING_BEATS || beatsSince.sent >= PING_BEATS) ping().catch(() => {});
  }, BEAT_MS);

  /** A throw from here would come out of `connection.send` itself, past the `catch` on its promise. */
  function send(message: string): void {
    beatsSince.sent = 0;
    try {
      socket.send(message);
    } catch {
      end("the connection to the browser closed");
    }
  }

  async function ping(): Promise<void> {
    await connection.send("Browser.getVersion");
  }

  function end(reason: string): void {
    clearInterval(heart);
    lost.resolve(reason);
    try {
      connection.dispose();
    } catch {
      // workerd throws on closing a socket that is closed.
    }
  }

  socket.addEventListener("message", ({ data }) => {
    beatsSince.heard = 0;
    if (!FOR_CLOSED_SESSION.test(String(data))) transport.onmessage?.(String(data));
  });
  socket.addEventListener("close", () => end("the connection to the browser closed"));
  socket.addEventListener("error", () => end("the connection to the browser failed"));
  return { connection, lost: lost.promise, end };
}
