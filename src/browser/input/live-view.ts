import { bundle } from "#bundles";
import { within } from "../../agent/index.ts";
import { LiveInput, type LiveOutput } from "../../protocol/live.ts";
import type { Browser } from "../browser.ts";
import { ignore } from "../connection/cdp.ts";
import type { Frame } from "../tabs/frame.ts";
import type { Tab } from "../tabs/tab.ts";

/** Chrome sends the next picture only when the last is acknowledged, so this wait caps the rate. */
const FRAME_GAP_MS = 80;
/** Chrome answers an input only when the page has handled it, which a dialog puts off. */
const INPUT_MS = 1000;
const [ALT, CONTROL, META] = [1, 2, 4];
const MOUSE_EVENTS = { move: "mouseMoved", down: "mousePressed", up: "mouseReleased" } as const;

export interface LiveView {
  /** Never throws or hangs. */
  input(message: LiveInput): Promise<void>;
  stop(): Promise<void>;
}

/** Shows a person the active tab, following the focus to popups and back, and passes on what they do. */
export async function startLiveView(browser: Browser, send: (message: LiveOutput) => void): Promise<LiveView> {
  const lastSent = new Map<string, string>();
  const styled = new Map<Frame, number>();
  let cast: { tab: Tab; stop(): Promise<unknown> } | undefined;

  function sendIfChanged(message: LiveOutput): void {
    const text = JSON.stringify(message);
    if (lastSent.get(message.type) !== text) send(message);
    lastSent.set(message.type, text);
  }

  function refresh(): void {
    const { active } = browser.tabs;
    if (active !== cast?.tab) {
      void cast?.stop();
      cast = active && { tab: active, stop: startCast(active, send) };
    }
    const tabs = browser.tabs.list().map(({ id, url, title }) => ({ id, url, title, active: id === active?.id }));
    sendIfChanged({ type: "tabs", tabs });
    const dialog = active?.dialog;
    sendIfChanged({ type: "dialog", dialog: dialog ? { kind: dialog.type, message: dialog.message } : null });
    for (const frame of active?.frames.values() ?? []) {
      if (styled.get(frame) !== frame.document) void runIn(frame, bundle("live-selects.js"));
      styled.set(frame, frame.document);
    }
  }

  const unsubscribe = browser.tabs.onChange(refresh);
  refresh();
  return {
    async input(message) {
      await within(INPUT_MS).race(dispatch(browser, message).catch(ignore));
    },
    async stop() {
      unsubscribe();
      const unstyled = [...styled.keys()].map((frame) => runIn(frame, 'dispatchEvent(new Event("belay-live-end"))'));
      await within(INPUT_MS).race(Promise.all([cast?.stop(), ...unstyled]));
    },
  };
}

function runIn(frame: Frame, expression: string): Promise<unknown> {
  return frame
    .world()
    .then((contextId) => frame.cdp.send("Runtime.evaluate", { expression, contextId }))
    .catch(ignore);
}

function startCast({ cdp }: Tab, send: (message: LiveOutput) => void): () => Promise<unknown> {
  const show = (event: {
    data: string;
    sessionId: number;
    metadata: { deviceWidth: number; deviceHeight: number };
  }) => {
    const { data, sessionId, metadata } = event;
    setTimeout(() => cdp.send("Page.screencastFrameAck", { sessionId }).catch(ignore), FRAME_GAP_MS);
    send({ type: "frame", jpeg_base64: data, width: metadata.deviceWidth, height: metadata.deviceHeight });
  };
  cdp.on("Page.screencastFrame", show);
  let isStopped = false;
  // Chrome refuses to start while a navigation commits, as in a popup that has just opened.
  const start = () => {
    if (isStopped) return;
    cdp.send("Page.startScreencast", { format: "jpeg", quality: 60 }).catch((error) => {
      if (String(error).includes("Not attached to an active page")) setTimeout(start, FRAME_GAP_MS);
    });
  };
  start();
  return () => {
    isStopped = true;
    cdp.off("Page.screencastFrame", show);
    return cdp.send("Page.stopScreencast").catch(ignore);
  };
}

/** The remote browser is no Mac, so Command has to act as Control. */
function toRemoteModifiers(modifiers: number): number {
  return modifiers & META ? (modifiers & ~META) | CONTROL : modifiers;
}

async function dispatch(browser: Browser, message: LiveInput): Promise<unknown> {
  const input = LiveInput.parse(message);
  if (input.type === "tab") return browser.tabs.activate(input.id);
  const tab = browser.tabs.active;
  if (!tab) return;
  const { cdp } = tab;
  if (input.type === "text" || ("action" in input && input.action === "down")) {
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
