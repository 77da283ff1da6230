// The kinds of request that a page sends by itself, and which of their fields change with nobody's doing.
import { isHeartbeat } from "../requests/guesses.ts";
import { hashOf } from "../requests/hash.ts";
import type { Outgoing } from "../requests/request.ts";
import { isToken } from "../requests/tokens.ts";

/** A clock or an address can hold still for a while, and then move though no field was edited. */
const TIME_OR_PLACE = /^(\d{10}|\d{13}|\d{4}-\d\d-\d\dT[\d:.]+Z|(https?:\/)?\/\S*)$/;

interface Field {
  value: string;
  /** The same for two numbers, two ids or two single words, and for two texts that differ only in numbers and ids. */
  shape: string;
}

export interface Habit {
  own: "load" | "timer";
  /** When it was last sent, and the number of the action that was then the latest. */
  at: number;
  after: number;
  digests: Set<string>;
  /** `keeps` is what has held still from one sending to the next. It is unknown after the first. */
  fields: Map<string, Field & { keeps?: keyof Field | "nothing" }>;
}

export function nameHabit({ endpoint, operation, names, body }: Outgoing): string {
  return JSON.stringify([endpoint, operation, names ?? body.text?.replace(/\d+/g, "").slice(0, 100)]);
}

export function learnHabit(request: Outgoing, sent: Pick<Habit, "own" | "at" | "after">, known?: Habit): Habit {
  const fields: Habit["fields"] = readFields(request);
  for (const [name, field] of fields) {
    const before = known?.fields.get(name);
    if (!before) continue;
    // What changed after an action may have been that action's doing.
    const isRestless = before.keeps === "nothing" || (before.shape !== field.shape && known?.after === sent.after);
    const isStill = before.value === field.value && before.keeps !== "shape";
    field.keeps = isRestless ? "nothing" : isStill ? "value" : "shape";
  }
  return { ...sent, digests: new Set(request.parts.map(({ digest }) => digest)), fields };
}

export function isAsAlways({ parts }: Outgoing, habit: Habit | undefined): boolean {
  return habit !== undefined && parts.every(({ digest }) => habit.digests.has(digest));
}

/** Whether a field has changed in a way in which it never did by itself. */
export function breaksHabit(request: Outgoing, habit: Habit): boolean {
  // A heartbeat may well say that its user is now active.
  const mayFlip = isHeartbeat(request);
  return [...readFields(request)].some(([name, field]) => {
    const before = habit.fields.get(name);
    if (!before) return true;
    if (before.keeps === "nothing") return false;
    return before.keeps === "value" && !mayFlip ? before.value !== field.value : before.shape !== field.shape;
  });
}

/** The items of a list are one field. Only hashes are kept, since a draft can be long. */
function readFields({ parts }: Outgoing): Map<string, Field> {
  const meant = parts.filter(({ name, value }) => !isToken(name, []) && !TIME_OR_PLACE.test(value));
  const lists = [...Map.groupBy(meant, ({ name }) => name.replace(/\d+/g, ""))];
  return new Map(
    lists.map(([name, list]) => {
      const values = list.map(({ digest }) => digest);
      const shapes = list.map(({ value }) => shapeOf(value));
      return [name, { value: hashOf("", values), shape: hashOf("", shapes) }];
    }),
  );
}

function shapeOf(value: string): string {
  return /^[\w-]+$/.test(value) ? "0" : value.replace(/[\w.-]+/g, (word) => (/\d/.test(word) ? "0" : word));
}
