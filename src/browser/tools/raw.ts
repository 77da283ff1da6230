// Full capability: the model's own JavaScript and CDP commands. Their requests pass the gate like any other.

import { Buffer } from "node:buffer";
import { z } from "zod";
import { bundle } from "#bundles";
import { within } from "../../agent/index.ts";
import { LIMITS } from "../../protocol/limits.ts";
import type { Browser } from "../browser.ts";
import { type Cdp, ignore } from "../connection/cdp.ts";
import { NEEDS_CONTEXT, refuseCdp } from "../gate/cdp-guard.ts";
import type { Observation, RawValue } from "../reading/observation.ts";
import { ask, Blocked, findBlock, whileFree } from "../tabs/ask.ts";
import type { Frame } from "../tabs/frame.ts";
import { again, browserTool, type CallOptions, RawFailure } from "./define.ts";
import { checkReload, findTab } from "./navigate.ts";
import { RAW_CHARS, refuseLarge, toRaw, toValue } from "./value.ts";

const EVENT_MS = 10_000;

/** What the call did to the page, if it did anything. */
export async function reportRaw(browser: Browser, headline: string, raw?: RawValue): Promise<Observation> {
  const observation = await browser.describe([headline, ...(await browser.settle({ reads: true }))], {
    quiet: true,
    raw,
  });
  return { ...observation, value: undefined };
}

/** A program gets the whole of the result, and a model its start. */
export async function reportResult(browser: Browser, result: unknown, { strict }: CallOptions): Promise<Observation> {
  const value = strict ? toValue(browser, result) : undefined;
  return { ...(await reportRaw(browser, "", toRaw(browser, JSON.stringify(result) ?? "undefined"))), value };
}

/** Gives the script's value. Without a context, it runs in the page's own world. */
export async function runScript(browser: Browser, frame: Frame, source: string, contextId?: number): Promise<unknown> {
  return readJson(await awaitScript(browser, frame, startScript(frame, toWhole(source), contextId)));
}

function toWhole(source: string): string {
  return `${JSON.stringify(source)}, ${LIMITS.value_bytes}, true`;
}

function readJson(json: string): unknown {
  if (json.length > LIMITS.value_bytes) throw refuseLarge("The script ran, but its value", "Return less, or a slice.");
  return json === "undefined" ? undefined : JSON.parse(json);
}

/** The script starts when it is first waited for, and may be waited for again. */
function startScript(frame: Frame, args: string, contextId?: number) {
  const call = `exported.run(${args})`;
  const expression = `(() => { const exported = {}; ${bundle("evaluate.js")}; return ${call}; })()`;
  const send = () =>
    frame.cdp.send("Runtime.evaluate", { expression, contextId, awaitPromise: true, userGesture: true });
  let sent: ReturnType<typeof send> | undefined;
  return () => (sent ??= send());
}

/** Gives the value as text of a bounded size. */
async function awaitScript(browser: Browser, frame: Frame, script: ReturnType<typeof startScript>): Promise<string> {
  const { loadMs } = browser.timeouts;
  const reply = await whileFree(frame, script, loadMs).catch((error) => {
    throw error instanceof Blocked && error.isHang
      ? new Error(`The script gave no result within ${loadMs / 1000} s.`)
      : error;
  });
  const text = String(reply.exceptionDetails ? `!${reply.exceptionDetails.text}` : reply.result.value);
  if (!text.startsWith("=")) throw new RawFailure("The script threw:", toRaw(browser, text.slice(1)));
  return text.slice(1);
}

/** A program still needs the value of a script that has waited for its request to be approved. */
async function completeScript(
  browser: Browser,
  frame: Frame,
  script: ReturnType<typeof startScript>,
  sent: Observation,
): Promise<Observation> {
  try {
    return { ...sent, value: toValue(browser, readJson(await awaitScript(browser, frame, script))) };
  } catch (error) {
    if (error instanceof Blocked) return { ...sent, value: undefined };
    const raw = error instanceof RawFailure ? error.raw : undefined;
    return { ...sent, outcome: "failed", notes: [`${sent.notes[0]} ${Object(error).message}`], raw };
  }
}

export const evaluate = browserTool({
  name: "evaluate",
  isRaw: true,
  description: "Runs JavaScript in the page and returns the value of its last expression. `await` works.",
  schema: z.object({ expression: z.string().max(100_000), again }),
  async run({ expression }, browser, call) {
    const { main } = await browser.currentTab();
    await ask(main, "hostname");
    browser.beginInput(main, false);
    const script = startScript(
      main,
      call.strict ? toWhole(expression) : `${JSON.stringify(expression)}, ${RAW_CHARS + 500}`,
    );
    try {
      const text = await awaitScript(browser, main, script);
      return await (call.strict
        ? reportResult(browser, readJson(text), call)
        : reportRaw(browser, "", toRaw(browser, text)));
    } catch (error) {
      if (!(error instanceof Blocked)) throw error;
      if (call.strict && error.reason === "held")
        browser.completeHeldCall = (sent) => completeScript(browser, main, script, sent);
      return {
        ...(await browser.report("The script began, and the page moved on before it gave a result.")),
        value: undefined,
      };
    }
  },
});

