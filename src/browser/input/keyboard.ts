// Real key events, as a US keyboard sends them.
import { _keyDefinitions, type KeyDefinition } from "@cloudflare/puppeteer/internal/common/USKeyboardLayout.js";
import { whileFree } from "../tabs/ask.ts";
import type { Frame } from "../tabs/frame.ts";

const MODIFIER_BITS: Record<string, number> = { Alt: 1, Control: 2, Meta: 4, Shift: 8 };
const KEYS = new Map<string, KeyDefinition>(Object.entries(_keyDefinitions));
const ALIASES: Record<string, string> = {
  ...{ ctrl: "Control", option: "Alt", esc: "Escape", return: "Enter", del: "Delete", plus: "+" },
  ...{ up: "ArrowUp", down: "ArrowDown", left: "ArrowLeft", right: "ArrowRight", pgup: "PageUp", pgdn: "PageDown" },
  // The browser runs on Linux, where Control does what Command does on a Mac.
  ...{ cmd: "Control", command: "Control", mod: "Control", controlormeta: "Control" },
};
const NAMES = new Map([...KEYS.keys()].map((name) => [name.toLowerCase(), name]));
/** Short enough to type key by key, which masks and key listeners need. */
const MAX_TYPED_CHARS = 100;

export interface Chord {
  modifiers: string[];
  key: string;
}

function toKeyName(typed: string): string {
  const lower = typed.toLowerCase();
  const name = [...typed].length === 1 ? typed : Object.hasOwn(ALIASES, lower) ? ALIASES[lower] : NAMES.get(lower);
  if (name) return name;
  throw new Error(
    `No key is named ${JSON.stringify(typed)}. Keys read like Enter, Tab, ArrowDown or Control+a. To type words, use text.`,
  );
}

export function parseModifiers(typed: string[]): string[] {
  const names = typed.map(toKeyName);
  const stray = names.find((name) => !Object.hasOwn(MODIFIER_BITS, name));
  if (stray) throw new Error(`${stray} is not a modifier. Those are Control, Shift, Alt and Meta.`);
  return names;
}

export function toModifierBits(modifiers: string[]): number {
  return modifiers.reduce((bits, name) => bits | (MODIFIER_BITS[name] ?? 0), 0);
}

/** Reads chords with spaces between them, such as `Control+a Delete`. */
export function parseChords(typed: string): Chord[] {
  const chords =
    typed === " "
      ? ["Space"]
      : typed
          .trim()
          .replace(/(?<=\w) ?\+ ?(?=\S)/g, "+")
          .split(/,?\s+/);
  return chords.map((chord) => {
    const parts = chord.split(/\+(?=.)/);
    const modifiers = parseModifiers(parts.slice(0, -1));
    const key = toKeyName(parts.at(-1) ?? "");
    // In a shortcut, a capital is only how the letter is written.
    return { modifiers, key: modifiers.length > 0 && key.length === 1 ? key.toLowerCase() : key };
  });
}

function sendChord({ tab }: Frame, chord: Chord): Promise<unknown>[] {
  const isShifted = chord.modifiers.includes("Shift") || /^[A-Z~!@#$%^&*()_+{}|:"<>?]$/.test(chord.key);
  const send = (isDown: boolean, name: string, modifiers: number) => {
    const { code, keyCode, location, ...definition } = KEYS.get(name) ?? { key: name };
    const shifted = name.length === 1 ? KEYS.get(code ?? "")?.shiftKey : undefined;
    const key = (isShifted ? shifted : undefined) ?? definition.key ?? name;
    const isShortcut = (modifiers & 7) !== 0;
    const text = isDown && !isShortcut ? (definition.text ?? ([...key].length === 1 ? key : undefined)) : undefined;
    const type = isDown ? (text ? "keyDown" : "rawKeyDown") : "keyUp";
    return tab.cdp.send("Input.dispatchKeyEvent", {
      type,
      key,
      code,
      text,
      modifiers,
      location,
      windowsVirtualKeyCode: keyCode,
    });
  };
  const held = (count: number) => toModifierBits(chord.modifiers.slice(0, count));
  const bits = toModifierBits(isShifted ? [...chord.modifiers, "Shift"] : chord.modifiers);
  return [
    ...chord.modifiers.map((name, index) => send(true, name, held(index + 1))),
    send(true, chord.key, bits),
    send(false, chord.key, bits),
    ...[...chord.modifiers.entries()].reverse().map(([index, name]) => send(false, name, held(index))),
  ];
}

/** The events go out together, so that a remote browser costs one round trip. The page gets them in order. */
export async function pressChords(frame: Frame, chords: Chord[]): Promise<void> {
  await whileFree(frame, () => Promise.all(chords.flatMap((chord) => sendChord(frame, chord))));
}

/** As an input method does it: the text at once, within the press of a key that has no letter. */
export async function insertText(frame: Frame, text: string): Promise<void> {
  const { cdp } = frame.tab;
  const key = { key: "Process", windowsVirtualKeyCode: 229 };
  await whileFree(frame, () =>
    Promise.all([
      cdp.send("Input.dispatchKeyEvent", { type: "rawKeyDown", ...key }),
      cdp.send("Input.insertText", { text }),
      cdp.send("Input.dispatchKeyEvent", { type: "keyUp", ...key }),
    ]),
  );
}

export function isTypable(text: string): boolean {
  return text.length <= MAX_TYPED_CHARS && /^[ -~]*$/.test(text);
}

/** Never presses Enter or Tab, which would send a form or leave the field. */
export function typeText(frame: Frame, text: string): Promise<void> {
  return isTypable(text)
    ? pressChords(
        frame,
        [...text].map((key) => ({ modifiers: [], key })),
      )
    : insertText(frame, text);
}
