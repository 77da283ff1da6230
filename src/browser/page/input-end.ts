// A question that is sent together with an input can overtake it, so it waits here until the page has had that input.
import type { PageApi } from "../page-api.ts";

interface Input {
  /** Of keys and of mouse buttons. */
  releases: number;
  wanted?: number;
  end: PromiseWithResolvers<void>;
}

let input: Input = { releases: 0, end: Promise.withResolvers() };

function countRelease({ isTrusted }: Event): void {
  const own = input;
  // This listener comes first, and the next task comes after the page's own.
  if (isTrusted) void scheduler.postTask(() => check(own, 1), { priority: "user-blocking" });
}

function check(own: Input, releases: number): void {
  own.releases += releases;
  if (own.releases >= (own.wanted ?? Infinity)) own.end.resolve();
}

export function startInput(): void {
  input = { releases: 0, end: Promise.withResolvers() };
}

/** Before the guard of a press, which keeps a press that it stops from all later listeners. */
export function listenForReleases(): void {
  for (const type of ["pointerup", "keyup"]) addEventListener(type, countRelease, true);
}

/** Without a number, it waits only if an earlier question has given one. */
export function awaitInput(releases = input.wanted): Promise<void> | undefined {
  input.wanted = releases;
  check(input, 0);
  return releases === undefined ? undefined : input.end.promise;
}

export const endInput: PageApi["endInput"] = () => input.end.resolve();
