import { configOf } from "../env.ts";
import { logAbout } from "../log.ts";
import { findRoutine } from "../routines-stub.ts";
import { eraseAt } from "../session/control/phases.ts";
import { registryOf } from "../stubs.ts";
import { makeMove, startErasing } from "./changes.ts";
import { countUnderWay, decide, decideAlone } from "./decide.ts";
import { cancelRow, checkRow, eraseRow, startRow } from "./row-session.ts";
import type { Row } from "./rows.ts";
import type { BatchStore } from "./store.ts";

/** While there is work in memory, an alarm stands this far ahead, to take it up again after a crash. */
const WATCHDOG_MS = 5000;
const SHORTEST_WAIT_MS = 25;
/** How long the rows under way may all be silent before the batch asks them. */
const SILENCE_MS = { running: 60_000, waiting: 3_600_000 };
const LONGEST_SLEEP_MS = 365 * 86_400_000;
const ERASED_AT_ONCE = 16;

/**
 * Keeps a stored batch moving. Sessions report to the batch, so it calls them only from its alarm: objects that call
 * each other back run into a limit on depth.
 */
export class Driver {
  readonly store: BatchStore;
  /** By name, the calls that are out, and when each one that has failed may be made again. */
  readonly #calls = new Map<string, { failures: number; notBefore: number }>();
  #alarmAt = Infinity;
  #checkedAt = 0;

  constructor(store: BatchStore) {
    this.store = store;
    store.listeners.add(() => {
      const isWaiting = store.state.status === "running" && decideAlone(store.state)?.is === "wait";
      this.wakeAt(Date.now() + (isWaiting ? WATCHDOG_MS : 0));
    });
  }

  wakeAt(time: number): void {
    if (time >= this.#alarmAt || this.store.erased) return;
    this.#alarmAt = time;
    // An alarm for this very moment can be lost when it is set inside `alarm()`.
    void this.store.storage.setAlarm(Math.max(Math.min(time, Date.now() + LONGEST_SLEEP_MS), Date.now() + 1));
  }

  /** Does what is due. It waits for no call, since no other alarm can fire until it returns. */
  advance(): void {
    const { store } = this;
    const now = Date.now();
    this.#alarmAt = Infinity;
    if (now >= this.#eraseAt) startErasing(store);
    if (store.state.status === "erasing") this.#erase();
    else {
      if (!store.state.isListed) this.#call("list", () => this.#list());
      if (store.state.status === "running") this.#chooseMove();
      this.#callRows(now);
    }
    const isCalling = [...this.#calls.values()].some(({ notBefore }) => notBefore === Infinity);
    this.wakeAt(Math.min(isCalling ? now + WATCHDOG_MS : Infinity, this.#checkAt, this.#eraseAt));
  }

  get #eraseAt(): number {
    const { state, env } = this.store;
    const isAtRest = state.status !== "running" && state.status !== "erasing" && countUnderWay(state) === 0;
    return isAtRest ? eraseAt(state.updatedAt, configOf(env).settings) : Infinity;
  }

  get #checkAt(): number {
    const { counts, updatedAt, status } = this.store.state;
    if (countUnderWay({ counts }) === 0 || status === "erasing") return Infinity;
    return Math.max(updatedAt, this.#checkedAt) + SILENCE_MS[counts.running > 0 ? "running" : "waiting"];
  }

  #chooseMove(): void {
    const { store } = this;
    const move = decideAlone(store.state);
    if (move) makeMove(store, move);
    else this.#call("routine", () => this.#startRows());
  }

  async #startRows(): Promise<void> {
    const { store } = this;
    const { owner, routine: name, seq } = store.state;
    const routine = await findRoutine(store.env, owner, name);
    // A row that ended meanwhile may have changed the routine.
    if (store.state.seq !== seq) return this.wakeAt(Date.now());
    const move = decide(store.state, routine);
    makeMove(store, move);
    if (move.is === "look_again") this.wakeAt(Date.now() + toWait((Date.now() - store.state.updatedAt) / 4));
    // No row has changed since the alarm, so these calls are still the alarm's own.
    else this.#callRows(Date.now());
  }

  #callRows(now: number): void {
    const { store } = this;
    const mustCheck = now >= this.#checkAt;
    if (mustCheck) this.#checkedAt = now;
    for (const row of store.rows.listUnderWay()) {
      if (store.state.isCancelling) this.#callRow(row, cancelRow);
      else if (row.owed) this.#callRow(row, startRow);
      else if (mustCheck) this.#callRow(row, checkRow);
    }
  }

  /** The rows under way go first, since they are still at work on the site. */
  #erase(): void {
    const { store } = this;
    const rows = [...store.rows.listUnderWay(), ...store.rows.list({ limit: ERASED_AT_ONCE })];
    for (const row of rows) this.#callRow(row, eraseRow);
    if (rows.length > 0) return;
    this.#call("list", async () => {
      await registryOf(store.env, store.state.owner).removeBatch(store.state.id);
      await store.erase();
    });
  }

  async #list(): Promise<void> {
    const { store } = this;
    await registryOf(store.env, store.state.owner).putBatch(store.state.id);
    store.commit((state) => Object.assign(state, { isListed: true }));
  }

  /** One call to a row at a time, so that a cancel cannot overtake the create that it is meant for. */
  #callRow(row: Row, call: (store: BatchStore, row: Row) => Promise<void>): void {
    this.#call(`row ${row.position}`, async () => {
      await call(this.store, row);
      // What was due while the call was out has been passed over.
      if (this.store.state.status !== "running" || this.store.rows.get(row.position)?.owed) this.wakeAt(Date.now());
    });
  }

  /** A call that fails, as on a full queue, is made again by a later alarm, for as long as it is needed. */
  #call(name: string, work: () => Promise<void>): void {
    const { failures, notBefore } = this.#calls.get(name) ?? { failures: 0, notBefore: 0 };
    if (Date.now() < notBefore) {
      this.wakeAt(notBefore);
      return;
    }
    this.#calls.set(name, { failures, notBefore: Infinity });
    work().then(
      () => this.#calls.delete(name),
      (error) => {
        const again = { failures: failures + 1, notBefore: Date.now() + toWait(250 * 2 ** failures) };
        this.#calls.set(name, again);
        this.wakeAt(again.notBefore);
        // A queue can stay full for hours.
        if (Number.isInteger(Math.log2(again.failures)))
          logAbout({ batch_id: this.store.state.id }, "A call failed and will be made again", {
            name,
            error: String(error),
          });
      },
    );
  }
}

function toWait(ms: number): number {
  return Math.min(Math.max(ms, SHORTEST_WAIT_MS), WATCHDOG_MS);
}
