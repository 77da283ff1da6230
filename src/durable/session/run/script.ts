// Runs a session's script. Each step is journalled as a reply with one call, so the place in the script comes from
// the history alone, and a model that takes over reads the steps as its own.
import {
  AgentError,
  type CallerOptions,
  chooseEdit,
  type Done,
  describeFailedStep,
  type ErrorOutcome,
  endWithDone,
  findPlace,
  type Message,
  makeCall,
  makeStep,
  withinLimits,
} from "../../../agent/index.ts";
import { Refusal } from "../../../protocol/errors.ts";
import type { Store } from "../storage/store.ts";
import { readHistory } from "./journal.ts";
import { toPublicResult } from "./public-results.ts";

type Session = Pick<Store, "spec" | "state" | "writes">;

export type Move = { is: "step"; index: number } | { is: "hand_over" } | { is: "fail"; reason: string };

interface Circumstances {
  /** The number of steps, the last of which is `done`. */
  length: number;
  hasModel: boolean;
  /** The latest step sent a write, or some write is in doubt. */
  mayHaveWritten(): boolean;
}

export const START_ANEW = "Start a new session, and name a model if one should take over.";

/** Gives nothing once the model is to go on. */
export function runScript<Halt>(
  options: CallerOptions<Halt>,
  session: Session,
): Promise<Done | Halt | ErrorOutcome | undefined> {
  const steps = endWithDone(session.spec.request.script ?? []);
  const circumstances = readCircumstances(session);
  return withinLimits(options, async (limited) => {
    const { history, signal, budget, beforeStep } = limited;
    for (;;) {
      const halt = beforeStep?.();
      if (halt) return halt;
      // A step that runs a program stays open across a wait or a crash.
      const [open] = findPlace(history.messages) ? history.unansweredCalls() : [];
      const stop = open && (await makeCall(limited, open));
      if (stop) return stop;
      if (open) continue;
      const move = chooseMove(history.messages, circumstances);
      if (move.is === "hand_over") return undefined;
      signal.throwIfAborted();
      if (move.is === "fail") throw new AgentError("script_failed", move.reason);
      budget.check();
      if (chooseEdit(history, { contextTokens: Infinity }) === "blank") history.append({ kind: "blank" });
      const reply = makeStep(steps, move.index, history.messages);
      history.append(reply);
      budget.spend(1, reply.usage);
      const end = reply.calls[0] && (await makeCall(limited, reply.calls[0]));
      if (end) return end;
    }
  });
}

export function chooseMove(messages: readonly Message[], { length, hasModel, mayHaveWritten }: Circumstances): Move {
  const place = findPlace(messages);
  if (!place) return { is: "hand_over" };
  const { index, result } = place;
  const told = place.since.filter((message) => message.kind === "user");
  const sent = told.flatMap(({ message }) => message ?? []);
  const failure = told.find((entry) => entry.failure)?.failure;
  const hasFailed = result?.failed && !result.redo;
  const hasEnded = index === length - 1 && !result?.failed;
  const next = result?.failed ? index : index + 1;
  if (hasModel && (sent.length > 0 || failure || hasFailed || hasEnded)) return { is: "hand_over" };

  if (failure) return { is: "fail", reason: `${failure}\n${START_ANEW}` };
  // A message that came after `done` has nothing left to stop.
  if (hasEnded) return { is: "step", index };
  if (sent.some(({ isFollowUp }) => !isFollowUp)) {
    const why = `The script was stopped before step ${next + 1}: a message came, and the session has no model to read it.`;
    return { is: "fail", reason: `${why} ${START_ANEW}` };
  }
  if (!hasFailed) return { is: "step", index: next };
  const why = describeFailedStep(index, toPublicResult(result));
  if (mayHaveWritten()) {
    return { is: "fail", reason: `${why}\nThe site may have acted, so that step is not made again. ${START_ANEW}` };
  }
  if (sent.length > 0) return { is: "step", index };
  const advice = "Mend the script, name a model to take over where it fails, or send a message to try that step again.";
  return { is: "fail", reason: `${why}\n${advice}` };
}

/** A follow-up to a script with no model means "go on", whatever it says. It is refused where the script cannot. */
export function refuseUnlessScriptGoesOn(session: Session & Pick<Store, "records">): void {
  const followUp: Message = { kind: "user", text: "", message: { text: "", isFollowUp: true } };
  const move = chooseMove([...readHistory(session).messages, followUp], readCircumstances(session));
  if (move.is === "fail") throw new Refusal("invalid_state", `The script cannot go on. ${move.reason}`);
}

function readCircumstances(session: Session): Circumstances {
  const { spec, writes } = session;
  return {
    length: endWithDone(spec.request.script ?? []).length,
    hasModel: spec.model !== "script",
    mayHaveWritten: () => writes.listWatched(session.state.step).length > 0 || writes.doubts().length > 0,
  };
}
