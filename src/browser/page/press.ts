// Watches a press as it happens, and stops it if it would land on anything but the element that was meant.
import type { PageApi, Verdict } from "../page-api.ts";
import { awaitInput, listenForReleases, startInput } from "./input-end.ts";
import { statedRoleOf } from "./roles.ts";
import { readText } from "./text.ts";
import { elementAt, findFocus, hasCallbacks, is, isShown, isWithin, lineageOf } from "./tree.ts";

const EVENTS = ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "auxclick", "dblclick", "contextmenu"];
/** A dialog can keep the driver from ending a press, and a later one must not be stopped for it. */
const GUARD_MS = 15_000;

interface Press {
  target: Element;
  verdict: Verdict;
  box: DOMRect;
  until: number;
  leavesField: boolean;
  /** The target was still there when the field that it left told the page of its change. */
  causedChange?: boolean;
}

let press: Press | undefined;

export function reaches(hit: Element | null, target: Element, isStrict = false): boolean {
  if (!hit) return false;
  if (!isWithin(hit, target)) return hit.closest("label")?.control === target && !hit.closest("a[href]");
  // A press on a card must not land on the delete button within it.
  const between = lineageOf(hit).toArray();
  const inner = between.slice(0, between.indexOf(target)).find((element) => is(element, "a[href], button"));
  const fills = inner && inner.getBoundingClientRect().width * 2 > target.getBoundingClientRect().width;
  return !inner || (!isStrict && (fills === true || readText(inner) === readText(target)));
}

export function hasMoved(element: Element, before: DOMRect): boolean {
  const now = element.getBoundingClientRect();
  return Math.abs(now.x - before.x) + Math.abs(now.y - before.y) > 1;
}

function guardPress(event: Event): void {
  if (!press || !event.isTrusted || !(event instanceof MouseEvent) || performance.now() > press.until) return;
  const { target } = press;
  const isOnTarget = () => reaches(elementAt(event.clientX, event.clientY), target);
  if (press.verdict === "unseen") {
    // A press that goes into a frame is never seen by the page around it.
    press.verdict = statedRoleOf(target) !== "iframe" && isOnTarget() ? "hit" : "stopped";
  } else if (event.type === "pointerup" && press.verdict === "hit" && target.isConnected && isShown(target)) {
    // Leaving a field often adds a message above the button. Any other move may be the press's own effect.
    if (hasMoved(target, press.box) && !isOnTarget()) press.verdict = press.leavesField ? "stopped" : "slipped";
  } else if (event.type === "pointerup" && press.causedChange && !target.isConnected) {
    // The page drew itself anew for that change, and so the press makes no click.
    press.verdict = "stopped";
  }
  if (press.verdict !== "stopped") return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

function noteChange({ isTrusted }: Event): void {
  if (press?.leavesField && isTrusted) press.causedChange = press.target.isConnected;
}

/** Called at the start, to come before the page's listeners, and again because document.open() removes listeners. */
export function listenForPresses(): void {
  listenForReleases();
  for (const type of EVENTS) addEventListener(type, guardPress, true);
  addEventListener("change", noteChange, true);
}

export function arm(target: Element): void {
  startInput();
  listenForPresses();
  const focus = findFocus();
  const leavesField = focus !== null && is(focus, "input, textarea, select");
  press = {
    target,
    verdict: "unseen",
    box: target.getBoundingClientRect(),
    until: performance.now() + GUARD_MS,
    leavesField,
  };
}

export const endPress: PageApi["endPress"] = async (releases) => {
  if (releases) await awaitInput(releases);
  const ended = press;
  press = undefined;
  // Without a press in progress, this is a new document, which only a hit can have brought.
  if (!ended || !hasCallbacks) return "hit";
  return ended.verdict === "unseen" && statedRoleOf(ended.target) === "iframe" ? "hit" : ended.verdict;
};
