// What a session stores of its programs. Fields are only ever added.
import type { ScriptStep } from "../../../protocol/requests.ts";

/** Why a program ended without a value. */
export interface Fault {
  text: string;
  /** What the session's owner and the model read instead, where that holds a raw value. */
  privateText?: string;
  line?: number;
  /** The call that is to blame, by its place among the program's calls. */
  call?: number;
}

/** The session's latest program. */
export interface Program {
  /** The call of `run_code` in the history that it answers. */
  callId: string;
  execution: string;
  key: string;
  startedAt: number;
  firstCall: number;
  /** How many writes the ledger held at its start. */
  writesBefore: number;
  /** It ends here, and its code is not told. */
  halt?: Fault;
  /** Why the restored page is not the one that the code left. It holds until the code opens another. */
  lostPage?: string;
  /** The action whose outcome was on the page when the browser was lost. It holds until the code acts again. */
  restoredAfter?: string;
  /** After a failure, the place from which a follow-up makes the calls again. */
  retryFrom?: number;
}

export interface ProgramCall {
  number: number;
  /** Of its `run_code`. */
  callId: string;
  tool: string;
  /** As events show them. */
  args: unknown;
  line?: number;
  digest: string;
  writesBefore: number;
  /** It was made again later, so a replay passes over it. */
  isVoid?: boolean;
  result?: {
    at: number;
    ok: boolean;
    /** For the owner and the model. */
    text: string;
    /** For anyone who follows the session. */
    summary: string;
    url: string | null;
    valueBytes: number;
    /** False if it acted, and no checkpoint could be taken after it. */
    isKept: boolean;
    /** Makes it again, if a restore may lose its effect. */
    repeat?: ScriptStep;
  };
}
