// The element that a call acts on, with what a replay needs to find it again.

import type { Browser } from "../browser.ts";
import { clipLabel } from "../clip.ts";
import { ignore } from "../connection/cdp.ts";
import { isObstacle } from "../input/mouse.ts";
import type { Address, Control, ControlView, Identity, Obstacle, Point } from "../page-api.ts";
import type { Place } from "../reading/refs.ts";
import { ask, Blocked, findBlock } from "../tabs/ask.ts";
import type { Frame } from "../tabs/frame.ts";
import type { CallOptions } from "./define.ts";
import { findIn, findPlace } from "./locate.ts";
import { scaleSize } from "./screenshot-scale.ts";

export interface Target extends Place {
  /** Such as `button "Pay" [ref=e7]`. */
  label: string;
  /** Finds this control again, or fails. It never finds a twin in its place. */
  on: Address;
  /** As it was before any input, with secrets masked. */
  view: ControlView;
}

/** In the page's pixels. Its label gives it as the caller did. */
export type LabelledPoint = Point & { label: string };

/** A frame knows only its own twins. Those in other frames count too, where they would be found first or as well. */
async function countFrames(browser: Browser, { frame }: Place, address: Address): Promise<Address> {
  if (frame.tab.frames.size === 1 || (!frame.parent && address.of === undefined)) return address;
  const frames = [...frame.tab.frames.values()];
  const count = async (other: Frame) =>
    other === frame ? 0 : ((await findIn(browser, other, address).catch(ignore))?.length ?? 0);
  const counts = await Promise.all(frames.map(count));
  const sum = (some: number[]) => some.reduce((total, one) => total + one, 0);
  if (sum(counts) === 0) return address;
  const nth = address.of === undefined ? 0 : address.nth;
  const before = sum(counts.slice(0, frames.indexOf(frame)));
  return { ...address, of: (address.of ?? 1) + sum(counts), ...(nth !== undefined && { nth: nth + before }) };
}

function redactControl<T extends Control>(browser: Browser, control: T): T {
  const { redact } = browser.observer.pen;
  return { ...control, name: redact(control.name), ...(control.in && { in: redact(control.in) }) };
}

/** The page masks the fields that got a secret. This masks a secret that it shows anywhere else. */
export function redactView(browser: Browser, view: ControlView): ControlView {
  const { redact } = browser.observer.pen;
  return {
    ...view,
    control: redactControl(browser, view.control),
    values: view.values.map((shown) => {
      const label = redact(shown.label);
      return { ...shown, label: shown.amount ? clipLabel(label) : label, value: redact(shown.value) };
    }),
    changes: view.changes.map(({ label, was, now }) => ({ label: redact(label), was: redact(was), now: redact(now) })),
    ...(view.link && { link: redact(view.link) }),
  };
}

export function showIdentity(browser: Browser, { role, name }: Identity): string {
  return name ? `${role} ${JSON.stringify(browser.observer.pen.redact(name))}` : role;
}

async function reachPlace(browser: Browser, typed: string, call: CallOptions): Promise<Place> {
  const place = await findPlace(browser, typed, call);
  if (place.frame.tab !== browser.tabs.active) await browser.tabs.activate(place.frame.tab.id);
  return place;
}

export async function findTarget(browser: Browser, typed: string, call: CallOptions): Promise<Target> {
  return identify(browser, await reachPlace(browser, typed, call));
}

/**
 * Finds the target and aims the call's action at it. `prepare` asks the page for the first step towards the input in
 * the same round trip, after the view has been taken and the frames have been told of the action.
 */
export async function aimAtTarget<Step>(
  browser: Browser,
  typed: string,
  { entered, ...call }: CallOptions & { entered?: string },
  prepare: (place: Place) => Promise<Step>,
): Promise<{ target: Target; step: Promise<Step> }> {
  const place = await reachPlace(browser, typed, call);
  const block = findBlock(place.frame.tab);
  if (block) throw new Blocked(block);
  const found = identify(browser, place);
  const aiming = found.then(
    (target) => browser.actions.aim(place.frame, { ...target, entered }),
    // The step may have been taken, and what it has caused must not pass for an earlier action's.
    (error) => void (error instanceof Blocked && browser.actions.touch(place.frame)),
  );
  const aimed = browser.actions.announce(place.frame, aiming);
  const step = prepare(place);
  step.catch(ignore);
  await aimed;
  return { target: await found, step };
}

async function identify(browser: Browser, place: Place): Promise<Target> {
  const { refs } = browser.observer.pen;
  const { frame, id } = place;
  const identity = await ask(frame, "identify", id);
  const ref = refs.name(place);
  if (isObstacle(identity)) throw new Error(`${ref} is stale: ${identity.obstacle}`);
  const on = redactControl(browser, await countFrames(browser, place, identity.address));
  const view = redactView(browser, identity.view);
  const hint = identity.hint ? ` [hint: ${identity.hint}]` : "";
  return { frame, id, on, view, label: `${showIdentity(browser, identity)} [ref=${ref}]${hint}` };
}

export function refuse(target: Target, verb: string, { obstacle }: Obstacle): Error {
  return new Error(`${target.label} was not ${verb}: ${obstacle}`);
}

/** Either a target or a point, from arguments that allow both. */
export async function findSpot(
  browser: Browser,
  args: { ref?: string; x?: number; y?: number },
  call: CallOptions,
): Promise<Target | LabelledPoint> {
  return args.ref === undefined ? findPoint(browser, args, call) : findTarget(browser, args.ref, call);
}

export function findPoint(browser: Browser, { x, y }: Partial<Point>, call: CallOptions): LabelledPoint {
  if (x === undefined || y === undefined) throw new Error("Give a ref, or both x and y.");
  const [{ viewport }, { pointScale = 1 }] = [browser.options, call];
  const label = [x, y].map((pixels) => Math.round(pixels * pointScale)).join();
  if (x < 0 || y < 0 || x >= viewport.width || y >= viewport.height) {
    const { width, height } = scaleSize(viewport, pointScale);
    throw new Error(`${label} is outside the viewport, which is ${width}x${height}. Scroll first.`);
  }
  return { x, y, label };
}
