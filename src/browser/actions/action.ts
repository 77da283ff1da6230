import type { Change, Control } from "../../protocol/actions.ts";

/** A call as it is made again after a restore. */
export interface Press {
  tool: string;
  args: Record<string, unknown>;
  /** Names the execution of a script that makes the call. */
  execution?: string;
}

/** What was pressed and what the page showed. It holds no secret, and is stored with a held request. */
export interface ActionFacts {
  tool: string;
  /** The address of the page. */
  page: string;
  control: Control | null;
  /** What was pressed in the modal that the control opened. */
  answer?: Control;
  values: { label: string; value: string; amount?: boolean; dialog?: boolean }[];
  changes: Change[];
  /** Equal for the same control and view on one site. Null if the call pressed nothing. */
  identity: string | null;
  /** Equal for the same role and name on one site, whatever numbers the name holds. */
  likeness: string | null;
  /** The calls that make it again. Empty if they cannot be told. */
  presses: Press[];
}

/** One call that acts on a page, while its browser lasts. */
export interface Action extends ActionFacts {
  /** Within this browser. Pages know it, and mark their requests with it. */
  number: number;
  /** The ledger's, which it gets when it first writes or tries to. */
  id?: string;
  /** The id of the approved action that this one makes again, and whose place in the ledger it takes. */
  resumes?: string;
  /** The call says that it means to repeat what has already happened. */
  again: boolean;
  /** Names the execution of a script, within which a repeat counts as meant. */
  execution: string | null;
  /** It runs the model's own code, which can press anything. */
  isRaw: boolean;
  isSignIn: boolean;
  /** The names of the page's fields that got a secret. */
  secretFields: string[];
  choiceFields?: string[];
  /** `required`: Belay presses it after a late approval, so it may send nothing that was not approved. */
  approval: "open" | "required" | "given" | "denied";
  /** The hashes of its writes that were held or stopped, and have not left since. */
  keptBack: Set<string>;
  /** When it last had an input, or one of its writes left or was answered. */
  stirredAt: number;
  /** The page's text before it. */
  before?: string;
}

/** Such a call presses nothing, though the page may write because of it. */
export function isPassive({ tool }: Pick<Action, "tool">): boolean {
  return tool === "scroll" || tool === "hover";
}
