// Real mouse events, at a point that hits the element that was meant.

import { sleep } from "../../agent/index.ts";
import type { Browser } from "../browser.ts";
import { ignore } from "../connection/cdp.ts";
import type { Aiming, Obstacle, Point, Verdict } from "../page-api.ts";
import type { Place } from "../reading/refs.ts";
import { ask, Blocked, findOwner, hearAfterInput, tell, unlessBlocked, whileFree } from "../tabs/ask.ts";
import type { Frame } from "../tabs/frame.ts";

/** A spinner or a fade often ends within this time. */
const OBSTACLE_PATIENCE_MS = 800;
/** How far along its way each move of a drag is. */
const DRAG_SHARES = [0.1, 0.2, 0.4, 0.6, 0.8, 0.95, 1, 1];
const SLIDE_PATIENCE_MS = 500;
/** Pages that count clicks themselves take two within one millisecond for an echo. */
const CLICK_GAP_MS = 30;
const BUTTON_BITS = { left: 1, right: 2, middle: 4 };

export interface Press {
  button: keyof typeof BUTTON_BITS;
  count: number;
  modifiers: number;
  holdMs?: number;
}

export const PLAIN_PRESS: Press = { button: "left", count: 1, modifiers: 0 };

export function isObstacle(value: unknown): value is Obstacle {
  return typeof value === "object" && value !== null && "obstacle" in value;
}

/** Tries again for a moment while something that may pass is in the way. */
export async function outwait<T>(attempt: () => Promise<T | Obstacle>, isBusy = () => false): Promise<T | Obstacle> {
  const deadline = Date.now() + OBSTACLE_PATIENCE_MS;
  for (let tries = 1; ; tries++) {
    const outcome = await attempt();
    if (!isObstacle(outcome) || outcome.lasting || (Date.now() > deadline && tries > 2 && !isBusy())) return outcome;
    await sleep(80);
  }
}

/** The frame and those around it, innermost first. */
function listFrames(frame: Frame): Frame[] {
  return frame.parent ? [frame, ...listFrames(frame.parent)] : [frame];
}

/** A point of the viewport that hits the node, through all frames around it. `aimed` is its frame's own answer. */
export async function aimAt(
  { frame, id }: Place,
  options: Aiming,
  aimed?: Point | Obstacle,
): Promise<Point | Obstacle> {
  let point = aimed ?? (await ask(frame, "aim", id, options));
  if (isObstacle(point) && point.hoverId !== undefined) {
    const over = await aimAt({ frame, id: point.hoverId }, {});
    if (!isObstacle(over)) point = await moveTo(frame, over).then(() => ask(frame, "aim", id, options));
  }
  for (const inner of listFrames(frame)) {
    const ownerId = await findOwner(inner);
    if (isObstacle(point) || !inner.parent) break;
    if (ownerId === undefined) return { obstacle: "its frame is gone. Use read_page for fresh refs.", lasting: true };
    point = await ask(inner.parent, "aimThrough", ownerId, point, options.press === true);
  }
  if (isObstacle(point) && options.press && frame.parent) await endPress(frame);
  return point;
}

async function endPress(frame: Frame): Promise<Verdict> {
  const verdicts = await Promise.all(listFrames(frame).map((each) => ask(each, "endPress").catch(unlessBlocked)));
  // A page that is blocked, or gone, got the press.
  return verdicts.includes("stopped") ? "stopped" : (verdicts[0] ?? "hit");
}

export function moveTo(frame: Frame, point: Point, buttons = 0): Promise<unknown> {
  const move = { type: "mouseMoved", ...point, buttons, button: buttons ? "left" : "none" } as const;
  return whileFree(frame, () => frame.tab.cdp.send("Input.dispatchMouseEvent", move));
}

/** The events go out together: alone, a move would wait for the next frame. */
export async function pressAt(frame: Frame, point: Point, { button, count, modifiers, holdMs }: Press): Promise<void> {
  const send = (type: "mouseMoved" | "mousePressed" | "mouseReleased", rest: object = {}) =>
    frame.tab.cdp.send("Input.dispatchMouseEvent", { type, ...point, modifiers, ...rest });
  let isSent = false;
  const sendAll = async () => {
    for (let clickCount = 1; clickCount <= count; clickCount++) {
      if (clickCount > 1) await sleep(CLICK_GAP_MS);
      const release = () => send("mouseReleased", { button, clickCount, buttons: 0 });
      const holds = holdMs && clickCount === count;
      await whileFree(frame, () => {
        isSent = true;
        const move = clickCount === 1 && send("mouseMoved");
        const down = send("mousePressed", { button, clickCount, buttons: BUTTON_BITS[button], force: 0.5 });
        return Promise.all([move, down, !holds && release()]);
      }).catch((error) => {
        // The button must not stay down behind a dialog.
        if (holds && isSent) release().catch(ignore);
        throw error;
      });
      if (!holds) continue;
      await sleep(holdMs);
      const released = release().catch(ignore);
      await whileFree(frame, () => released);
    }
  };
  await sendAll().catch((error) => {
    if (!isSent) throw error;
    if (error instanceof Blocked && error.isHang) throw new Error(`The click was sent. ${error.message}`);
    unlessBlocked(error);
  });
}

