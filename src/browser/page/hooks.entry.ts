// Runs in the page's own world before its scripts, and reports what an isolated world cannot see:
// shadow roots, listeners, blobs, timers and the causes of requests. Apart from the dialogs for files, it changes no
// behaviour. A page that tampers with it misleads only itself.
import { followCauses } from "./cause.ts";
import { type NodeHint, on, send, sendNode } from "./channel.ts";
import { standInForFileDialogs } from "./files/dialogs.ts";

type Observer = (self: unknown, args: unknown[], result: unknown) => void;

function observe(owner: object, key: string, observer: Observer): void {
  const descriptor = Object.getOwnPropertyDescriptor(owner, key);
  const part = descriptor?.set ? "set" : "value";
  if (!descriptor?.[part]) return;
  const proxy = new Proxy(descriptor[part], {
    apply(target, self, args) {
      const result = Reflect.apply(target, self, args);
      observer(self, args, result);
      return result;
    },
  });
  Object.defineProperty(owner, key, { ...descriptor, [part]: proxy });
}

followCauses();
standInForFileDialogs();

const HINTS = new Map<unknown, NodeHint>([
  ["click", "press"],
  ["dblclick", "press"],
  ["contextmenu", "press"],
  ["mousedown", "press"],
  ["mouseup", "press"],
  ["pointerdown", "press"],
  ["pointerup", "press"],
  ["mouseenter", "hover"],
  ["mouseover", "hover"],
  ["pointerenter", "hover"],
  ["pointerover", "hover"],
  ["drop", "drop"],
  ["paste", "paste"],
  ["change", "change"],
]);

observe(EventTarget.prototype, "addEventListener", (self, [type]) => {
  const hint = HINTS.get(type);
  if (hint && self instanceof Element) sendNode(hint, self);
});
for (const [type, hint] of HINTS) {
  for (const { prototype } of [HTMLElement, SVGElement]) {
    observe(prototype, `on${type}`, (self, [handler]) => handler && self instanceof Element && sendNode(hint, self));
  }
}
observe(Element.prototype, "attachShadow", (_self, _args, root) => root instanceof Node && sendNode("root", root));
observe(URL, "createObjectURL", (_self, [blob], url) => blob instanceof Blob && send("blob", { url: `${url}`, blob }));

const MAX_DELAY_MS = 5000;
const MAX_TRACKED = 500;
const ROUNDS_OF_A_LOOP = 3;
const now = performance.now.bind(performance);
const { toString: sourceOf } = Function.prototype;
const timers = new Map<string, { at: number; due: number; delay: number }>();
/** By delay and source. One that keeps being set again is a loop that never ends, not an action's effect. */
const kinds = new Map<string, { rounds: number; due: number }>();
let inputAt = -1;

for (const type of ["pointerdown", "pointerover", "click", "keydown", "keyup", "input", "change", "focusin"]) {
  addEventListener(type, () => (inputAt = now()), { capture: true, passive: true });
}

function isLoop(callback: unknown, delay: number, at: number): boolean {
  const key = `${delay} ${typeof callback === "function" ? sourceOf.call(callback).slice(0, 100) : ""}`;
  const kind = kinds.get(key) ?? { rounds: 0, due: at };
  if (inputAt > kind.due && at - kind.due > 300) kind.rounds = 0;
  if (at >= kind.due - 1) kind.rounds++;
  kind.due = at + delay;
  if (kinds.size > MAX_TRACKED) kinds.clear();
  kinds.set(key, kind);
  return kind.rounds > ROUNDS_OF_A_LOOP;
}

function track(id: string, callback: unknown, delay: number, repeats = false): void {
  if (delay > MAX_DELAY_MS) return;
  const at = now();
  const isFromInput = window.event instanceof UIEvent || window.event?.type === "change";
  if (!isFromInput && (isLoop(callback, delay, at) || (repeats && delay > 300))) return;
  if (timers.size > MAX_TRACKED) timers.delete(timers.keys().next().value ?? "");
  // An interval that an input starts is often a progress bar, which clears it at the end.
  timers.set(id, { at, due: at + (repeats && isFromInput ? Math.max(delay, 1200) : delay), delay });
}

const toDelay = (value: unknown) => (typeof value === "number" || typeof value === "string" ? Number(value) || 0 : 0);
observe(window, "setTimeout", (_self, [callback, delay], id) => track(`t${id}`, callback, toDelay(delay)));
observe(window, "setInterval", (_self, [callback, delay], id) => track(`t${id}`, callback, toDelay(delay), true));
observe(window, "requestAnimationFrame", (_self, [callback], id) => track(`f${id}`, callback, 0));
observe(window, "clearTimeout", (_self, [id]) => typeof id === "number" && timers.delete(`t${id}`));
observe(window, "clearInterval", (_self, [id]) => typeof id === "number" && timers.delete(`t${id}`));

on("timers?", ({ since, cutoff }) => {
  let delay: number | null = null;
  for (const [id, timer] of timers) {
    if (timer.due < cutoff) timers.delete(id);
    else if (timer.at >= since) delay = Math.min(delay ?? timer.delay, timer.delay);
  }
  send("timers", { delay });
});
