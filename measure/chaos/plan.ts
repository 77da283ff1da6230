// What one run does and suffers, all drawn from its seed.
import { createHash } from "node:crypto";

export const CHECKOUTS = ["form", "fetch", "beacon", "popup", "frame", "graphql"] as const;

/** Moments in the journal, each named for the event that is committed with it. */
const BOUNDARIES = "running browser action action_result safe_point sent sent sent answered answered result".split(" ");
const APPROVAL_BOUNDARIES = ["interrupt", "interrupt", "answer", "queued", "sent"];

/** Those that strike at a boundary. Repeats are weights: a killed service also hits every other run in progress. */
const BLOWS = [
  ...Array(12).fill("abort before commit"),
  ...Array(16).fill("abort after commit"),
  ...Array(4).fill("abort Slots"),
  ...Array(6).fill("kill browser"),
  ...Array(6).fill("cut socket"),
  "silence socket",
  "kill service",
];

export interface Blow {
  kind: string;
  at: string;
  /** It strikes when the boundary comes for the nth time. */
  nth: number;
  delayMs: number;
}

export type Plan = ReturnType<typeof drawPlan>;

export function makeDice(seed: string | number) {
  let rolls = 0;
  const roll = () => createHash("sha256").update(`${seed} ${rolls++}`).digest().readUInt32BE() / 2 ** 32;
  return {
    roll,
    chance: (share: number) => roll() < share,
    pick: <T>(items: readonly T[]) => items[Math.floor(roll() * items.length)] as T,
  };
}

export function drawPlan(seed: number) {
  const { chance, pick } = makeDice(seed);
  const person = pick(["none", "none", "none", "approves", "approves", "approves late", "denies"] as const);
  const drawBlow = (boundaries: string[]): Blow => {
    const at = pick(boundaries);
    const nth = at === "safe_point" || at === "action" ? pick([1, 2]) : 1;
    return { kind: pick(BLOWS), at, nth, delayMs: pick([0, 0, 2, 10, 30, 100]) };
  };
  const boundaries = person === "none" ? BOUNDARIES : [...BOUNDARIES, ...APPROVAL_BOUNDARIES];
  const blows = [drawBlow(boundaries)];
  if (chance(0.25)) blows.push(drawBlow([...boundaries, "recovered", "recovered", "recovered"]));
  return {
    seed,
    checkout: pick(CHECKOUTS),
    person,
    blows,
    shopDelayMs: pick([0, 0, 20, 150]),
    answers504: chance(0.12),
    modelFailure: chance(0.2) ? { kind: pick(["overloaded", "rate_limit", "auth"] as const), nth: pick([1, 2]) } : null,
    jumblesCommands: chance(0.25),
  };
}
