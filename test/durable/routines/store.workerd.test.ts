import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, it } from "vitest";
import { Keyring } from "../../../src/crypto/keyring.ts";
import { migrate } from "../../../src/durable/database.ts";
import { MIGRATIONS, RoutineStore } from "../../../src/durable/routines/routine-store.ts";
import { claimUniqueInput, startRepair, takeReport } from "../../../src/durable/routines/runs.ts";
import { addByCaller } from "../../../src/durable/routines/versions.ts";
import { LIMITS } from "../../../src/protocol/limits.ts";
import { CreateRequest } from "../../../src/protocol/requests.ts";

function withRoutine(work) {
  return runInDurableObject(env.EMPTY.getByName(crypto.randomUUID()), (_, { storage }) => {
    migrate(storage, MIGRATIONS);
    const store = new RoutineStore(storage.sql, new Keyring("a-secret-for-tests-0123456789abcdef", []));
    const routine = store.create("order");
    const versions = addByCaller(routine.versions, { hasCode: true, session_id: null, created_at: "" });
    store.saveVersions(routine, versions, CreateRequest.parse({ code: "return 1;", writes: "ask" }));
    const { id } = routine;
    return work({
      store,
      sql: storage.sql,
      claim: (session, sessionExists = async () => false) =>
        claimUniqueInput(store, { routine, hash: "hash", session }, { transact: (work) => work(), sessionExists }),
      repair: (session, batch) => startRepair(store, { routine: id, version: 1, session, run: 1, batch }),
      report(session, code, version = 1) {
        const ending = { run: 1, outcome: "needed_model", code, places: ["place"] };
        takeReport(store, { routine: { id, version, learn: "auto" }, session, ending, isErased: false });
      },
    });
  });
}

it("passes a unique input on only if its session crashed before it was stored, and to one session", () =>
  withRoutine(async ({ claim, sql }) => {
    await claim("first");
    await claim("first");
    sql.exec("UPDATE unique_inputs SET unconfirmed_since = 1");
    await expect(claim("second", async () => true)).rejects.toMatchObject({ data: { session_id: "first" } });
    const racing = await Promise.allSettled(
      ["third", "fourth"].map((id) => claim(id, async (held) => held !== "first")),
    );
    expect(racing).toMatchObject([{ status: "fulfilled" }, { reason: { data: { session_id: "third" } } }]);
  }));

it("lets one row of a batch repair at a time, takes the first repair alone, and counts a repeated report once", () =>
  withRoutine(({ store, repair, report }) => {
    const turns = [repair("first", "batch"), repair("second", "batch"), repair("lone"), repair("first", "batch")];
    expect(turns.map(({ isTurn }) => isTurn)).toEqual([true, false, true, true]);
    report("first", "return 2;");
    report("first", "return 2;");
    expect(repair("second", "batch")).toEqual({ isTurn: true, takesCode: false });
    report("lone", "return 3;");
    report("second");
    // A request that was overtaken by its run's end.
    repair("first", "batch");
    const { routine, definition } = store.open("order");
    expect(routine.versions).toMatchObject({ current: 2, all: [{ runs: { needed_model: 3 } }, { state: "on_trial" }] });
    expect(definition).toEqual({ ...store.open("order@1").definition, code: "return 2;" });
    expect(store.sessions.isRepairing(routine.id)).toBe(false);
  }));

it("keeps a bounded number of versions, and no row at all of a deleted routine", () =>
  withRoutine(async ({ store, sql, claim, report }) => {
    const tables = sql.exec("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '_*'").toArray();
    const count = () =>
      Object.fromEntries(tables.map(({ name }) => [name, sql.exec(`SELECT * FROM ${name}`).toArray().length]));
    await claim("first");
    const repairs = LIMITS.routine_versions + 5;
    for (let version = 1; version <= repairs; version++) report(`session ${version}`, `return ${version};`, version);
    expect(count()).toEqual({ routines: 1, records: LIMITS.routine_versions + 1, unique_inputs: 1, sessions: repairs });
    store.remove("order");
    report("late", "return 0;");
    expect(count()).toEqual({ routines: 0, records: 0, unique_inputs: 0, sessions: 0 });
  }));
