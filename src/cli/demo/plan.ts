import type { ScriptStep } from "../../protocol/requests.ts";

export const ADDRESS = "1 Harbour Road";

const click = (role: string, name: string): ScriptStep => ({ tool: "click", on: { role, name } });
const fill = (role: string, name: string, value: string): ScriptStep => ({
  tool: "fill",
  on: { role, name },
  args: { value },
});

export const PLACE_ORDER = [fill("textbox", "Delivery address", ADDRESS), click("button", "Place order")];

/** The way through the shop, for a run without a real model. */
export function planPurchase(email: string): ScriptStep[] {
  const fields = [{ name: "code", label: "One-time code", type: "secret" }];
  return [
    fill("textbox", "Email", email),
    fill("textbox", "Password", "{{secret:password}}"),
    click("button", "Sign in"),
    { tool: "ask_human", args: { kind: "question", message: "What code did the shop text you?", fields } },
    fill("textbox", "One-time code", "{{secret:code}}"),
    click("button", "Verify"),
    click("link", "Blue mug"),
    fill("spinbutton", "Quantity", "2"),
    click("button", "Go to checkout"),
    ...PLACE_ORDER,
  ];
}

/** A script cannot judge, so it fails unless the confirmation comes. */
export const CONFIRM: ScriptStep[] = [
  { tool: "wait", args: { text: "is confirmed", seconds: 5 } },
  { tool: "done", args: { message: "The shop has confirmed the order." } },
];

/** The routine's code. The shop lists the newest order last. */
export function writeOrderCode(orderButton: string): string {
  return `await click({ on: { role: "link", name: input.product } });
await fill({ on: { role: "spinbutton", name: "Quantity" }, value: String(input.quantity) });
await click({ on: { role: "button", name: "Go to checkout" } });
await fill({ on: { role: "textbox", name: "Delivery address" }, value: input.address });
await click({ on: { role: "button", name: ${JSON.stringify(orderButton)} } });
const newest = (await text({})).split("Order ").at(-1);
if (!newest.includes(input.address)) throw new Error("The shop has not confirmed the order.");
return { order: parseInt(newest) };`;
}
