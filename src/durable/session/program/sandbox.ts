// One program in QuickJS. It has no way out but to ask for a call, and it runs only while it is given an answer.
import type { QuickJSContext, QuickJSHandle } from "quickjs-emscripten-core";
import { z } from "zod";
import { bundle } from "#bundles";
import { EngineLost, openRealm, type Realm } from "./engine.ts";

const FILE = "program.js";
const JOBS_AT_ONCE = 1000;
/** Going on after an `await` takes about as long as this many jumps. */
const OPERATIONS_PER_JOB = 200;
const CAN_CATCH = /\bcatch\b|\.\s*(then|allSettled|any|race)\b/;

export interface Setup {
  code: string;
  input: unknown;
  tools: string[];
  now: number;
  /** Four 32-bit numbers. */
  seed: number[];
}

export type Reply = { at: number } & ({ value: unknown } | { failure: string });

const Logs = z.array(z.string());
const Line = z.int().optional();

/** The code can tamper with its own realm, so what comes from there is checked. `json` is arguments or a value. */
const Move = z.discriminatedUnion("is", [
  z.object({ is: z.literal("call"), tool: z.string(), json: z.string(), line: Line }),
  z.object({ is: z.literal("returned"), json: z.string().default("null"), logs: Logs }),
  z.object({ is: z.literal("threw"), message: z.string(), line: Line, call: z.int().optional(), logs: Logs }),
]);
export type Move = z.output<typeof Move>;

/** The innermost line of the program's own code. */
function findLine(stack: string): number | undefined {
  const [, line] = stack.match(`${FILE}:(\\d+)`) ?? [];
  return line ? Number(line) : undefined;
}

/** The first line stays the first. */
function wrap(code: string): string {
  return `(async function () {${code}\n})`;
}

function readThrow(context: QuickJSContext, handle: QuickJSHandle): Move & { is: "threw" } {
  const { name = "Error", message = "", stack = "" } = Object(handle.consume(context.dump));
  return { is: "threw", message: `${name}: ${message}`, line: findLine(String(stack)), logs: [] };
}

export class Sandbox {
  readonly #realm: Realm;
  #guest: QuickJSHandle | undefined;

  /** Without an owner, it shares its engine with no other program. */
  static async open(owner?: string): Promise<Sandbox> {
    return new Sandbox(await openRealm(owner));
  }

  private constructor(realm: Realm) {
    this.#realm = realm;
  }

  /** This and `answer` run the code until it needs a call or has ended. They throw EngineLost. */
  start({ code, ...setup }: Setup): Move {
    return this.#realm.run((context) => {
      const guest = `(() => { const exported = {}; ${bundle("guest.js")}; return exported; })()`;
      this.#guest = context.evalCode(guest, "guest.js", { type: "global" }).unwrap();
      const body = context.evalCode(wrap(code), FILE, { type: "global" });
      if (body.error) return readThrow(context, body.error);
      const json = JSON.stringify({ ...setup, canCatch: CAN_CATCH.test(code) });
      return body.value.consume((handle) => this.#advance(context, "start", json, handle));
    });
  }

  answer(reply: Reply): Move {
    return this.#realm.run((context) => this.#advance(context, "answer", JSON.stringify(reply)));
  }

  close(): void {
    try {
      this.#realm.run(() => this.#guest?.dispose());
    } catch {
      // Its engine is gone, and the handle with it.
    }
    this.#realm.close();
  }

  #advance(context: QuickJSContext, method: "start" | "answer", json: string, ...more: QuickJSHandle[]): Move {
    const guest = this.#guest ?? context.undefined;
    const called = context.newString(json).consume((text) => context.callMethod(guest, method, [text, ...more]));
    if (called.error) return readThrow(context, called.error);
    called.dispose();
    while (context.runtime.hasPendingJob()) {
      const jobs = context.runtime.executePendingJobs(JOBS_AT_ONCE);
      if (jobs.error) return readThrow(context, jobs.error);
      this.#realm.spend(jobs.value * OPERATIONS_PER_JOB);
    }
    const next = context.callMethod(guest, "next", []);
    if (next.error) return readThrow(context, next.error);
    const told = Object(JSON.parse(next.value.consume((text) => context.getString(text))));
    const move = Move.safeParse({ ...told, line: findLine(String(told.stack)) });
    return move.data ?? { is: "threw", message: "It changed a built-in that Belay needs.", logs: [] };
  }
}

/** Says what keeps the code from compiling, if anything does. Nothing of it runs. */
export async function checkCode(code: string, owner: string): Promise<string | undefined> {
  const realm = await openRealm(owner);
  try {
    return realm.run((context) => {
      const compiled = context.evalCode(wrap(code), FILE, { type: "global", compileOnly: true });
      if (!compiled.error) return void compiled.dispose();
      const { message, line = 1 } = readThrow(context, compiled.error);
      return `line ${Math.min(line, code.split("\n").length)}: ${message}`;
    });
  } catch (error) {
    if (!(error instanceof EngineLost)) throw error;
    // Another program may be to blame for any other loss, and the run will name a syntax error as well.
    return error.why === "stack" ? "is nested too deeply" : undefined;
  } finally {
    realm.close();
  }
}
