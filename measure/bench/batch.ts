// A batch on Django's admin, beside a plain Playwright script that does the same clicks.
import { type Browser, type BrowserContextOptions, chromium } from "playwright-core";
import { CHROMIUM_FLAGS, ensureChromium } from "../../src/cli/local/chromium.ts";
import type { Service } from "../../test/support/service.ts";
import { PASSWORD, USER } from "../apps/app.ts";
import { type Django, startDjango } from "../apps/django.ts";
import { addUsers, type Change, callService, startBatch, usersUrlOf, watchUsers } from "../apps/django-users.ts";
import type { Rig } from "./belay.ts";
import { readCpuMs } from "./cpu.ts";
import { judge, rest, showTable } from "./samples.ts";

/** What one side has spent. Its driver is workerd, or Playwright's Node process. */
interface Spent {
  ms: number;
  driverCpuMs: number;
  browserCpuMs: number;
}

type Side = (changes: Change[]) => Promise<Spent>;

async function runInBelay(service: Service, django: Django, changes: Change[], concurrency: number): Promise<Spent> {
  const readDriver = () => readCpuMs(service.pids().workerd);
  const [startedAt, driverBefore] = [performance.now(), readDriver()];
  let batch = await startBatch(service, django, changes, concurrency);
  while (batch.status === "running" && batch.counts.waiting_human === 0) {
    batch = await callService(service, "GET", `/v1/batches/${batch.id}?wait=200`);
  }
  const ms = performance.now() - startedAt;
  const spent = { ms, driverCpuMs: readDriver() - driverBefore, browserCpuMs: readCpuMs(service.browserPids()) };
  if (batch.counts.completed < changes.length) {
    const { rows } = await callService(service, "GET", `/v1/batches/${batch.id}/rows?status=failed&limit=1`);
    throw new Error(`The batch is ${batch.status}, with ${JSON.stringify(batch.counts)}: ${rows[0]?.error.message}`);
  }
  while (service.browserPids().length > 0) await rest();
  return spent;
}

/** The routine of django-users.ts, call for call. Returns the storage state if it had to sign in. */
async function changeUser(browser: Browser, usersUrl: string, change: Change, options: BrowserContextOptions) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  const page = await context.newPage();
  const find = (role: "button" | "textbox" | "link", name: string) => page.getByRole(role, { name, exact: true });
  await page.goto(`${usersUrl}?q=${encodeURIComponent(change.username)}`);
  const signsIn = (await find("button", "Log in").count()) > 0;
  if (signsIn) {
    await find("textbox", "Username:").fill(USER);
    await find("textbox", "Password:").fill(PASSWORD);
    await find("button", "Log in").click();
  }
  await find("link", change.username).click();
  await find("textbox", "Email address:").fill(change.email);
  await find("button", "Save").click();
  await page.getByText("was changed successfully").waitFor();
  const storageState = signsIn ? await context.storageState() : undefined;
  await context.close();
  return storageState;
}

/** One browser for all rows. As in a batch, the first row goes alone and signs in. */
async function runInPlaywright(django: Django, [first, ...waiting]: Change[], concurrency: number): Promise<Spent> {
  const [startedAt, driverBefore] = [performance.now(), process.cpuUsage()];
  const browser = await chromium.launch({ executablePath: ensureChromium(), args: CHROMIUM_FLAGS });
  try {
    const storageState = await changeUser(browser, usersUrlOf(django), first, {});
    async function work(): Promise<void> {
      while (waiting.length > 0) await changeUser(browser, usersUrlOf(django), waiting.shift(), { storageState });
    }
    await Promise.all(Array.from({ length: concurrency }, work));
    const [ms, { user, system }] = [performance.now() - startedAt, process.cpuUsage(driverBefore)];
    const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
    const pids = processInfo.filter(({ type }) => type === "browser").map(({ id }) => id);
    return { ms, driverCpuMs: (user + system) / 1000, browserCpuMs: readCpuMs(pids) };
  } finally {
    await browser.close();
  }
}

/** A fast wrong answer is no measurement. */
async function runJudged(django: Django, side: Side, prefix: string, rows: number): Promise<Spent> {
  const changes = await addUsers(django, prefix, rows);
  const users = watchUsers(django, changes);
  const spent = await side(changes);
  const { done, twice, wronged, signIns } = users.read();
  if (done.size === rows && twice.length + wronged.length === 0 && signIns === 1) return spent;
  throw new Error(`${prefix}: Django has ${JSON.stringify({ done: done.size, twice, wronged, signIns })}.`);
}

export async function measureBatch({ service }: Rig, _pagesUrl: string, { rows, turns, concurrency }) {
  const django = await startDjango();
  const sides: Record<string, Side> = {
    Belay: (changes) => runInBelay(service, django, changes, concurrency),
    Playwright: (changes) => runInPlaywright(django, changes, concurrency),
  };
  const rowsInTurn = Math.ceil(rows / turns);
  const spent: Record<string, Spent[]> = { Belay: [], Playwright: [] };
  // The turn before the first warms both sides and Django up, and is not counted.
  for (let turn = 0; turn <= turns; turn++) {
    for (const [name, side] of Object.entries(sides)) {
      const sample = await runJudged(django, side, `${name.toLowerCase()}${turn}-`, turn > 0 ? rowsInTurn : 2);
      console.error(`${turn > 0 ? `Turn ${turn}` : "Warm-up"}, ${name}: ${(sample.ms / 1000).toFixed(1)} s`);
      if (turn > 0) spent[name].push(sample);
    }
  }
  const total = (name: string, part: keyof Spent) => spent[name].reduce((sum, one) => sum + one[part], 0);
  const perRow = (part: keyof Spent) =>
    Object.keys(sides).map((name) => `${Math.round(total(name, part) / (rowsInTurn * turns))} ms`);
  const table = showTable([
    [`${rowsInTurn * turns} Django users, ${concurrency} at once`, ...Object.keys(sides)],
    ["Time in all", ...Object.keys(sides).map((name) => `${(total(name, "ms") / 1000).toFixed(1)} s`)],
    ["Time for a row", ...perRow("ms")],
    ["CPU for a row: workerd, or Node", ...perRow("driverCpuMs")],
    ["CPU for a row: Chromium", ...perRow("browserCpuMs")],
  ]);
  const ratio = total("Belay", "ms") / total("Playwright", "ms");
  return { table, targets: [judge("A batch's time, against plain Playwright", ratio, { atMost: 1.5 })] };
}
