// A routine's version in words, and how it differs from another.
import { styleText } from "node:util";
import { structuredPatch } from "diff";
import { CreateRequest } from "../../protocol/requests.ts";
import { READ_ONLY_FIELDS, type RoutineVersion } from "../../protocol/routines.ts";

/** A model wrote the code and a person is to judge it, so nothing in it may be invisible, or hide behind a comment. */
export function toVisible(code: string): string {
  const spell = (char: string) => `\\u{${char.codePointAt(0)?.toString(16)}}`;
  return code.replace(/\r\n?|[\u2028\u2029]/g, "\n").replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, spell);
}

/** The fields of the definition that do not have their default, as JSON. The code is not among them. */
export function listSettings(version: RoutineVersion): Map<string, string> {
  const defaults: Record<string, unknown> = { ...CreateRequest.parse({ task: "-" }), task: undefined };
  const settings = Object.entries(version)
    .filter(([name]) => ![...READ_ONLY_FIELDS, "current", "code"].includes(name))
    .map(([name, value]) => [name, JSON.stringify(value)] as const);
  return new Map(settings.filter(([name, json]) => json !== JSON.stringify(defaults[name])));
}

export function describeDefinition(version: RoutineVersion): string {
  const settings = [...listSettings(version)].map(([name, json]) => `${name}: ${json}`);
  return toVisible([...settings, ...(version.code ? ["", version.code.trimEnd()] : [])].join("\n"));
}

export function describeRuns({ runs }: Pick<RoutineVersion, "runs">): string {
  return `${runs.succeeded} succeeded, ${runs.needed_model} needed the model, ${runs.failed} failed`;
}

export function describeDifference(older: RoutineVersion, newer: RoutineVersion): string {
  const { hunks } = structuredPatch("", "", `${describeDefinition(older)}\n`, `${describeDefinition(newer)}\n`);
  const paint = (line: string) => (/^[+-]/.test(line) ? styleText(line.startsWith("+") ? "green" : "red", line) : line);
  const changes = hunks.map(({ lines }) => lines.map(paint).join("\n")).join("\n…\n");
  const head = `--- version ${older.version}\n+++ version ${newer.version}, by the ${newer.made_by}`;
  return `${head}\n${changes || "They do not differ."}`;
}
