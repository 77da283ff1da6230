import { SHOP } from "../requests/support.ts";

/** A press of the button with that name, or without a name, a call of `evaluate`. `total` is the amount that it shows. */
export function makeAction(name?, { row, total, ...more } = {}) {
  return {
    ...{ tool: name ? "click" : "evaluate", page: `${SHOP}/`, isRaw: !name, presses: [], changes: [] },
    control: name ? { role: "button", name, in: row } : null,
    values: name && total ? [{ label: "Total", value: total, amount: true }] : [],
    identity: name ? `${name} ${row} ${total}` : null,
    likeness: name ?? null,
    ...{ number: 1, again: false, execution: null, isSignIn: false, secretFields: [], approval: "open", stirredAt: 0 },
    keptBack: new Set(),
    ...more,
  };
}
