// What the Worker is given, and what its routes and objects say to each other.

import type { Source } from "../browser/connection/launch.ts";
import { Keyring } from "../crypto/keyring.ts";
import type { Holder } from "../protocol/key-rights.ts";
import { readSettings, type Settings } from "../protocol/settings.ts";

export interface Env {
  BROWSER: Fetcher;
  /** Set where BROWSER is Wrangler's local binding, which takes guardrails and ignores them. */
  BROWSER_IS_LOCAL?: unknown;
  FILES: R2Bucket;
  SESSION: DurableObjectNamespace;
  SLOTS: DurableObjectNamespace;
  REGISTRY: DurableObjectNamespace;
  ROUTINES: DurableObjectNamespace;
  BATCH: DurableObjectNamespace;
  SCHEDULES: DurableObjectNamespace;
}

/** Who asks: the holder of an owner's key, or of a read-only link with the session's nonce. */
export type Caller = Holder | { nonce: string };

/** What a WebSocket to a session is for. `paged` is for the Worker's own bridge to server-sent events. */
export type SocketRequest = { caller: Caller; after: number; paged: boolean } | { safePointId: string };

const configs = new WeakMap<Env, { settings: Settings; keyring: Keyring }>();

export function configOf(env: Env): { settings: Settings; keyring: Keyring } {
  let config = configs.get(env);
  if (!config) {
    const settings = readSettings(env);
    config = { settings, keyring: new Keyring(settings.BELAY_SECRET, settings.BELAY_OLD_SECRETS) };
    configs.set(env, config);
  }
  return config;
}

export function browserSourceOf(env: Env): Source {
  const { BROWSER_CDP_URL: cdpUrl, MAX_BROWSERS } = configOf(env).settings;
  const hasGuardrails = !cdpUrl && !env.BROWSER_IS_LOCAL;
  return { binding: env.BROWSER, cdpUrl, hasGuardrails, isOneOfMany: MAX_BROWSERS > 1 };
}
