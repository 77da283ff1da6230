// A session as a calling model gets it, with what to do next.
import { z } from "zod";
import { Session } from "../../protocol/session.ts";

export const Report = z.object({
  session_id: z.string(),
  next: z.string(),
  ...Session.pick({
    status: true,
    step: true,
    url: true,
    last_seq: true,
    writes_in_doubt: true,
    interrupt: true,
    result: true,
    error: true,
  }).shape,
  watch_url: z.string(),
});

export function reportSession(session: Session): z.infer<typeof Report> {
  const isRerun = session.duplicate && session.routine;
  const next = `${isRerun ? "Nothing new was started or sent: this was asked before. " : ""}${advise(session)}`;
  return Report.parse({ ...session, session_id: session.id, next, watch_url: session.links.watch });
}

/** A warning's message can quote a page, so only its code stands among the instructions. */
function judge(result: Session["result"]): string {
  const codes = [...new Set(result?.warnings?.map(({ code }) => code))].join(", ");
  const warned = `It has warnings (${codes}): read result.warnings and result.actions, and tell your person.`;
  if (!result?.success) return `It did not succeed: result.message says why.${codes && ` ${warned}`}`;
  return codes ? `The agent claims success, but do not report that alone. ${warned}` : "Done: use result.";
}

function advise({ status, interrupt, result, error, last_seq, writes_in_doubt }: Session): string {
  const doubt =
    writes_in_doubt > 0 ? " A request may have reached the site unconfirmed: check there before trying anew." : "";
  if (status === "cancelled") return `It was cancelled, and cannot be continued.${doubt}`;
  if (status === "completed") {
    return `${judge(result)} To go on in the same browser, call browser_message.${doubt}`;
  }
  if (status === "error") {
    const first = error?.retryable ? "To retry" : "Mend the cause in error.message first. Then, to go on";
    return `It stopped; error.progress says how far it got. ${first}, call browser_message: a new task could repeat what this one has sent.${doubt}`;
  }
  if (!interrupt) return "It is still working. Call browser_wait.";
  const respond = `call browser_respond with safe_point_id "${interrupt.safe_point_id}"`;
  const wait = `call browser_wait with after=${last_seq}`;
  if (interrupt.kind === "pause" || interrupt.answered) return `It is paused. To resume, ${respond} and no answer.`;
  const passOn = interrupt.respond_url
    ? `Give interrupt.respond_url to your person, and ${wait}.`
    : `This key does not get the link. A person answers in Belay's console, or by the link that a webhook got. Tell them, and ${wait}.`;
  if (interrupt.kind === "takeover") return `A person has to use the browser. ${passOn}`;
  if (interrupt.action?.in_doubt) {
    const byKey = ` Or, once they have checked, ${respond} and answer {"happened": true} if it went through, {"approved": true} to send it again, or {"approved": false}.`;
    return `An action was sent and may have gone through. A person has to check the site. ${passOn}${interrupt.respond_url ? byKey : ""}`;
  }
  if (interrupt.kind === "approval") {
    const byKey = ` Or, if they have agreed to exactly this, ${respond} and answer {"approved": true}; false denies it.`;
    return `It needs approval. ${passOn}${interrupt.respond_url ? byKey : ""}`;
  }
  const isSecret = interrupt.fields.some(({ type }) => type === "secret");
  if (isSecret) return `It asks for a secret, which should not pass through you. ${passOn}`;
  return `It has a question. If you know the answer, ${respond} and one value per field. If not: ${passOn}`;
}
