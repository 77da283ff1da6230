// An engine is one instance of QuickJS's WebAssembly. It takes 16 MiB at least and never shrinks, so the programs of
// one owner share one. A program that passes a limit takes the engine with it, and the others replay on a new one.
import variant from "@jitl/quickjs-wasmfile-release-sync";
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSContext,
  type QuickJSEmscriptenModule,
  type QuickJSWASMModule,
} from "quickjs-emscripten-core";
import { loadQuickJs } from "#quickjs";
import { LIMITS } from "../../../protocol/limits.ts";

const PAGE_BYTES = 64 * 1024;
/** The WebAssembly module accepts no less. */
const FIRST_PAGES = 256;
/** QuickJS calls its interrupt handler once in this many jumps and function calls. */
const OPERATIONS_PER_TICK = 10_000;
/** Emscripten asks for less memory twice before it gives up. */
const TRIES_TO_GROW = 3;

/** What a program has left. Built-in functions count as one operation however long they take, hence the time. */
interface Budget {
  operations: number;
  ms: number;
}

/** `evicted`: another program took the engine with it. `crowded`: the memory ran out, and others had a share in that. */
export type Breakdown = "cpu" | "memory" | "stack" | "crash" | "evicted" | "crowded";

export class EngineLost extends Error {
  readonly why: Breakdown;

  constructor(why: Breakdown) {
    super(`The engine was lost: ${why}.`);
    this.why = why;
  }
}

/** A program's own globals and heap within an engine. */
export interface Realm {
  /** Throws EngineLost, after which the realm is of no more use. */
  run<T>(work: (context: QuickJSContext) => T): T;
  /** Within `run`, counts work that QuickJS does not. */
  spend(operations: number): void;
  close(): void;
}

const shared = new Map<string, Engine>();

class Engine {
  readonly #memory = new WebAssembly.Memory({
    initial: FIRST_PAGES,
    maximum: LIMITS.program_memory_bytes / PAGE_BYTES,
  });
  #quickJs: QuickJSWASMModule | undefined;
  #realms = 0;
  #refusals = 0;
  /** Of the realm that is running. A deployed Worker's clock stands still while code runs, so there only operations count. */
  #budget: Budget = { operations: 0, ms: 0 };
  #timedUntil = 0;

  static async load(): Promise<Engine> {
    const engine = new Engine();
    await engine.#load();
    return engine;
  }

  get isIdle(): boolean {
    return this.#realms === 0;
  }

  async #load(): Promise<void> {
    const wasmMemory = this.#memory;
    const grow = wasmMemory.grow.bind(wasmMemory);
    wasmMemory.grow = (pages) => {
      this.#refusals++;
      const size = grow(pages);
      if (!this.#isFull(1)) this.#refusals = 0;
      return size;
    };
    // Emscripten hands its module to `preRun`, and nothing else gives the callbacks that QuickJS's C code calls.
    const started: QuickJSEmscriptenModule[] = [];
    const emscriptenModule = { wasmMemory, preRun: [(module: QuickJSEmscriptenModule) => started.push(module)] };
    const options = { wasmModule: await loadQuickJs(), emscriptenModule };
    this.#quickJs = await newQuickJSWASMModuleFromVariant(newVariant(variant, options));
    const [emscripten] = started;
    if (!emscripten) throw new Error("QuickJS did not start.");
    // An ordinary interrupt is swallowed by an async function, whose caller loops on. A throw unwinds all of QuickJS.
    emscripten.callbacks.shouldInterrupt = () => {
      this.#spend(OPERATIONS_PER_TICK);
      return 0;
    };
  }

  #spend(operations: number): void {
    const [budget, now] = [this.#budget, Date.now()];
    budget.operations -= operations;
    budget.ms -= now - this.#timedUntil;
    this.#timedUntil = now;
    if (budget.operations < 0 || budget.ms < 0 || this.#isFull()) throw new Error("A limit was passed.");
  }

  #isFull(pending = 0): boolean {
    return this.#refusals - pending >= TRIES_TO_GROW;
  }

  open(): Realm {
    const budget = { operations: LIMITS.program_operations, ms: LIMITS.program_cpu_seconds * 1000 };
    let context: QuickJSContext | undefined;
    this.#realms++;
    return {
      run: (work) =>
        this.#enter(budget, (quickJs) => {
          if (!context) {
            context = quickJs.newContext();
            context.runtime.setMaxStackSize(LIMITS.program_stack_bytes);
            context.runtime.setInterruptHandler(() => false);
          }
          return work(context);
        }),
      spend: (operations) => this.#spend(operations),
      close: () => {
        this.#realms--;
        if (this.isIdle) this.#retire();
        try {
          if (this.#quickJs) context?.dispose();
        } catch {
          this.#drop();
        }
      },
    };
  }

  #enter<T>(budget: Budget, work: (quickJs: QuickJSWASMModule) => T): T {
    if (!this.#quickJs) throw new EngineLost("evicted");
    this.#budget = budget;
    this.#timedUntil = Date.now();
    try {
      const value = work(this.#quickJs);
      if (this.#isFull()) throw new Error("The memory ran out.");
      return value;
    } catch (error) {
      this.#drop();
      if (this.#isFull()) throw new EngineLost(this.#realms > 1 ? "crowded" : "memory");
      if (budget.operations < 0 || budget.ms < 0) throw new EngineLost("cpu");
      throw new EngineLost(error instanceof RangeError ? "stack" : "crash");
    }
  }

  /** An isolate keeps one idle engine for the next program, and only one that has not grown. */
  #retire(): void {
    if (!this.#quickJs) return;
    for (const other of shared.values()) if (other !== this && other.isIdle) other.#drop();
    if (this.#memory.buffer.byteLength > FIRST_PAGES * PAGE_BYTES) this.#drop();
  }

  #drop(): void {
    this.#quickJs = undefined;
    for (const [owner, engine] of shared) if (engine === this) shared.delete(owner);
  }
}

/** Without an owner, the realm has an engine to itself. */
export async function openRealm(owner?: string): Promise<Realm> {
  if (owner === undefined) return (await Engine.load()).open();
  // No promise is shared, since one whose Durable Object is reset would never settle.
  const loaded = shared.get(owner) ?? (await Engine.load());
  const engine = shared.get(owner) ?? loaded;
  shared.set(owner, engine);
  return engine.open();
}
