import { ignore } from "../connection/cdp.ts";
import type { Policy } from "./decide.ts";
import type { GateHost } from "./dispatcher.ts";

function refuse(): never {
  throw new Error("A gate with no session behind it sends no write.");
}

/** For a gate that is only probed or measured. It has no journal, and so lets no write go. */
export function makeIdleHost(policy: Partial<Policy>): GateHost {
  return {
    policy: { allowPrivate: false, writes: "allow", approve: [], allow: [], onDoubt: "block", ...policy },
    salt: "",
    actor: () => "agent",
    earlier: () => [],
    grants: () => [],
    standing: () => [],
    noteMatches: ignore,
    keepBack: refuse,
    record: refuse,
    settle: ignore,
    told: ignore,
    redact: (text) => text,
  };
}
