import { once } from "node:events";

/** Reads the isolate's heap through workerd's inspector. */
export async function openHeapGauge(inspectorUrl: string) {
  const targets = await (await fetch(new URL("/json", inspectorUrl.replace(/^ws/, "http")))).json();
  const socket = new WebSocket(targets.find(({ id }) => id.endsWith("belay")).webSocketDebuggerUrl, {
    headers: { origin: "http://localhost" },
  });
  await once(socket, "open");
  let id = 0;
  async function readMegabytes(): Promise<number> {
    socket.send(JSON.stringify({ id: ++id, method: "Runtime.getHeapUsage" }));
    for (;;) {
      const reply = JSON.parse((await once(socket, "message"))[0].data);
      if (reply.id === id) return reply.result.usedSize / 2 ** 20;
    }
  }
  return { readMegabytes, close: () => socket.close() };
}
