import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join as joinPath } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { startStandIn } from "../../src/cli/local/browser-run/stand-in.ts";
import { startChromium } from "../../test/support/chromium.ts";
import { join, type Look } from "./samples.ts";

const FOLDER = joinPath(import.meta.dirname, "peers");
const VERSIONS: Record<string, string> = JSON.parse(
  readFileSync(joinPath(FOLDER, "package.json"), "utf8"),
).dependencies;
const CALL_MS = 90_000;

const OFFLINE = {
  CHROME_DEVTOOLS_MCP_NO_USAGE_STATISTICS: "1",
  CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS: "1",
  AGENT_BROWSER_NO_VERSION_CHECK: "1",
  AGENT_BROWSER_IDLE_TIMEOUT_MS: "600000", // Its daemon outlives a run that is cut short.
};

type Call = (tool: string, args?: Record<string, unknown>) => Promise<Look>;

/** A tool under measurement, doing each job in its own quickest way. */
export interface Contender {
  name: string;
  open(url: string): Promise<unknown>;
  read(): Promise<Look>;
  /** Clicks the control on this line of a read, and shows what came of it. */
  click(line: string): Promise<Look>;
  fill(line: string, value: string): Promise<Look>;
  find?(text: string): Promise<Look>;
  stop(): Promise<void>;
}

const refOn = (line: string) => /(?:ref|uid)=(\w+)/.exec(line)?.[1];

const PEERS = {
  "chrome-devtools-mcp": {
    command: (cdp: string) => [
      "chrome-devtools-mcp",
      "--ws-endpoint",
      cdp,
      "--no-performance-crux",
      "--no-page-id-routing",
    ],
    drive: (call: Call) => ({
      open: (url: string) => call("navigate_page", { url, timeout: CALL_MS }),
      read: () => call("take_snapshot"),
      click: (line: string) => call("click", { uid: refOn(line), includeSnapshot: true }),
      fill: (line: string, value: string) => call("fill", { uid: refOn(line), value, includeSnapshot: true }),
    }),
  },
  "@playwright/mcp": {
    command: (cdp: string) => ["playwright-mcp", "--cdp-endpoint", cdp],
    drive: (call: Call) => ({
      open: (url: string) => call("browser_navigate", { url }),
      read: () => call("browser_snapshot"),
      click: async (line: string) =>
        join([await call("browser_click", { target: refOn(line) }), await call("browser_snapshot")]),
      fill: async (line: string, text: string) =>
        join([await call("browser_type", { target: refOn(line), text }), await call("browser_snapshot")]),
      find: (text: string) => call("browser_find", { text }),
    }),
  },
  "agent-browser": {
    command: () => ["agent-browser", "mcp"],
    drive(call: Call) {
      // Its snapshot of controls alone would leave out the text that each job is after.
      const read = () => call("agent_browser_snapshot", { interactive: false, timeoutMs: CALL_MS });
      return {
        open: (url: string) => call("agent_browser_open", { url }),
        read,
        click: async (line: string) =>
          join([await call("agent_browser_click", { selector: `@${refOn(line)}` }), await read()]),
        fill: async (line: string, text: string) =>
          join([await call("agent_browser_fill", { selector: `@${refOn(line)}`, text }), await read()]),
        close: () => call("agent_browser_close"),
      };
    },
  },
};

function ensurePeers(): void {
  const isInstalled = ([name, version]: [string, string]) => {
    const path = joinPath(FOLDER, "node_modules", name, "package.json");
    return existsSync(path) && JSON.parse(readFileSync(path, "utf8")).version === version;
  };
  if (Object.entries(VERSIONS).every(isInstalled)) return;
  console.error(`Installing the peers into ${FOLDER} (once)…`);
  execFileSync("npm", ["ci", "--prefix", FOLDER, "--ignore-scripts", "--no-audit", "--no-fund"], {
    stdio: ["ignore", 2, 2],
  });
}

/** Each peer is its own MCP server, on a Chromium of its own. With `link`, that is behind the stand-in for Browser Run. */
async function startPeer(name: string, link?: number): Promise<Contender> {
  const chromium = await startChromium(["--window-size=1280,800"]);
  const connection = await chromium.connect();
  await connection.send("Target.createTarget", { url: "about:blank" });
  connection.dispose();

  const launch = async () => ({ ...chromium, stop: async () => {} });
  const standIn = link === undefined ? undefined : await startStandIn({ launch, linkMs: link, idleMs: 600_000 });
  const cdpUrl = standIn?.cdpUrl ?? chromium.url;

  const home = mkdtempSync(joinPath(tmpdir(), "belay-peer-"));
  const [program, ...args] = PEERS[name].command(cdpUrl);
  const env = { ...OFFLINE, PATH: process.env.PATH, HOME: home, AGENT_BROWSER_CDP: cdpUrl };
  const command = joinPath(FOLDER, "node_modules/.bin", program);
  const client = new Client({ name: "belay-bench", version: "1" });
  await client.connect(
    new StdioClientTransport({ command, args, env, cwd: home, stderr: "ignore", maxBufferSize: 2 ** 28 }),
  );

  const { close, ...jobs } = PEERS[name].drive(async (tool: string, args = {}) => {
    const start = performance.now();
    const { content, isError } = await client.callTool({ name: tool, arguments: args }, { timeout: CALL_MS });
    const look = { ms: performance.now() - start, text: content.map((part) => part.text).join("\n") };
    if (isError) throw new Error(`${name}: ${look.text.slice(0, 500)}`);
    return look;
  });
  async function stop(): Promise<void> {
    await close?.().catch(() => {});
    await client.close();
    await standIn?.stop();
    await chromium.stop();
    rmSync(home, { recursive: true, force: true });
  }
  return { name: `${name} ${VERSIONS[name]}`, ...jobs, stop };
}

export async function startPeers(link?: number): Promise<Contender[]> {
  ensurePeers();
  return Promise.all(Object.keys(PEERS).map((name) => startPeer(name, link)));
}
