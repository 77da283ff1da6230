// Turns calls into actions, and remembers for each tab's page which actions have touched it.
import { within } from "../../agent/index.ts";
import type { Cdp } from "../connection/cdp.ts";
import { siteOf } from "../gate/url-pattern.ts";
import type { Address, ControlView } from "../page-api.ts";
import { isSignInStep } from "../requests/guesses.ts";
import { hashOf } from "../requests/hash.ts";
import { MASK } from "../requests/shown.ts";
import { findBlock } from "../tabs/ask.ts";
import type { Frame, FrameTab } from "../tabs/frame.ts";
import type { Tab } from "../tabs/tab.ts";
import { type Action, isPassive, type Press } from "./action.ts";
import { isTampered, type PageMemory, type Scene } from "./cause.ts";

/** Of each frame. Evidence that an action went through has to lie within this much of a page's text. */
const TEXT_CHARS = 20_000;
const MAX_FRAMES = 50;
const MAX_FRAMES_READ = 4;
const MAX_REMEMBERED = 100;
const MAX_PRESSES = 12;
const ENTERED_CHARS = 30;
const VALUE_CHARS = 200;
/** A page that is blocked on a request of its own cannot name the control, so that request waits no longer than this. */
const AIMING_MS = 1000;

export interface Call extends Press {
  isRaw?: boolean;
  /** The view of a call that aims at no control. */
  values?: Action["values"];
  /** The id of the approved action that the call makes again. */
  resumes?: string;
}

export interface Aim {
  view: ControlView;
  on?: Address;
  /** What the call is about to put into the control, which the view does not show yet. */
  entered?: string;
  /** Where the call's own arguments hold only in this browser. */
  args?: Record<string, unknown>;
}

interface Page extends PageMemory {
  document: number;
  /** The frames that know the numbers of actions, each with its document. */
  told: WeakMap<Frame, number>;
}

interface Surroundings {
  tabs: { list(): Tab[]; readonly active: Tab | undefined };
  salt: string;
  redact(text: string): string;
}

export class ActionTracker {
  readonly #surroundings: Surroundings;
  readonly #pages = new WeakMap<FrameTab, Page>();
  /** Those whose control stood in a dialog. */
  readonly #answers = new WeakSet<Action>();
  #recent: Action[] = [];
  #call: (Call & { action?: Action }) | undefined;
  /** The page's text before the action that the frames have been told of, and that has yet to start. */
  #announced: Promise<string | undefined> | undefined;
  #aiming: Promise<void> | undefined;

  constructor(surroundings: Surroundings) {
    this.#surroundings = surroundings;
  }

  /** The latest action that may have changed what the page shows. */
  get latest(): Action | undefined {
    return this.#recent.findLast((action) => !isPassive(action));
  }

  /** Whether the action of this number, or a later one, has written or tried to. */
  hasWrittenSince(number: number): boolean {
    return this.#recent.some((action) => action.number >= number && action.id !== undefined);
  }

  get hasCallWritten(): boolean {
    return this.#call?.action?.id !== undefined;
  }

  /** A call becomes an action only when it aims at a control or touches a page. */
  open(call: Call): void {
    this.#call = call;
  }

  /** Code has no control to take a view around, so its approval binds the amounts of the whole page. */
  async readAmounts(): Promise<Action["values"]> {
    const { tabs, redact } = this.#surroundings;
    const frames = tabs.active && !findBlock(tabs.active) ? listShown(tabs.active) : [];
    const living = frames.filter(({ hangs }) => hangs.length === 0);
    const sums = await Promise.all(living.map((frame) => callIn<string[]>(frame, `listMoney(${TEXT_CHARS})`)));
    return sums
      .flatMap((some) => some ?? [])
      .map((sum) => ({ label: "Amount on the page", value: redact(sum), amount: true }));
  }