/** These exist only on the browser's own session, where they need to be kept to this context. */
const BROWSER_WIDE = /^(Browser|Target|SystemInfo)\.|^Storage\.(get|set|clear)Cookies$/;

function findSession(browser: Browser, target: string): Cdp {
  if (/^\d{1,6}$/.test(target)) return findTab(browser, Number(target)).cdp;
  const found = browser.tabs.listTargets().find(({ id }) => id === target.toUpperCase());
  if (!found) throw new Error(`This session has no target ${target}. Target.getTargets lists them.`);
  return found.cdp;
}

/** Like `send`, for a method that is known only at run time. */
type Channel = { send(method: string, params: object, options: { timeout: number }): Promise<unknown> };

async function send(browser: Browser, session: Cdp, method: string, given: Record<string, unknown>): Promise<unknown> {
  const params = NEEDS_CONTEXT.test(method) ? { browserContextId: browser.contextId, ...given } : given;
  const refusal = refuseCdp(method, params, browser.contextId);
  if (refusal) throw new Error(refusal);
  if (method === "Target.getTargets") {
    return { targetInfos: browser.tabs.listTargets().map(({ id, type, url }) => ({ targetId: id, type, url })) };
  }
  if ("targetId" in params) findSession(browser, String(params.targetId));
  const tab = browser.tabs.list().find((other) => other.cdp === session);
  if (method === "Page.reload" && tab) checkReload(browser, tab);
  const isAboutOwnTab = /^(Browser\.getWindowForTarget|Target\.getTargetInfo)$/.test(method) && !("targetId" in params);
  const channel = (BROWSER_WIDE.test(method) && !isAboutOwnTab ? browser.connection : session) as Channel;
  const reply = await channel.send(method, params, { timeout: browser.timeouts.loadMs });
  if (method === "Target.activateTarget") await browser.tabs.activate(String(params.targetId)).catch(ignore);
  if (method === "Page.bringToFront" && tab) await browser.tabs.activate(tab.id);
  return reply;
}

export const cdp = browserTool({
  name: "cdp",
  isRaw: true,
  description:
    "Sends any Chrome DevTools Protocol command. `target` is a tab's number or an id from Target.getTargets (default: the current tab). `wait_for` names an event to wait for and return.",
  schema: z.object({
    method: z.string().trim().max(200),
    params: z.record(z.string(), z.unknown()).optional(),
    target: z.coerce.string().trim().max(100).optional(),
    wait_for: z.string().trim().max(200).optional(),
    again,
  }),
  async run({ method, params = {}, target, wait_for: eventName }, browser, call) {
    const tab = await browser.currentTab();
    const session = target ? findSession(browser, target) : tab.cdp;
    // Any name may be listened for, and the connection has the same emitter as a session.
    const emitter = (/^(Browser|Target)\./.test(eventName ?? "") ? browser.connection : session) as Cdp;
    const { promise: event, resolve } = Promise.withResolvers<unknown>();
    if (eventName) emitter.on(eventName, resolve);
    try {
      browser.beginInput(tab.main, false);
      const wasBlocked = findBlock(tab) !== undefined;
      browser.hadRawCommand = true;
      const sending = send(browser, session, method, params);
      // A command that opens a dialog, or whose request is held, gives no reply until that is over.
      const isCutShort = () => !wasBlocked && (tab.dialog !== undefined || browser.gate.held !== undefined);
      if (await within(browser.timeouts.loadMs + 1000).until(browser.tabs.changes, isCutShort, sending)) {
        return { ...(await browser.report(`${method} was sent, and has not returned.`)), value: undefined };
      }
      const reply = await sending;
      const printed = method === "Page.printToPDF" && z.object({ data: z.string() }).parse(reply).data;
      if (printed) {
        await browser.downloads.save("page.pdf", async () => new Blob([Buffer.from(printed, "base64")]).stream());
        return await browser.describe(["", ...(await browser.settle())], { quiet: true });
      }
      const { data } = method === "Page.captureScreenshot" ? z.object({ data: z.string() }).parse(reply) : { data: "" };
      if (data && !call.strict && data.length < 4_000_000) {
        const image = { mediaType: `image/${params.format ?? "png"}`, base64: data };
        return { ...(await reportRaw(browser, "Here is the screenshot.")), image };
      }
      const waitMs = Math.min(EVENT_MS, browser.timeouts.loadMs);
      const seen = eventName && (await within(waitMs).race(event.then((value) => ({ value: value ?? {} }))));
      const result = (seen ? { result: reply, event: seen.value } : reply) ?? {};
      if (eventName && !seen)
        throw new RawFailure(
          `${method} was sent, but no ${eventName} came within ${waitMs / 1000} s. Is its domain enabled?`,
          toRaw(browser, JSON.stringify(result)),
        );
      return await reportResult(browser, result, call);
    } finally {
      if (eventName) emitter.off(eventName, resolve);
    }
  },
});
