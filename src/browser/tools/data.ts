// Reading a page as data, for programs.
import { z } from "zod";
import { sleep } from "../../agent/index.ts";
import { LIMITS } from "../../protocol/limits.ts";
import type { Browser } from "../browser.ts";
import { isObstacle } from "../input/mouse.ts";
import type { FoundTable } from "../page-api.ts";
import type { Observation } from "../reading/observation.ts";
import { findChild, revealRoots } from "../reading/reading.ts";
import { ask } from "../tabs/ask.ts";
import type { Frame } from "../tabs/frame.ts";
import { browserTool, type CallOptions, Ref } from "./define.ts";
import { APPEARANCE_MS, findPlace, isPresent, listFrames, listMatches, tolerate } from "./locate.ts";
import { refuseLarge, toRaw, toValue } from "./value.ts";

const TABLES_LISTED = 10;
const IN_PARTS = "Have the site show fewer rows, or read it in parts with evaluate.";

type Table = FoundTable & { frame: Frame };

/** The last action has waited for its own effects, so only a page that is still arriving is waited for. */
async function awaitPage(browser: Browser): Promise<string[]> {
  const tab = await browser.currentTab();
  return tab.navigating || tab.parsing ? browser.settle() : [];
}

function observeData(browser: Browser, notes: string[], found: unknown, advice?: string): Observation {
  const value = toValue(browser, found, advice);
  const raw = toRaw(browser, typeof value === "string" ? value : JSON.stringify(value));
  return browser.observer.observe(notes, { raw, value });
}

/** The best tables of the page, or within or around the element that `ref` names. */
async function listTables(browser: Browser, ref: string | undefined, call: CallOptions): Promise<Table[]> {
  const typed = ref?.startsWith("{") ? JSON.stringify({ role: "table", ...JSON.parse(ref) }) : ref;
  const place = typed ? await findPlace(browser, typed, call) : undefined;
  const inner = place && (await findChild(place));
  const roots = place
    ? [inner ? { frame: inner, id: null } : place]
    : (await listFrames(browser)).map((frame) => ({ frame, id: null }));
  const find = async ({ frame, id }: (typeof roots)[number]) => {
    await revealRoots(frame);
    return (await ask(frame, "findTables", id)).map((table) => ({ ...table, frame }));
  };
  const tables = (await Promise.all(roots.map((root) => tolerate(root.frame, () => find(root))))).flat();
  const best = Math.max(...tables.map(({ rank }) => rank));
  return tables.filter(({ rank }) => rank === best);
}

/** With an `on` that picks it. */
async function describeTable(browser: Browser, { frame, id, role, name, title, start }: Table): Promise<string> {
  const placeAmong = async (on: { role: string; name?: string }) => {
    const found = await listMatches(browser, on);
    return { count: found.length, nth: found.findIndex((other) => other.frame === frame && other.id === id) };
  };
  const named = { role, name: name || title };
  const byName = named.name ? await placeAmong(named) : undefined;
  const on = byName?.count === 1 && byName.nth === 0 ? named : { role, nth: (await placeAmong({ role })).nth };
  return `on: ${JSON.stringify(on)} begins with ${JSON.stringify(start.filter(Boolean).join(" | "))}`;
}

async function chooseTable(browser: Browser, ref: string | undefined, call: CallOptions): Promise<Table> {
  const deadline = Date.now() + APPEARANCE_MS;
  const subject = ref ? "That element" : "The page";
  for (;;) {
    const tables = await listTables(browser, ref, call);
    if (tables.length > 1) {
      const lines = await Promise.all(tables.slice(0, TABLES_LISTED).map((table) => describeTable(browser, table)));
      throw new Error(`${subject} has ${tables.length} tables, so \`on\` has to pick one: ${lines.join("; ")}.`);
    }
    if (tables[0]) return tables[0];
    if (Date.now() > deadline) {
      throw new Error(`${subject} has no table of data. For a list or for cards, use text or evaluate.`);
    }
    await sleep(100);
  }
}

