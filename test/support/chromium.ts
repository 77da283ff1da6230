import { Connection } from "@cloudflare/puppeteer/internal/cdp/Connection.js";
import { NodeWebSocketTransport } from "@cloudflare/puppeteer/internal/node/NodeWebSocketTransport.js";
import { Browser, type BrowserOptions } from "../../src/browser/browser.ts";
import { launchChromium } from "../../src/cli/local/browser-run/launch-chromium.ts";
import { isOnDomains } from "../../src/protocol/domains.ts";
import { LIMITS } from "../../src/protocol/limits.ts";

export type Chromium = Awaited<ReturnType<typeof startChromium>>;

/** Two helper processes fewer, which is a tenth of a session's CPU in the shell and a fifth in the full browser. */
export const LEAN_FLAGS = [
  "--in-process-gpu",
  "--disable-software-rasterizer",
  "--enable-features=NetworkServiceInProcess2",
];

export const connectTo = async (url: string) =>
  new Connection(url, await NodeWebSocketTransport.create(url), 0, 60_000);

export async function startChromium(flags: string[] = [], program?: string) {
  const chromium = await launchChromium([...LEAN_FLAGS, ...flags], program);
  return { ...chromium, connect: () => connectTo(chromium.url) };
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
  let count = 0;
  const add = (name: string, bytes: Uint8Array, source: object = { isGiven: true }) => {
    const info = { id: `file_${++count}`, name, size: bytes.length };
    stored.push({ info, bytes, source });
    return info;
  };
  return {
    stored,
    add,
    list: () => stored.map(({ info }) => info),
    async open(idOrName: string) {
      const file = stored.findLast(({ info }) => info.id === idOrName || info.name === idOrName);
      return file && { ...file.source, info: file.info, body: new Blob([file.bytes]).stream() };
    },
    async save(name: string, body: ReadableStream<Uint8Array>, source = {}) {
      const chunks = [];
      let size = 0;
      for await (const chunk of body) {
        size += chunk.length;
        if (size > LIMITS.file_bytes) throw new Error(`The file is larger than ${LIMITS.file_bytes} bytes.`);
        chunks.push(chunk);
      }
      return add(name, Buffer.concat(chunks), source);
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
      if (!secret || (hostname !== null && !isOnDomains(hostname, secret.domains)))
        throw new Error(`No secret ${name} for ${hostname}.`);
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
