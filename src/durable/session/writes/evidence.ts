// What a page shows of an action: the proof that ends a doubt, and the loss of it that starts one.
import { z } from "zod";
import { failed, sleep, type Tool, tool } from "../../../agent/index.ts";
import type { Browser } from "../../../browser/browser.ts";
import { siteOf } from "../../../browser/gate/url-pattern.ts";
import type { Kinds } from "../storage/state.ts";
import type { Store } from "../storage/store.ts";
import { numberOf } from "./rows.ts";

const MIN_EVIDENCE_CHARS = 4;
const MAX_WORDS = 100;
/** How long a restored page gets to render what it showed. */
const RENDER_MS = 2000;

type Page = Pick<Browser, "actions" | "tabs">;

const fold = (text: string) => text.toLowerCase().replace(/\s+/g, " ").trim();
const toWords = (text: string) => new Set(fold(text).match(/[\p{L}\p{N}]{2,}/gu));

export const CONFIRM_ACTION = {
  name: "confirm_action",
  description:
    "Says that an action in doubt went through. `evidence` is the exact text on the current page that shows it.",
  schema: z.object({ action_id: z.string().trim().max(20), evidence: z.string().max(1000) }),
};

export function confirmActionTool(
  { writes, records }: Pick<Store, "writes" | "records">,
  { actions, tabs }: Page,
): Tool<unknown, never> {
  return tool({
    ...CONFIRM_ACTION,
    async run({ action_id, evidence }, _, signal) {
      const id = action_id.toLowerCase();
      const [write] = id.startsWith("a") ? writes.findUnclear(id) : [];
      const action = records.get("action", numberOf(id));
      if (!write || !action) {
        const doubted = new Set(writes.doubts().flatMap((other) => other.action_id ?? []));
        return failed(`${action_id} is no action in doubt. In doubt: ${[...doubted].slice(-20).join(", ") || "none"}.`);
      }
      const [tab, quote, before] = [tabs.active, fold(evidence), records.get("textBefore", numberOf(id))];
      const refuse = (why: string) =>
        failed(
          `Not confirmed: ${why}. If the site shows nothing better, ask_human for approval with write_id "${write.id}".`,
        );
      if (before === undefined) return refuse("what the page showed before that action is not known");
      if (quote.length < MIN_EVIDENCE_CHARS) return refuse("the evidence is too short to mean anything");
      if (!tab || ![action.page, write.url].some((url) => siteOf(url) === siteOf(tab.url))) {
        return refuse("the current page is on another site than that action");
      }
      if (actions.isTampered(tab)) return refuse("your own code has run on this page. Load it anew");
      if (fold(before).includes(quote)) return refuse("the page showed that text before the action too");
      // A search shows its own words, whatever it finds.
      const asked = [...(URL.parse(tab.url)?.searchParams.values() ?? [])];
      if (asked.some((value) => fold(value).includes(quote)))
        return refuse("that text comes from the page's own address");
      if (!fold(await actions.readText(tab)).includes(quote))
        return refuse("that text is not on the page, or lies too far down");
      signal.throwIfAborted();
      writes.resolve(write.id, "claimed");
      return `Action ${id} is confirmed. Similar actions can go again, and this very one only with a person's approval.`;
    },
  });
}

/** The words that the latest action has brought to the page, if it wrote. Undefined if this browser has seen no action. */
export async function readShown({ actions, tabs }: Page): Promise<Kinds["shown"] | undefined> {
  const { latest } = actions;
  if (!latest) return undefined;
  if (!latest.id || latest.before === undefined || !tabs.active || tabs.active.dialog || tabs.active.navigating)
    return null;
  const words = toWords(await actions.readText(tabs.active)).difference(toWords(latest.before));
  return { actionId: latest.id, words: [...words].slice(0, MAX_WORDS) };
}

/** After a lost browser, a confirmation that lived only in the page's memory is gone, and its form is back. */
export async function isShownStill({ actions, tabs }: Page, words: string[]): Promise<boolean> {
  for (const deadline = Date.now() + RENDER_MS; ; await sleep(100)) {
    const now = toWords(tabs.active ? await actions.readText(tabs.active) : "");
    if (words.filter((word) => now.has(word)).length * 2 >= words.length) return true;
    if (Date.now() > deadline) return false;
  }
}
