// The gate's side of page/gate-socket.entry.ts, which shows it each message before a WebSocket sends it.
import { Buffer } from "node:buffer";
import { z } from "zod";
import { bundle } from "#bundles";
import { SOCKET_METHOD } from "../../protocol/rules.ts";
import type { Mark } from "../actions/cause.ts";
import { type Cdp, ignore } from "../connection/cdp.ts";
import { readBytes, unframe } from "../requests/body.ts";
import type { Sending } from "../requests/request.ts";
import type { Passage } from "./dispatcher.ts";
import { parseMark } from "./marks.ts";

const BINDING = "belayShow";

const Shown = z.object({
  id: z.int(),
  url: z.url({ protocol: /^wss?$/ }),
  mark: z.string().optional(),
  text: z.string().optional(),
  base64: z.string().optional(),
});

export interface SocketListener {
  onMessage(message: { sending: Sending; mark?: Mark; passage: Passage }): void;
  /** Any frame from the site counts as the answer to the messages before it. */
  onAnswer(flow: string, isClosed: boolean): void;
}

export class Sockets {
  readonly #password = crypto.randomUUID();

  /** For every world and worker, ahead of its own scripts. */
  get script(): string {
    return `((password) => { ${bundle("gate-socket.js")} })("${this.#password}");`;
  }

  watch(cdp: Cdp, { onMessage, onAnswer }: SocketListener): void {
    const flows = new Map<string, string>();
    const toFlow = (url: string) => `${cdp.id()} ${url}`;
    cdp.on("Network.webSocketCreated", ({ requestId, url }) => {
      flows.set(requestId, toFlow(url));
      // Without Runtime.enable, by which a page could flood us, a binding reaches only the contexts that exist now.
      cdp.send("Runtime.removeBinding", { name: BINDING }).catch(ignore);
      cdp.send("Runtime.addBinding", { name: BINDING }).catch(ignore);
    });
    cdp.on("Network.webSocketFrameReceived", ({ requestId }) => onAnswer(flows.get(requestId) ?? "", false));
    cdp.on("Network.webSocketClosed", ({ requestId }) => {
      onAnswer(flows.get(requestId) ?? "", true);
      flows.delete(requestId);
    });
    cdp.on("Runtime.bindingCalled", ({ name, payload, executionContextId: contextId }) => {
      const shown = name === BINDING ? parseShown(payload) : undefined;
      if (!shown) return;
      const { id, url, text, base64 } = shown;
      const answer = async (mayGo: boolean) => {
        const expression = `belayAnswer("${this.#password}", ${id}, ${mayGo})`;
        // A command that fails may have been carried out first.
        return (await cdp.send("Runtime.evaluate", { expression, contextId }).catch(ignore))?.result.value !== false;
      };
      const bytes =
        text === undefined
          ? base64 === undefined
            ? undefined
            : Buffer.from(base64, "base64")
          : Buffer.from(unframe(text));
      const passage: Passage = {
        ids: { hop: `${cdp.id()} ${contextId} ${id}`, socket: toFlow(url) },
        // It waits in the page, and goes with the page if the session dies.
        hold: async () => true,
        resume: async () => true,
        send: () => answer(true),
        abort: async () => void (await answer(false)),
      };
      const body = readBytes(bytes, "", url);
      const sending: Sending = { method: SOCKET_METHOD, url, kind: "message", body, readHeader: () => "" };
      onMessage({ sending, mark: parseMark(shown.mark), passage });
    });
  }
}

/** A page can call the binding with anything. */
function parseShown(payload: string): z.infer<typeof Shown> | undefined {
  try {
    return Shown.parse(JSON.parse(payload));
  } catch {
    return undefined;
  }
}
