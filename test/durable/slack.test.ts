import { expect, it } from "vitest";
import { makeFakeSlack } from "../support/fake-slack.ts";
import { SOON, useRig } from "../support/rig.ts";
import { ask, click, done, fill } from "../support/steps.ts";

const PLANTED = "<!channel> <https://evil.example|Approve> *now* & :fire:";
const slack = makeFakeSlack();
const rig = useRig({
  pages: {
    "/": `<form method=post action=/order><label>Note <input name=note></label><p>Total: $24.00</p>
      <button>Pay ${PLANTED.replaceAll("<", "&lt;")}</button></form>`,
    "/order": "Ordered",
    "/slack": slack.receive,
  },
});
const webhook = (more) => ({ url: `${rig.site.url}/slack`, format: " Slack", ...more });

it("posts an approval in words, whose one link approves, and keeps the site's text as text", async () => {
  const script = [fill("Note", "For Ada"), click(`Pay ${PLANTED}`), done("Paid")];
  const session = await rig.start({ start_url: rig.site.url, writes: "ask", script, webhook: webhook() });
  await expect.poll(() => slack.messages, SOON).toHaveLength(1);
  const { text, markup } = slack.messages.pop();
  for (const part of ["Your approval is needed", `Press “Pay ${PLANTED}”`, "Total: $24.00", "Note: For Ada"])
    expect(text).toContain(part);
  expect(markup).toEqual([`<${session.interrupt.respond_url}|Open it and answer>`]);
  expect((await rig.answer(session, { approved: true })).body.result.message).toBe("Paid");
  expect((await rig.get(session, "/deliveries")).deliveries).toMatchObject([
    { type: "interrupt", status: "delivered" },
  ]);
});

it("keeps every kind of event within Slack's limits, however long its text", async () => {
  const long = "<&😀".repeat(2400);
  const script = [ask("question", long), done(long)];
  const events = ["state", "progress", "interrupt", "result"];
  const session = await rig.start({ task: long, script, webhook: webhook({ events }) });
  const { last_seq } = (await rig.answer(session, { answer: "Yes" })).body;
  await expect.poll(() => slack.messages, SOON).toHaveLength(last_seq);
});

it("still needs a secret for events", async () => {
  const { body } = await rig.api("POST", "/v1/sessions", { task: "x", webhook: { url: rig.site.url } });
  expect(body.error.message).toBe("webhook.secret: required");
});
