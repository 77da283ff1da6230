import * as fc from "fast-check";
import { expect, it } from "vitest";
import { countUnderWay, decide, learnFrom, NO_EXPERIENCE } from "../../../src/durable/batch/decide.ts";

const ENDINGS = ["completed", "failed", "skipped"] as const;
const Event = fc.constantFrom(...ENDINGS, ...ENDINGS, "failed", "asks", "new_version", "repair", "review", "deleted");

it("keeps to its concurrency, sends a version's first row alone, and ends or stops with a reason", async () => {
  const sizes = [fc.integer({ min: 1, max: 30 }), fc.integer({ min: 1, max: 4 })] as const;
  const property = fc.property(...sizes, fc.array(Event, { size: "medium" }), (total, concurrency, events) => {
    const counts = {
      total,
      pending: total,
      running: 0,
      waiting_human: 0,
      completed: 0,
      failed: 0,
      skipped: 0,
      cancelled: 0,
    };
    const course = { ...NO_EXPERIENCE, concurrency, counts, routineId: "r" };
    let routine = { id: "r", name: "order", version: 1, review_version: null, repairing: false };
    const underWay: { version: number; status: "running" | "waiting_human" }[] = [];
    const succeeded = new Set<number>();
    let endings = "";

    for (let turn = 0; turn < events.length + total + 2; turn++) {
      const move = decide(course, routine);
      if (move.is === "complete") return void expect(counts.completed + counts.failed + counts.skipped).toBe(total);
      if (move.is === "stop") {
        const causes = {
          failures: endings.includes("fffff"),
          review: routine?.review_version,
          routine_deleted: !routine,
        };
        expect(causes[move.stop.reason]).toBeTruthy();
        return void expect(underWay).toEqual([]);
      }
      if (move.is === "wait") expect(underWay.length).toBeGreaterThan(0);
      if (move.is === "start") {
        expect(routine).toMatchObject({ review_version: null, repairing: false });
        expect(endings).not.toContain("fffff");
        for (let n = 0; n < move.count; n++) underWay.push({ version: routine.version, status: "running" });
        counts.pending -= move.count;
        counts.running += move.count;
        const places = succeeded.has(routine.version) ? concurrency : 1;
        expect(underWay.length).toBeLessThanOrEqual(places);
        expect(counts.pending === 0 || underWay.length === places).toBe(true);
        expect(counts.pending).toBeGreaterThanOrEqual(0);
      }

      const event = events[turn] ?? "completed";
      if (event === "deleted") routine = null;
      if (routine) routine.repairing = event === "repair";
      if (routine && event === "review") routine.review_version = routine.version + 1;
      if (routine && event === "new_version") routine.version++;
      const row = underWay[turn % underWay.length];
      const status = event === "asks" ? "waiting_human" : ENDINGS.find((ending) => ending === event);
      if (!row || !status) continue;
      counts[row.status]--;
      counts[status]++;
      if (status === "waiting_human") row.status = status;
      else {
        underWay.splice(underWay.indexOf(row), 1);
        if (status === "completed") succeeded.add(row.version);
        if (status !== "skipped") endings += status[0];
        Object.assign(course, learnFrom(course, { status, version: row.version, hasFailedBefore: false }));
      }
      expect(countUnderWay(course)).toBe(underWay.length);
    }
    expect.unreachable("The batch neither ended nor stopped.");
  });
  await fc.assert(property, { seed: 13, numRuns: 500 });
});
