import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";

/** Serves a fetch handler on 127.0.0.1, at a free port unless one is given. */
export async function serveOnLoopback(handle: (request: Request) => Response | Promise<Response>, at = 0) {
  const server = createServer(getRequestListener(handle, { overrideGlobalObjects: false })).listen(at, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo; // A TCP server's address is never a string.
  return {
    url: `http://127.0.0.1:${port}`,
    port,
    server,
    async stop(): Promise<void> {
      server.close();
      server.closeAllConnections();
      await once(server, "close");
    },
  };
}
