import type { Send } from "./live-elements.ts";

/** Keeps a long paste well inside the limit of one socket message. */
const PIECES = /.{1,4000}/gsu;
/** A phone's keyboard reports Backspace only when there is something to delete. */
const FILLER = " ";
/** The code of every key that an input method or a phone's keyboard handles itself. */
const COMPOSING = 229;

export function readModifiers({ altKey, ctrlKey, metaKey, shiftKey }: KeyboardEvent | MouseEvent): number {
  return (altKey ? 1 : 0) | (ctrlKey ? 2 : 0) | (metaKey ? 4 : 0) | (shiftKey ? 8 : 0);
}

/** Sends plain keys as keys, and whatever is composed or pasted in `field` as text. */
export function forwardKeyboard(field: HTMLTextAreaElement, send: Send, leave: () => void) {
  const down = new Set<string>();
  let lastKey = "";

  function sendText(text: string): void {
    for (const piece of text.match(PIECES) ?? []) send({ type: "text", text: piece });
  }

  function sendKey(action: "down" | "up", event: KeyboardEvent): void {
    const { key, code, keyCode } = event;
    send({ type: "key", action, key, code, key_code: keyCode, modifiers: readModifiers(event) });
  }

  function flush(): void {
    sendText(field.value.slice(field.value.startsWith(FILLER) ? FILLER.length : 0));
    field.value = FILLER;
  }

  field.value = FILLER;
  field.onkeydown = (event) => {
    if (event.key === "Escape" && lastKey === "Escape") {
      lastKey = "";
      return leave();
    }
    lastKey = event.isComposing ? "" : event.key;
    if (becomesText(event)) return;
    event.preventDefault();
    if ((event.ctrlKey || event.metaKey) && /^[cx]$/i.test(event.key)) send({ type: "copy" });
    down.add(event.code);
    sendKey("down", event);
  };
  field.onkeyup = (event) => {
    if (down.delete(event.code)) sendKey("up", event);
  };
  field.onbeforeinput = (event) => {
    const backspace = event.inputType === "deleteContentBackward";
    if (event.isComposing || !(backspace || event.inputType === "insertLineBreak")) return;
    event.preventDefault();
    const [key, key_code] = backspace ? ["Backspace", 8] : ["Enter", 13];
    for (const action of ["down", "up"] as const) send({ type: "key", action, key, code: key, key_code });
  };
  field.oninput = (event) => {
    if (!(event instanceof InputEvent && event.isComposing)) flush();
  };
  field.addEventListener("compositionend", flush);

  /** Losing the focus is the one way in which a page can make an input method commit. */
  function finishComposing(): void {
    if (field.value === FILLER || document.activeElement !== field) return;
    field.blur();
    flush();
    field.focus({ preventScroll: true });
  }
  return { sendText, finishComposing };
}

/** Such a key is left to the local browser, and what it makes arrives as input. */
function becomesText(event: KeyboardEvent): boolean {
  const { key, keyCode, altKey, ctrlKey, metaKey, shiftKey } = event;
  const pastes = ((ctrlKey || metaKey) && keyCode === 86) || (shiftKey && key === "Insert");
  const thirdLevel = [...key].length === 1 && (altKey || event.getModifierState("AltGraph"));
  return event.isComposing || keyCode === COMPOSING || key === "Dead" || key === "Unidentified" || pastes || thirdLevel;
}
