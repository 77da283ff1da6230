// Makes Observations. It knows what the model has seen of the browser, and so what it has yet to be told.
import { SHORT_OUTPUT_CHARS } from "../../agent/index.ts";
import { clip } from "../clip.ts";
import { EMPTY_REPORT, type GateReport } from "../gate/report.ts";
import { Blocked } from "../tabs/ask.ts";
import type { Tab } from "../tabs/tab.ts";
import type { Tabs } from "../tabs/tabs.ts";
import { writeChanges } from "./changes.ts";
import type { Content, Download, Heading, Observation, TabChange } from "./observation.ts";
import { type Outline, type Pen, toCursor, writeAroundViewport } from "./outline.ts";
import { readViewport } from "./reading.ts";
import { renderObservation } from "./render.ts";

/** How many results with page content the model keeps. A whole outline comes often enough to be among them. */
export const KEPT_RESULTS = 5;

interface Sources {
  tabs: Tabs;
  gate: { readonly held: unknown; takeReport(): GateReport };
  downloads: { takeFinished(): Download[] };
}

interface Shown {
  tab: Tab;
  document: number;
  url: string;
  outline: Outline;
  top: number;
  isDialog: boolean;
  /** The count of long results at the whole outline that this one builds on. */
  wholeAt: number;
}

export class Observer {
  readonly pen: Pen;
  /** False during a program's call, whose changes to the page nobody reads. */
  hasReader = true;
  readonly #sources: Sources;
  #shown: Shown | undefined;
  /** The page as it was last shown before the dialog that is open. */
  #beneath: Shown | undefined;
  #longResults = 0;
  #knownTabs: Tab[] | undefined;
  #knownActive: Tab | undefined;

  constructor(sources: Sources, pen: Pen) {
    this.#sources = sources;
    this.pen = pen;
  }

  /**
   * Adds to a tool's own findings what the gate, the downloads and the tabs have to report. While a request is held,
   * those reports wait for the person's answer, which takes this observation's place.
   */
  observe(notes: string[], found: Pick<Observation, "content" | "raw" | "value"> = {}): Observation {
    const { gate, tabs, downloads } = this.#sources;
    const reports = gate.held
      ? { gate: EMPTY_REPORT, files: [], tabs: [] }
      : { gate: gate.takeReport(), files: downloads.takeFinished(), tabs: this.#takeTabChanges() };
    const url = tabs.active && this.showUrl(tabs.active.url);
    const value = this.#tellProgram(reports.files);
    const observation: Observation = { outcome: "ok", notes, value, ...found, ...reports, url };
    if (renderObservation(observation).text.length > SHORT_OUTPUT_CHARS) this.#longResults++;
    this.pen.refs.save();
    return observation;
  }

  /** Makes the next look a whole one. */
  forget(): void {
    this.#shown = this.#beneath = undefined;
  }

  showUrl(url: string): string {
    return clip(this.pen.redact(url), 300);
  }

  heading({ title, url, status }: Tab): Heading {
    return { title: clip(this.pen.redact(title), 150), url: this.showUrl(url), status };
  }

  /** The page around the viewport: all of it, or only what differs from the last time where that is clearer. */
  async look(extent: "whole" | "changes"): Promise<Content | undefined> {
    const tab = this.#sources.tabs.active;
    if (!tab) return { is: "no_tab" };
    if (tab.dialog) {
      const { type, message, defaultPrompt } = tab.dialog;
      return { is: "dialog", type, message, defaultPrompt };
    }
    if (typeof tab.status === "string" && !tab.navigating) return { is: "unreadable", heading: this.heading(tab) };
    // Only an outline finds out which frames are in view, and an action's evidence is read from those.
    if (extent === "changes" && !this.hasReader && tab.frames.size === 1) {
      return { is: "excerpt", heading: this.heading(tab), lines: [], remarks: [] };
    }
    try {
      return await this.#outline(tab, extent);
    } catch (error) {
      if (!(error instanceof Blocked)) throw error;
      if (error.reason === "held") return undefined;
      return { is: "unreadable", heading: this.heading(tab), reason: error.message };
    }
  }

  /** The value of a call that has none of its own. */
  #tellProgram(downloads: Download[]) {
    const { redact } = this.pen;
    const tab = this.#sources.tabs.active;
    const failures = downloads.filter((file) => "failure" in file);
    return {
      url: tab ? redact(tab.url) : null,
      title: tab ? this.heading(tab).title : null,
      status: typeof tab?.status === "number" ? tab.status : null,
      files: downloads.filter((file) => "id" in file),
      ...(failures.length > 0 && {
        failed_downloads: failures.map(({ name, failure }) => redact(`${name}: ${failure}`)),
      }),
      ...(tab?.dialog && { dialog: { type: tab.dialog.type, message: redact(tab.dialog.message) } }),
    };
  }

