// From what a call names, a ref or a script's role and name, to an element; and back, for a replay.

import { z } from "zod";
import { sleep } from "../../agent/index.ts";
import type { Browser } from "../browser.ts";
import { ignore } from "../connection/cdp.ts";
import { isObstacle } from "../input/mouse.ts";
import type { Identity, Obstacle, Point } from "../page-api.ts";
import type { Place } from "../reading/refs.ts";
import { ask, Blocked } from "../tabs/ask.ts";
import type { Frame } from "../tabs/frame.ts";

const On = z.object({ role: z.string(), name: z.string(), nth: z.int().min(0).optional() });
type On = z.infer<typeof On>;

export interface Target extends Place {
  /** Such as `button "Pay" [ref=e7]`. */
  label: string;
  on: On;
}

const APPEARANCE_MS = 3000;

async function countIn(frame: Frame, identity: Identity, limit: { nth?: number; before?: number }) {
  if (!frame.parent) return ask(frame, "countNamed", identity, limit);
  // Trouble in one frame should not keep an element in another from being found.
  const counted = frame.hangs.length > 1 ? undefined : await ask(frame, "countNamed", identity, limit).catch(ignore);
  return counted ?? { count: 0 };
}

async function locate(browser: Browser, on: On): Promise<Place> {
  const deadline = Date.now() + Math.min(APPEARANCE_MS, browser.timeouts.pageMs);
  for (;;) {
    let skip = on.nth ?? 0;
    try {
      for (const frame of [...(await browser.currentTab()).frames.values()]) {
        const { count, id } = await countIn(frame, on, { nth: skip });
        if (id !== undefined) return { frame, id };
        skip -= count;
      }
    } catch (error) {
      const mayPass = error instanceof Blocked && ["navigating", "replaced"].includes(error.reason);
      if (!mayPass || Date.now() > deadline) throw error;
    }
    const which = on.nth ? ` with nth ${on.nth}` : "";
    if (Date.now() > deadline) throw new Error(`The page has no ${on.role} ${JSON.stringify(on.name)}${which}.`);
    await sleep(100);
  }
}

async function countBefore({ frame, id }: Place, identity: Identity): Promise<number> {
  const frames = [...frame.tab.frames.values()];
  const earlier = frames.slice(0, frames.indexOf(frame)).map((other) => countIn(other, identity, {}));
  const counts = await Promise.all([...earlier, countIn(frame, identity, { before: id })]);
  return counts.reduce((sum, { count }) => sum + count, 0);
}

export function showIdentity(browser: Browser, { role, name }: Identity): string {
  return name ? `${role} ${JSON.stringify(browser.observer.pen.redact(name))}` : role;
}

export async function findTarget(browser: Browser, typed: string): Promise<Target> {
  const { refs } = browser.observer.pen;
  const given = typed.trimStart().startsWith("{") ? On.parse(JSON.parse(typed)) : undefined;
  const place = given ? await locate(browser, given) : refs.resolve(typed);
  const { frame, id } = place;
  if (frame.tab !== browser.tabs.active) await browser.tabs.activate(frame.tab.id);
  const identity = await ask(frame, "identify", id);
  const ref = refs.name(place);
  if (isObstacle(identity)) throw new Error(`${ref} is stale: ${identity.obstacle}`);
  const nth = given ? given.nth : await countBefore(place, identity).catch(ignore);
  const on = { role: identity.role, name: browser.observer.pen.redact(identity.name), ...(nth ? { nth } : {}) };
  const hint = identity.hint ? ` [hint: ${identity.hint}]` : "";
  return { frame, id, on, label: `${showIdentity(browser, identity)} [ref=${ref}]${hint}` };
}

export function refuse(target: Target, verb: string, { obstacle }: Obstacle): Error {
  return new Error(`${target.label} was not ${verb}: ${obstacle}`);
}

/** Either a target or a point, from arguments that allow both. */
export async function findSpot(
  browser: Browser,
  args: { ref?: string; x?: number; y?: number },
): Promise<Target | Point> {
  const { ref, x, y } = args;
  if (ref !== undefined) return findTarget(browser, ref);
  if (x === undefined || y === undefined) throw new Error("Give a ref, or both x and y.");
  const { width, height } = browser.options.viewport;
  if (x < 0 || y < 0 || x >= width || y >= height) {
    throw new Error(
      `${x},${y} is outside the viewport, which is ${width}x${height} like the screenshot. Scroll first.`,
    );
  }
  return { x, y };
}
