import { randomId } from "../../../crypto/ids.ts";
import type { Store } from "../storage/store.ts";
import type { Reply } from "./sandbox.ts";
import type { Program, ProgramCall } from "./stored.ts";

type Storage = Pick<Store, "records" | "commit" | "state" | "writes">;

/** The calls of the session's latest program, with their results. It is read anew for each use, and so never stale. */
export class ProgramJournal {
  readonly #store: Storage;
  #program: Program;
  #calls: ProgramCall[];

  static read(store: Storage): ProgramJournal | undefined {
    const program = store.records.get("program");
    return program && new ProgramJournal(store, program);
  }

  static begin(store: Storage, callId: string, execution: string): ProgramJournal {
    const { records, state, writes } = store;
    const [firstCall, writesBefore] = [state.programCalls ?? 0, writes.count];
    const program = { callId, execution, key: randomId("k"), startedAt: Date.now(), firstCall, writesBefore };
    store.commit(() => {
      // Only a replay needs the values, and an earlier program is never replayed.
      const earlier = records.get("program")?.firstCall ?? firstCall;
      for (let number = earlier; number < firstCall; number++) records.remove("programValue", number);
      records.put("program", 0, program);
    });
    return new ProgramJournal(store, program);
  }

  private constructor(store: Storage, program: Program) {
    this.#store = store;
    this.#program = program;
    this.#calls = [...store.records.range("programCall", program.firstCall)].filter(({ isVoid }) => !isVoid);
  }

  get program(): Readonly<Program> {
    return this.#program;
  }

  get calls(): readonly ProgramCall[] {
    return this.#calls;
  }

  /** The call that has begun and has no result. */
  get openCall(): ProgramCall | undefined {
    const last = this.#calls.at(-1);
    return last?.result ? undefined : last;
  }

  update(changes: Partial<Program>): void {
    this.#program = { ...this.#program, ...changes };
    this.#store.commit(() => this.#store.records.put("program", 0, this.#program));
  }

  open(request: Pick<ProgramCall, "tool" | "args" | "line" | "digest">): ProgramCall {
    const { records, writes } = this.#store;
    return this.#store.commit((state) => {
      const call = {
        ...request,
        number: state.programCalls ?? 0,
        callId: this.#program.callId,
        writesBefore: writes.count,
      };
      state.programCalls = call.number + 1;
      records.put("programCall", call.number, call);
      this.#calls.push(call);
      return call;
    });
  }

  /** To be called within the commit of the call's safe point. */
  answer(call: ProgramCall, result: ProgramCall["result"], value: unknown): void {
    call.result = result;
    this.#store.records.put("programCall", call.number, call);
    if (value !== undefined) this.#store.records.put("programValue", call.number, value);
  }

  recall(place: number): { digest: string; reply: Reply } | undefined {
    const { number = 0, digest = "", result } = this.#calls[place] ?? {};
    if (!result) return undefined;
    const { at, ok, text } = result;
    return {
      digest,
      reply: ok ? { at, value: this.#store.records.get("programValue", number) } : { at, failure: text },
    };
  }

  /** The calls from this place on will be made again. They stay on record. */
  rewind(place: number): void {
    const { records } = this.#store;
    this.#store.commit(() => {
      for (const call of this.#calls.splice(place)) {
        records.put("programCall", call.number, { ...call, isVoid: true });
        records.remove("programValue", call.number);
      }
    });
  }
}
