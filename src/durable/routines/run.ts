// What a routine and a session that runs it say to each other.
import type { RoutineVersion } from "../../protocol/routines.ts";
import type { Outcome } from "./versions.ts";

/** What a session knows of its routine. It is fixed when the session is created. */
export interface RoutineRun {
  /** A report goes to this id, and so never to a later routine of the same name. */
  id: string;
  name: string;
  version: number;
  /** `off` wherever new code would not be taken, as in a dry run or a run of an old version. */
  learn: RoutineVersion["learn"];
  /** It proves nothing about the code, and is not counted. */
  isDryRun: boolean;
  reviewVersion: number | null;
  /** For code on trial: the places to which it may write. */
  trial?: string[];
  uniqueHash?: string;
  /** The routine's task, instructions and start_url, with no input in them. */
  wording: string;
}

export interface RunEnding {
  run: number;
  outcome: Outcome;
  /** These two come only with a success. */
  code?: string;
  places?: string[];
}

export interface RunReport {
  routine: Pick<RoutineRun, "id" | "version" | "learn" | "uniqueHash">;
  session: string;
  ending?: RunEnding;
  isErased: boolean;
}
