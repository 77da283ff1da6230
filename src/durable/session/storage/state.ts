// All that a session stores. It stays readable for ever: upgrade.ts opens the forms of earlier releases.

import { type Entry, NO_USAGE, type Usage } from "../../../agent/entries.ts";
import type { Done, Tool } from "../../../agent/tool.ts";
import type { ActionFacts } from "../../../browser/actions/action.ts";
import type { Grant } from "../../../browser/actions/approval.ts";
import type { Checkpoint } from "../../../browser/checkpoint/index.ts";
import type { RestoreReport } from "../../../browser/checkpoint/restore-report.ts";
import type { SavedFile } from "../../../browser/files/saved-text.ts";
import { hashJson } from "../../../crypto/ids.ts";
import type { Action } from "../../../protocol/actions.ts";
import type { Progress, SessionEvent } from "../../../protocol/events.ts";
import { hasEnded } from "../../../protocol/lifecycle.ts";
import type { Replay } from "../../../protocol/replies.ts";
import type { CreateRequest, RunLimits, ScriptStep } from "../../../protocol/requests.ts";
import type { SecretBody, ShownSecrets } from "../../../protocol/secrets.ts";
import type { FileInfo, Interrupt, SafePoint, Session } from "../../../protocol/session.ts";
import type { StorageState } from "../../../protocol/storage-state.ts";
import { RECORDS_TABLE } from "../../records.ts";
import type { RoutineRun, RunEnding } from "../../routines/run.ts";
import type { Need } from "../../slots/lease.ts";
import { isTakenOver, type Phases } from "../control/phases.ts";
import type { Program, ProgramCall } from "../program/stored.ts";

export const MIGRATIONS = [
  `${RECORDS_TABLE}
   CREATE TABLE writes (
     number INTEGER PRIMARY KEY, step INTEGER NOT NULL, method TEXT NOT NULL, url TEXT NOT NULL, operation TEXT,
     by TEXT NOT NULL, status INTEGER, in_doubt INTEGER NOT NULL, stage TEXT NOT NULL
   );
   CREATE INDEX uncovered ON writes (stage) WHERE stage != 'covered';
   CREATE INDEX doubted ON writes (number) WHERE in_doubt;
   CREATE INDEX writes_of_step ON writes (step);
   CREATE TABLE outbox (
     kind TEXT, id INTEGER, version INTEGER NOT NULL, due_at INTEGER, attempts INTEGER NOT NULL,
     outcome TEXT, delivered INTEGER NOT NULL, PRIMARY KEY (kind, id)
   );
   CREATE INDEX pending ON outbox (due_at) WHERE due_at IS NOT NULL;`,
  // From this version on the state holds phases, which earlier code would misread.
  "CREATE TABLE label (id TEXT PRIMARY KEY, owner TEXT, browser_id TEXT, keys TEXT, unreadable_at INTEGER, ended_at INTEGER);",
  `CREATE TABLE actions (number INTEGER PRIMARY KEY, identity TEXT, likeness TEXT, execution TEXT);
   CREATE INDEX same_actions ON actions (identity);
   ALTER TABLE writes ADD COLUMN action INTEGER;
   ALTER TABLE writes ADD COLUMN own TEXT;
   ALTER TABLE writes ADD COLUMN watched INTEGER NOT NULL DEFAULT 1;
   ALTER TABLE writes ADD COLUMN timed INTEGER NOT NULL DEFAULT 0;
   ALTER TABLE writes ADD COLUMN endpoint TEXT;
   ALTER TABLE writes ADD COLUMN names TEXT;
   ALTER TABLE writes ADD COLUMN hash TEXT;
   ALTER TABLE writes ADD COLUMN verdict TEXT;
   CREATE INDEX writes_of_action ON writes (action) WHERE action IS NOT NULL;
   CREATE INDEX same_writes ON writes (hash) WHERE own IS NULL OR verdict IS NOT NULL;`,
];

