// When a schedule is due.
import { Cron } from "croner";
import { Refusal } from "../../protocol/errors.ts";

export interface Timing {
  cron: string;
  timezone: string;
}

const DAY_MS = 86_400_000;
/** With these, "30 2,14 * * *" names times of day as "30 2 * * *" does, and "0/15" means what it does in Quartz. */
const OPTIONS = { fixedTimeRule: "no-wildcard", sloppyRanges: true } as const;
const NAMES =
  /\b(mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:[a-z]*day|[a-z]*(?:ary|ch|il|e|y|ust|ber))\b/gi;

function toPattern(cron: string): string {
  return cron
    .replace(/\s*,\s*/g, ",")
    .replace(NAMES, "$1")
    .replace(/\s+/g, " ");
}

/** The first time after `after` at which it is due, or null if it never is. */
export function findNextTime({ cron, timezone }: Timing, after: number): number | null {
  const pattern = toPattern(cron);
  const next = new Cron(pattern, { ...OPTIONS, timezone }).nextRun(new Date(after))?.getTime();
  return findMidnightAfterGap(pattern, timezone, after) ?? next ?? null;
}

/**
 * Croner moves a time of day that the clocks skip to the end of the gap, but drops it if the gap ends at midnight, as
 * it does in Greenland. This gives that midnight, if the next time is such a one.
 */
function findMidnightAfterGap(pattern: string, timeZone: string, after: number): number | undefined {
  const fields = pattern.split(" ");
  const isInterval = /[*/?@]/.test(fields.slice(0, fields.length > 5 ? 3 : 2).join());
  if (isInterval) return undefined;
  const format = new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "medium" });
  /** What the zone's clocks show at a time, read as if it were UTC. */
  const clockAt = (time: number) => Date.parse(`${format.format(time).replace(" ", "T")}Z`);
  const wanted = new Cron(pattern, { ...OPTIONS, utcOffset: 0 }).nextRun(new Date(clockAt(after)))?.getTime();
  if (wanted === undefined) return undefined;
  const endOfDay = (Math.floor(wanted / DAY_MS) + 1) * DAY_MS;
  const laterOffset = clockAt(endOfDay + DAY_MS) - (endOfDay + DAY_MS);
  const midnight = endOfDay - laterOffset;
  return clockAt(midnight - 1000) < wanted && clockAt(midnight) === endOfDay ? midnight : undefined;
}

/** Returns the first time at which it is due. */
export function checkTiming(timing: Timing, now: number): number {
  const refuse = (message: string) => new Refusal("invalid_request", message);
  try {
    new Intl.DateTimeFormat("en", { timeZone: timing.timezone });
  } catch {
    throw refuse(`timezone: ${JSON.stringify(timing.timezone)} is not a known zone. Give one such as Europe/Berlin.`);
  }
  const form = 'Give minute, hour, day of the month, month and day of the week, such as "30 8 * * MON".';
  // Croner would take anything with a colon for the date of a single run.
  if (!/^(@\w+|[^\s:]+( [^\s:]+){4,6})$/.test(toPattern(timing.cron)))
    throw refuse(`cron: ${JSON.stringify(timing.cron)} is not a cron expression. ${form}`);
  let first: number | null;
  try {
    first = findNextTime(timing, now);
  } catch (error) {
    throw refuse(`cron: ${String(Object(error).message).replace(/^Cron\w*: |\.$/g, "")}. ${form}`);
  }
  if (first === null) throw refuse("cron: names no time that is still to come, so the schedule would never run.");
  return first;
}
