import { AgentError } from "./model.ts";
import { sleep } from "./operation.ts";

const MAX_ATTEMPTS = 7;
const FIRST_DELAY_MS = 1000;
const LONGEST_WAIT_MS = 120_000;

export interface Retry {
  reason: string;
  attempt: number;
  delayMs: number;
}

/** The one retry policy: exponential backoff with jitter, or as long as the provider asks. */
export async function withRetries<Value>(
  attemptOnce: () => Promise<Value>,
  signal: AbortSignal,
  onRetry: (retry: Retry) => void,
): Promise<Value> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await attemptOnce();
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof AgentError) || error.advice.remedy !== "wait") throw error;
      const backoffMs = FIRST_DELAY_MS * 2 ** (attempt - 1) * (0.5 + Math.random() / 2);
      const delayMs = Math.ceil(error.advice.retryAfterMs ?? backoffMs);
      if (delayMs > LONGEST_WAIT_MS) {
        throw new AgentError(error.code, `${error.message} Try again in ${Math.ceil(delayMs / 1000)} s, as it asks.`);
      }
      if (attempt === MAX_ATTEMPTS) {
        throw new AgentError(error.code, `${error.message} That was attempt ${attempt}. Try again later.`);
      }
      onRetry({ reason: error.message, attempt, delayMs });
      await sleep(delayMs, signal);
    }
  }
}
