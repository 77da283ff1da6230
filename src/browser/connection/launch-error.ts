export const LAUNCH_MS = 60_000;

export class LaunchError extends Error {
  /** Set when waiting will help. Otherwise the message says what to do. */
  readonly retryAfterMs?: number;
  /** How many more launches are worth trying. */
  readonly retries: number;

  constructor(message: string, retryAfterMs?: number, retries = 2) {
    super(message);
    this.retryAfterMs = retryAfterMs;
    this.retries = retries;
  }
}
