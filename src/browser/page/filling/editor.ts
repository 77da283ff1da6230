// A code editor indents and closes what is typed, but takes a paste as it is, and only a copy gives its whole text.
import type { PageApi } from "../../page-api.ts";
import { elementOf } from "../nodes.ts";
import { hidesValue, readValue } from "../states.ts";
import { readBackWith } from "./typing.ts";

/** Whether the page has handled the event itself. */
function offer(field: Element, type: "paste" | "copy", clipboardData: DataTransfer): boolean {
  const init = { clipboardData, bubbles: true, cancelable: true, composed: true };
  return !field.dispatchEvent(new ClipboardEvent(type, init));
}

export const pasteText: PageApi["pasteText"] = (id, text) => {
  const field = elementOf(id);
  const data = new DataTransfer();
  data.setData("text/plain", text);
  return field !== undefined && offer(field, "paste", data);
};

export const copyText: PageApi["copyText"] = (id, wanted) => {
  const field = elementOf(id);
  if (!field) return true;
  const data = new DataTransfer();
  offer(field, "copy", data);
  const isCopied = data.types.includes("text/plain");
  const text = (isCopied ? data.getData("text/plain") : (readValue(field) ?? "")).replaceAll("\r\n", "\n");
  // With nothing to select, an editor copies its one empty line.
  const value = wanted === "" && text === "\n" ? "" : text;
  const isEditor = isCopied || value === wanted.replaceAll("\r\n", "\n");
  if (isEditor) readBackWith(id, () => ({ value, hidden: hidesValue(field), spread: false, isExact: true }));
  return isEditor;
};
