import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { LIMITS } from "../../src/protocol/limits.ts";

it("states every limit in the docs, with its value", () => {
  const rows = readFileSync("docs/limits.md", "utf8").matchAll(/^\| `(\w+)` +\| ([\d,]+)(?: (KiB|MiB))? +\|/gm);
  const units = { KiB: 2 ** 10, MiB: 2 ** 20 };
  const stated = [...rows].map(([, name, value, unit]) => [
    name,
    Number(value.replaceAll(",", "")) * (units[unit] ?? 1),
  ]);
  expect(Object.fromEntries(stated)).toEqual(LIMITS);
});
