// Runs a request's `code`. It is journalled as a reply with one call of `run_code`, so a model that takes over reads the
// code as its own, and the failure as that call's result.
import {
  AgentError,
  type CallerOptions,
  type Done,
  type ErrorOutcome,
  findPlace,
  type Message,
  makeCall,
  makeReply,
  withinLimits,
} from "../../../agent/index.ts";
import { Refusal } from "../../../protocol/errors.ts";
import { ProgramJournal } from "../program/journal.ts";
import { runCode } from "../program/tool.ts";
import type { Store } from "../storage/store.ts";
import { readHistory } from "./journal.ts";
import { describeWrites } from "./notes.ts";
import { detailsOf, summarizeResult } from "./public-results.ts";
import { START_ANEW } from "./script.ts";

export type CodeMove =
  | { is: "run" | "hand_over" }
  /** `start_url` failed to load, and a follow-up asks for another try. */
  | { is: "reopen" }
  | { is: "end"; done: Done }
  | { is: "fail"; reason: string };

interface Circumstances {
  hasModel: boolean;
  /** Why the failed call may not be made again, if it may not. */
  findObstacle(): string | undefined;
}

/** Gives nothing once the model is to go on. */
export function runRequestCode<Halt>(
  options: CallerOptions<Halt>,
  store: Store,
  reopen: () => Promise<boolean>,
): Promise<Done | Halt | ErrorOutcome | undefined> {
  return withinLimits(options, async (limited) => {
    const { history, signal, budget, beforeStep } = limited;
    for (;;) {
      const halt = beforeStep?.();
      if (halt) return halt;
      if (!findPlace(history.messages)) return undefined;
      signal.throwIfAborted();
      const [open] = history.unansweredCalls();
      const end = open && (await makeCall(limited, open));
      if (end) return end;
      if (open) continue;

      const move = chooseCodeMove(history.messages, readCircumstances(store));
      if (move.is === "hand_over") return undefined;
      if (move.is === "end") return move.done;
      if (move.is === "fail") throw new AgentError("script_failed", move.reason);
      if (move.is === "reopen" && !(await reopen())) continue;
      const reply = makeReply(0, { name: runCode.name, args: { code: store.spec.request.code } });
      history.append(reply);
      budget.spend(1, reply.usage);
    }
  });
}

export function chooseCodeMove(messages: readonly Message[], { hasModel, findObstacle }: Circumstances): CodeMove {
  const place = findPlace(messages);
  if (!place) return { is: "hand_over" };
  const { index, result } = place;
  const told = place.since.filter((message) => message.kind === "user");
  const sent = told.flatMap(({ message }) => message ?? []);
  const failure = told.findLast((entry) => entry.failure)?.failure;
  if (hasModel && (sent.length > 0 || failure || result?.failed)) return { is: "hand_over" };

  const { done } = result ? detailsOf(result) : {};
  if (done) return failure ? { is: "fail", reason: `${failure}\n${START_ANEW}` } : { is: "end", done };
  if (sent.some(({ isFollowUp }) => !isFollowUp)) {
    const why = "The program was stopped: a message came, and the session has no model to read it.";
    return { is: "fail", reason: `${why} ${START_ANEW}` };
  }
  const isAskedAgain = told.findLast((entry) => entry.failure || entry.message)?.message !== undefined;
  if (index < 0) {
    if (!failure) return { is: "run" };
    return isAskedAgain ? { is: "reopen" } : { is: "fail", reason: `${failure}\nSend a message to try again.` };
  }
  const why = result ? summarizeResult(result) : "The program was cut off.";
  const obstacle = findObstacle();
  if (obstacle) return { is: "fail", reason: `${why}\n${obstacle}\n${START_ANEW}` };
  if (isAskedAgain) return { is: "run" };
  const advice = "Mend the code, name a model to take over where it fails, or send a message to go on from there.";
  return { is: "fail", reason: `${why}\n${advice}` };
}

/** A follow-up to code with no model means "go on", whatever it says. It is refused where the code cannot. */
export function refuseUnlessCodeGoesOn(store: Store): void {
  const followUp: Message = { kind: "user", text: "", message: { text: "", isFollowUp: true } };
  const move = chooseCodeMove([...readHistory(store).messages, followUp], readCircumstances(store));
  if (move.is === "fail") throw new Refusal("invalid_state", `The program cannot go on. ${move.reason}`);
}

function readCircumstances(store: Store): Circumstances {
  const { spec, writes } = store;
  function findObstacle(): string | undefined {
    const journal = ProgramJournal.read(store);
    const first = journal?.calls[journal.program.retryFrom ?? Infinity] ?? journal?.openCall;
    const sent = first ? writes.listWatchedAfter(first.writesBefore) : [];
    const unclear = sent.length > 0 ? sent : writes.doubts().filter(({ action_id }) => action_id);
    return describeWrites("The site may have acted, so the code does not go on. It was sent", unclear) || undefined;
  }
  return { hasModel: spec.model !== "script", findObstacle };
}
