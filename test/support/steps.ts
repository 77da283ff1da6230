// Steps for the `script` model.

export const click = (name: string, role = "button") => ({ tool: "click", on: { role, name } });
export const fill = (name: string, value: string) => ({ tool: "fill", on: { role: "textbox", name }, args: { value } });
export const ask = (kind: string, message: string, fields?: object[]) => ({
  tool: "ask_human",
  args: { kind, message, fields },
});
export const done = (message: string, more = {}) => ({ tool: "done", args: { message, ...more } });
