// An event as a message for Slack's incoming webhooks. Only Belay's own link is ever given as markup.
import { DOUBT_MEANS, splitValues, toHeadline, wordAction } from "../../../protocol/action-words.ts";
import type { SessionEvent } from "../../../protocol/events.ts";
import type { Interrupt } from "../../../protocol/session.ts";

/** Slack refuses a whole message if one section is longer. */
const SECTION_CHARS = 3000;
const LISTED = 10;
const LINE_CHARS = 200;
const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };

const toEntities = (text: string) => text.replace(/[&<>]/g, (mark) => ENTITIES[mark] ?? "");

function cut(text: string, chars: number): string {
  return text.length <= chars ? text : `${text.slice(0, chars - 1).replace(/&\w*$|\p{Cs}$/u, "")}…`;
}

/** Plain text takes no markup, mention or link, and `emoji: false` keeps :words: as they are. */
function toSection(text: string) {
  const safe = toEntities(text.replace(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd"));
  return { type: "section", text: { type: "plain_text", text: cut(safe, SECTION_CHARS), emoji: false } };
}

function list(lines: string[]): string {
  const shown = lines.slice(0, LISTED).map((line) => cut(line.replace(/\s+/g, " "), LINE_CHARS));
  return [...shown, ...(lines.length > LISTED ? [`and ${lines.length - LISTED} more`] : [])].join("\n");
}

function describeInterrupt({ action, request, message, fields, url }: Interrupt): string[] {
  const host = url && URL.parse(url)?.host;
  const site = host ? `Site: ${host}` : "";
  if (!action) {
    const held = request ? `${request.method} ${request.url}` : "";
    return [message, list(fields.map(({ label }) => `• ${label}`)), held, site];
  }
  return [
    wordAction(action, (text) => `“${text}”`).join(""),
    action.in_doubt ? DOUBT_MEANS : "",
    action.differences?.length || request?.changed.length ? "This differs from what was approved before." : "",
    list(splitValues(action).amounts.map(({ label, value }) => `${label}: ${value}`)),
    list(action.changes.map(({ label, was, now }) => `${label}: ${was ? `${was} → ` : ""}${now ?? "removed"}`)),
    site,
  ];
}

function describe({ type, data }: SessionEvent): [headline: string, ...texts: string[]] {
  if (type === "interrupt") return [toHeadline(data), ...describeInterrupt(data)];
  if (type === "error") return ["A task has stopped", data.message];
  if (type === "state") return [`A task is now ${data.status.replace("_", " ")}`];
  if (type === "progress") return [`A task is at step ${data.step}`, data.kind];
  const warnings = list((data.warnings ?? []).map(({ message }) => `Warning: ${message}`));
  return [data.success ? `A task is done${warnings && ", with warnings"}` : "A task failed", data.message, warnings];
}

export function toSlackMessage(event: SessionEvent, task: string | null): object {
  const [headline, ...texts] = describe(event);
  const url = event.type === "interrupt" && event.data.respond_url;
  const link = url ? `<${toEntities(url)}|Open it and answer>` : "";
  const noLink = event.type === "interrupt" && !url ? "Answer it in Belay's console." : "";
  const sections = [...texts, task ? list([`Task: ${task}`]) : "", `Session: ${event.session_id}`, noLink];
  return {
    text: `Belay: ${headline} ${link}`.trim(),
    unfurl_links: false,
    unfurl_media: false,
    blocks: [
      { type: "header", text: { type: "plain_text", text: headline } },
      ...sections.filter((text) => text.trim()).map(toSection),
      ...(link ? [{ type: "section", text: { type: "mrkdwn", text: link, verbatim: true } }] : []),
    ],
  };
}
