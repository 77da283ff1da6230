import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Connection } from "@cloudflare/puppeteer/internal/cdp/Connection.js";
import { NodeWebSocketTransport } from "@cloudflare/puppeteer/internal/node/NodeWebSocketTransport.js";
import { Browser, type BrowserOptions } from "../../src/browser/browser.ts";
import { CHROMIUM_FLAGS, ensureChromium } from "../../src/cli/local/chromium.ts";
import { isOnDomains } from "../../src/protocol/addresses.ts";
import { LIMITS } from "../../src/protocol/limits.ts";

export type Chromium = Awaited<ReturnType<typeof startChromium>>;

/** Two helper processes fewer, which is a tenth of a session's CPU in the shell and a fifth in the full browser. */
export const LEAN_FLAGS = [
  ...CHROMIUM_FLAGS,
  "--in-process-gpu",
  "--disable-software-rasterizer",
  "--enable-features=NetworkServiceInProcess2",
];

/** A real headless Chromium. It ends with this process, because it quits when its debugging pipe closes. */
export async function startChromium(flags: string[] = [], program = ensureChromium()) {
  if (!program) throw new Error("These tests need Chromium. Install it, or set CHROME_PATH.");
  const profile = mkdtempSync(join(tmpdir(), "belay-chromium-"));
  const args = [
    ...LEAN_FLAGS,
    "--headless",
    "--site-per-process", // The full browser does this by default, and the headless shell does not.
    "--no-first-run",
    "--no-startup-window",
    "--disable-dev-shm-usage",
    "--remote-debugging-port=0",
    "--remote-debugging-pipe",
    `--user-data-dir=${profile}`,
    ...flags,
  ];
  const child = spawn(program, args, { stdio: ["ignore", "ignore", "pipe", "pipe", "pipe"], detached: true });
  const exited = once(child, "exit");
  const url = await new Promise<string>((resolve, reject) => {
    let output = "";
    child.stderr.on("data", (chunk) => {
      output = (output + chunk).slice(-4000);
      const found = /ws:\/\/\S+(?=\s)/.exec(output);
      if (found) resolve(found[0]);
    });
    exited.then(() => reject(new Error(`Chromium did not start: ${output}`)), reject);
  });
  const isAlive = () => child.exitCode === null && child.signalCode === null;
  return {
    url,
    pid: child.pid,
    isAlive,
    connect: async () => new Connection(url, await NodeWebSocketTransport.create(url), 0, 60_000),
    async stop() {
      if (isAlive()) process.kill(-child.pid, "SIGKILL");
      await exited;
      rmSync(profile, { recursive: true, force: true, maxRetries: 10 });
    },
  };
}

/** A gate's host that keeps all in arrays, which a test may read and change. */
export function makeGateHost(policy = {}) {
  const host = {
    policy: { allowPrivate: true, writes: "allow", approve: [], allow: [], onDoubt: "block", ...policy },
    salt: "salt",
    acting: "agent",
    writes: [],
    granted: [],
    actor: () => host.acting,
    earlier: () => host.writes.filter((write) => write.inDoubt).map((write) => ({ ...write, standing: "doubted" })),
    grants: () => host.granted,
    standing: () => [],
    record({ request: { method, url, endpoint, operation, names, hash }, cause, action, grantId }) {
      host.granted = host.granted.filter(({ id }) => id !== grantId);
      const [id, actionId] = [`w${host.writes.length + 1}`, action && `a${action.number}`];
      const sender = { action: action ? { ...action, id: actionId } : null, own: cause.own ?? null, by: host.acting };
      host.writes.push({ id, method, url, endpoint, operation, names, hash, grantId, ...sender, inDoubt: false });
      return { id, actionId };
    },
    keepBack: (action) => `a${action.number}`,
    noteMatches() {},
    settle: (id, outcome, inDoubt) =>
      Object.assign(
        host.writes.find((other) => other.id === id),
        { outcome, inDoubt },
      ),
    told() {},
    redact: (text) => text,
  };
  return host;
}

export function makeFileStore() {
  const stored = [];
  const add = (name: string, bytes: Uint8Array) => {
    const info = { id: `file_${stored.length + 1}`, name, size: bytes.length };
    stored.push({ info, bytes });
    return info;
  };
  return {
    stored,
    add,
    list: () => stored.map(({ info }) => info),
    async open(idOrName: string) {
      const file = stored.findLast(({ info }) => info.id === idOrName || info.name === idOrName);
      return file && { info: file.info, body: new Blob([file.bytes]).stream() };
    },
    async save(name: string, body: ReadableStream<Uint8Array>) {
      const chunks = [];
      let size = 0;
      for await (const chunk of body) {
        size += chunk.length;
        if (size > LIMITS.file_bytes) throw new Error(`The file is larger than ${LIMITS.file_bytes} bytes.`);
        chunks.push(chunk);
      }
      return add(name, Buffer.concat(chunks));
    },
  };
}

interface Options extends Partial<BrowserOptions> {
  connection?: Connection;
  policy?: object;
  secrets?: Record<string, { value: string; domains: string[] }>;
}

/** Opens a Browser on a connection of its own. A gate sees all of a Chromium's requests, so open one at a time. */
export async function openBrowser(chromium: Chromium, { policy, secrets = {}, ...options }: Options = {}) {
  const connection = options.connection ?? (await chromium.connect());
  const host = options.gate ?? makeGateHost(policy);
  const files = options.files ?? makeFileStore();
  const revealSecrets = (text: string, hostname: string) =>
    text.replace(/\{\{secret:(\w+)\}\}/g, (_, name) => {
      const secret = secrets[name];
      if (!secret || !isOnDomains(hostname, secret.domains)) throw new Error(`No secret ${name} for ${hostname}.`);
      return secret.value;
    });
  const viewport = { width: 1280, height: 800 };
  const browser = await Browser.open(connection, { viewport, revealSecrets, ...options, gate: host, files });
  async function close() {
    await browser.close();
    connection.dispose();
  }
  return { browser, connection, host, files, close };
}
