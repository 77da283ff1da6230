// From what a call names, a ref or a script's role and name, to an element; and back, for a replay.

import { z } from "zod";
import { sleep } from "../../agent/index.ts";
import type { Browser } from "../browser.ts";
import { clipLabel } from "../clip.ts";
import { ignore } from "../connection/cdp.ts";
import { isObstacle } from "../input/mouse.ts";
import type { Address, Control, ControlView, Identity, Obstacle, Point } from "../page-api.ts";
import type { Place } from "../reading/refs.ts";
import { ask, Blocked } from "../tabs/ask.ts";
import type { Frame } from "../tabs/frame.ts";

const On = z.object({
  role: z.string(),
  name: z.string().optional(),
  in: z.string().optional(),
  nth: z.int().min(0).optional(),
  of: z.int().min(1).optional(),
});
type On = z.infer<typeof On>;

export interface Target extends Place {
  /** Such as `button "Pay" [ref=e7]`. */
  label: string;
  /** Finds this control again, or fails. It never finds a twin in its place. */
  on: Address;
  /** As it was before any input, with secrets masked. */
  view: ControlView;
}

const APPEARANCE_MS = 3000;
const MAX_TWINS = 1000;

/** Trouble in one frame should not keep an element in another from being found. */
async function tolerate<T>(frame: Frame, question: () => Promise<T[]>): Promise<T[]> {
  if (!frame.parent) return question();
  return (frame.hangs.length > 1 ? undefined : await question().catch(ignore)) ?? [];
}

async function findIn(browser: Browser, frame: Frame, on: On, limit: number): Promise<Place[]> {
  const ids = await tolerate(frame, async () => ask(frame, "findNamed", await unmask(browser, frame, on), limit));
  return ids.map((id) => ({ frame, id }));
}

/** A recorded row may show a secret, such as a user's name. The value goes only to Belay's own code in that frame. */
async function unmask(browser: Browser, frame: Frame, on: On): Promise<On> {
  if (!on.in?.includes("{{secret:")) return on;
  const hostname = await ask(frame, "hostname");
  try {
    return { ...on, in: browser.options.revealSecrets(on.in, hostname) };
  } catch {
    // The secret is not for this frame, so nothing here matches it.
    return on;
  }
}

/** Without `in` or `of`, the first match is meant, or the `nth`. With either, every match has to be known. */
async function listMatches(browser: Browser, on: On): Promise<Place[]> {
  const frames = [...(await browser.currentTab()).frames.values()];
  if (isStrict(on)) return (await Promise.all(frames.map((frame) => findIn(browser, frame, on, MAX_TWINS)))).flat();
  const wanted = (on.nth ?? 0) + 1;
  const found: Place[] = [];
  for (const frame of frames) {
    if (found.length < wanted) found.push(...(await findIn(browser, frame, on, wanted - found.length)));
  }
  return found;
}

function isStrict(on: On): boolean {
  return on.in !== undefined || on.of !== undefined;
}

function choose(on: On, found: Place[]): Place | undefined {
  if (on.of !== undefined && found.length !== on.of) return undefined;
  return isStrict(on) && on.nth === undefined && found.length > 1 ? undefined : found[on.nth ?? 0];
}

function showControl({ role, name, in: within }: On | Control): string {
  const place = within === undefined ? "" : ` in ${JSON.stringify(within)}`;
  return `${role}${name === undefined ? "" : ` ${JSON.stringify(name)}`}${place}`;
}

async function explainMiss(browser: Browser, on: On, count: number): Promise<string> {
  const wanted = showControl(on);
  if (!isStrict(on)) return `The page has no ${wanted}${on.nth ? ` with nth ${on.nth}` : ""}.`;
  const frames = [...(await browser.currentTab()).frames.values()];
  const list = async (name?: string) => {
    const asked = frames.map((frame) => tolerate(frame, () => ask(frame, "listPlaces", { role: on.role, name })));
    return (await Promise.all(asked)).flat();
  };
  const twins = await list(on.name);
  const others = (twins.length > 0 ? twins : await list()).slice(0, 8).map(showControl).join(", ");
  const has = browser.observer.pen.redact(others ? `Among what it has: ${others}.` : `It has no ${on.role} at all.`);
  if (count === 0) return `The page has no ${wanted}. ${has}`;
  const fault =
    on.of !== undefined && count !== on.of
      ? `the step was recorded with ${on.of} that no text told apart`
      : on.nth === undefined
        ? "`in` has to tell one from the others"
        : `nth is ${on.nth}`;
  return `The page has ${count} of ${wanted}, and ${fault}, so none was used. ${has}`;
}

async function locate(browser: Browser, on: On): Promise<Place> {
  const deadline = Date.now() + Math.min(APPEARANCE_MS, browser.timeouts.pageMs);
  for (;;) {
    let found: Place[] = [];
    try {
      found = await listMatches(browser, on);
    } catch (error) {
      const mayPass = error instanceof Blocked && ["navigating", "replaced"].includes(error.reason);
      if (!mayPass || Date.now() > deadline) throw error;
    }
    const place = choose(on, found);
    if (place) return place;
    // Waiting until all but one of several have gone would choose by chance.
    const isAmbiguous = found.length > 1 && on.nth === undefined;
    if (isAmbiguous || Date.now() > deadline) throw new Error(await explainMiss(browser, on, found.length));
    await sleep(100);
  }
}

/** A frame knows only its own twins. Those in other frames count too, where they would be found first or as well. */
async function countFrames(browser: Browser, { frame }: Place, address: Address): Promise<Address> {
  if (frame.tab.frames.size === 1 || (!frame.parent && address.of === undefined)) return address;
  const frames = [...frame.tab.frames.values()];
  const count = async (other: Frame) =>
    other === frame ? 0 : ((await findIn(browser, other, address, MAX_TWINS).catch(ignore))?.length ?? 0);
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

export async function findTarget(browser: Browser, typed: string): Promise<Target> {
  const { refs } = browser.observer.pen;
  const given = typed.trimStart().startsWith("{") ? On.parse(JSON.parse(typed)) : undefined;
  const place = given ? await locate(browser, given) : refs.resolve(typed);
  const { frame, id } = place;
  if (frame.tab !== browser.tabs.active) await browser.tabs.activate(frame.tab.id);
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
