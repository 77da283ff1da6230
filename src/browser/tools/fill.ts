import { z } from "zod";
import { unescapePlaceholders } from "../../protocol/placeholders.ts";
import type { Browser } from "../browser.ts";
import { clip } from "../clip.ts";
import { compare } from "../input/compare.ts";
import { type Entry, enterPieces, enterText } from "../input/entry.ts";
import { parseChords, pressChords, typeText } from "../input/keyboard.ts";
import { clickOn, isObstacle, outwait } from "../input/mouse.ts";
import type { FillPlan, Held, Identity } from "../page-api.ts";
import { findChild } from "../reading/reading.ts";
import { ask, tell, unlessBlocked, whileFree } from "../tabs/ask.ts";
import type { Frame } from "../tabs/frame.ts";
import { again, browserTool, type CallOptions, Ref } from "./define.ts";
import { aimAtTarget, findTarget, redactView, refuse, showIdentity, type Target } from "./target.ts";

const Text = z.string().max(100_000);
/** The roles whose value a key can change. */
const FIELDS = /^(textbox|searchbox|combobox|listbox|spinbutton|slider|checkbox|radio|switch)$/;
const LOST_KEYS = "was removed or replaced while the keys were still coming, so only the start of the text arrived.";

async function reveal({ options }: Browser, frame: Frame, typed: string, signal: AbortSignal) {
  const hostname = await ask(frame, "hostname");
  const withCodes = (await options.revealCodes?.(typed, hostname, signal)) ?? typed;
  signal.throwIfAborted();
  return { text: options.revealSecrets(withCodes, hostname), isCode: withCodes !== typed };
}

async function press(browser: Browser, target: Target, id: number): Promise<void> {
  const outcome = await clickOn(browser, { frame: target.frame, id });
  if (isObstacle(outcome)) throw refuse(target, "filled", outcome);
}

async function choose(browser: Browser, target: Target, { id, isOpen }: FillPlan & { by: "choosing" }, label: string) {
  const { frame } = target;
  if (!isOpen) await press(browser, target, id).then(() => browser.settle());
  browser.beginInput(frame, false);
  const option = await ask(frame, "findOption", id, label);
  if (isObstacle(option)) {
    if (option.closes && !isOpen) await clickOn(browser, { frame, id });
    throw refuse(target, "filled", option);
  }
  if (!option.needsPress) return;
  // A menu's item is a control of its own, such as Delete, which a rule may name.
  const view = await ask(frame, "viewControl", { id: option.id });
  const isCommand = view && !/^(combobox|listbox)$/.test(target.on.role);
  if (isCommand) browser.actions.aim(frame, { view: redactView(browser, view), on: target.on });
  await press(browser, target, option.id);
}

async function enter(browser: Browser, target: Target, plan: FillPlan, entry: Entry): Promise<void> {
  if (plan.by === "typing") await enterText(browser, entry, plan);
  if (plan.by === "boxes") await enterPieces(browser, entry, plan.pieces);
  if (plan.by === "choosing") await choose(browser, target, plan, entry.value);
  if (plan.by === "click") await press(browser, target, plan.id).then(() => browser.beginInput(entry.frame, false));
}

/** `mayHaveSent` keeps the model from entering a second time what the page has sent. */
function judge(label: string, wanted: string, held: Held, shown: string | undefined, mayHaveSent: boolean) {
  if (held.hasLostKeys) return { headline: `${label} ${LOST_KEYS}`, isOk: false };
  const isExact = wanted.replaceAll("\r\n", "\n") === held.value;
  const verdict = held.isExact ? (isExact ? "same" : "different") : compare(wanted, held.value);
  if (verdict === "same") return { headline: `Filled ${label}.`, isOk: true };
  if (verdict === "formatted") {
    return { headline: `Filled ${label}. The page reformatted it${shown ? ` as ${shown}` : ""}.`, isOk: true };
  }
  if (held.value === "" && mayHaveSent && (held.hadIt || held.spread)) {
    return { headline: `Entered the value in ${label}. The page took it and emptied the field.`, isOk: true };
  }
  const advice =
    mayHaveSent || (held.hadIt && held.value === "")
      ? "The page may have taken it all the same, so look before you enter it again."
      : /^(true|false)$/.test(held.value)
        ? "The page undid the click, or did not act on it."
        : "Try another format, its buttons, or keys.";
  return {
    headline: `${label} did not keep the value: it holds ${shown ?? "something else"} now. ${advice}`,
    isOk: false,
  };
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
    'Sets a field to a value and reads it back: text, a text or code editor, a code\'s row of boxes, a select or custom list (the option\'s label; a JSON list for several), a checkbox or radio ("true" or "false"), a date (YYYY-MM-DD), a time, a range, a colour. Takes {{secret:NAME}}.',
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
    const commits = call.commits === true;
    if (plan) await enter(browser, target, plan, { frame, value, isSecret, isCode, commits }).catch(unlessBlocked);

    const notes = await browser.settle({ reads: true, field: plan?.id });
    const held = plan && (frame.settled?.held ?? (await ask(frame, "readBack", plan.id).catch(unlessBlocked)));
    const wanted = plan?.by === "click" ? `${plan.checked}` : plan?.by === "setting" ? plan.value : value;
    const shown =
      held && !held.hidden && !isSecret
        ? JSON.stringify(clip(browser.observer.pen.redact(held.value), 200))
        : undefined;
    const unread =
      plan?.by === "choosing"
        ? `Pressed that option of ${target.label}, which does not show what is chosen. Check its effect.`
        : `Entered the value in ${target.label}. The page moved on before it could be read back.`;
    const mayHaveSent = browser.actions.hasCallWritten || commits;
    const { headline, isOk } = held
      ? judge(target.label, wanted, held, shown, mayHaveSent)
      : { headline: unread, isOk: true };
    const result = await browser.describe([headline, held?.caveat ?? "", ...notes]);
    return { ...result, on: target.on, outcome: isOk ? "ok" : "failed" };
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
    browser.beginInput(frame);
    const edits = text || (receiver && FIELDS.test(receiver.on.role));
    if (edits && !receiver?.view.signIn) browser.actions.noteEntered(frame.tab, text ?? "");
    let pressed = 0;
    let isCut = false;
    try {
      if (text && receiver && !target) await ask(frame, "followFocus");
      if (text) await typeText(frame, unescapePlaceholders(text));
      isCut = Boolean(text && receiver) && (await ask(frame, "hasLostKeys"));
      for (const chord of isCut ? [] : chords) {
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
      text && (isCut ? `The field ${LOST_KEYS}` : "Typed the text."),
      typed && `Pressed ${pressed < chords.length ? `only ${pressed} of ` : ""}${typed}.`,
    ];
    const last = await findFocus(browser, (await browser.currentTab()).main).catch(unlessBlocked);
    const focus = last && `The focus is on ${showIdentity(browser, last)} [ref=${last.ref}].`;
    const result = await browser.describe([[...done, focus].filter(Boolean).join(" "), ...notes]);
    return { ...result, on: target?.on, outcome: isCut ? "failed" : "ok" };
  },
});
