import { z } from "zod";
import { LIMITS } from "../../protocol/limits.ts";
import type { Aim } from "../actions/tracker.ts";
import type { Browser } from "../browser.ts";
import { parseModifiers, toModifierBits } from "../input/keyboard.ts";
import { aimAt, clickOn, dragBetween, isObstacle, moveTo, outwait, pressAt } from "../input/mouse.ts";
import type { Point } from "../page-api.ts";
import { findChild } from "../reading/reading.ts";
import { ask, tell, unlessBlocked, whileFree } from "../tabs/ask.ts";
import { again, browserTool, Ref } from "./define.ts";
import {
  aimAtTarget,
  findPoint,
  findSpot,
  findTarget,
  type LabelledPoint,
  redactView,
  refuse,
  showIdentity,
  type Target,
} from "./target.ts";

const Spot = { ref: Ref.optional(), x: z.number().optional(), y: z.number().optional() };
const Hold = z.number().min(0).max(LIMITS.hold_ms).optional();
const TOGGLES = ["checkbox", "radio", "switch"];
const DOUBTS = { slipped: "it moved before the release", unseen: "it may not have got the press" };

async function toPoint(spot: Target | Point, verb: string): Promise<Point> {
  if ("x" in spot) return spot;
  const point = await outwait(() => aimAt(spot, {}));
  if (isObstacle(point)) throw refuse(spot, verb, point);
  return point;
}

/** With `isPressed`, the spot is also what the call's action aims at. */
async function label(
  browser: Browser,
  spot: Target | LabelledPoint,
  isPressed?: Pick<Aim, "args" | "entered">,
): Promise<string> {
  if (!("x" in spot)) {
    if (isPressed) browser.actions.aim(spot.frame, { ...spot, ...isPressed });
    return spot.label;
  }
  const { main } = await browser.currentTab();
  const there = await ask(main, "identifyAt", spot);
  if (there && isPressed) browser.actions.aim(main, { view: redactView(browser, there.view), ...isPressed });
  return `${spot.label}${there ? ` (${showIdentity(browser, there)})` : ""}`;
}

function nameSpot(spot: Target | Point) {
  return "on" in spot ? spot.on : undefined;
}

export const click = browserTool({
  name: "click",
  description: "Clicks an element, scrolling to it first, or the point x,y of the screenshot.",
  schema: z.object({
    ...Spot,
    button: z.enum(["left", "right", "middle"]).optional(),
    count: z.int().min(1).max(3).optional().describe("2 for a double click"),
    modifiers: z.array(z.string()).max(4).optional().describe("Such as Shift"),
    hold_ms: Hold.describe("For a long press"),
    again,
  }),
  async run({ button = "left", count = 1, modifiers = [], hold_ms: holdMs, ...where }, browser, call) {
    const press = { button, count, holdMs, modifiers: toModifierBits(parseModifiers(modifiers)) };
    if (where.ref === undefined) {
      const point = findPoint(browser, where, call);
      const name = await label(browser, point, {});
      const { main } = await browser.currentTab();
      browser.beginInput(main);
      await pressAt(main, point, press);
      return browser.report(`Clicked ${name}.`);
    }
    const { target, step } = await aimAtTarget(browser, where.ref, call, ({ frame, id }) =>
      tell(frame, "aimFirst", id),
    );
    const { frame, label: name, on } = target;
    if (TOGGLES.includes(on.role)) browser.actions.noteEntered(frame.tab, "true");
    const outcome = await clickOn(browser, target, press, await whileFree(frame, () => step));
    if (isObstacle(outcome)) throw refuse(target, "clicked", outcome);
    const doubt = DOUBTS[outcome === "slipped" ? outcome : "unseen"];
    const headline =
      outcome === "hit" ? `Clicked ${name}.` : `Pressed on ${name}, but ${doubt}. Check whether that had its effect.`;
    return { ...(await browser.report(headline)), on };
  },
});

export const hover = browserTool({
  name: "hover",
  description: "Moves the mouse over an element or a point, to open a menu or a tooltip.",
  schema: z.object(Spot),
  async run(where, browser, call) {
    const spot = await findSpot(browser, where, call);
    const name = await label(browser, spot);
    const point = await toPoint(spot, "hovered over");
    const frame = "frame" in spot ? spot.frame : (await browser.currentTab()).main;
    browser.beginInput(frame);
    await moveTo(frame, point);
    return { ...(await browser.report(`The mouse is over ${name}.`)), on: nameSpot(spot) };
  },
});

export const drag = browserTool({
  name: "drag",
  description: "Drags from an element or point to another element or point.",
  schema: z.object({
    ...Spot,
    to_ref: Ref.optional(),
    to_x: z.number().optional(),
    to_y: z.number().optional(),
    hold_ms: Hold.describe("How long to press before moving"),
    again,
  }),
  async run({ to_ref, to_x, to_y, hold_ms, ...where }, browser, call) {
    if (!to_ref && (to_x === undefined || to_y === undefined)) throw new Error("Give to_ref, or both to_x and to_y.");
    const source = await findSpot(browser, where, call);
    const goal = await findSpot(browser, { ref: to_ref, x: to_x, y: to_y }, call);
    const scriptArgs = "on" in goal ? { x: where.x, y: where.y, hold_ms, to_ref: JSON.stringify(goal.on) } : undefined;
    const entered = "on" in goal ? `moved to ${showIdentity(browser, goal.on)}` : `moved to ${goal.x},${goal.y}`;
    const headline = `Dragged ${await label(browser, source, { args: scriptArgs, entered })} to ${await label(browser, goal)}.`;
    await toPoint(goal, "dragged to");
    const start = await toPoint(source, "dragged");
    const frame = "frame" in source ? source.frame : (await browser.currentTab()).main;
    browser.beginInput(frame);
    // Bringing the source into view may have moved the goal out of it.
    await dragBetween(frame, { ...start, holdMs: hold_ms }, async (pickUp) => {
      if ("x" in goal) return goal;
      const inView = await aimAt(goal, { stay: true });
      if (!isObstacle(inView)) return inView;
      await pickUp();
      return toPoint(goal, "dragged to");
    });
    return { ...(await browser.report(headline)), on: nameSpot(source), scriptArgs };
  },
});

export const scroll = browserTool({
  name: "scroll",
  description:
    "Scrolls the page, or the panel that is or holds `ref`, by a screen or by `pixels`. With `ref` alone, brings it into view. Needed only for content that loads as you go.",
  schema: z.object({
    direction: z.enum(["down", "up", "left", "right", "top", "bottom"]).optional(),
    ref: Ref.optional(),
    pixels: z.number().positive().optional(),
  }),
  async run({ direction, ref, pixels }, browser, call) {
    const target = ref ? await findTarget(browser, ref, call) : undefined;
    const inner = target?.on.role === "iframe" && direction ? await findChild(target) : undefined;
    const frame = inner ?? target?.frame ?? (await browser.currentTab()).main;
    const isPanel = target?.on.role === "scrollable" || pixels !== undefined;
    browser.beginInput(frame, false);
    const way = direction ?? (target && !isPanel ? "into_view" : "down");
    const moved = await ask(frame, "scroll", inner ? null : (target?.id ?? null), way, pixels);
    if (isObstacle(moved))
      throw way === "into_view" && target
        ? refuse(target, "reached", moved)
        : new Error(`Nothing was scrolled: ${moved.obstacle}`);
    // An IntersectionObserver hears of a scroll only after the next frame, so settling starts a frame later.
    await ask(frame, "rest", 0).catch(unlessBlocked);
    return { ...(await browser.report(`Scrolled ${moved}.`)), on: target?.on };
  },
});
