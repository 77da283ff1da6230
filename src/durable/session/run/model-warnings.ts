// What went wrong between a run and its model, and did not end the run.
import type { Entry } from "../../../agent/index.ts";
import type { Warning } from "../../../protocol/actions.ts";
import type { State } from "../storage/state.ts";

/** Called in the transaction that journals the entry. */
export function noteModelTrouble({ spent }: Pick<State, "spent">, entry: Entry): void {
  if (entry.kind === "drop_images") spent.imageRefusal = entry.reason;
  if (entry.kind === "reply" && entry.model !== "script" && entry.usage.inputTokens === 0) {
    spent.uncountedReplies = (spent.uncountedReplies ?? 0) + 1;
  }
}

export function warnOfModel({ spent, limits }: Pick<State, "spent" | "limits">): Warning[] {
  const warnings: Warning[] = [];
  const blind = (["max_cost_usd", "max_tokens"] as const).filter((name) => limits[name] !== null);
  if (spent.uncountedReplies && blind.length > 0) {
    const message = `${blind.join(" and ")} could not be enforced: the model's server gave no count of tokens for ${spent.uncountedReplies} of its replies, so usage is too low. Limit this model by max_steps.`;
    warnings.push({ code: "limit_not_enforced", message });
  }
  if (spent.imageRefusal) {
    const message = `The model went on without an image that its provider refused. ${spent.imageRefusal}`;
    warnings.push({ code: "image_refused", message });
  }
  return warnings;
}
