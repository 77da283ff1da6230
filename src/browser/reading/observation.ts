// What a call of a browser tool returns. It is data, and render.ts words it.
import type { ToolResult } from "../../agent/index.ts";
import type { ScriptStep } from "../../protocol/requests.ts";
import type { FileInfo } from "../../protocol/session.ts";
import type { SavedFile } from "../files/saved-text.ts";
import { EMPTY_REPORT, type GateReport } from "../gate/report.ts";

export interface Observation {
  outcome: "ok" | "failed";
  /** The tool's own account: what it did or why it could not, and what it gave up waiting for. */
  notes: string[];
  /** What the call gives a program: JSON, with secrets masked. No model or event sees it. */
  value?: unknown;
  /** A result or a throw as the model reads it. It can hold anything, such as a cookie. */
  raw?: RawValue;
  /** What `save_file` wrote. It counts only once it is committed with the result, so a repeat never appends twice. */
  saved?: SavedFile;
  /** The writes, by id, and the blocks. */
  gate: GateReport;
  files: Download[];
  tabs: TabChange[];
  content?: Content;
  /** Of the active tab. */
  url?: string;
  image?: ToolResult["image"];
  /** The call's target, as a script would name it. */
  on?: ScriptStep["on"];
  /** The arguments for a script, where the call's own hold only in this session. */
  scriptArgs?: Record<string, unknown>;
}

export interface RawValue {
  text: string;
  /** The length at which it was cut, if it was. */
  cutAt?: number;
}

/** `omitted` counts the frames and drawings that a printed page lacks. */
export type Download = (FileInfo & { omitted?: number }) | { name: string; failure: string };

export type TabChange =
  | { is: "closed" | "entered" | "opened_and_entered"; tab: number }
  | { is: "opened"; tab: number; title: string; url: string }
  | { is: "refused"; limit: number };

export interface Heading {
  title: string;
  url: string;
  /** An HTTP status, or why the page did not load. */
  status?: number | string;
}

export interface Scroll {
  top: number;
  max: number;
}

/** What is shown of a page or a file. `lines` are the site's own words. A `heading` is left out if the address is as it was. */
export type Content =
  | { is: "no_tab" }
  | { is: "dialog"; type: string; message: string; defaultPrompt?: string }
  | { is: "unreadable"; heading: Heading; reason?: string }
  | { is: "changes"; heading?: Heading; lines: string[]; scroll?: Scroll; hasClosedDialog?: true }
  | { is: "outline"; heading?: Heading; lines: string[]; scroll?: Scroll; cursor?: string; hasMoreAbove: boolean }
  | { is: "excerpt"; heading?: Heading; lines: string[]; remarks: string[] };

/** For a call that did not get as far as looking at the browser. */
export function observeFailure(note: string): Observation {
  return { outcome: "failed", notes: [note], gate: EMPTY_REPORT, files: [], tabs: [] };
}
