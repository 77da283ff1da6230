// Questions to the code inside a frame. None of them can hang: each ends with an answer or with the reason for none.

import { bundle } from "#bundles";
import { within } from "../../agent/index.ts";
import { ignore } from "../connection/cdp.ts";
import type { PageApi } from "../page-api.ts";
import type { Frame, FrameTab } from "./frame.ts";

const INPUT_END_MS = 100;

const BLOCKS = {
  closed: "The tab has closed.",
  crashed: "The tab has crashed. Use navigate to load a page again.",
  dialog: "A dialog is open and blocks the page. Answer it with the dialog tool.",
  lost: "The connection to the browser is lost.",
  held: "A request of the page is held for approval.",
  navigating: "The tab is loading another page. Use wait, or navigate elsewhere.",
  replaced: "The page changed meanwhile. Use read_page.",
  stopped: "The page did not respond, so the script that it was running was stopped. It may need a reload.",
  hung: "The page does not respond. Use navigate to reload it or to leave it.",
};

/** The page cannot be asked at present. After an input, that is often the input's effect. */
export class Blocked extends Error {
  readonly reason: keyof typeof BLOCKS;

  constructor(reason: keyof typeof BLOCKS) {
    super(BLOCKS[reason]);
    this.reason = reason;
  }

  get isHang(): boolean {
    return this.reason === "stopped" || this.reason === "hung" || this.reason === "lost";
  }
}

export function findBlock(tab: FrameTab): Blocked["reason"] | undefined {
  if (tab.closed) return "closed";
  if (!tab.cdp.connection()) return "lost";
  if (tab.dialog) return "dialog";
  if (tab.surroundings.isHeld()) return "held";
  if (tab.navigating) return "navigating";
  return tab.crashed ? "crashed" : undefined;
}

/** For the steps after an input, where a blocked page is no failure. */
export function unlessBlocked(error: unknown): undefined {
  if (!(error instanceof Blocked) || error.isHang) throw error;
  return undefined;
}

const CONTEXT_GONE = /context|navigated or closed|Target closed|Session closed|No frame|Session with given id/i;

/** Runs a command that needs the page's thread, unless or until the page is blocked. */
export async function whileFree<T>(frame: Frame, start: () => Promise<T>, timeoutMs?: number): Promise<T> {
  const { tab } = frame;
  const { changes, pageTimeoutMs } = tab.surroundings;
  // A page that has just hung is likely to do so again, and a frame that hangs is often only an advertisement.
  const isSuspect = Date.now() - (frame.hangs.at(-1) ?? 0) < pageTimeoutMs;
  const patienceMs = pageTimeoutMs / (frame.parentId ? 2 : 1) / (isSuspect ? 2 : 1);
  const before = findBlock(tab);
  if (before) throw new Blocked(before);
  let outcome: { value: T } | { error: unknown } | undefined;
  const work = start().then(
    (value) => (outcome = { value }),
    (error) => (outcome = { error }),
  );
  const waitForWork = (ms: number) => within(ms).until(changes, () => findBlock(tab) !== undefined, work);
  await waitForWork(timeoutMs ?? patienceMs);
  // A large page can spend long on its layout. Only a script is taken for a hang, unless the layout has no end either.
  const deadline = Date.now() + (timeoutMs || isSuspect ? 0 : patienceMs * 3);
  for (let sightings = 0; !outcome && !findBlock(tab) && sightings < 2 && Date.now() < deadline; ) {
    sightings = (await isInScript(frame)) ? sightings + 1 : 0;
    await waitForWork(250);
  }
  if (outcome && "value" in outcome) return outcome.value;
  const block = findBlock(tab);
  if (block) throw new Blocked(block);
  if (outcome) throw CONTEXT_GONE.test(String(outcome.error)) ? new Blocked("replaced") : outcome.error;
  frame.hangs = [...frame.hangs.slice(-2), Date.now()];
  throw new Blocked((await stopScript(frame)) ? "stopped" : "hung");
}

/** Chrome answers this command by interrupting a script, but it cannot interrupt a layout. */
async function isInScript({ cdp }: Frame): Promise<boolean> {
  return (await cdp.send("Performance.getMetrics", undefined, { timeout: 1000 }).catch(ignore)) !== undefined;
}

/** Whether the page answers again afterwards. */
async function stopScript({ cdp, tab }: Frame): Promise<boolean> {
  const options = { timeout: tab.surroundings.pageTimeoutMs / 2 };
  cdp.send("Runtime.terminateExecution", undefined, options).catch(ignore);
  // Where no script was running, this one takes the termination in place of the page's next.
  const answer = await cdp.send("Runtime.evaluate", { expression: "0" }, options).catch(String);
  return typeof answer !== "string" || answer.includes("terminated");
}

