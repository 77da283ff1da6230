import * as fc from "fast-check";
import { expect, it } from "vitest";
import { checkTiming, findNextTime } from "../../../src/durable/schedules/cron.ts";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

function listTimes(cron: string, timezone: string, from: string, count: number): string[] {
  let at = Date.parse(from);
  return Array.from({ length: count }, () => {
    at = findNextTime({ cron, timezone }, at);
    return new Date(at).toISOString().slice(5, 16);
  });
}

it("runs a skipped 02:30 once and a doubled one once, and an interval by the time that passes", () => {
  const berlin = (cron, from, count) => listTimes(cron, "Europe/Berlin", from, count);
  expect(berlin("30 2 * * *", "2027-03-27T00:00Z", 3)).toEqual(["03-27T01:30", "03-28T01:00", "03-29T00:30"]);
  expect(berlin("30 2 * * *", "2027-10-30T00:00Z", 3)).toEqual(["10-30T00:30", "10-31T00:30", "11-01T01:30"]);
  expect(berlin("30 2,14 * * *", "2027-10-31T00:00Z", 2)).toEqual(["10-31T00:30", "10-31T13:30"]);
  expect(berlin("0 * * * *", "2027-10-30T23:30Z", 3)).toEqual(["10-31T00:00", "10-31T01:00", "10-31T02:00"]);
});

/** A change of the clocks in each zone: forward and back, at midnight, and by half an hour and by two. */
const CHANGES = {
  "Europe/Berlin": ["2027-03-28T01:00Z", "2027-10-31T01:00Z"],
  "America/New_York": ["2027-03-14T07:00Z", "2027-11-07T06:00Z"],
  "America/Santiago": ["2025-09-07T04:00Z", "2025-04-06T03:00Z"],
  "America/Havana": ["2025-03-09T05:00Z", "2025-11-02T05:00Z"],
  "America/Nuuk": ["2025-03-30T01:00Z", "2025-10-26T01:00Z"],
  "Australia/Lord_Howe": ["2025-10-04T15:30Z", "2025-04-05T15:00Z"],
  "Antarctica/Troll": ["2025-03-30T01:00Z", "2025-10-26T01:00Z"],
  "Pacific/Chatham": ["2025-09-27T14:00Z", "2025-04-05T14:00Z"],
};

it("is due once for each day's time, when the clock first shows that time or a later one, whenever it is asked", async () => {
  for (const [timezone, changes] of Object.entries(CHANGES)) {
    const format = new Intl.DateTimeFormat("sv", { timeZone: timezone, dateStyle: "short", timeStyle: "short" });
    for (const change of changes.map(Date.parse)) {
      const instants = Array.from({ length: 4 * 96 }, (_, n) => change - 2 * DAY + n * 15 * MINUTE);
      const clock = instants.map((at) => ({ at, shows: Date.parse(`${format.format(at).replace(" ", "T")}Z`) }));
      const before = clock.findLast(({ at }) => at < change).shows;
      expect(clock.find(({ at }) => at === change).shows - before, timezone).not.toBe(15 * MINUTE);
      const near = fc.integer({ min: -4, max: 9 });
      const property = fc.property(near, fc.integer({ min: -3 * HOUR, max: 3 * HOUR }), (quarters, offset) => {
        const time = before + quarters * 15 * MINUTE;
        const due = [time - DAY, time, time + DAY].map((wanted) => clock.find(({ shows }) => shows >= wanted).at);
        const timing = { cron: `${new Date(time).getUTCMinutes()} ${new Date(time).getUTCHours()} * * *`, timezone };
        for (const after of [due[0], due[1], change + offset])
          expect(findNextTime(timing, after), `${timing.cron} ${timezone}`).toBe(due.find((at) => at > after));
      });
      await fc.assert(property, { seed: 7, numRuns: 20 });
    }
  }
});

it("takes a cron as people type it, and says what is wrong with one that it cannot use", () => {
  const now = Date.parse("2027-01-01T00:00Z");
  const check = (cron: string, timezone = "UTC") => new Date(checkTiming({ cron, timezone }, now)).toISOString();
  for (const cron of ["0 9 * * 1", "0  9 * * mon", "0 9 ? January Monday", "0 9 * * 1, 2"])
    expect(check(cron), cron).toBe("2027-01-04T09:00:00.000Z");
  expect(check("@daily", "asia/tokyo")).toBe("2027-01-01T15:00:00.000Z");
  expect(() => check("0 0 30 2 *")).toThrow(/never run/);
  expect(() => check("61 * * * *")).toThrow(/^cron: Invalid value for minute: 61/);
  expect(() => check("every day")).toThrow(/^cron: .*such as "30 8 \* \* MON"/);
  expect(() => check("2027-02-01T09:00:00")).toThrow(/is not a cron expression/);
  expect(() => check("@daily", "Berlin")).toThrow(/^timezone: "Berlin" is not a known zone/);
});
