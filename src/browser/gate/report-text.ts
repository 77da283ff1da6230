import type { Fence } from "./decide.ts";
import { type BlockReason, type GateReport, isDoubtful, type SentWrite } from "./report.ts";

const SHOWN = 3;

const FENCES: Record<Fence, string> = {
  scheme: "only http and https can be loaded",
  allow_list: "outside this session's allowed_domains",
  private: "a private address",
};

/** Words a report in a few lines, however much a page has sent. */
export function describeGateReport({ fenced, blocks, repeats, writes }: GateReport): string[] {
  const doubtful = writes.filter(({ outcome }) => isDoubtful(outcome));
  const others = writes.filter(({ outcome }) => !isDoubtful(outcome));
  const meant = others.filter(({ weight }) => weight > 0);
  const background = others.filter(({ weight }) => weight === 0);
  const blocked = blocks.map(({ label, reason }) => `Blocked ${label}: ${explain(reason)}.`);
  const warnings = repeats.map(
    ({ label, writeId }) => `Warning: ${label} repeated write ${writeId}, which is in doubt.`,
  );
  return [
    ...fenced.map(({ fence, count, places }) => {
      const named = places.slice(0, SHOWN * 2).join(", ") + (places.length > SHOWN * 2 ? " and others" : "");
      return `Blocked ${count === 1 ? "a request" : `${count} requests`} to ${named}: ${FENCES[fence]}.`;
    }),
    ...firstFew(blocked, "blocked"),
    ...firstFew(warnings, "repeated"),
    ...firstFew(doubtful.map(describeWrite), "in doubt"),
    ...firstFew(meant.map(describeWrite), "sent"),
    ...(background[0] ? [`Writes sent to other sites: ${background.length}, such as ${background[0].label}.`] : []),
  ];
}

function explain(reason: BlockReason): string {
  switch (reason.is) {
    case "unattended":
      return "it needs approval, which cannot be asked for at this moment. If you need it, do that step again";
    case "restoring":
      return "the page sent it while it was being restored";
    case "unrecorded":
      return `it could not be recorded (${reason.cause})`;
    case "doubt":
      return `it repeats write ${reason.writeId}, which is in doubt. Look on the site for its effect. To send it again, ask_human for approval with write_id "${reason.writeId}"`;
  }
}

function describeWrite({ id, label, outcome }: SentWrite): string {
  if (isDoubtful(outcome)) {
    const cause = outcome === "failed" ? "no whole answer came" : `a gateway answered ${outcome}`;
    return `Write ${id} is in doubt: ${label} was sent, but ${cause}. The site may have acted: look before going on.`;
  }
  if (outcome === "cancelled") return `Sent ${label}; the page did not wait for the answer. The site may have acted.`;
  return `Sent ${label}: ${outcome ?? "no answer yet, so do not send it again"}.`;
}

function firstFew(lines: string[], noun: string): string[] {
  const distinct = [...new Set(lines)];
  const more = distinct.length - SHOWN;
  return [...distinct.slice(0, SHOWN), ...(more > 0 ? [`And ${more} more ${noun}.`] : [])];
}
