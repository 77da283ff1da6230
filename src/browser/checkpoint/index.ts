import type { StorageState } from "../../protocol/storage-state.ts";
import type { Checkpoint } from "./shape.ts";

export { restoreCheckpoint } from "./restore.ts";
export type { Checkpoint } from "./shape.ts";
export { followStorage, takeCheckpoint } from "./take.ts";

/** A profile's `sessionStorage` goes to the session's first tab. */
export function fromStorageState({ cookies, origins }: StorageState): Checkpoint {
  const sessionStorage = origins.flatMap(({ origin, sessionStorage: items }) =>
    items?.length ? { origin, items } : [],
  );
  return {
    cookies,
    origins: origins.map(({ sessionStorage: _, ...kept }) => kept),
    omitted: [],
    tabs: sessionStorage.length > 0 ? [{ url: "about:blank", active: true, frames: [], sessionStorage }] : [],
  };
}

/** Where two tabs have `sessionStorage` of one origin, the active tab's counts. */
export function toStorageState({ cookies, origins, tabs }: Checkpoint): StorageState {
  const kept = new Map(origins.map((stored) => [stored.origin, stored]));
  const byFocus = tabs.toSorted((one, other) => Number(one.active) - Number(other.active));
  for (const { origin, items } of byFocus.flatMap(({ sessionStorage }) => sessionStorage)) {
    kept.set(origin, { origin, localStorage: [], ...kept.get(origin), sessionStorage: items });
  }
  // Playwright requires `sameSite`, and Chrome takes a cookie without one for Lax.
  const withSameSite = cookies.map((cookie) => ({ ...cookie, sameSite: cookie.sameSite ?? "Lax" }));
  return { cookies: withSameSite, origins: [...kept.values()] };
}
