import { z } from "zod";
import { unescapePlaceholders } from "../../protocol/placeholders.ts";
import type { Browser } from "../browser.ts";
import { clip } from "../clip.ts";
import { insertText, isTypable, parseChords, pressChords, typeText } from "../input/keyboard.ts";
import { clickOn, isObstacle, outwait } from "../input/mouse.ts";
import type { FillPlan, Identity } from "../page-api.ts";
import { findChild } from "../reading/reading.ts";
import { ask, hearAfterInput, tell, unlessBlocked, whileFree } from "../tabs/ask.ts";
import type { Frame } from "../tabs/frame.ts";
import { compare } from "./compare.ts";
import { again, browserTool, type CallOptions, Ref } from "./define.ts";
import { aimAtTarget, findTarget, redactView, refuse, showIdentity } from "./target.ts";

const Text = z.string().max(100_000);
const SELECT_ALL = parseChords("Control+a");
const ERASE = parseChords("Backspace");

interface Entry {
  frame: Frame;
  value: string;
  isSecret: boolean;
  isCode: boolean;
}

async function reveal({ options }: Browser, frame: Frame, typed: string, signal: AbortSignal) {
  const hostname = await ask(frame, "hostname");
  const withCodes = (await options.revealCodes?.(typed, hostname, signal)) ?? typed;
  signal.throwIfAborted();
  return { text: options.revealSecrets(withCodes, hostname), isCode: withCodes !== typed };
}

async function type({ frame, value, isSecret, isCode }: Entry, plan: FillPlan & { by: "typing" }): Promise<void> {
  // An editor keeps a selection of its own, which follows the browser's a moment later.
  if (plan.rich && !plan.empty) await pressChords(frame, SELECT_ALL).then(() => ask(frame, "rest", 0));
  if (value === "") return plan.empty ? undefined : pressChords(frame, ERASE);
  if (isSecret) return ask(frame, "typeSecret", value, isCode);
  return plan.rich ? insertText(frame, value) : typeText(frame, value);
}

/** For a mask that moves the caret a moment after each key. */
async function typeSlowly({ frame, value }: Entry): Promise<void> {
  for (const chord of [...SELECT_ALL, ...ERASE, ...[...value].map((key) => ({ modifiers: [], key }))]) {
    await pressChords(frame, [chord]);
    await ask(frame, "rest", 0);
  }
}

/** Types, and has the page commit the field as soon as it has had the keys. False if it then held something else. */
async function typeAndCommit(browser: Browser, entry: Entry, plan: FillPlan & { by: "typing" }): Promise<boolean> {
  const { frame, value } = entry;
  const keys = value === "" ? Number(!plan.empty) : isTypable(value) ? value.length : 1;
  const committed = tell(frame, "commitTyped", plan.id, isTypable(value) ? value : null, keys);
  const keepAnswer = browser.askAhead(frame, plan.id);
  await type(entry, plan);
  browser.beginInput(frame, false);
  if (!(await hearAfterInput(frame, committed))) return false;
  keepAnswer();
  return true;
}

async function enter(browser: Browser, entry: Entry, plan: FillPlan & { by: "typing" }): Promise<void> {
  const { frame, value } = entry;
  if (plan.rich || entry.isSecret) await type(entry, plan);
  else if (await typeAndCommit(browser, entry, plan)) return;
  else {
    await ask(frame, "rest", 0);
    const [later, focus] = await Promise.all([ask(frame, "readBack", plan.id), ask(frame, "identifyFocus")]);
    const isGarbled = later && !later.spread && compare(value, later.value) === "different";
    if (isGarbled && focus?.id === plan.id) await typeSlowly(entry);
  }
  browser.beginInput(frame, false);
  const committed = ask(frame, "commitFill", plan.id);
  const keepAnswer = browser.askAhead(frame, plan.id);
  await committed.then(keepAnswer);
}

