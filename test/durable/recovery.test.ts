import { expect, it } from "vitest";
import { call, findRef } from "../support/fake-models.ts";
import { fold, progressOf, SOON, useRig, WAIT } from "../support/rig.ts";
import { ask, click, done, fill } from "../support/steps.ts";

/** What the shop does with the next order. */
let onOrder;
let onFatalPage;
const rig = useRig({
  link: 10,
  pages: {
    "/": '<form method=post action=/order><input name=note aria-label="Note"><button>Buy</button></form>',
    "/order": () => onOrder(),
    "/fatal": () => onFatalPage(),
    "/long": `<script>
      async function send() {
        const path = "/" + "a".repeat(900_000);
        history.replaceState(null, "", path);
        for (const n of [1, 2, 3, 4, 5, 6, 1]) await fetch(path + n, { method: "POST", referrer: "" }).catch(() => {});
        await fetch("/", { method: "M".repeat(900_000), referrer: "" }).catch(() => {});
      }</script>`,
  },
});

const never = () => new Promise(() => {});
const killBrowser = () => process.kill(rig.service.browserPids()[0], "SIGKILL");
const doubtsOf = async (session) => (await rig.get(session, "/writes")).writes.filter((write) => write.in_doubt);

/** Starts a session whose model takes `steps` in turn, and keeps what it was told before each. */
async function start(steps, query = WAIT, more = {}) {
  rig.site.requests.length = 0;
  const told = [];
  const task = rig.play((view) => {
    told[view.step] = view.news;
    return steps[view.step](view);
  });
  return { told, session: await rig.start({ task, start_url: rig.site.url, ...more }, query) };
}

const buy = ({ text }) => call("click", { ref: findRef(text, 'button "Buy"') });
const reopen = () => call("navigate", { url: rig.site.url });
const finish = () => call("done", { message: "Over." });
const askToRepeat = () => call("ask_human", { kind: "approval", message: "Again?", write_id: "w1" });

it("comes back by itself when the service is killed in mid-order, with the form as it was, and stops the repeat", async () => {
  onOrder = never;
  const note = ({ text }) => call("fill", { ref: findRef(text, 'textbox "Note"'), value: "Ring twice" });
  const { session, told } = await start([note, buy, buy, finish], "");
  await expect.poll(() => rig.site.writes(), SOON).toHaveLength(1);
  await rig.service.restart();
  // Nothing is asked of the service until the model has had its last word.
  await expect.poll(() => told[3], SOON).toContain("repeats write w1, which is in doubt");
  expect(told[2]).toMatch(/cut off[\s\S]*w1: POST .*\/order → no answer, in doubt[\s\S]*Ring twice/);

  expect(await rig.get(session, WAIT)).toMatchObject({ status: "completed", writes_in_doubt: 1 });
  const events = await rig.events(session);
  expect(progressOf(events, "recovered")).toMatchObject([{ attempt: 1, writes_in_doubt: 1 }]);
  expect([fold(events).status, rig.site.writes().length]).toEqual(["completed", 1]);
  await rig.expectIdle();
});

it("does not run a script's order again after the browser died on it", async () => {
  rig.site.requests.length = 0;
  onOrder = () => {
    killBrowser();
    return never();
  };
  const script = [fill("Note", "x"), click("Buy"), done("Bought.")];
  const session = await rig.start({ start_url: rig.site.url, script });
  expect(session).toMatchObject({ status: "error", error: { code: "script_failed" }, writes_in_doubt: 1 });
  expect(rig.site.writes()).toHaveLength(1);
});

it("keeps a doubt through another approval, a denial and a follow-up, until that write is approved", async () => {
  onOrder = () => new Response("Gateway Timeout", { status: 504 });
  const askVaguely = () => call("ask_human", { kind: "approval", message: "May I go on?" });
  const steps = [buy, askVaguely, askToRepeat, finish, reopen, buy, askToRepeat, buy, finish];
  const { session, told } = await start(steps);
  expect(await doubtsOf(session)).toMatchObject([{ id: "w1", method: "POST", status: 504, by: "agent" }]);
  const second = (await rig.answer(session, { approved: true })).body;
  expect(second.interrupt.message).toContain("may already have reached the site");
  expect((await rig.answer(second, { approved: false })).body).toMatchObject({
    status: "completed",
    writes_in_doubt: 1,
  });

  const third = (await rig.send(session, `messages${WAIT}`, { text: "Try again." })).body;
  expect([told[6], rig.site.writes().length]).toEqual([expect.stringContaining("repeats write w1"), 1]);
  onOrder = () => "Thank you";
  expect((await rig.answer(third, { approved: true })).body).toMatchObject({ status: "completed", writes_in_doubt: 0 });
  expect([told[8], rig.site.writes().length]).toEqual([expect.stringContaining("Thank you"), 2]);
});

it("doubts no write whose outcome a checkpoint shows, and does not post its page again", async () => {
  rig.site.requests.length = 0;
  onOrder = () => "<a href=/>Thank you</a>";
  const script = [click("Buy"), ask("question", "And now?"), click("Thank you", "link"), done("Bought.")];
  const session = await rig.start({ start_url: rig.site.url, script });
  killBrowser();
  await expect.poll(async () => (await rig.get(session)).browser, SOON).toBe("parked");
  const ended = (await rig.answer(session, { answer: "Go on" })).body;
  expect([ended.status, ended.writes_in_doubt, rig.site.writes().length]).toEqual(["completed", 0, 1]);
});

it("gives up after five recoveries without a new safe point, and leaves nothing behind", async () => {
  onFatalPage = () => {
    killBrowser();
    return never();
  };
  const session = await rig.start({ start_url: `${rig.site.url}/fatal`, script: [done("Unreached.")] }, "?wait=55");
  expect(session.error).toMatchObject({ code: "recovery_failed", retryable: true });
  expect(progressOf(await rig.events(session), "recovered").map(({ attempt }) => attempt)).toEqual([1, 2, 3, 4, 5]);
  await rig.expectIdle();
});

it("keeps events small however long a page makes its addresses, and gives a repeat the same address", async () => {
  const script = [{ tool: "evaluate", args: { expression: "await send()" } }, done("Sent.")];
  const session = await rig.start({ start_url: `${rig.site.url}/long`, script, on_doubt: "warn" });
  const posts = (await rig.get(session, "/writes")).writes.filter(({ method }) => method === "POST");
  const urls = posts.map(({ url }) => url);
  expect(JSON.stringify(await rig.events(session)).length).toBeLessThan(150_000);
  expect(new Set(urls).size).toBe(6);
  expect(urls.slice(6)).toEqual([urls[0]]);
  for (const url of [...urls, session.url]) expect(url).toMatch(/aaa…[\da-f]{16}$/);
});
