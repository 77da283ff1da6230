// The words for an action that the command, the web pages and Slack's messages share.

import type { Action, AskedAction, Control } from "./actions.ts";
import type { Interrupt } from "./session.ts";

export const OUTCOME_WORDS: Record<Action["outcome"], string> = {
  sent: "sent",
  refused: "refused by the site",
  in_doubt: "in doubt",
  confirmed: "confirmed",
  held: "held for approval",
  denied: "denied",
  blocked: "blocked",
};

const CONTROLLESS: Record<string, string> = {
  navigate: "Open an address",
  takeover: "What a person did in the browser",
  evaluate: "Run a script in the page",
  cdp: "Send a command to the browser",
  chrome: "Send a command to the browser",
};

const VERBS: Record<string, string> = { fill: "Change", upload: "Give a file to", drag: "Drag" };

/** A site's text is data, so whoever shows it passes a `quote` that keeps it apart from Belay's own words. */
export function wordAction<Quoted>(
  { tool, control, answer }: Pick<AskedAction, "tool" | "control" | "answer">,
  quote: (text: string) => Quoted,
): (string | Quoted)[] {
  const name = ({ role, name }: Control) => (name ? [quote(name)] : ["an unnamed ", quote(role)]);
  const place = (control: Control) => [...name(control), ...(control.in ? [" in ", quote(control.in)] : [])];
  return [
    ...(control ? [`${VERBS[tool] ?? "Press"} `, ...place(control)] : [CONTROLLESS[tool] ?? `Use the tool ${tool}`]),
    ...(answer ? [", then ", ...place(answer)] : []),
  ];
}

export const ALWAYS_COVERS =
  "For the rest of this task, a control of this name may send to this address unasked, in any row and with any values. " +
  "A higher amount asks again.";

export const SCRIPT_LACKS =
  "A script holds only the steps. Give the run's rules (writes, approve, allowed_domains) and its secrets again, " +
  "or the repeat sends everything with no approval.";

export const DOUBT_MEANS =
  "This was sent before, and may have gone through. Check on the site, or it could happen twice.";

/** `always` needs a control to bind, and never covers a doubt. */
export function offersAlways(action: AskedAction | undefined): boolean {
  return Boolean(action?.control && !action.in_doubt);
}

export const TOTAL = /total|summary|\bsum\b|amount due|to pay|gesamt|summe|合計|合计|итого/i;
const LEADING_AMOUNTS = 4;

/** Of a long cart: the totals, and then what is nearest to the control. */
function chooseLeading(amounts: AskedAction["values"]): AskedAction["values"] {
  const totals = amounts.filter(({ label }) => TOTAL.test(label));
  if (amounts.length <= LEADING_AMOUNTS) return amounts;
  return [...new Set([...totals.slice(0, LEADING_AMOUNTS - 1), ...amounts.slice(0, totals.length > 0 ? 1 : 3)])];
}

/** The values of a view in the order in which a person should read them. A changed value stands in `changes`. */
export function splitValues({ values, changes }: AskedAction) {
  const isChanged = (label: string, value: string) => changes.some((it) => it.label === label && it.now === value);
  const amounts = values.filter(({ amount }) => amount);
  const leading = chooseLeading(amounts);
  return {
    dialogs: values.filter(({ dialog }) => dialog).map(({ value }) => value),
    amounts: leading,
    moreAmounts: amounts.filter((amount) => !leading.includes(amount)),
    others: values.filter(({ label, value, amount, dialog }) => !amount && !dialog && !isChanged(label, value)),
  };
}

const HEADLINES: Record<Interrupt["kind"], string> = {
  question: "A question for you",
  approval: "Your approval is needed",
  takeover: "Please take over the browser",
  pause: "This task is paused",
};

export function toHeadline({ kind, action }: Interrupt): string {
  return action?.in_doubt ? "Did this go through?" : HEADLINES[kind];
}
