// Passes a person's mouse, keys and buttons on to the browser.
import type { z } from "zod";
import type { LiveInput } from "../../protocol/live.ts";
import type { Browser } from "../browser.ts";

const [ALT, CONTROL, META] = [1, 2, 4];
const MOUSE_EVENTS = { move: "mouseMoved", down: "mousePressed", up: "mouseReleased" } as const;

/** The remote browser is no Mac, so Command has to act as Control. */
function toRemoteModifiers(modifiers: number): number {
  return modifiers & META ? (modifiers & ~META) | CONTROL : modifiers;
}

export async function dispatch(browser: Browser, input: z.output<typeof LiveInput>): Promise<unknown> {
  if (input.type === "tab") return browser.tabs.activate(input.id);
  const tab = browser.tabs.active;
  if (!tab) return;
  const { cdp } = tab;
  if (["text", "pick", "files"].includes(input.type) || ("action" in input && input.action === "down")) {
    browser.actions.open({ tool: "takeover", args: {} });
    browser.actions.touch(tab.main);
  }
  switch (input.type) {
    case "mouse": {
      const { action, x, y, button, clicks } = input;
      const modifiers = toRemoteModifiers(input.modifiers);
      const clickCount = action === "move" ? 0 : clicks;
      return cdp.send("Input.dispatchMouseEvent", { type: MOUSE_EVENTS[action], x, y, button, clickCount, modifiers });
    }
    case "wheel": {
      const { x, y, dx: deltaX, dy: deltaY } = input;
      return cdp.send("Input.dispatchMouseEvent", { type: "mouseWheel", x, y, deltaX, deltaY });
    }
    case "key": {
      const { action, key, code, key_code: windowsVirtualKeyCode } = input;
      const held = toRemoteModifiers(input.modifiers);
      const character = key === "Enter" ? "\r" : [...key].length === 1 ? key : undefined;
      // Control with Alt is AltGr, which types. Control alone makes a shortcut.
      const isAltGr = (held & (CONTROL | ALT)) === (CONTROL | ALT) && character !== undefined;
      const modifiers = isAltGr ? held & ~(CONTROL | ALT) : held;
      const text = action === "down" && !(modifiers & CONTROL) ? character : undefined;
      const type = action === "up" ? "keyUp" : text ? "keyDown" : "rawKeyDown";
      return cdp.send("Input.dispatchKeyEvent", { type, key, code, windowsVirtualKeyCode, modifiers, text });
    }
    case "text":
      return cdp.send("Input.insertText", { text: input.text });
    case "dialog":
      return tab.answerDialog(input.accept, input.text);
    case "history": {
      // Reloading the answer to a form would send the form again, with no question asked.
      if (input.action === "reload") return browser.gate.findPosted(tab.id) ? tab.go(tab.url) : cdp.send("Page.reload");
      const { currentIndex, entries } = await cdp.send("Page.getNavigationHistory");
      const entry = entries[currentIndex + (input.action === "back" ? -1 : 1)];
      return entry && cdp.send("Page.navigateToHistoryEntry", { entryId: entry.id });
    }
  }
}