/** In the main frame, a plain press goes out together with the questions about it. */
async function pressAndJudge(browser: Browser, { frame }: Place, point: Point, press: Press): Promise<Verdict> {
  if (frame.parent || press.holdMs || press.count > 1) return pressAt(frame, point, press).then(() => endPress(frame));
  const judged = tell(frame, "endPress", 1);
  const keepAnswer = browser.askAhead(frame);
  await pressAt(frame, point, press);
  const verdict = (await hearAfterInput(frame, judged).catch(unlessBlocked)) ?? "hit";
  if (verdict !== "stopped") keepAnswer();
  return verdict;
}

/** Only a press that was stopped is tried again: any other may have had its effect. `aimed` is from `aimFirst`. */
export async function clickOn(
  browser: Browser,
  place: Place,
  press = PLAIN_PRESS,
  aimed?: Point | Obstacle,
): Promise<Obstacle | Verdict> {
  const known = [aimed];
  for (let attempt = 0; attempt < 4; attempt++) {
    const point = await outwait(() => aimAt(place, { press: true, steady: attempt > 0 }, known.pop()));
    if (isObstacle(point)) return point;
    browser.beginInput(place.frame);
    const verdict = await pressAndJudge(browser, place, point, press);
    if (verdict !== "stopped") return verdict;
  }
  return { obstacle: "it keeps moving, or something covers it as the mouse arrives. Take a screenshot to see why." };
}

/** A sortable list ignores the mouse while its items slide aside, so the last move of a drag waits for them. */
async function waitForItems(frame: Frame, since: number): Promise<void> {
  const deadline = Date.now() + SLIDE_PATIENCE_MS;
  while (Date.now() < deadline) {
    const rest = await ask(frame, "rest", Date.now() - since).catch(unlessBlocked);
    if (rest?.unrest !== "timer") return;
  }
}

/** Works both for pages that follow the mouse and for HTML's drag and drop, which Chrome hands over to us. */
export async function dragBetween(
  frame: Frame,
  { holdMs, ...from }: Point & { holdMs?: number },
  findEnd: (pickUp: () => Promise<unknown>) => Promise<Point>,
): Promise<void> {
  const { cdp } = frame.tab;
  let data: { items: { mimeType: string; data: string }[]; dragOperationsMask: number } | undefined;
  const intercept = (event: { data: typeof data }) => {
    data = event.data;
  };
  const button = (type: "mousePressed" | "mouseReleased", point: Point) =>
    cdp.send("Input.dispatchMouseEvent", {
      type,
      ...point,
      button: "left",
      clickCount: 1,
      buttons: type === "mousePressed" ? 1 : 0,
    });
  const drag = (type: "dragEnter" | "dragOver" | "drop", point: Point) =>
    whileFree(frame, async () => data && cdp.send("Input.dispatchDragEvent", { type, ...point, data }));
  let end = from;
  cdp.on("Input.dragIntercepted", intercept);
  try {
    await cdp.send("Input.setInterceptDrags", { enabled: true });
    await moveTo(frame, from);
    await whileFree(frame, () => button("mousePressed", from));
    if (holdMs) await sleep(holdMs);
    end = await findEnd(() => moveTo(frame, { x: from.x + 6, y: from.y + 6 }, 1));
    let hasEntered = false;
    const startedAt = Date.now();
    for (const [step, share] of DRAG_SHARES.entries()) {
      if (step === DRAG_SHARES.length - 1) await waitForItems(frame, startedAt);
      const point = { x: from.x + (end.x - from.x) * share, y: from.y + (end.y - from.y) * share };
      if (!data) await moveTo(frame, point, 1);
      else await drag(hasEntered ? "dragOver" : "dragEnter", point).then(() => (hasEntered = true));
    }
    if (data && !hasEntered) await drag("dragEnter", end);
    await drag("drop", end).catch(unlessBlocked);
  } finally {
    cdp.off("Input.dragIntercepted", intercept);
    const release = button("mouseReleased", end).catch(ignore);
    cdp.send("Input.setInterceptDrags", { enabled: false }).catch(ignore);
    await whileFree(frame, () => release).catch(ignore);
  }
}
