// From what a call names, a ref or an `on`, to an element of the page.

import { z } from "zod";
import { sleep } from "../../agent/index.ts";
import type { Browser } from "../browser.ts";
import { ignore } from "../connection/cdp.ts";
import { isObstacle } from "../input/mouse.ts";
import type { Control } from "../page-api.ts";
import { revealRoots } from "../reading/reading.ts";
import type { Place } from "../reading/refs.ts";
import { ask, Blocked } from "../tabs/ask.ts";
import type { Frame } from "../tabs/frame.ts";
import type { CallOptions } from "./define.ts";

export const APPEARANCE_MS = 3000;
const MAX_TWINS = 1000;
const OTHERS_SHOWN = 8;

/** ARIA's, and those that the outline adds. A misspelt role would otherwise pass for an element that is missing. */
const ROLES = `alert alertdialog application article audio banner blockquote button canvas caption cell checkbox
  clickable code columnheader combobox complementary contentinfo definition dialog document draggable dropzone feed
  figure file form grid gridcell group heading hoverable iframe img link list listbox listitem log main marquee menu
  menubar menuitem menuitemcheckbox menuitemradio navigation note option paragraph progressbar radio radiogroup region
  row rowgroup rowheader scrollable scrollbar search searchbox separator slider spinbutton status switch tab table
  tablist tabpanel term text textbox timer toolbar tooltip tree treegrid treeitem video`.split(/\s+/);

/** A program's input may well be a number, such as an order's. */
const Words = z.union([z.string(), z.number().transform(String)], "must be a string");

