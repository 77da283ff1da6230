// Runs a program from the top. The calls that its journal holds are answered from there, and the rest are made.
import { Buffer } from "node:buffer";
import { hashJson } from "../../../crypto/ids.ts";
import { type Breakdown, EngineLost } from "./engine.ts";
import { Marks } from "./marks.ts";
import { type Reply, Sandbox } from "./sandbox.ts";

/** Whether the code is one async function, going by the lines that are not indented. */
function isWholeFunction(code: string): boolean {
  const [first = "", ...others] = code.split("\n").filter((line) => /^[^\s/}]/.test(line));
  return others.length === 0 && /^(const \w+ = )?async\b/.test(first) && /\};?$/.test(code.trimEnd());
}

export interface Source {
  code: string;
  input: unknown;
  tools: string[];
  owner: string;
  /** Random, and the same for every replay. It seeds `Math.random` and signs the marks. */
  key: string;
  startedAt: number;
}

export interface Request {
  tool: string;
  args: unknown;
  line?: number;
  /** Of the tool and the arguments. */
  digest: string;
}

export interface Host<Stop> {
  /** The call that was made in this place, counted from 0, and its reply. */
  recall(place: number): { digest: string; reply: Reply } | undefined;
  /** Makes the call and journals it, so that `recall` has it from then on. Or else it stops the program. */
  make(request: Request): Promise<Stop | undefined>;
}

export type Ending =
  | { is: "returned"; json: string; logs: string[] }
  | { is: "threw"; message: string; line?: number; call?: number; logs: string[] }
  | { is: "diverged"; place: number; line?: number }
  | { is: "overran"; limit: Exclude<Breakdown, "evicted" | "crowded"> };

export async function interpret<Stop>(source: Source, host: Host<Stop>): Promise<Ending | Stop> {
  for (let isAlone = false; ; ) {
    const sandbox = await Sandbox.open(isAlone ? undefined : source.owner);
    try {
      return await play(sandbox, source, host);
    } catch (error) {
      if (!(error instanceof EngineLost)) throw error;
      if (error.why !== "evicted" && error.why !== "crowded") return { is: "overran", limit: error.why };
      // Only an engine of its own shows whether it was this program that filled the memory.
      isAlone ||= error.why === "crowded";
    } finally {
      sandbox.close();
    }
  }
}

async function play<Stop>(sandbox: Sandbox, source: Source, host: Host<Stop>): Promise<Ending | Stop> {
  const { code, input, tools, key, startedAt } = source;
  const marks = new Marks(key);
  const seed = [0, 1, 2, 3].map((part) => Buffer.from(hashJson([key, part]), "hex").readInt32BE());
  let move = sandbox.start({ code: marks.mark(code), input, tools, now: startedAt, seed });
  let place = 0;
  for (; move.is === "call"; place++) {
    const { tool, json, line } = move;
    const [args, digest] = [marks.readArgs(tool, json), hashJson([tool, json])];
    let made = host.recall(place);
    while (!made) {
      const stop = await host.make({ tool, args, line, digest });
      if (stop) return stop;
      made = host.recall(place);
    }
    if (made.digest !== digest) return { is: "diverged", place, line };
    const { reply } = made;
    const isAnswer = tool === "ask_human" && "value" in reply;
    move = sandbox.answer(isAnswer ? { ...reply, value: marks.markAnswer(reply.value, Object(args)) } : reply);
  }
  if (host.recall(place)) return { is: "diverged", place };
  const logs = move.logs.map((text) => marks.unmark(text));
  if (move.is === "returned" && move.json === "null" && place === 0 && isWholeFunction(code)) {
    return { is: "threw", message: "It defines a function and does nothing. Give only the function's body.", logs };
  }
  if (move.is === "returned") return { is: "returned", json: marks.unmark(move.json), logs };
  return { ...move, message: marks.unmark(move.message), logs };
}
