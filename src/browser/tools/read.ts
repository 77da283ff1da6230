import { z } from "zod";
import { sleep } from "../../agent/index.ts";
import type { Browser } from "../browser.ts";
import type { Content, Observation } from "../reading/observation.ts";
import { OUTLINE_CHARS, toCursor, writeInOrder } from "../reading/outline.ts";
import { find, findChild, type Range, readOn } from "../reading/reading.ts";
import { renderContent } from "../reading/render.ts";
import { ask, Blocked } from "../tabs/ask.ts";
import { browserTool, Ref } from "./define.ts";
import { scaleSize } from "./screenshot-scale.ts";
import { findTarget } from "./target.ts";

function toPosition(browser: Browser, cursor: string): Range["from"] {
  if (/^\s*(start|top|0)\s*$/i.test(cursor)) return undefined;
  const [ref = "", part] = cursor.split(".");
  if (!/\d/.test(ref)) throw new Error('A cursor is "start", a ref, or what the last read gave as its cursor.');
  return { ...browser.observer.pen.refs.resolve(ref), part: Number(part) || 0 };
}

async function search(browser: Browser, root: Range["root"], query: string): Promise<Content> {
  const found = await find(root, query);
  if (found.matches === 0) {
    const limit = found.more ? "in the part that could be searched in time" : "on the page";
    const remark = `Nothing ${limit} matches ${JSON.stringify(query)}. Try fewer words, or scroll if the page loads as it goes.`;
    return { is: "excerpt", lines: [], remarks: [remark] };
  }
  const { lines, next } = writeInOrder({ rows: found.rows, more: false }, browser.observer.pen, "outline");
  const count = found.more || next ? "More match than are shown; narrow the search" : `Matches: ${found.matches}`;
  return { is: "excerpt", lines, remarks: [`${count}. To read on from one, give its ref as the cursor.`] };
}

/** A program gets what the model would read, with the remark that says whether there is more. */
function observeReading(browser: Browser, notes: string[], content: Content | undefined): Observation {
  const observation = browser.observer.observe(notes, { content });
  return { ...observation, value: browser.observer.pen.redact(renderContent(content)) };
}

export const readPage = browserTool({
  name: "read_page",
  description:
    'Outlines the page around the viewport, with refs. `find` searches the whole page for words. `ref` reads only that element. `cursor` reads on from "start", a ref, or where the last read ended. format "text" is for reading prose.',
  schema: z.object({
    find: z.string().trim().min(1).max(500).optional(),
    ref: Ref.optional(),
    cursor: z.string().max(100).optional(),
    format: z.enum(["outline", "text"]).default("outline"),
  }),
  async run({ find: query, ref, cursor, format }, browser, call) {
    const { observer } = browser;
    const loading = await browser.currentTab();
    const notes = loading.navigating || loading.parsing ? await browser.settle() : [];
    if (!query && !ref && !cursor && format === "outline")
      return observeReading(browser, notes, await observer.look("whole"));

    const target = ref ? await findTarget(browser, ref, call) : undefined;
    const from = cursor && !query ? toPosition(browser, cursor) : undefined;
    const tab = browser.tabs.list().find((other) => other === from?.frame.tab) ?? (await browser.currentTab());
    const inner = target?.on.role === "iframe" ? await findChild(target) : undefined;
    const root = inner ? { frame: inner } : (target ?? { frame: tab.main });
    if (query) return { ...observeReading(browser, notes, await search(browser, root, query)), on: target?.on };

    const { lines, next } = writeInOrder(
      await readOn({ format, chars: OUTLINE_CHARS, root, from }),
      observer.pen,
      format,
    );
    const same = [target && "ref", format === "text" && "format"].filter(Boolean).join(" and ");
    const onward =
      next &&
      `More follows: read on with cursor="${toCursor(next, observer.pen.refs)}"${same && ` and the same ${same}`}.`;
    const remarks = [lines.length > 0 ? "" : "There is nothing to read.", onward ?? (cursor ? "That is the end." : "")];
    const content: Content = { is: "excerpt", heading: observer.heading(tab), lines, remarks };
    return { ...observeReading(browser, notes, content), on: target?.on };
  },
});

export const screenshot = browserTool({
  name: "screenshot",
  description: "Shows the viewport, for what an outline cannot tell. Its pixels are the x and y of click.",
  schema: z.object({}),
  ephemeral: 2,
  group: "screenshot",
  async run(_args, browser, { screenshotScale = 1 }) {
    const tab = await browser.currentTab();
    if (tab.dialog || tab.crashed) throw new Blocked(tab.dialog ? "dialog" : "crashed");
    // A page that hangs draws nothing, and the question stops its script.
    const whole = (await browser.screenshot()) ?? (await ask(tab.main, "hostname").then(() => browser.screenshot()));
    if (!whole) throw new Error("The page could not be drawn. Try read_page.");
    const { width, height } = scaleSize(browser.options.viewport, screenshotScale);
    const base64 = screenshotScale === 1 ? whole : await ask(tab.main, "shrinkJpeg", whole, { width, height });
    const result = browser.observer.observe([
      `Screenshot of ${browser.observer.showUrl(tab.url)}, ${width}x${height}.`,
    ]);
    return { ...result, image: { mediaType: "image/jpeg", base64 } };
  },
});

export const wait = browserTool({
  name: "wait",
  description:
    "Waits until `text` is on the page, or until `gone` no longer is, for at most `seconds` (15). With `seconds` alone, it waits that long.",
  schema: z.object({
    text: z.string().trim().max(500).optional(),
    gone: z.string().trim().max(500).optional(),
    seconds: z.number().min(0).max(120).optional(),
  }),
  async run({ text, gone, seconds }, browser, { signal }) {
    const hasGoal = Boolean(text || gone);
    const limit = seconds ?? (hasGoal ? 15 : 2);
    const deadline = Date.now() + limit * 1000;
    const shows = async (words: string) =>
      (await find({ frame: (await browser.currentTab()).main }, words)).matches > 0;
    const isMet = async () => hasGoal && (!text || (await shows(text))) && (!gone || !(await shows(gone)));
    const unlessLoading = (error: unknown) => {
      if (error instanceof Blocked && !error.isHang) return false;
      throw error;
    };
    const goal = [text && `${JSON.stringify(text)} to appear`, gone && `${JSON.stringify(gone)} to go`]
      .filter(Boolean)
      .join(" and ");
    while (!(await isMet().catch(unlessLoading))) {
      signal.throwIfAborted();
      const tab = browser.tabs.active;
      if (tab?.dialog || tab?.crashed || browser.gate.held) return browser.report("The wait was cut short.");
      if (Date.now() >= deadline && hasGoal) throw new Error(`Waited ${limit} s in vain for ${goal}.`);
      if (Date.now() >= deadline) return browser.report(`Waited ${limit} s.`);
      await sleep(Math.min(200, deadline - Date.now()));
    }
    return browser.report(`Waited for ${goal}.`);
  },
});
