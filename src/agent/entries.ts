// What a history is made of. All of it is plain JSON and may be stored for ever, so fields are only ever added.

export interface Call {
  id: string;
  name: string;
  args: unknown;
}

export interface Usage {
  /** Includes the cached ones. */
  inputTokens: number;
  cachedInputTokens: number;
  outputTokens: number;
  /** Null for a model with no known price. */
  costUsd: number | null;
}

export interface ToolResult {
  text: string;
  image?: { mediaType: string; base64: string };
  failed?: boolean;
  /** What stays for the model when an ephemeral output is blanked. */
  brief?: string;
  /** Survives compaction word for word. */
  pinned?: boolean;
  /** The call did not take effect and is safe to make again, so a script repeats it. */
  redo?: boolean;
  /** The call was never made. It counts as failed too. */
  skipped?: boolean;
  /** Stored, and never shown to the model. A script reads `details.answer.NAME` as `{{answer:NAME}}`. */
  details?: Record<string, unknown>;
}

export interface UserEntry {
  kind: "user";
  text: string;
  /** Survives compaction word for word. The first message always does. */
  pinned?: boolean;
  /** Written by the loop, after a reply that it could not use. */
  nudge?: boolean;
  /** The caller's message that `text` passes on. A follow-up came after a run's end, and began the next run. */
  message?: { text: string; isFollowUp: boolean };
  /** Something that the host did outside any call has failed, such as opening the first page. */
  failure?: string;
}

export interface ReplyEntry {
  kind: "reply";
  text: string;
  calls: Call[];
  usage: Usage;
  /** As `provider/name`, or `script`. */
  model?: string;
  /** The provider's output, verbatim. It goes back only to the model that wrote it. */
  raw?: unknown;
  /** Why the reply is not whole. Such a reply has no calls. */
  cut?: string;
  /** For a script: the index of the step that this reply makes. */
  scriptStep?: number;
}

export interface ResultEntry extends ToolResult {
  kind: "result";
  callId: string;
  name: string;
  /** A `blank` entry leaves only the last `keep` outputs of each group. */
  ephemeral?: { group: string; keep: number };
}

/** Stands for all that came before it, so loading from the latest one on is enough. */
export interface SummaryEntry {
  kind: "summary";
  text: string;
  /** The task, people's answers and the other pinned texts, in order. */
  pinned: string[];
  usage: Usage;
}

/** The watermark: old ephemeral outputs before it are blanked. */
export interface BlankEntry {
  kind: "blank";
  /** The provider refused the reasoning before this point, so it is left out too. */
  reasoning?: boolean;
}

/** The provider refused a request with images. Those since the last reply go, or if there are none, all the others. */
export interface DropImagesEntry {
  kind: "drop_images";
  reason: string;
}

export type Entry = UserEntry | ReplyEntry | ResultEntry | SummaryEntry | BlankEntry | DropImagesEntry;

/** Where a history is kept. A throw from `save` leaves `runAgent`. */
export interface Journal {
  load(): Iterable<Entry>;
  save(entry: Entry): void;
}

export const NO_USAGE: Usage = { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0, costUsd: 0 };

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    cachedInputTokens: a.cachedInputTokens + b.cachedInputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    costUsd: a.costUsd === null || b.costUsd === null ? null : a.costUsd + b.costUsd,
  };
}
