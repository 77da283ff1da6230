import { EXIT } from "./failure.ts";

/** One Ctrl-C arrives several times: from the terminal, and through npm and the launcher. */
const ECHO_MS = 1000;

const controller = new AbortController();

/** Aborts on Ctrl-C, so that a command can cancel its task and stop what it started. */
export const interrupted: AbortSignal = controller.signal;

export const whenInterrupted = new Promise<void>((resolve) => interrupted.addEventListener("abort", () => resolve()));

let firstAt: number | undefined;

/** The first call asks the command to wind down. A later one ends it at once. */
export function interrupt(): void {
  firstAt ??= Date.now();
  if (Date.now() - firstAt > ECHO_MS) process.exit(EXIT.cancelled);
  controller.abort();
}
