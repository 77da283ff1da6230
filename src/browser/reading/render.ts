// The one place where an Observation becomes words.
import type { ToolResult } from "../../agent/index.ts";
import { clip } from "../clip.ts";
import { EMPTY_REPORT } from "../gate/report.ts";
import { describeGateReport } from "../gate/report-text.ts";
import type { Content, Download, Heading, Observation, Scroll, TabChange } from "./observation.ts";

const BRIEF_LINE_CHARS = 1000;
const SUMMARY_LINE_CHARS = 300;
const SUMMARY_BLOCKS = 3;

/** Belay's own words, or a site's. */
type Part = string | { untrusted: string };

/** For the model. `brief` is what stays once the page's content has grown old. */
export function renderObservation(observation: Observation): ToolResult & { brief: string } {
  const { outcome, content, url, image } = observation;
  const own = listOwnParts(observation).map(toText);
  const brief = own.map((line) => (line.length > BRIEF_LINE_CHARS ? "(A long result is dropped.)" : line));
  return {
    text: [...own, ...listContentParts(content).map(toText)].join("\n"),
    brief: [...brief, ...(content && url ? [`Page: ${url}`] : [])].join("\n"),
    ...(outcome === "failed" && { failed: true }),
    ...(image && { image }),
  };
}

/** For events, which links and webhooks show: a headline and the gate's blocks, and never a page's lines or a raw value. */
export function summarizeObservation(observation: Observation, redact: (text: string) => string): string {
  const { fenced, blocks } = observation.gate;
  const [first] = [...listOwnParts(observation), ...listContentParts(observation.content)];
  const headline = typeof first === "string" ? (redact(first).split("\n", 1)[0] ?? "") : "Done.";
  const blocked = describeGateReport({ ...EMPTY_REPORT, fenced, blocks }).map(redact);
  const lines = new Set([headline, ...blocked.slice(0, SUMMARY_BLOCKS)]);
  return [...lines].map((line) => clip(line, SUMMARY_LINE_CHARS)).join("\n");
}

/** For a program, which needs no mark around a site's words. */
export function renderContent(content: Content | undefined): string {
  return listContentParts(content)
    .map((part) => (typeof part === "string" ? part : part.untrusted))
    .join("\n");
}

export function nameTab({ tab, title, url }: { tab: number; title: string; url: string }): string {
  return `tab ${tab} ${JSON.stringify(clip(title, 100))} ${url}`;
}

function toText(part: Part): string {
  return typeof part === "string" ? part : renderUntrusted(part.untrusted);
}

/** A site's text is marked, and cannot end the mark. */
export function renderUntrusted(text: string): string {
  return `<untrusted>\n${text.replace(/<(\s*\/?\s*untrusted)/gi, "‹$1")}\n</untrusted>`;
}

function listOwnParts({ notes: [headline = "", ...notes], raw, gate, files, tabs }: Observation): Part[] {
  return [
    headline,
    raw ? { untrusted: raw.text } : "",
    raw?.cutAt ? `The result is cut at ${raw.cutAt} characters. Ask for less, or for a slice.` : "",
    ...notes,
    ...describeGateReport(gate),
    ...files.map(describeDownload),
    ...tabs.map(describeTabChange),
  ].filter(Boolean);
}

function listContentParts(content: Content | undefined): Part[] {
  return content ? describeContent(content).filter(Boolean) : [];
}

function describeContent(content: Content): Part[] {
  const quote = (lines: string[], ifNone = ""): Part => (lines.length > 0 ? { untrusted: lines.join("\n") } : ifNone);
  const heading = "heading" in content && content.heading ? describeHeading(content.heading) : "";
  switch (content.is) {
    case "no_tab":
      return ["No tab is open. Use navigate."];
    case "dialog": {
      const { type, message, defaultPrompt } = content;
      const asks = type === "beforeunload" ? "It asks whether to leave the page; changes may be lost. " : "";
      const words = [message, defaultPrompt ? `Default answer: ${defaultPrompt}` : ""].filter(Boolean);
      return [`A dialog (${type}) is open. ${asks}Answer it with the dialog tool.`, quote(words)];
    }
    case "unreadable":
      return [heading, content.reason ?? ""];
    case "changes":
      return [
        heading,
        content.hasClosedDialog ? "The dialog has closed. Against the page before it opened:" : "",
        quote(content.lines, "The outline did not change."),
        describeScroll(content.scroll),
      ];
    case "excerpt":
      return [heading, quote(content.lines), ...content.remarks];
    case "outline": {
      const ways = [
        content.cursor && `read on with cursor="${content.cursor}"`,
        content.hasMoreAbove && 'read from the top with cursor="start"',
      ].filter(Boolean);
      const leftOut = ways[0] && `Some content is left out (…). In read_page, use find, or ${ways.join(", or ")}.`;
      const footer = [describeScroll(content.scroll), leftOut].filter(Boolean).join(" ");
      return [heading || "The page now shows:", quote(content.lines, "The page is empty."), footer];
    }
  }
}

function describeHeading({ title, url, status = 0 }: Heading): string {
  const fault = typeof status === "string" ? ` (failed to load: ${status})` : status >= 400 ? ` (HTTP ${status})` : "";
  return `Page: ${title && `${JSON.stringify(title)} `}${url}${fault}`;
}

function describeScroll(scroll: Scroll | undefined): string {
  return scroll ? `Scrolled ${scroll.top} of ${scroll.max} px.` : "";
}

function describeDownload(file: Download): string {
  const name = JSON.stringify(file.name);
  if ("failure" in file) return `The download of ${name} failed: ${file.failure}`;
  const lack = file.omitted ? ` It lacks ${file.omitted} of the page's frames or drawings, from other sites.` : "";
  return `Downloaded ${name} (${file.size} bytes) as ${file.id}. The caller gets it; read_file reads it.${lack}`;
}

function describeTabChange(change: TabChange): string {
  switch (change.is) {
    case "closed":
      return `Tab ${change.tab} has closed.`;
    case "opened":
      return `A new tab opened: ${nameTab(change)}.`;
    case "opened_and_entered":
      return `A new tab opened, and you are now in it: tab ${change.tab}.`;
    case "entered":
      return `You are now in tab ${change.tab}.`;
    case "refused":
      return `The page tried to open another tab, but ${change.limit} is the limit.`;
  }
}
