import { readdirSync, rmSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";
import { WAIT } from "../support/rig.ts";
import { startService } from "../support/service.ts";
import { click, fill } from "../support/steps.ts";
import { unpackFixture } from "./stored-state/fixture.ts";
import { SETTINGS, startScene } from "./stored-state/scene.ts";

const FIXTURES = readdirSync("test/fixtures").filter((name) => name.startsWith("state-"));

it("keeps the state of every release", () => expect(FIXTURES).toEqual(["state-0.1.0.json.gz", "state-0.2.0.json.gz"]));

it.each(FIXTURES)("opens and resumes all of %s, also after BELAY_SECRET has changed", async (name) => {
  const { ended, parked, link, replies, state, key } = unpackFixture(name);
  const scene = await startScene();
  const service = await startService({
    state,
    pooled: true,
    settings: { ...scene.settings, BELAY_SECRET: "n".repeat(32) },
  });
  onTestFinished(async () => {
    await Promise.all([service.stop(), scene.stop()]);
    rmSync(state, { recursive: true });
  });
  const get = async (path) => (await service.api("GET", path)).body;

  expect((await get(`/v1/sessions/${parked}`)).error).toMatchObject({ code: "misconfigured" });
  await service.restart({ BELAY_OLD_SECRETS: SETTINGS.BELAY_SECRET });

  for (const [path, reply] of Object.entries(replies)) {
    // That release ended an exported script with the recording's result, which is no longer exported.
    if (reply.script) reply.script = reply.script.filter(({ tool }) => tool !== "done");
    // A link is signed anew at each read.
    expect(await get(path)).toMatchObject(
      JSON.parse(JSON.stringify(reply, (key, value) => (key === "respond_url" ? undefined : value))),
    );
  }
  const { screenshot } = replies[`/v1/sessions/${ended}/replay`].steps.find((step) => step.screenshot);
  expect((await service.api("GET", `/v1/sessions/${ended}/screenshots/${screenshot}`)).status).toBe(200);

  expect(await get(`/v1/sessions/${parked}`)).toMatchObject({ status: "waiting_human", browser: "parked" });
  expect((await service.api("POST", new URL(link).pathname, { answer: { answer: "Yes" } })).status).toBe(200);
  expect((await get(`/v1/sessions/${parked}${WAIT}`)).result?.message).toBe("Sent");

  const followed = await service.api("POST", `/v1/sessions/${ended}/messages${WAIT}`, { text: "Check it." });
  expect(followed.body).toMatchObject({ run: 2, result: { message: "Still sent" } });
  await service.api("POST", `/v1/sessions${WAIT}`, {
    profile: "login",
    start_url: scene.url,
    script: [fill("Name", "Profile"), click("Send")],
  });
  expect(scene.received).toEqual(["sid=7 ?dark name=Half+a+form&pin=246810", "sid=7 ?dark name=Profile&pin="]);
  if (!key) return;

  const asKey = async (path, body) => (await service.api("POST", path + WAIT, body, { key })).body;
  expect((await asKey("/v1/batches", { routine: "send", inputs: [{ name: "Di" }] })).counts.completed).toBe(1);
  expect(scene.received.at(-1)).toBe("sid=7 ?dark name=Di&pin=135790");
  expect((await asKey("/v1/sessions", { task: "Look.", profile: "login" })).error.code).toBe("key_policy");
});
