// The words for an action that the command and the web pages share.
import type { Action, AskedAction, Control } from "../protocol/actions.ts";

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

export const DOUBT_MEANS =
  "This was sent before, and may have gone through. Check on the site, or it could happen twice.";

/** `always` needs a control to bind, and never covers a doubt. */
export function offersAlways(action: AskedAction | undefined): boolean {
  return Boolean(action?.control && !action.in_doubt);
}

/** The values of a view in the order in which a person should read them. A changed value stands in `changes`. */
export function splitValues({ values, changes }: AskedAction) {
  const isChanged = (label: string, value: string) => changes.some((it) => it.label === label && it.now === value);
  return {
    dialogs: values.filter(({ dialog }) => dialog).map(({ value }) => value),
    amounts: values.filter(({ amount }) => amount),
    others: values.filter(({ label, value, amount, dialog }) => !amount && !dialog && !isChanged(label, value)),
  };
}
