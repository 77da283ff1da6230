import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startStandIn } from "../../src/cli/local/browser-run/stand-in.ts";
import { type LocalOptions, startLocalService } from "../../src/cli/local/service.ts";
import { buildWorker } from "../../src/cli/local/worker.ts";
import { makeBrowserPool } from "./browser-pool.ts";

const KEY = "alice-test-key-0123456789";
const OTHER_KEY = "bob-test-key-0123456789";

const DEFAULTS = {
  BELAY_API_KEYS: `alice:${KEY},bob:${OTHER_KEY}`,
  BELAY_SECRET: "a-secret-for-tests-0123456789abcdef",
  ALLOW_PRIVATE_HOSTS: "true",
};

/** A third of Browser Run's, so that a test in which a browser waits would notice a keep-alive that fails. */
const POOLED_IDLE_MS = 20_000;

type Settings = Record<string, string | number | boolean | undefined>;

export interface ServiceOptions {
  /** Laid over the defaults; `undefined` unsets one. Nothing comes from the environment or .dev.vars. */
  settings?: Settings;
  /** Kept after `stop()`, unlike the temporary folder that is the default. */
  state?: string;
  /** Another Worker entry, from the repository's root. */
  entry?: string;
  port?: number;
  inspect?: boolean;
  /** Browsers come from the stand-in for Browser Run, which adds this many ms to each round trip. */
  link?: number;
  /** Browsers come from the stand-in, which uses them again in place of a launch for each session. */
  pooled?: boolean;
}

export type Service = Awaited<ReturnType<typeof startService>>;

/**
 * `npm start` puts a process between itself and workerd, to clear up the browsers that the binding launches. Loading
 * Miniflare there is half the cost of a start, so a test whose service launches no browser does without it.
 */
async function startFromThisProcess({ entry, settings, state, port = 0, standIn, onLog }: LocalOptions) {
  const [{ startWorkerd }, worker] = await Promise.all([import("../../src/cli/local/workerd.ts"), buildWorker(entry)]);
  const miniflare = startWorkerd({ worker, settings, state, port, inspect: false, standIn }, onLog);
  let killed: Promise<void> | undefined;
  return {
    url: (await miniflare.ready).origin,
    pids: () => ({ browsers: [] }),
    // Miniflare ends workerd with SIGKILL.
    kill: () => (killed ??= miniflare.dispose()),
  };
}

/** The real service, on the code of `npm start`. */
export async function startService(options: ServiceOptions = {}) {
  const state = options.state ?? mkdtempSync(join(tmpdir(), "belay-state-"));
  const lines: string[] = [];
  const pool = options.pooled ? makeBrowserPool() : undefined;
  const terms = { linkMs: options.link, ...(pool && { launch: pool.launch, idleMs: POOLED_IDLE_MS }) };
  const standIn = pool || options.link !== undefined ? await startStandIn(terms) : undefined;
  let settings: Settings = { ...DEFAULTS, ...options.settings };

  function start(port?: number) {
    const given = Object.entries(settings).flatMap(([name, value]) =>
      value === undefined ? [] : [[name, `${value}`]],
    );
    const onLog = (line: string) => {
      lines.push(line);
      if (process.env.BELAY_TEST_LOGS) console.log(line);
    };
    const starter =
      process.env.VITEST && (settings.BROWSER_CDP_URL || standIn) ? startFromThisProcess : startLocalService;
    return starter({ ...options, settings: Object.fromEntries(given), state, port, standIn: standIn?.address, onLog });
  }

  let running = await start(options.port);
  const { url } = running;

  async function kill() {
    await running.kill();
    await pool?.kill();
    await standIn?.closeAll("SessionEvicted");
  }

  return {
    url,
    key: KEY,
    otherKey: OTHER_KEY,
    state,
    standIn,
    logs: () => lines.join("\n"),
    browserPids: () => [...running.pids().browsers, ...(standIn?.pids() ?? [])],
    pids: () => running.pids(),
    inspectorUrl: () => running.inspectorUrl,

    /** `path` may be a whole URL. Text, bytes and forms go as they are, all else as JSON. `key: null` sends no key. */
    async api(method: string, path: string, body?: unknown, init: { key?: string | null; headers?: object } = {}) {
      const { key = KEY } = init;
      const raw = typeof body === "string" || body instanceof Uint8Array || body instanceof URLSearchParams;
      const headers = new Headers(key === null ? {} : { authorization: `Bearer ${key}` });
      if (body !== undefined && !raw) headers.set("content-type", "application/json");
      for (const [name, value] of Object.entries(init.headers ?? {})) headers.set(name, value);
      const payload = raw ? (body as BodyInit) : JSON.stringify(body);
      const reply = await fetch(new URL(path, url), { method, headers, body: payload, redirect: "manual" });
      const text = await reply.text();
      const isJson = text !== "" && /json/.test(reply.headers.get("content-type") ?? "");
      return { status: reply.status, body: isJson ? JSON.parse(text) : text, headers: reply.headers };
    },

    /** SIGKILL to workerd and its browsers. */
    kill,

    /** Kills the service if it runs, and starts it on the same port and state, with any changed settings. */
    async restart(changed: Settings = {}) {
      await kill();
      settings = { ...settings, ...changed };
      running = await start(Number(new URL(url).port));
    },

    async stop() {
      await running.kill();
      await Promise.all([pool?.stop(), standIn?.stop()]);
      if (!options.state) rmSync(state, { recursive: true, force: true });
    },
  };
}
