import { within } from "../../agent/index.ts";
import type { Mark } from "../actions/cause.ts";
import type { Cdp } from "../connection/cdp.ts";
import { Changes } from "../connection/changes.ts";

/** A request can reach the gate before Network has announced it. Past this, it counts as unmarked. */
const ANNOUNCEMENT_MS = 1000;
const MAX_KEPT = 1000;

export function parseMark(name = ""): Mark | undefined {
  const [, action, via, failed] = /^belay (-?\d{1,9}) (\w+)( failed)?$/.exec(name) ?? [];
  return via === "direct" || via === "timeout" || via === "loop" || via === "interval" || via === "leaving"
    ? { action: Number(action), via, failed: failed !== undefined }
    : undefined;
}

/** The marks that page/cause.ts puts on requests, as Network reports them. */
export class Marks {
  readonly #marks = new Map<string, Mark | undefined>();
  readonly #changes = new Changes();

  watch(cdp: Cdp): void {
    cdp.on("Network.requestWillBeSent", ({ requestId, type, initiator, redirectResponse }) => {
      if (redirectResponse || (type !== "XHR" && type !== "Fetch" && type !== "Ping" && type !== "Other")) return;
      if (this.#marks.size >= MAX_KEPT) this.#marks.delete(this.#marks.keys().next().value ?? "");
      this.#marks.set(requestId, parseMark(initiator.stack?.callFrames[0]?.functionName));
      this.#changes.emit();
    });
  }

  async find(networkId: string | undefined): Promise<Mark | undefined> {
    if (!networkId) return undefined;
    await within(ANNOUNCEMENT_MS).until(this.#changes, () => this.#marks.has(networkId));
    return this.#marks.get(networkId);
  }
}
