// A key's budget is shared by all of its sessions, so the Registry keeps the sum.
import { AgentError, type Model } from "../../../agent/index.ts";
import { describeSpentBudget } from "../../../protocol/key-rights.ts";
import { registryOf } from "../../stubs.ts";
import type { Store } from "../storage/store.ts";

type Session = Pick<Store, "env" | "spec" | "state">;

/** Reports what the session has cost today, and gives what its key has. */
export async function chargeKey({ env, spec, state }: Session): Promise<number> {
  // A later session can have an erased one's id.
  const cost = state.costToday && { session: spec.nonce, ...state.costToday };
  return spec.key ? registryOf(env, spec.owner).chargeKey(spec.key.id, cost) : 0;
}

export function withinKeyBudget(model: Model, session: Session): Model {
  const budget = session.spec.key?.dailyBudget;
  if (!budget) return model;
  return {
    ...model,
    async reply(request) {
      if ((await chargeKey(session)) < budget) return model.reply(request);
      throw new AgentError("max_cost_usd", `${describeSpentBudget(budget)} Then send a message to carry on from here.`);
    },
  };
}
