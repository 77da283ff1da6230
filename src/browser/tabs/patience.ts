// How long a page is given to come to rest. The page's own code and the driver both judge by this.
import type { Rest, Unrest } from "../page-api.ts";

/** How long each kind of unrest is waited for, since the input or the last answer from the network. */
const UNREST_MS: Record<NonNullable<Unrest>, number> = { changing: 250, timer: 1600, loading: 6000 };
/** Before "nothing changed" is said, what has no timer or request to tell of it gets this long: workers, databases. */
const SILENCE_MS = 140;

/** How much longer frames that have answered so are worth waiting for, at most. */
export function findPatienceMs(rests: (Rest & { calmMs: number })[], expectsChange: boolean): number {
  const silenceMs = expectsChange && !rests.some(({ changed }) => changed) ? SILENCE_MS : 0;
  return Math.max(0, ...rests.map(({ unrest, calmMs }) => (unrest ? UNREST_MS[unrest] : silenceMs) - calmMs));
}
