import { on, once } from "node:events";

/** Reads the isolate's heap through workerd's inspector. */
export async function openHeapGauge(inspectorUrl: string) {
  const targets = await (await fetch(new URL("/json", inspectorUrl.replace(/^ws/, "http")))).json();
  const socket = new WebSocket(targets.find(({ id }) => id.endsWith("belay")).webSocketDebuggerUrl, {
    headers: { origin: "http://localhost" },
  });
  await once(socket, "open");
  let lastId = 0;
  async function send(method: string) {
    const id = ++lastId;
    const messages = on(socket, "message");
    socket.send(JSON.stringify({ id, method }));
    for await (const [{ data }] of messages) {
      const reply = JSON.parse(data);
      if (reply.id === id) return reply.result;
    }
  }
  const readMegabytes = async (): Promise<number> => (await send("Runtime.getHeapUsage")).usedSize / 2 ** 20;
  return {
    readMegabytes,
    /** Without the garbage. A snapshot is the one way to make workerd collect it. */
    readLiveMegabytes: () => send("HeapProfiler.takeHeapSnapshot").then(readMegabytes),
    /** The same with the buffers outside the heap, which count against the isolate's limit too. */
    async readHeldMegabytes(): Promise<number> {
      await send("HeapProfiler.takeHeapSnapshot");
      const { usedSize, backingStorageSize } = await send("Runtime.getHeapUsage");
      return (usedSize + backingStorageSize) / 2 ** 20;
    },
    close: () => socket.close(),
  };
}
