import type { Repeat } from "../actions/repeats.ts";
import type { Fence } from "./forbidden.ts";
import type { BlockReport, GateReport, SentWrite } from "./report.ts";

const SHOWN = 3;

const FENCES: Record<Fence, string> = {
  scheme: "only http and https can be loaded",
  allow_list: "outside this session's allowed_domains",
  private: "a private address",
};

const AUTH_FAILURES = {
  none_given: "which only the caller can give, as http_auth",
  other_host: "and the caller's http_auth is for other domains",
  rejected: "and has rejected the caller's http_auth. It is not tried again",
};

/** Words a report in a few lines, however much a page has sent. */
export function describeGateReport({ fenced, blocks, repeats, writes, authFailures = [] }: GateReport): string[] {
  const doubtful = writes.filter(({ inDoubt }) => inDoubt);
  const others = writes.filter(({ inDoubt }) => !inDoubt);
  const meant = others.filter(({ weight }) => weight > 0);
  const own = others.filter(({ weight }) => weight === 0);
  const blocked = blocks.map(({ label, reason }) => `Blocked ${label}: ${explain(reason)}.`);
  const warnings = repeats.map(({ label, repeat }) => `Warning: ${label} repeated ${nameEarlier(repeat)}.`);
  return [
    ...fenced.map(({ fence, count, places }) => {
      const named = places.slice(0, SHOWN * 2).join(", ") + (places.length > SHOWN * 2 ? " and others" : "");
      return `Blocked ${count === 1 ? "a request" : `${count} requests`} to ${named}: ${FENCES[fence]}.`;
    }),
    ...firstFew(
      authFailures.map(({ host, cause }) => `${host} asks for HTTP authentication, ${AUTH_FAILURES[cause]}.`),
      "that ask for it",
    ),
    ...firstFew(blocked, "blocked"),
    ...firstFew(warnings, "repeated"),
    ...firstFew(doubtful.map(describeWrite), "in doubt"),
    ...firstFew(meant.map(describeWrite), "sent"),
    ...(own[0] ? [`Writes that the page sent by itself: ${own.length}, such as ${own[0].label}.`] : []),
  ];
}

function nameEarlier({ is, writeId, actionId }: Repeat): string {
  const standing = is === "doubt" ? "is in doubt" : "went through";
  return `write ${writeId}, which ${standing}${actionId ? ` (action ${actionId})` : ""}`;
}

function explain(reason: BlockReport["reason"]): string {
  switch (reason.is) {
    case "unattended":
      return "it needs approval, which cannot be asked for at this moment. If you need it, do that step again";
    case "restoring":
      return "the page sent it while it was being restored, and the site has had it before. If it only reads, reload the page";
    case "farewell":
      return "the page sent it as it was being left";
    case "read_only":
      return 'this session may only read (writes is "none"). Do not try another way, and say in your result what was not done';
    case "trial":
      return "the routine's code is on trial, and no earlier run has written there. Only a model or a person can send it, if the task needs it";
    case "denied":
      return "its action was not approved";
    case "unrecorded":
      return `it could not be recorded (${reason.cause})`;
    case "repeat":
      return `it repeats ${nameEarlier(reason)}. Only if the task needs it a second time, make the call with again: true`;
    case "doubt": {
      const confirm = reason.actionId ? " If it went through, say so with confirm_action." : "";
      return `it repeats ${nameEarlier(reason)}. Look on the site for its effect.${confirm} To send it again, ask_human for approval with write_id "${reason.writeId}"`;
    }
  }
}

function describeWrite({ id, actionId, label, outcome, inDoubt }: SentWrite): string {
  const failures = { cancelled: "the page did not wait for the answer", failed: "no whole answer came" };
  if (inDoubt) {
    const cause =
      typeof outcome === "number"
        ? `the answer was ${outcome}`
        : failures[outcome === "cancelled" ? outcome : "failed"];
    const which = actionId ? `Write ${id} of action ${actionId}` : `Write ${id}`;
    return `${which} is in doubt: ${label} was sent, but ${cause}. The site may have acted: look before going on.`;
  }
  return `Sent ${label}: ${outcome ?? "no answer yet, so do not send it again"}.`;
}

function firstFew(lines: string[], noun: string): string[] {
  const distinct = [...new Set(lines)];
  const more = distinct.length - SHOWN;
  return [...distinct.slice(0, SHOWN), ...(more > 0 ? [`And ${more} more ${noun}.`] : [])];
}