/** The encrypted records. Those without a note have the id 0. */
export interface Kinds {
  spec: Spec;
  state: State;
  secrets: (SecretBody & { name: string })[];
  /** The one-time codes that were made, which stay masked. */
  codes: { name: string; code: string }[];
  /** The passwords and cards that a person typed in a takeover, which stay masked. */
  typed: string[];
  /** A session without `screenshotScale` has shown its model screenshots at their full size, and goes on so. */
  prompt: { system: string; tools: Pick<Tool, "name" | "description" | "parameters">[]; screenshotScale?: number };
  /** Only the latest is kept, since Belay resumes from no other. */
  checkpoint: Checkpoint;
  grants: (Grant & { id: string })[];
  standingGrants: Grant[];
  /** The rules that have matched, by their place in `approve` followed by `allow`. */
  matchedRules: number[];
  /** The words that the latest action brought to the page of the latest checkpoint, if that action wrote. */
  shown: { actionId: string; words: string[] } | null;
  /** By number. */
  action: Pick<Action, "id" | "step" | "unsent"> & Omit<ActionFacts, "identity" | "likeness" | "presses">;
  /** The page's text before an action, by the action's number. */
  textBefore: string;
  /** What the Registry has yet to be given. */
  profile: { state: StorageState; savedAt: number };
  /** Only for a batch's row: when the profile that it loaded was saved, or null if there was none. */
  loadedProfile: string | null;
  /** How the latest run of the routine ended. */
  routineEnding: RunEnding;
  /**
   * Present once the model needs no reminder of `save_routine`. `code` is the latest that was accepted. It `isTooLate`
   * if the routine had got another version by the time the model began.
   */
  learning: { code?: string; isTooLate?: boolean };
  /** The result that the model gave before it was asked for the routine's code. */
  doneBeforeSaving: Done;
  /** The page at the latest interrupt, as base64 of a JPEG. */
  screenshot: string;
  /** What `save_file` wrote, by name. */
  savedFile: SavedFile;
  /** By `seq`. */
  event: SessionEvent;
  /** The journal, by number. */
  entry: Entry;
  /** By the number of the entry that holds its result. */
  script: Replay["script"][number] & { answer?: unknown };
  program: Program;
  /** By number, across all programs. */
  programCall: ProgramCall;
  /** What a call of the latest program returned, by the call's number. */
  programValue: unknown;
  /** By step. */
  step: {
    step: number;
    run: number;
    at: string;
    firstEntry: number;
    firstSafePoint: number;
    firstProgramCall?: number;
    screenshot?: string;
  };
  /** By number. */
  safePoint: SafePoint;
  /** By the id of its safe point. */
  asked: Asked;
  /** The digest of a message's body, by its idempotency key. */
  message: string;
}

export type FirstRecords = Pick<Kinds, "spec" | "state" | "secrets"> & Partial<Pick<Kinds, "standingGrants">>;

/** A progress event's data, to which the store adds the step. */
export type NewProgress<Kind = Progress> = Kind extends Progress ? Omit<Kind, "step"> : never;

/** What never changes. */
export interface Spec {
  id: string;
  owner: string;
  nonce: string;
  /** For the hashes of writes. A session of 0.1.0 has none. */
  salt?: string;
  origin: string;
  createdAt: string;
  /** Of the body that created it, for idempotency. */
  digest: string;
  model: string;
  request: Omit<CreateRequest, "secrets" | "files">;
  inputFiles: FileInfo[];
  /** The request's secrets, without their values. */
  givenSecrets?: ShownSecrets;
  routine?: RoutineRun;
  /** The batch of which the session is a row. */
  batch?: { id: string; index: number };
  /** The scoped key that started it. */
  key?: {
    id: string;
    dailyBudget: number | null;
    /** The key chose the webhook, and may not approve. */
    hidesLinks: boolean;
    /** Its routine has a login that the key may not use for itself. */
    hasOthersLogin: boolean;
  };
}

/** What the journal keeps beside the text of a call's result. */
export type CallDetails = {
  /** The call's target and arguments, as a script would give them. */
  on?: ScriptStep["on"];
  args?: Record<string, unknown>;
  answer?: Answer;
  /** What anyone who follows the session may see of the result. */
  summary?: string;
  /** How the request's code ended the run. */
  done?: Done;
};

/** What a run stops for. */
export interface Ask extends Pick<Interrupt, "kind" | "message" | "fields" | "request" | "action"> {
  /** The call whose result the answer becomes. */
  callId?: string;
  details?: Pick<CallDetails, "on" | "args">;
  /** What an approval of the held request allows. */
  grant?: Grant;
  /** Stored by 0.1.0, which had no actions: the writes that the call sent beside the held request. */
  sentBeside?: string[];
  /** The write whose doubt the answer ends. */
  writeId?: string;
}

