import type { LiveInput } from "../../protocol/live.ts";

export type Send = (input: LiveInput) => void;

export function find<Found extends HTMLElement>(id: string, type: new () => Found): Found {
  const element = document.getElementById(id);
  if (element instanceof type) return element;
  throw new Error(`The page has no #${id}.`);
}

export function say(text: string): void {
  find("status", HTMLElement).textContent = text;
}

/** `answer` hears whether OK was pressed. Closing the dialog from code is no answer. */
export function findDialog(id: string, answer: (isAccepted: boolean) => void): HTMLDialogElement {
  const dialog = find(id, HTMLDialogElement);
  dialog.addEventListener("submit", ({ submitter }) => answer(submitter?.getAttribute("value") === "accept"));
  // A file input's own `cancel` bubbles up to here.
  dialog.oncancel = ({ target }) => target === dialog && answer(false);
  return dialog;
}
