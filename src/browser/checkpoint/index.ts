import type { StorageState } from "../../protocol/storage-state.ts";
import type { Checkpoint } from "./shape.ts";

export { restoreCheckpoint } from "./restore.ts";
export type { Checkpoint } from "./shape.ts";
export { followStorage, takeCheckpoint } from "./take.ts";

export function fromStorageState({ cookies, origins }: StorageState): Checkpoint {
  return { cookies, origins, omitted: [], tabs: [] };
}

export function toStorageState({ cookies, origins }: Checkpoint): StorageState {
  // Playwright requires `sameSite`, and Chrome takes a cookie without one for Lax.
  return { cookies: cookies.map((cookie) => ({ ...cookie, sameSite: cookie.sameSite ?? "Lax" })), origins };
}