  #takeTabChanges(): TabChange[] {
    const { tabs } = this.#sources;
    const [now, active] = [tabs.list(), tabs.active];
    const before = this.#knownTabs ?? now.slice(0, 1);
    const changes: TabChange[] = tabs.takeRefusals();
    for (const tab of before) if (tab.closed) changes.push({ is: "closed", tab: tab.number });
    for (const tab of now) {
      if (!before.includes(tab) && tab !== active)
        changes.push({ is: "opened", tab: tab.number, ...this.heading(tab) });
    }
    if (active && !before.includes(active)) changes.push({ is: "opened_and_entered", tab: active.number });
    else if (active && active !== (this.#knownActive ?? before[0])) changes.push({ is: "entered", tab: active.number });
    this.#knownTabs = now;
    this.#knownActive = active;
    return changes;
  }

  async #outline(tab: Tab, extent: "whole" | "changes"): Promise<Content> {
    const { document } = tab.main;
    const reading = await readViewport(tab.main);
    const outline = writeAroundViewport(reading, this.pen);
    const { lines, hasMoreAbove, next } = outline;
    if (reading.hasCovered) lines.push("… (the page behind this dialog)");
    if (reading.selection) lines.push(`Selected: ${JSON.stringify(this.pen.redact(reading.selection))}`);
    const { top, height, viewport } = reading.scroll;
    const scroll = height > viewport + 10 ? { top, max: height - viewport } : undefined;
    const { isDialog } = reading;
    const ifSamePage = (shown?: Shown) => (shown?.tab === tab && shown.document === document ? shown : undefined);
    const latest = ifSamePage(this.#shown);
    if (isDialog && !latest?.isDialog) this.#beneath = latest;
    const hasClosed = latest?.isDialog && !isDialog;
    const last = hasClosed ? ifSamePage(this.#beneath) : latest;
    this.#shown = { tab, document, url: tab.url, outline, top, isDialog, wholeAt: last?.wholeAt ?? 0 };
    const fleeting = reading.brief.map((text) => `Shown for a moment: ${JSON.stringify(this.pen.redact(text))}`);
    tab.title = reading.title;
    const heading = extent === "changes" && last?.url === tab.url ? undefined : this.heading(tab);

    const changes = extent === "changes" && last ? writeChanges(last.outline, outline) : undefined;
    const isOld = this.#longResults - this.#shown.wholeAt >= KEPT_RESULTS;
    const isWholeDue = isOld && (hasClosed || (changes ?? []).join().length > SHORT_OUTPUT_CHARS / 2);
    if (changes && !isWholeDue) {
      return {
        is: "changes",
        ...(hasClosed && { hasClosedDialog: true }),
        heading,
        lines: [...changes, ...fleeting],
        scroll: last?.top === top ? undefined : scroll,
      };
    }
    this.#shown.wholeAt = this.#longResults;
    const cursor = next && toCursor(next, this.pen.refs);
    return { is: "outline", heading, lines: [...lines, ...fleeting], scroll, cursor, hasMoreAbove };
  }
}
