// What the model has seen of the browser, and so what it has yet to be told.
import { SHORT_OUTPUT_CHARS, type ToolResult } from "../../agent/index.ts";
import type { Browser } from "../browser.ts";
import { clip } from "../clip.ts";
import { Blocked } from "../tabs/ask.ts";
import type { Tab } from "../tabs/tab.ts";
import { type Pen, toCursor, writeAroundViewport, writeChanges } from "./outline.ts";
import { readViewport } from "./reading.ts";
import { Refs } from "./refs.ts";

/** How many results with page content the model keeps. A whole outline comes often enough to be among them. */
export const KEPT_RESULTS = 5;

/** Marks text that a site wrote. The text cannot end the mark. */
export function markUntrusted(text: string): string {
  return `<untrusted>\n${text.replace(/<(\s*\/?\s*untrusted)/gi, "‹$1")}\n</untrusted>`;
}

export class View {
  readonly pen: Pen;
  readonly #browser: Browser;
  #shown: { tab: Tab; document: number; url: string; lines: string[]; top: number } | undefined;
  #resultsSinceWhole = 0;
  #knownTabs: Tab[] | undefined;
  #knownActive: Tab | undefined;

  constructor(browser: Browser) {
    this.#browser = browser;
    const { refs, gate } = browser.options;
    this.pen = { refs: new Refs(refs), redact: (text) => gate.redact(text) };
  }

  /**
   * Puts a result together from Belay's own notes, all news, and what is shown of the page. While a request is held,
   * the news wait for the person's answer, which takes this result's place.
   */
  compose(notes: string[], page: string[] = []): ToolResult {
    const { gate, tabs, downloads } = this.#browser;
    const news = gate.held
      ? []
      : [...gate.takeNews(), ...downloads.takeNews(), ...tabs.takeNews(), ...this.#tellTabs()];
    const own = [...notes, ...news];
    const text = [...own, ...page].filter(Boolean).join("\n");
    if (text.length > SHORT_OUTPUT_CHARS) this.#resultsSinceWhole++;
    this.pen.refs.save();
    const place = page.length > 0 && tabs.active ? [`Page: ${this.showUrl(tabs.active.url)}`] : [];
    return {
      text,
      brief: [...own.map((line) => (line.length > 1000 ? "(A long result is dropped.)" : line)), ...place]
        .filter(Boolean)
        .join("\n"),
    };
  }

  /** Makes the next look a whole one. */
  forget(): void {
    this.#shown = undefined;
  }

  showUrl(url: string): string {
    return clip(this.pen.redact(url), 300);
  }

  nameTab(tab: Tab): string {
    return `tab ${tab.number} ${JSON.stringify(clip(this.pen.redact(tab.title), 100))} ${this.showUrl(tab.url)}`;
  }

  #tellTabs(): string[] {
    const { tabs } = this.#browser;
    const [now, active] = [tabs.list(), tabs.active];
    const before = this.#knownTabs ?? now.slice(0, 1);
    const news = [
      ...before.filter((tab) => tab.closed).map((tab) => `Tab ${tab.number} has closed.`),
      ...now
        .filter((tab) => !before.includes(tab) && tab !== active)
        .map((tab) => `A new tab opened: ${this.nameTab(tab)}.`),
    ];
    if (active && !before.includes(active)) news.push(`A new tab opened, and you are now in it: tab ${active.number}.`);
    else if (active && active !== (this.#knownActive ?? before[0])) news.push(`You are now in tab ${active.number}.`);
    this.#knownTabs = now;
    this.#knownActive = active;
    return news;
  }

  heading(tab: Tab): string {
    const { status, title } = tab;
    const fault =
      typeof status === "string" ? ` (failed to load: ${status})` : status && status >= 400 ? ` (HTTP ${status})` : "";
    const name = title ? `${JSON.stringify(clip(this.pen.redact(title), 150))} ` : "";
    return `Page: ${name}${this.showUrl(tab.url)}${fault}`;
  }

  /** The page around the viewport: all of it, or only what differs from the last time where that is clearer. */
  async look(extent: "whole" | "changes"): Promise<string[]> {
    const tab = this.#browser.tabs.active;
    if (!tab) return ["No tab is open. Use navigate."];
    if (tab.dialog) {
      const { type, message, defaultPrompt } = tab.dialog;
      const asks = type === "beforeunload" ? "It asks whether to leave the page; changes may be lost." : "";
      const words = [message, defaultPrompt && `Default answer: ${defaultPrompt}`].filter(Boolean).join("\n");
      return [
        `A dialog (${type}) is open. ${asks && `${asks} `}Answer it with the dialog tool.`,
        words && markUntrusted(words),
      ];
    }
    if (typeof tab.status === "string" && !tab.navigating) return [this.heading(tab)];
    try {
      return await this.#outline(tab, extent);
    } catch (error) {
      if (!(error instanceof Blocked)) throw error;
      return error.reason === "held" ? [] : [this.heading(tab), error.message];
    }
  }

  async #outline(tab: Tab, extent: "whole" | "changes"): Promise<string[]> {
    const { document } = tab.main;
    const reading = await readViewport(tab.main);
    const { lines, hasMoreAbove, next } = writeAroundViewport(reading, this.pen);
    if (reading.selection) lines.push(`Selected: ${JSON.stringify(this.pen.redact(reading.selection))}`);
    const { top, height, viewport } = reading.scroll;
    const scrolled = height > viewport + 10 ? `Scrolled ${top} of ${height - viewport} px.` : "";
    const last = this.#shown?.tab === tab && this.#shown.document === document ? this.#shown : undefined;
    this.#shown = { tab, document, url: tab.url, lines, top };
    const fleeting = reading.brief.map((text) => `Shown for a moment: ${JSON.stringify(this.pen.redact(text))}`);
    tab.title = reading.title;
    const heading = extent === "changes" && last?.url === tab.url ? "The page now shows:" : this.heading(tab);

    const changes = extent === "changes" && last ? writeChanges(last.lines, lines) : undefined;
    const isWholeDue =
      this.#resultsSinceWhole >= KEPT_RESULTS - 1 && (changes ?? []).join().length > SHORT_OUTPUT_CHARS / 2;
    if (changes && !isWholeDue) {
      const moved = last?.url === tab.url ? "" : heading;
      const body =
        changes.length + fleeting.length > 0 ? markUntrusted([...changes, ...fleeting].join("\n")) : NO_CHANGE;
      return [moved, body, last?.top === top ? "" : scrolled];
    }

    this.#resultsSinceWhole = -1;
    const ways = [
      next && `read on with cursor="${toCursor(next, this.pen.refs)}"`,
      hasMoreAbove && 'read from the top with cursor="start"',
    ].filter(Boolean);
    const leftOut =
      ways.length > 0 ? `Some content is left out (…). In read_page, use find, or ${ways.join(", or ")}.` : "";
    const body =
      lines.length + fleeting.length > 0 ? markUntrusted([...lines, ...fleeting].join("\n")) : "The page is empty.";
    return [heading, body, [scrolled, leftOut].filter(Boolean).join(" ")];
  }
}

export const NO_CHANGE = "The outline did not change.";
