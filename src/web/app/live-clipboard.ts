// The person's clipboard is on their own device, and the selection is in the remote page.
import { find, findDialog, type Send, say } from "./live-elements.ts";

export function forwardClipboard(send: Send, sendText: (text: string) => void) {
  const byHand = find("clipboard-text", HTMLTextAreaElement);
  let isPasting = false;
  const dialog = findDialog("clipboard", (isAccepted) => {
    if (isAccepted && isPasting) sendText(byHand.value);
    byHand.value = "";
  });

  /** A browser may refuse a page its clipboard, and always does without HTTPS. */
  function askByHand(title: string, text = ""): void {
    isPasting = text === "";
    find("clipboard-title", HTMLElement).textContent = title;
    byHand.value = text;
    dialog.showModal();
    byHand.select();
  }

  find("paste", HTMLElement).onclick = async () => {
    try {
      sendText(await navigator.clipboard.readText());
    } catch {
      askByHand("Paste it here");
    }
  };
  find("copy", HTMLElement).onclick = () => send({ type: "copy" });

  return async function takeCopied(text: string): Promise<void> {
    if (!text) return say("Nothing was copied. Select some text first. A password or a card cannot be copied.");
    try {
      await navigator.clipboard.writeText(text);
      say("Copied.");
    } catch {
      askByHand("Copy it from here", text);
    }
  };
}
