// Enters a value in the way that the page's code has planned for its control.
import type { Browser } from "../browser.ts";
import type { FillPlan } from "../page-api.ts";
import { ask, hearAfterInput, tell } from "../tabs/ask.ts";
import type { Frame } from "../tabs/frame.ts";
import { compare } from "./compare.ts";
import { insertText, isTypable, parseChords, pressChords, typeText } from "./keyboard.ts";

const SELECT_ALL = parseChords("Control+a");
const ERASE = parseChords("Backspace");
/** For a box that moves the focus on from a timer. */
const BOX_PATIENCE_MS = 1000;
const LATENESS_MS = 1000;

type Typing = FillPlan & { by: "typing" };

export interface Entry {
  frame: Frame;
  value: string;
  isSecret: boolean;
  isCode: boolean;
  commits: boolean;
}

/** An editor keeps a selection of its own, which follows the browser's a moment later. */
async function selectAll(frame: Frame): Promise<void> {
  await pressChords(frame, SELECT_ALL);
  await ask(frame, "rest", 0);
}

async function type({ frame, value, isSecret, isCode }: Entry, { rich, empty }: Pick<Typing, "rich" | "empty">) {
  if (rich && !empty) await selectAll(frame);
  if (value === "") return empty ? undefined : pressChords(frame, ERASE);
  if (isSecret) return ask(frame, "typeSecret", value, isCode);
  return rich ? insertText(frame, value) : typeText(frame, value);
}

/** For a mask that moves the caret a moment after each key. */
async function typeSlowly({ frame, value }: Entry): Promise<void> {
  for (const chord of [...SELECT_ALL, ...ERASE, ...[...value].map((key) => ({ modifiers: [], key }))]) {
    await pressChords(frame, [chord]);
    await ask(frame, "rest", 0);
  }
}

/** The keys go out together with the questions about them. False if the field then held something else. */
async function typeAndAsk(browser: Browser, entry: Entry, plan: Typing): Promise<boolean> {
  const { frame, value, commits } = entry;
  const keys = value === "" ? Number(!plan.empty) : isTypable(value) ? value.length : 1;
  const typed = tell(frame, "awaitTyped", plan.id, isTypable(value) ? value : null, keys, commits);
  const keepAnswer = browser.askAhead(frame, plan.id);
  await type(entry, plan);
  browser.beginInput(frame, false);
  if (!(await hearAfterInput(frame, typed))) return false;
  keepAnswer();
  return true;
}

/** False if the field turns out to be no code editor. All its text is selected then. */
async function paste({ frame, value }: Entry, { id }: Typing): Promise<boolean> {
  await selectAll(frame);
  if (value === "") await pressChords(frame, ERASE);
  else if (!(await ask(frame, "pasteText", id, value))) return false;
  await ask(frame, "rest", 0);
  await selectAll(frame);
  if (!(await ask(frame, "copyText", id, value))) return false;
  await pressChords(frame, parseChords("ArrowRight"));
  return true;
}

export async function enterText(browser: Browser, entry: Entry, plan: Typing): Promise<void> {
  const { frame, value } = entry;
  if (plan.pastes && (await paste(entry, plan))) return;
  if (plan.rich || plan.pastes || entry.isSecret) await type(entry, plan);
  else if (await typeAndAsk(browser, entry, plan)) return;
  else {
    await ask(frame, "rest", 0);
    const [later, focus] = await Promise.all([ask(frame, "readBack", plan.id), ask(frame, "identifyFocus")]);
    // A page that has had the whole value, or has sent a part of it, would send it a second time.
    const mayHaveSent = browser.actions.hasCallWritten || (later?.hadIt && later.value === "");
    const isGarbled = later && !later.spread && compare(value, later.value) === "different";
    if (isGarbled && !mayHaveSent && focus?.id === plan.id) await typeSlowly(entry);
  }
  browser.beginInput(frame, false);
  if (entry.commits) await ask(frame, "commitFill", plan.id);
}

export async function enterPieces(browser: Browser, entry: Entry, pieces: string[]): Promise<void> {
  const { frame } = entry;
  // Early enough for every timer of this fill, however late a question reaches the page.
  const since = Date.now() - LATENESS_MS;
  for (const [index, value] of pieces.entries()) {
    if (!(await ask(frame, "focusBox", index))) return;
    const startedAt = Date.now();
    browser.beginInput(frame, false);
    await type({ ...entry, value }, { rich: false, empty: true });
    const isRestless = async () => (await ask(frame, "rest", Date.now() - since)).unrest === "timer";
    while (index < pieces.length - 1 && (await isRestless()) && Date.now() - startedAt < BOX_PATIENCE_MS);
  }
}