  /**
   * Tells the frames of the call's action while its control is still being read, so that they know of it a round trip
   * ahead of the input. Until `aiming` has started that action, no request is given a cause.
   */
  async announce(frame: Frame, aiming: Promise<void>): Promise<void> {
    this.#announced = this.#tellFrames(frame, this.#nextNumber, true);
    this.#aiming = aiming;
    await aiming.finally(() => {
      this.#aiming = undefined;
      if (this.#announced) void this.#tellFrames(frame, this.#pageOf(frame.tab).actions.at(-1)?.number ?? 0, false);
      this.#announced = undefined;
    });
  }

  /** Comes before the input, since a page cannot be asked anything while its form is held. */
  aim(frame: Frame, { view, on, entered, args }: Aim): void {
    const call = this.#call;
    // A point may hit a frame, whose own controls the page around it cannot see.
    if (!call || view.control.role === "iframe") return;
    // Keys can press a second control after the first has written.
    const action = call.action && !call.action.id ? call.action : this.#start(frame, call);
    const page = this.#pageOf(frame.tab);
    const earlier = page.actions.slice(0, -1).filter((other) => !isPassive(other));
    const opening = view.inDialog ? this.#findOpening(earlier) : [];
    if (view.inDialog) this.#answers.add(action);
    const [opener] = opening;
    const control = opener?.control ?? view.control;
    const site = siteOf(frame.tab.url);
    // The model's code could dress any form up as a sign-in, in its page or in a popup that it writes.
    const openerTab = this.#surroundings.tabs.list().find(({ id }) => id === frame.tab.openerId);
    const isSitesOwn =
      frame.tab.url.startsWith("http") && ![frame.tab, openerTab].some((tab) => tab && this.isTampered(tab));
    const { salt } = this.#surroundings;
    const press = {
      tool: call.tool,
      execution: call.execution,
      args: { ...call.args, ...args, ...(on && { ref: JSON.stringify(on) }) },
    };
    const presses = [...opening.flatMap((other) => other.presses.slice(-1)), press];
    Object.assign(action, {
      control,
      answer: opener && view.control,
      values: [...(opener?.values ?? []), ...view.values].map(({ label, value, amount }) => ({ label, value, amount })),
      changes: [...(opener?.changes ?? []), ...view.changes, ...this.#describeEntry(view, entered)],
      identity: hashOf(salt, site, opener?.identity, view.control, view.hash, entered),
      likeness: hashOf(salt, site, control.role, control.name.toLowerCase().replace(/[\d.,]+/g, "")),
      presses: presses.length <= MAX_PRESSES ? presses : [],
      isSignIn: isSitesOwn && (view.signIn || this.#goesOnSigningIn(action, view, frame.tab)),
      secretFields: view.secretFields,
      choiceFields: view.choiceFields,
    } satisfies Partial<Action>);
    // Often only its button says that a form signs in, and the fields that were filled before are then part of that.
    const labels = (some: Action) => String(some.values.map(({ label }) => label));
    if (isSitesOwn && view.signIn)
      for (const other of earlier) other.isSignIn ||= other.tool === "fill" && labels(other) === labels(action);
  }

  /** Comes with every input. */
  touch(frame: Frame): void {
    const call = this.#call;
    if (call) (call.action ?? this.#start(frame, call)).stirredAt = Date.now();
  }

  /** The answer to a `confirm()` or a `prompt()` continues the action that opened it. */
  answerDialog(tab: FrameTab, question: string, text = ""): void {
    const [call, action] = [this.#call, this.#pageOf(tab).actions.at(-1)];
    if (!call || !action) return;
    call.action = action;
    action.again ||= call.args.again === true;
    action.presses = action.presses.length > 0 ? [...action.presses, { tool: call.tool, args: call.args }] : [];
    const { redact, salt } = this.#surroundings;
    const value = redact([question, text].filter(Boolean).join(" → ")).slice(0, VALUE_CHARS);
    action.values = [...action.values, { label: "Dialog", value, dialog: true }];
    if (text) action.identity &&= hashOf(salt, action.identity, text);
  }

  /** Comes once the action has started. A later request that shows this edit is no longer the page's own. */
  noteEntered(tab: FrameTab, text: string): void {
    const page = this.#pageOf(tab);
    page.edit = page.actions.at(-1);
    // An editor wraps and escapes what it is given, but leaves a run of plain words whole.
    const [longest = ""] = (text.match(/[\p{L}\p{N}][\p{L}\p{N} ]*/gu) ?? []).sort((a, b) => b.length - a.length);
    const sample = longest.trim().toLowerCase().slice(0, ENTERED_CHARS);
    if (sample) page.entered = [...new Set([...page.entered, sample])].slice(-MAX_REMEMBERED);
  }

  /** Holds for the tab's pages until an action leaves one. */
  markRestored(tab: FrameTab): void {
    this.#pageOf(tab).isRestored = true;
  }

  isTampered(tab: FrameTab): boolean {
    return isTampered(this.#pageOf(tab));
  }

  /** The text of the tab's page, as far as `before` would hold it. */
  async readText(tab: FrameTab): Promise<string> {
    const texts = await Promise.all(listShown(tab).map((frame) => callIn(frame, `readText(${TEXT_CHARS})`)));
    return this.#surroundings.redact(texts.join(" "));
  }

  /** As things stand when a request arrives. `source` is its frame's id or its CDP session. A worker counts as the active tab. */
  async findScene(source: string | Cdp): Promise<Omit<Scene, "mark"> & { isFrameTold: boolean }> {
    const { tabs } = this.#surroundings;
    const lagMs = tabs.active?.surroundings.lag.ms ?? 0;
    // What an input or an answer causes is heard of a round trip after that was sent.
    const now = Date.now() - lagMs;
    if (this.#aiming) await within(AIMING_MS + 2 * lagMs).race(this.#aiming);
    const frames = tabs.list().flatMap((tab) => [...tab.frames.values()]);
    const frame = frames.find(({ id, cdp }) => source === id || source === cdp);
    const own = frame?.tab ?? tabs.active;
    // A popup is its opener's until it has a page of its own.
    const opener = own?.url.startsWith("http") ? undefined : tabs.list().find(({ id }) => id === own?.openerId);
    const tab = opener ?? own;
    const page = tab ? this.#pageOf(tab) : newPage(0);
    return {
      page: { ...page, url: tab?.url ?? "" },
      recent: this.#recent,
      now,
      isFrameTold: page.actions.length === 0 || (frame !== undefined && page.told.get(frame) === frame.document),
    };
  }

  get #nextNumber(): number {
    return (this.#recent.at(-1)?.number ?? 0) + 1;
  }

  #start(frame: Frame, call: Call & { action?: Action }): Action {
    const { tab } = frame;
    const action: Action = {
      ...{ tool: call.tool, page: tab.url, control: null, changes: [], identity: null, likeness: null },
      ...{ presses: [], isSignIn: false, secretFields: [], keptBack: new Set<string>(), stirredAt: Date.now() },
      number: this.#nextNumber,
      values: call.values ?? [],
      resumes: call.resumes,
      again: call.args.again === true,
      execution: call.execution ?? null,
      isRaw: call.isRaw === true,
      approval: call.resumes ? "required" : "open",
    };
    call.action = action;
    this.#recent = [...this.#recent, action].slice(-MAX_REMEMBERED);
    // The model's own code can reach any tab.
    for (const touched of action.isRaw ? this.#surroundings.tabs.list() : [tab]) {
      const page = this.#pageOf(touched);
      // A raw one stays, since it taints its page for good.
      page.actions = [...page.actions, action].filter(
        (kept, at, all) => kept.isRaw || at >= all.length - MAX_REMEMBERED,
      );
    }
    void (this.#announced ?? this.#tellFrames(frame, action.number, !isPassive(action))).then((text) => {
      action.before = text;
    });
    this.#announced = undefined;
    return action;
  }

  /** Gives the page's text. The commands go out ahead of the input, which does not wait for them. */
  async #tellFrames(aimed: Frame, number: number, readsText: boolean): Promise<string | undefined> {
    const { tab } = aimed;
    const shown = readsText ? listShown(tab, aimed) : [];
    const texts = [...new Set([...shown, ...tab.frames.values()])].slice(0, MAX_FRAMES).flatMap((frame) => {
      this.#pageOf(tab).told.set(frame, frame.document);
      const text = callIn(frame, `beginAction(${number}, ${shown.includes(frame) ? TEXT_CHARS : 0})`);
      return shown.includes(frame) ? [text] : [];
    });
    const read = await Promise.all(texts);
    return read[0] === undefined ? undefined : read.join(" ");
  }

  /** The press that opened the present dialog, and what was done within the dialog since without writing. */
  #findOpening(earlier: Action[]): Action[] {
    const at = earlier.findLastIndex((action) => !this.#answers.has(action));
    const opener = earlier[at];
    return opener?.control ? [opener, ...earlier.slice(at + 1).filter(({ id }) => !id)] : [];
  }

  #describeEntry({ control, values }: ControlView, entered: string | undefined): Action["changes"] {
    if (entered === undefined) return [];
    const field = values.find(({ label }) => label === control.name);
    const now = field?.secret ? MASK : this.#surroundings.redact(entered).slice(0, VALUE_CHARS);
    return [{ label: control.name, was: field?.value ?? null, now }];
  }

  /** Such as "Stay signed in?": a step with no fields and no price, straight after a sign-in. */
  #goesOnSigningIn(action: Action, { control, values }: ControlView, { url, title }: FrameTab): boolean {
    const previous = this.#recent.findLast((other) => other !== action && !isPassive(other));
    const isBare = values.every(({ value }) => value === "checked" || value === "unchecked") && values.length <= 1;
    return (
      previous?.isSignIn === true && isBare && isSignInStep(`${URL.parse(url)?.pathname} ${title} ${control.name}`)
    );
  }

  #pageOf(tab: FrameTab): Page {
    const known = this.#pages.get(tab);
    if (known?.document === tab.main.document) return known;
    const isRestored = known?.isRestored && known.actions.length === 0;
    const page = { ...newPage(tab.main.document), ...(isRestored && { isRestored, entered: known.entered }) };
    this.#pages.set(tab, page);
    return page;
  }
}

function newPage(document: number): Page {
  const empty = { actions: [], entered: [], habits: new Map(), timed: new Map(), told: new WeakMap<Frame, number>() };
  return { document, url: "", isRestored: false, ...empty };
}

function listShown(tab: FrameTab, aimed = tab.main): Frame[] {
  const inView = [...tab.frames.values()].filter((frame) => frame.inView);
  return [...new Set([tab.main, aimed, ...inView])].slice(0, MAX_FRAMES_READ);
}

/** Unlike `ask`, this never stops a page's script, since an input may be under way beside it. */
async function callIn<Value = string>(frame: Frame, call: string): Promise<Value | undefined> {
  try {
    const params = { expression: `belay.${call}`, contextId: await frame.world(), returnByValue: true };
    return (await frame.cdp.send("Runtime.evaluate", params, { timeout: 5000 })).result.value;
  } catch {
    return undefined;
  }
}