type Name = keyof PageApi;
type Answer<N extends Name> = Awaited<ReturnType<PageApi[N]>>;

async function evaluate(frame: Frame, name: Name, args: unknown[], options: object, mayInstall = true) {
  const list = args.map((arg) => JSON.stringify(arg) ?? "undefined").join();
  const { result, exceptionDetails } = await frame.cdp.send("Runtime.evaluate", {
    expression: `belay.${name}(${list})`,
    contextId: await frame.world(),
    awaitPromise: true,
    ...options,
  });
  if (!exceptionDetails) return result;
  // Chrome runs no starting scripts in a frame that may not run scripts, such as one that shows an email.
  if (mayInstall && exceptionDetails.exception?.className === "ReferenceError") {
    await frame.cdp.send("Runtime.evaluate", { expression: bundle("world.js"), contextId: await frame.world() });
    return evaluate(frame, name, args, options, false);
  }
  const message = exceptionDetails.exception?.description?.split("\n")[0] ?? exceptionDetails.text;
  throw new Error(message.replace(/^Error: /, ""));
}

export async function ask<N extends Name>(frame: Frame, name: N, ...args: Parameters<PageApi[N]>): Promise<Answer<N>> {
  return (await whileFree(frame, () => evaluate(frame, name, args, { returnByValue: true }))).value;
}

/** Sends a question and does not watch over the page. Whoever comes to wait for the answer does so with `whileFree`. */
export function tell<N extends Name>(frame: Frame, name: N, ...args: Parameters<PageApi[N]>): Promise<Answer<N>> {
  const block = findBlock(frame.tab);
  const sent = block ? Promise.reject(new Blocked(block)) : evaluate(frame, name, args, { returnByValue: true });
  const answer = sent.then(({ value }) => value);
  answer.catch(ignore);
  return answer;
}

/** For a question that waits for an input, once Chrome has delivered that. Part of it may have gone to another frame. */
export async function hearAfterInput<T>(frame: Frame, answer: Promise<T>): Promise<T> {
  const reminder = setTimeout(() => void tell(frame, "endInput"), INPUT_END_MS);
  return whileFree(frame, () => answer).finally(() => clearTimeout(reminder));
}

/** The id of the object that `name` returns, for CDP commands that take one. */
export async function askForObject(frame: Frame, name: Name, ...args: unknown[]): Promise<string | undefined> {
  return (await whileFree(frame, () => evaluate(frame, name, args, {}))).objectId;
}

/** Makes a node that CDP names known to the code in its frame, and gives its id there. */
export function registerNode(frame: Frame, backendNodeId: number): Promise<number> {
  return whileFree(frame, async () => {
    const executionContextId = await frame.world();
    const { object } = await frame.cdp.send("DOM.resolveNode", { backendNodeId, executionContextId });
    const { objectId = "" } = object;
    const functionDeclaration = "function () { return belay.register(this); }";
    const { result } = await frame.cdp.send("Runtime.callFunctionOn", { objectId, functionDeclaration });
    frame.cdp.send("Runtime.releaseObject", { objectId }).catch(ignore);
    return result.value;
  });
}

/** The id of the element that holds a frame, within its parent. */
export async function findOwner(frame: Frame): Promise<number | undefined> {
  const { parent } = frame;
  if (!parent || frame.ownerId !== undefined) return frame.ownerId;
  const owner = await whileFree(parent, () =>
    parent.cdp.send("DOM.getFrameOwner", { frameId: frame.id }).catch(ignore),
  );
  frame.ownerId = owner && (await registerNode(parent, owner.backendNodeId));
  return frame.ownerId;
}

interface Serialised {
  value?: { shadowRoot?: { value?: { backendNodeId?: number } } | null };
}

/** Shows the code in a frame the closed shadow roots that it suspects. True if there were any. */
export async function revealClosedRoots(frame: Frame): Promise<boolean> {
  const options = { objectGroup: "suspects", serializationOptions: { serialization: "deep", maxDepth: 2 } };
  const { deepSerializedValue } = await whileFree(frame, () => evaluate(frame, "takeSuspects", [], options));
  frame.cdp.send("Runtime.releaseObjectGroup", { objectGroup: "suspects" }).catch(ignore);
  const hosts: Serialised[] = deepSerializedValue?.value ?? [];
  const roots = hosts.flatMap(({ value }) => value?.shadowRoot?.value?.backendNodeId ?? []);
  const reveal = async (backendNodeId: number) => {
    const { node } = await whileFree(frame, () => frame.cdp.send("DOM.describeNode", { backendNodeId }));
    // The browser's own shadow roots pass for closed ones here, and a script that touches one crashes the tab.
    return node.shadowRootType === "closed" && registerNode(frame, backendNodeId);
  };
  return (await Promise.all(roots.map(reveal))).some(Boolean);
}
