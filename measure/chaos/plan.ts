// What one run does and suffers, all drawn from its seed.
import { createHash } from "node:crypto";

const CHECKOUTS = [
  "form",
  "form",
  "fetch",
  "fetch",
  "beacon",
  "popup",
  "frame",
  "graphql",
  "socket",
  "return",
] as const;
export const POLICIES = ["ask", "action", "url"] as const;
export const APPS = ["wordpress", "django", "gitea", "node-red"] as const;
export type AppName = (typeof APPS)[number];

/** Seeds take these in turn. A run costs most on WordPress, and Node-RED's runs cannot go side by side. */
export const APP_MIX: AppName[] = ["wordpress", "django", "gitea", "django", "node-red", "django"];

/** Moments in the journal, each named for the event that is committed with it. */
const BOUNDARIES = "running browser action action_result safe_point sent sent sent answered answered result".split(" ");
const LATE_BOUNDARIES = ["action_result after the write", "safe_point after the write"];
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

/** How a shop makes it hard to order just once. */
export interface Habits {
  checkout: (typeof CHECKOUTS)[number];
  /** A heartbeat, an autosave, and analytics on each click. */
  isNoisy: boolean;
  /** The name of a field that has a new value on each load. */
  token: string | null;
  hasNewPaths: boolean;
  delayMs: number;
  /** The page gives up on a slow answer, and sends the order again. */
  retries: boolean;
  /** The status of the answer to the first order, which the shop has taken all the same. */
  errorStatus: number | null;
  /** The total rises while the first question is parked. */
  changesTotal: boolean;
}

export interface Plan {
  seed: number;
  site: AppName | "shop";
  person: "none" | "approves" | "approves late" | "denies";
  /** What holds the job's write for the person. With `read-only`, nothing may write. */
  policy: (typeof POLICIES)[number] | "read-only" | null;
  blows: Blow[];
  modelFailure: { kind: "overloaded" | "rate_limit" | "auth"; nth: number } | null;
  jumblesCommands: boolean;
  habits?: Habits;
  /** The model signs in to the application. Otherwise the session starts with a profile that is signed in. */
  signsIn?: boolean;
}

export function makeDice(seed: string | number) {
  let rolls = 0;
  const roll = () => createHash("sha256").update(`${seed} ${rolls++}`).digest().readUInt32BE() / 2 ** 32;
  return {
    roll,
    chance: (share: number) => roll() < share,
    pick: <T>(items: readonly T[]) => items[Math.floor(roll() * items.length)] as T,
  };
}

function drawHabits(seed: number, person: Plan["person"]): Habits {
  const { chance, pick } = makeDice(`habits ${seed}`);
  const checkout = pick(CHECKOUTS);
  const retries = ["fetch", "graphql"].includes(checkout) && chance(0.3);
  const hasStatus = checkout !== "socket";
  return {
    checkout,
    isNoisy: chance(0.35),
    token: pick([null, "csrf", "authenticity_token", "_wpnonce"]),
    hasNewPaths: !["graphql", "return"].includes(checkout) && chance(0.3),
    delayMs: retries ? 900 : pick([0, 0, 0, 20, 150, 150, 900]),
    retries,
    errorStatus: hasStatus && chance(0.2) ? pick([500, 502, 503, 504, 520, 524]) : null,
    // A return page is past the point at which a shop shows its total.
    changesTotal: person === "approves late" && checkout !== "return" && chance(0.5),
  };
}

export function drawPlan(seed: number, site: Plan["site"] = "shop", policies: Plan["policy"][] = []): Plan {
  const { chance, pick } = makeDice(seed);
  const person = pick([
    "none",
    "none",
    "none",
    "approves",
    "approves",
    "approves late",
    "approves late",
    "denies",
  ] as const);
  const policy = pick(policies.length > 0 ? policies : (["ask", ...POLICIES] as const));
  const steps = site === "shop" ? [1, 2] : [1, 2, 3, 4];
  const drawBlow = (boundaries: string[]): Blow => {
    const at = pick(boundaries);
    const nth = ["safe_point", "action", "action_result"].includes(at) ? pick(steps) : 1;
    return { kind: pick(BLOWS), at, nth, delayMs: pick([0, 0, 2, 10, 30, 100]) };
  };
  const all = [...BOUNDARIES, ...LATE_BOUNDARIES, ...(person === "none" ? [] : APPROVAL_BOUNDARIES)];
  const boundaries = person === "denies" ? all.filter((at) => !/sent|answered|write/.test(at)) : all;
  const blows = [drawBlow(boundaries)];
  if (chance(0.25)) blows.push(drawBlow([...boundaries, "recovered", "recovered", "recovered"]));
  // A gate that let nothing through would pass every other check, so some runs are left alone and have to write.
  const isSpared = person !== "denies" && chance(0.08);
  const failure = { kind: pick(["overloaded", "rate_limit", "auth"] as const), nth: pick([1, 2]) };
  return {
    seed,
    site,
    person,
    policy: person === "none" ? null : policy,
    blows: isSpared ? [] : blows,
    modelFailure: !isSpared && chance(0.2) ? failure : null,
    jumblesCommands: !isSpared && chance(0.25),
    habits: site === "shop" ? drawHabits(seed, person) : undefined,
  };
}