/** A column with no name gets its number, and the second "Price" becomes "Price 2". */
function toKeys(names: string[]): string[] {
  const taken = new Set<string>();
  return names.map((name, column) => {
    const base = name || `Column ${column + 1}`;
    let key = base;
    for (let count = 2; taken.has(key) || (key !== name && names.includes(key)); count++) key = `${base} ${count}`;
    taken.add(key);
    return key;
  });
}

export const table = browserTool({
  name: "table",
  isUnlisted: true,
  description: "Gives a table's rows as objects, with the columns' headers as their keys.",
  schema: z.strictObject({
    ref: Ref.optional(),
    header: z.boolean().optional(),
    footer: z.boolean().optional(),
    partial: z.boolean().optional(),
  }),
  async run({ ref, partial, ...parts }, browser, call) {
    const notes = await awaitPage(browser);
    const { frame, id } = await chooseTable(browser, ref, call);
    const bounds = { maxCells: LIMITS.table_cells, maxChars: LIMITS.value_bytes };
    const read = await ask(frame, "readTable", id, { ...parts, ...bounds });
    if (isObstacle(read)) throw new Error(`The table was not read: ${read.obstacle}`);
    if ("tooLarge" in read) {
      if (read.tooLarge === "text") throw refuseLarge("The table", IN_PARTS);
      throw new Error(`The table has more than the ${LIMITS.table_cells} cells that one call can read. ${IN_PARTS}`);
    }
    if (read.missing > 0 && !partial) {
      throw new Error(
        `The table shows ${read.rows.length} rows, and says that it has ${read.missing} more. Give partial: true to read those that it shows, and scroll or turn the page for the rest.`,
      );
    }
    const keys = toKeys(read.names);
    // Each row repeats the keys, so a small answer of the page could still make a huge value.
    if (read.rows.length * keys.join().length > LIMITS.value_bytes) throw refuseLarge("The table", IN_PARTS);
    const rows = read.rows.map((cells) => Object.fromEntries(keys.map((key, column) => [key, cells[column]])));
    return observeData(
      browser,
      [`Read ${rows.length} ${rows.length === 1 ? "row" : "rows"}.`, ...notes],
      rows,
      IN_PARTS,
    );
  },
});

/** The text of the frames within follows the element's own. */
async function readText(frame: Frame, id: number | null, budget: { chars: number }): Promise<string> {
  await revealRoots(frame);
  const read = await ask(frame, "readWholeText", id, budget.chars + 1);
  if (isObstacle(read)) throw new Error(`The text was not read: ${read.obstacle}`);
  budget.chars -= read.text.length;
  if (budget.chars < 0) throw refuseLarge("The text", "Give `on`, to read a part.");
  const texts = [read.text];
  for (const owner of read.frames) {
    const inner = await findChild({ frame, id: owner });
    if (inner && inner.hangs.length < 2) texts.push(await readText(inner, null, budget));
  }
  return texts.filter(Boolean).join("\n");
}

export const text = browserTool({
  name: "text",
  isUnlisted: true,
  description: "Gives the text of an element, the value of a field, or the text of the whole page.",
  schema: z.strictObject({ ref: Ref.optional() }),
  async run({ ref }, browser, call) {
    const notes = await awaitPage(browser);
    const { frame, id } = ref
      ? await findPlace(browser, ref, call)
      : { frame: (await browser.currentTab()).main, id: null };
    const found = await readText(frame, id, { chars: LIMITS.value_bytes });
    return observeData(browser, [`Read ${found.length} characters.`, ...notes], found);
  },
});

export const exists = browserTool({
  name: "exists",
  isUnlisted: true,
  description: "Whether the page shows such an element. With `seconds`, it waits that long for one.",
  schema: z.strictObject({ ref: Ref, seconds: z.number().min(0).max(120).default(0) }),
  async run({ ref, seconds }, browser, { signal }) {
    const notes = await awaitPage(browser);
    const value = await isPresent(browser, ref, seconds * 1000, signal);
    return browser.observer.observe([value ? "It exists." : "It does not exist.", ...notes], { value });
  },
});