/** Aims the action and prepares the field. A secret is revealed only once it is known which site would get it. */
async function beginFill(browser: Browser, ref: string, typed: string, call: CallOptions & { signal: AbortSignal }) {
  if (/\{\{\s*secret\s*:/i.test(typed)) {
    const target = await findTarget(browser, ref, call);
    // An id holds within one document only, so the value cannot reach a page that replaces this one.
    const { text, isCode } = await reveal(browser, target.frame, typed, call.signal);
    browser.actions.aim(target.frame, { ...target, entered: typed });
    return { target, step: undefined, value: unescapePlaceholders(text), isSecret: true, isCode };
  }
  const value = unescapePlaceholders(typed);
  const begun = await aimAtTarget(browser, ref, { ...call, entered: typed }, ({ frame, id }) => {
    browser.watchEffects(frame, false);
    return tell(frame, "planFirst", id, value);
  });
  return { ...begun, value, isSecret: false, isCode: false };
}

export const fill = browserTool({
  name: "fill",
  description:
    'Sets a field to a value and reads it back: text, an editor, a select (the option\'s label; a JSON list for several), a checkbox or radio ("true" or "false"), a date (YYYY-MM-DD), a time, a range, a colour. Takes {{secret:NAME}}.',
  schema: z.object({
    ref: Ref,
    value: z.preprocess(
      (value) => (["number", "boolean", "object"].includes(typeof value) ? JSON.stringify(value) : value),
      Text,
    ),
    again,
  }),
  async run({ ref, value: typed }, browser, call) {
    const { target, step, value, isSecret, isCode } = await beginFill(browser, ref, typed, call);
    const { frame } = target;
    if (!target.view.signIn) browser.actions.noteEntered(frame.tab, value);
    browser.beginInput(frame, false);
    const isLoading = () => frame.tab.traffic.awaitedMs > 0;
    const steps = step ? [step] : [];
    const makePlan = async () =>
      (await whileFree(frame, async () => steps.pop())) ?? ask(frame, "planFill", target.id, value, isSecret);
    const plan = await outwait(makePlan, isLoading).catch(unlessBlocked);
    if (isObstacle(plan)) throw refuse(target, "filled", plan);
    if (plan?.by === "click") {
      const outcome = await clickOn(browser, { frame, id: plan.id });
      if (isObstacle(outcome)) throw refuse(target, "filled", outcome);
      browser.beginInput(frame, false);
    } else if (plan?.by === "typing") {
      await enter(browser, { frame, value, isSecret, isCode }, plan).catch(unlessBlocked);
    }

    const notes = await browser.settle({ reads: true, field: plan?.id });
    const held = plan && (frame.settled?.held ?? (await ask(frame, "readBack", plan.id).catch(unlessBlocked)));
    const wanted = plan?.by === "click" ? `${plan.checked}` : plan?.by === "setting" ? plan.value : value;
    const verdict = held ? compare(wanted, held.value) : undefined;
    const shown =
      held && !held.hidden && !isSecret
        ? JSON.stringify(clip(browser.observer.pen.redact(held.value), 200))
        : undefined;
    const headline = {
      same: `Filled ${target.label}.`,
      formatted: `Filled ${target.label}. The page reformatted it${shown ? ` as ${shown}` : ""}.`,
      different: `${target.label} did not keep the value: it holds ${shown ?? "something else"} now. Try another format, its buttons, or keys.`,
      unread: `Entered the value in ${target.label}. The page moved on before it could be read back.`,
    }[verdict ?? "unread"];
    const result = await browser.describe([headline, held?.caveat ?? "", ...notes]);
    return { ...result, on: target.on, outcome: verdict === "different" ? "failed" : "ok" };
  },
});

/** The element that has the focus, in whichever frame. */
async function findFocus(browser: Browser, frame: Frame): Promise<(Identity & { ref: string }) | undefined> {
  const focus = await ask(frame, "identifyFocus");
  const inner = focus?.role === "iframe" ? await findChild({ frame, id: focus.id }) : undefined;
  if (inner) return findFocus(browser, inner);
  return focus ? { ...focus, ref: browser.observer.pen.refs.name({ frame, id: focus.id }) } : undefined;
}

export const keys = browserTool({
  name: "keys",
  description:
    'Types `text` at the caret, then presses `keys`, such as "Enter", "Control+a" or "ArrowDown ArrowDown Enter". `ref` gets the focus first.',
  schema: z.object({ keys: z.string().max(1000).optional(), text: Text.optional(), ref: Ref.optional(), again }),
  async run({ keys: typed, text, ref }, browser, call) {
    if (!typed && !text) throw new Error("Give keys, text or both.");
    if (text && /\{\{\s*secret\s*:/i.test(text))
      throw new Error("A secret can only be filled into a field, with fill.");
    const chords = typed ? parseChords(typed) : [];
    const target = ref ? await findTarget(browser, ref, call) : undefined;
    const obstacle = target && (await outwait(() => ask(target.frame, "focus", target.id)));
    if (target && obstacle) throw refuse(target, "given the keys", obstacle);
    const { main } = await browser.currentTab();
    const focused = target ? undefined : await findFocus(browser, main);
    const receiver = target ?? (focused && (await findTarget(browser, focused.ref, call)));
    const frame = receiver?.frame ?? main;
    if (receiver) browser.actions.aim(frame, { ...receiver, entered: text });
    if (text && !receiver?.view.signIn) browser.actions.noteEntered(frame.tab, text);
    browser.beginInput(frame);
    let pressed = 0;
    try {
      if (text) await typeText(frame, unescapePlaceholders(text));
      for (const chord of chords) {
        if (pressed > 0 || text) await ask(frame, "rest", 0);
        const view = await ask(frame, "viewControl", { key: chord.key });
        if (view) browser.actions.aim(frame, { view: redactView(browser, view), on: receiver?.on });
        browser.beginInput(frame);
        pressed++;
        await pressChords(frame, [chord]);
      }
    } catch (error) {
      unlessBlocked(error);
    }
    const notes = await browser.settle({ reads: true });
    const done = [
      text && "Typed the text.",
      typed && `Pressed ${pressed < chords.length ? `only ${pressed} of ` : ""}${typed}.`,
    ];
    const last = await findFocus(browser, (await browser.currentTab()).main).catch(unlessBlocked);
    const focus = last && `The focus is on ${showIdentity(browser, last)} [ref=${last.ref}].`;
    const result = await browser.describe([[...done, focus].filter(Boolean).join(" "), ...notes]);
    return { ...result, on: target?.on };
  },
});