const On = z
  .strictObject({
    role: z
      .string()
      .trim()
      .toLowerCase()
      .overwrite((role) => (role === "image" ? "img" : role))
      .pipe(z.enum(ROLES, "must be a role as the outline shows it, such as button, link, textbox, combobox or text"))
      .optional(),
    name: Words.optional(),
    in: Words.refine((within) => /[^\s|"]/.test(within), "must hold a word").optional(),
    nth: z.int().min(0).optional(),
    of: z.int().min(1).optional(),
  })
  .refine(({ role, name }) => role !== undefined || name, "needs a role or a name");
type On = Omit<z.infer<typeof On>, "role"> & { role?: string };

function readOn(typed: string): On | undefined {
  if (!typed.trimStart().startsWith("{")) return undefined;
  const parsed = On.safeParse(JSON.parse(typed));
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map(({ path, message }) => [...path, message].join(" "));
  throw new Error(`Bad \`on\`: ${faults.join("; ")}. It takes role, name, in and nth.`);
}

export async function listFrames(browser: Browser): Promise<Frame[]> {
  return [...(await browser.currentTab()).frames.values()];
}

/** Trouble in one frame should not keep an element in another from being found. */
export async function tolerate<T>(frame: Frame, question: () => Promise<T[]>): Promise<T[]> {
  if (!frame.parent) return question();
  return (frame.hangs.length > 1 ? undefined : await question().catch(ignore)) ?? [];
}

export async function findIn(browser: Browser, frame: Frame, on: On, limit = MAX_TWINS): Promise<Place[]> {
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

/** The matches in all frames, or with `wanted` only so many of the first. */
export async function listMatches(browser: Browser, on: On, wanted?: number): Promise<Place[]> {
  const frames = await listFrames(browser);
  if (wanted === undefined) return (await Promise.all(frames.map((frame) => findIn(browser, frame, on)))).flat();
  const found: Place[] = [];
  for (const frame of frames) {
    if (found.length < wanted) found.push(...(await findIn(browser, frame, on, wanted - found.length)));
  }
  return found;
}

/** Looks until `isEnough` or for `ms`. A page that is being replaced at that moment is asked again. */
async function search(
  browser: Browser,
  list: () => Promise<Place[]>,
  isEnough: (found: Place[]) => boolean,
  ms: number,
) {
  const startedAt = Date.now();
  for (let isSurveyed = false; ; ) {
    try {
      const found = await list();
      if (isEnough(found)) return found;
      if (!isSurveyed) {
        const reveal = (frame: Frame) => tolerate(frame, async () => ((await revealRoots(frame)) ? [frame] : []));
        isSurveyed = true;
        if ((await Promise.all((await listFrames(browser)).map(reveal))).flat().length > 0) continue;
      }
      if (Date.now() - startedAt >= ms) return found;
    } catch (error) {
      const mayPass = error instanceof Blocked && ["navigating", "replaced"].includes(error.reason);
      if (!mayPass || Date.now() - startedAt > Math.max(ms, APPEARANCE_MS)) throw error;
    }
    await sleep(100);
  }
}

function showControl({ role = "element", name, in: within }: On | Control): string {
  const place = within === undefined ? "" : ` in ${JSON.stringify(within)}`;
  return `${role}${name === undefined ? "" : ` ${JSON.stringify(name)}`}${place}`;
}

/** What the page has in place of what was wanted: the several matches, or else what comes nearest. */
async function listInstead(browser: Browser, on: On, found: Place[]): Promise<Control[]> {
  const frames = found.length > 0 ? [...new Set(found.map(({ frame }) => frame))] : await listFrames(browser);
  const list = (frame: Frame) => {
    const ids = found.slice(0, OTHERS_SHOWN).flatMap((place) => (place.frame === frame ? place.id : []));
    return tolerate(frame, () => ask(frame, "listPlaces", found.length > 0 ? ids : on));
  };
  return (await Promise.all(frames.map(list))).flat().slice(0, OTHERS_SHOWN);
}

async function explainMiss(browser: Browser, on: On, found: Place[]): Promise<string> {
  const [wanted, count] = [showControl(on), found.length];
  const others = browser.observer.pen.redact((await listInstead(browser, on, found)).map(showControl).join(", "));
  const has = others ? `Among what it has: ${others}.` : `It has no ${on.role ?? "control"} at all.`;
  if (count === 0) return `The page has no ${wanted}${on.nth ? ` with nth ${on.nth}` : ""}. ${has}`;
  const fault =
    on.of !== undefined && count !== on.of
      ? `the step was recorded with ${on.of} that no text told apart`
      : on.nth === undefined
        ? `\`in\`${on.in === undefined ? " or `nth`" : ""} has to tell one from the others`
        : `nth is ${on.nth}`;
  return `The page has ${count} of ${wanted}, and ${fault}, so none was used. ${has}`;
}

/** Only a script's target without `in` or `of` means the first of several matches. */
async function locate(browser: Browser, on: On, { strict }: CallOptions): Promise<Place> {
  const needsAll = on.in !== undefined || on.of !== undefined || (strict && on.nth === undefined);
  const isAmbiguous = (found: Place[]) => found.length > 1 && on.nth === undefined;
  const choose = (found: Place[]) =>
    isAmbiguous(found) || found.length !== (on.of ?? found.length) ? undefined : found[on.nth ?? 0];
  const found = await search(
    browser,
    () => listMatches(browser, on, needsAll ? undefined : (on.nth ?? 0) + 1),
    // Waiting until all but one of several have gone would choose by chance.
    (found) => choose(found) !== undefined || isAmbiguous(found),
    Math.min(APPEARANCE_MS, browser.timeouts.pageMs),
  );
  const place = choose(found);
  if (!place) throw new Error(await explainMiss(browser, on, found));
  return place;
}

export async function findPlace(browser: Browser, typed: string, call: CallOptions): Promise<Place> {
  const on = readOn(typed);
  return on ? locate(browser, on, call) : browser.observer.pen.refs.resolve(typed);
}

export async function isPresent(browser: Browser, typed: string, ms: number, signal: AbortSignal): Promise<boolean> {
  const on = readOn(typed);
  if (!on) {
    const { frame, id } = browser.observer.pen.refs.resolve(typed);
    return !isObstacle(await ask(frame, "identify", id));
  }
  const wanted = (on.nth ?? 0) + 1;
  const list = () => {
    signal.throwIfAborted();
    return listMatches(browser, on, wanted);
  };
  return (await search(browser, list, (found) => found.length >= wanted, ms)).length >= wanted;
}