export type Answer = Record<string, string | number | boolean>;

export type AnsweringKey = { key_id: string; key_name?: string };

/** The one record of an interrupt. */
export interface Asked extends Ask {
  /** The page's host, where a secret from the answer may be filled. */
  host: string | null;
  /** As it was raised. */
  interrupt: Interrupt;
  linkAttempts: number;
  /** Secrets stand in `shown` as their placeholders. */
  answer?: { shown: Answer; digest: string; by: "api" | "link"; at?: string; key?: AnsweringKey };
  /** The safe point at which it was asked again, since what was approved had changed. */
  next?: string;
  resumed?: boolean;
  expired?: boolean;
  /** The run ended before the approval was used. */
  lapsed?: boolean;
}

export interface State extends Phases {
  /** Rises with every commit, and so orders the messages to Slots and the Registry. */
  revision: number;
  updatedAt: number;
  run: number;
  step: number;
  lastSeq: number;
  /** The latest `state` or `interrupt` event. */
  turningSeq: number;
  url: string | null;
  limits: RunLimits;
  usage: Usage;
  /** By this run alone. */
  spent: { steps: number; seconds: number; usage: Usage; uncountedReplies?: number; imageRefusal?: string };
  /** Only under a scoped key. */
  costToday?: { day: string; usd: number };
  browserSeconds: number;
  files: FileInfo[];

  entries: number;
  /** The latest summary, before which no entry is needed to go on. */
  firstEntry: number;
  programCalls?: number;
  nextRef: number;
  safePoints: number;
  safePoint: SafePoint | null;

  /** A model has had a turn, or is about to. */
  usedModel?: boolean;
  /** The caller asked for a pause, and the run has yet to stop for it. */
  pause: boolean;
  /** What the model has yet to hear: messages, the interrupt that was resumed, and how the browser was restored. */
  inbox: (string | { followUp: string })[];
  resumedId: string | null;
  restored: { lost: string | null; report: RestoreReport | null } | null;

  /** Why the browser was lost, until another one stands in for it. */
  lost: string | null;
  /** Since the latest safe point. */
  recoveries: number;
  refusedLaunches: number;
  retryAt: number;
}

export function firstState(limits: RunLimits): State {
  return {
    revision: 0,
    updatedAt: Date.now(),
    phase: { is: "queued" },
    run: 1,
    step: 0,
    lastSeq: 0,
    turningSeq: 0,
    url: null,
    limits,
    usage: NO_USAGE,
    spent: { steps: 0, seconds: 0, usage: NO_USAGE },
    browserSeconds: 0,
    files: [],
    entries: 0,
    firstEntry: 0,
    nextRef: 1,
    safePoints: 0,
    safePoint: null,
    pause: false,
    inbox: [],
    resumedId: null,
    restored: null,
    turn: 0,
    launch: 0,
    browser: { is: "none" },
    lost: null,
    recoveries: 0,
    refusedLaunches: 0,
    retryAt: 0,
  };
}

export function browserOf(state: State): Session["browser"] {
  const { phase, browser, resumedId } = state;
  if (hasEnded(phase.is)) return "none";
  if (browser.is !== "none") return phase.is === "running" || isTakenOver(state) ? "live" : "warm";
  return phase.is === "waiting_human" || resumedId ? "parked" : "none";
}

export function needOf({ id, owner, batch, request }: Spec, state: State): Omit<Need, "version"> {
  const { phase, browser, limits } = state;
  const slot = phase.is === "queued" || phase.is === "running";
  const busy = slot || isTakenOver(state);
  const open = browser.is !== "none";
  const spareAt = browser.is === "open" ? browser.idleSince + limits.min_warm_seconds * 1000 : 0;
  return {
    session: id,
    owner,
    slot,
    browser: busy || open,
    open,
    turn: state.turn,
    launch: state.launch,
    resuming: state.run === 1 ? state.entries > 0 : state.spent.steps > 0,
    spareAt: busy || !open ? null : spareAt,
    retryAt: state.retryAt,
    // Browser Run fences a browser at its launch, and a batch's routine can change between two rows.
    batch: batch && `${batch.id} ${hashJson(request.allowed_domains ?? null)}`,
    leaves: browser.is === "none" ? browser.left : undefined,
  };
}
