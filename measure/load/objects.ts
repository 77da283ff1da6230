// The two objects that many sessions share.
import { equal, ok } from "node:assert/strict";
import { inParallel, median, time, withService } from "./rig.ts";

const PAGES = {
  "no filter": ["", 20],
  "one status": ["status=error", 20],
  "a metadata value that one run has": ["metadata.ticket=3", 1],
  "two filters": ["success=true&metadata.team=3", 20],
  "a rare pair of filters": ["status=error&metadata.team=3&limit=5", 5],
  "the oldest runs": ["created_before=2026-01-01T00:01:00Z", 20],
};
const BATCH = 100;
const MESSAGES = 5000;

export function loadRegistry(sized) {
  const sizes = { a: 1000, b: Math.max(1000, sized(10_000)), c: Math.max(1000, sized(100_000)) };
  const settings = { BELAY_API_KEYS: "a:a,b:b,c:c" };
  return withService({ blank: true, settings }, async (rig) => {
    const columns = {};
    for (const [owner, count] of Object.entries(sizes)) {
      const ms = await time(async () => {
        for (let from = 0; from < count; from += 1000)
          await rig.api("POST", "/load/seed", { owner, from, to: from + 1000 });
      });
      columns[owner] = {
        "Runs in the registry": count,
        "Time to add one, ms": ms / count,
        "Memory of workerd, MB": rig.megabytes(),
      };
    }
    let worst = 0;
    for (const [name, [query, length]] of Object.entries(PAGES)) {
      const times = { a: [], b: [], c: [] };
      const path = `/v1/sessions?${query}${query.includes("limit") ? "" : "&limit=20"}`;
      for (let round = 0; round < 61; round++) {
        for (const key of Object.keys(times)) {
          times[key].push(
            await time(async () => equal((await rig.api("GET", path, undefined, { key })).sessions.length, length)),
          );
        }
      }
      for (const owner of Object.keys(times)) columns[owner][`A page by ${name}, ms`] = median(times[owner]);
      worst = Math.max(worst, median(times.c) / median(times.a));
    }
    columns.c["The worst of these, against 1,000 runs"] = `${worst.toFixed(2)}×`;
    return Object.values(columns);
  });
}

export async function loadSlots(sized) {
  const columns = [];
  for (const holders of [sized(200), sized(2000)]) {
    const column = await withService(
      { blank: true, settings: { MAX_SLOTS: holders, MAX_BROWSERS: holders } },
      async (rig) => {
        const send = (count) =>
          inParallel(0, Math.ceil(count / BATCH), async (batch) => {
            ok(await rig.api("POST", "/load/needs", { from: batch * BATCH, to: (batch + 1) * BATCH, holders }));
          });
        await send(holders);
        const ms = await time(() => send(MESSAGES));
        return { "Sessions that hold a lease": holders, "Messages a second": (MESSAGES / ms) * 1000 };
      },
    );
    columns.push(column);
  }
  return columns;
}
