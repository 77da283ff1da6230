import { setTimeout as sleep } from "node:timers/promises";

/** What a model is shown, and how long it waited for it. */
export interface Look {
  ms: number;
  text: string;
  calls?: number;
}

export interface Summary {
  median: number;
  low: number;
  high: number;
  bytes: number;
  calls: number;
}

/** Before each sample, so that no tool pays for another's tail. A real model thinks for far longer. */
const REST_MS = 250;

export const rest = () => sleep(REST_MS);

export function summarise(looks: Look[]): Summary {
  const at = (values: number[], share: number) =>
    values.toSorted((a, b) => a - b)[Math.round((values.length - 1) * share)];
  const times = looks.map(({ ms }) => ms);
  const bytes = at(
    looks.map(({ text }) => Buffer.byteLength(text)),
    0.5,
  );
  return { median: at(times, 0.5), low: at(times, 0.25), high: at(times, 0.75), bytes, calls: looks[0].calls ?? 1 };
}

/** Takes samples of each in turn, so that all meet the same noise. The first round warms up and is not counted. */
export async function takeTurns(rounds: number, samplers: (() => Promise<Look>)[]): Promise<Summary[]> {
  const looks: Look[][] = samplers.map(() => []);
  for (let round = 0; round <= rounds; round++) {
    for (const [index, sample] of samplers.entries()) {
      await rest();
      const look = await sample();
      if (round > 0) looks[index].push(look);
    }
  }
  return looks.map(summarise);
}

/** A fast wrong answer is no measurement. */
export function mustShow(look: Look, ...wanted: string[]): Look {
  const missing = wanted.find((text) => !look.text.includes(text));
  if (missing) throw new Error(`"${missing}" is missing from: ${look.text.slice(0, 2000)}`);
  return look;
}

export function join(looks: Look[]): Look {
  const ms = looks.reduce((total, look) => total + look.ms, 0);
  return { ms, text: looks.map(({ text }) => text).join("\n"), calls: looks.length };
}

const toNumber = (value: number) => value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 1 : 0 });

export const showTime = ({ median, low, high }: Summary) =>
  low === high ? `${toNumber(median)} ms` : `${toNumber(median)} ms (${toNumber(low)}–${toNumber(high)})`;
export const showBytes = (bytes: number) => (bytes < 1000 ? `${bytes} B` : `${toNumber(bytes / 1000)} KB`);

export function showTable(rows: string[][]): string {
  const [head, ...body] = rows.map((cells) => `| ${cells.join(" | ")} |`);
  return [head, `|${"---|".repeat(rows[0].length)}`, ...body].join("\n");
}

/** One row of the table of targets. */
export function judge(
  claim: string,
  value: number,
  target: { atLeast: number } | { atMost: number },
  unit = "×",
): string[] {
  const [bound, isMet] =
    "atLeast" in target
      ? [`≥ ${target.atLeast}`, value >= target.atLeast]
      : [`≤ ${target.atMost}`, value <= target.atMost];
  return [claim, value.toFixed(value < 10 ? 2 : 0) + unit, bound + unit, isMet ? "met" : "**missed**"];
}
