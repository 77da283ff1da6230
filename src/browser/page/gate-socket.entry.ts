// Fetch never sees a message over a WebSocket. So in every world and worker, `send` first shows the message to the
// gate, and the message leaves only when the gate says so. The gate puts `password` in scope, which a script of the
// page cannot read, and so cannot answer in the gate's place.
declare const password: string;

const SHOWN_BYTES = 64 * 1024;
const RETRY_MS = 10;

const scope: { belayShow?(message: string): void; belayMark?(): string } = Object(globalThis);
const { apply } = Reflect;
const { stringify } = JSON;
const wait = setTimeout.bind(globalThis);
const { send, close } = WebSocket.prototype;
const waiting = new Map<number, { socket: WebSocket; data: unknown }>();
const closings = new WeakMap<WebSocket, unknown[]>();
const unshown: string[] = [];
let lastId = 0;

/** The gate adds its binding when it hears of the socket, which can be after the socket has opened. */
function show(): void {
  if (!scope.belayShow) return void wait(show, RETRY_MS);
  for (const message of unshown.splice(0)) scope.belayShow(message);
}

/** A copy, since the page may change a buffer as soon as `send` returns. */
function copy(data: unknown): string | Blob | Uint8Array {
  if (data instanceof ArrayBuffer) return new Uint8Array(data.slice(0));
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength).slice();
  return data instanceof Blob ? data : `${data}`;
}

const isWaiting = (socket: WebSocket) => [...waiting.values()].some((message) => message.socket === socket);

/** Says whether the message left. */
function answer(given: string, id: number, mayGo: boolean): boolean {
  const message = given === password ? waiting.get(id) : undefined;
  if (!message) return false;
  const { socket, data } = message;
  waiting.delete(id);
  const leaves = mayGo && socket.readyState === socket.OPEN;
  if (leaves) apply(send, socket, [data]);
  const closing = closings.get(socket);
  if (closing && !isWaiting(socket)) apply(close, socket, closing);
  return leaves;
}

if (!Object.hasOwn(globalThis, "belayAnswer")) {
  Object.defineProperty(globalThis, "belayAnswer", { value: answer });
  // Its writer is another way to send, and pages that use it fall back to WebSocket.
  Reflect.deleteProperty(globalThis, "WebSocketStream");
  WebSocket.prototype.send = new Proxy(send, {
    apply(_, socket: WebSocket, args) {
      if (socket.readyState !== socket.OPEN || args.length === 0) return apply(send, socket, args);
      const data = copy(args[0]);
      const isSmall = data instanceof Uint8Array && data.length <= SHOWN_BYTES;
      const body =
        typeof data === "string" ? { text: data } : isSmall ? { base64: btoa(String.fromCharCode(...data)) } : {};
      waiting.set(++lastId, { socket, data });
      if (unshown.push(stringify({ id: lastId, url: socket.url, mark: scope.belayMark?.(), ...body })) === 1) show();
    },
  });
  WebSocket.prototype.close = new Proxy(close, {
    apply: (_, socket: WebSocket, args) =>
      isWaiting(socket) ? void closings.set(socket, args) : apply(close, socket, args),
  });
}

export {};
