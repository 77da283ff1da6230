import { Webhook } from "standardwebhooks";
import { expect, it } from "vitest";
import { SOON, useRig } from "../support/rig.ts";
import { ask, done } from "../support/steps.ts";

const secret = `whsec_${Buffer.alloc(32, 7).toString("base64")}`;
let failures = 1;
const rig = useRig({
  blank: true,
  pages: {
    "/ok": "",
    "/all": "",
    "/flaky": () => new Response(null, { status: failures-- > 0 ? 500 : 204 }),
    "/moved": () => new Response(null, { status: 307, headers: { location: "/elsewhere", "retry-after": "600" } }),
    "/gone": () => new Response(null, { status: 410 }),
    "/silent": () => new Promise(() => {}),
  },
});
const hook = (path, events) => ({ url: rig.site.url + path, secret, events });
const requestsTo = (path) => rig.site.requests.filter((request) => request.path === path);
const verified = (path) =>
  requestsTo(path)
    .map(({ body, headers }) => new Webhook(secret).verify(body, Object.fromEntries(headers)))
    .sort((a, b) => a.seq - b.seq);
const deliveries = async (session) => (await rig.get(session, "/deliveries")).deliveries;

it("signs and sends interrupts and endings, with the metadata", async () => {
  const session = await rig.start({ script: [ask("question", "?")], webhook: hook("/ok"), metadata: { ticket: "42" } });
  await rig.send(session, "cancel");
  const wanted = (await rig.events(session)).filter(
    ({ type, data }) => type === "interrupt" || data.status === "cancelled",
  );
  await expect
    .poll(() => verified("/ok"), SOON)
    .toEqual(wanted.map((event) => ({ ...event, metadata: { ticket: "42" } })));
  expect(wanted[0].data.respond_url).toBe(session.interrupt.respond_url);
});

it("sends every event of the types that were asked for", async () => {
  const session = await rig.start({ script: [done("ok")], webhook: hook("/all", ["State", "progress", "result"]) });
  await expect.poll(() => verified("/all").length, SOON).toBe(session.last_seq);
});

it("tries again under the same id, across a restart", async () => {
  const session = await rig.start({ script: [done("ok")], webhook: hook("/flaky") });
  await expect.poll(async () => (await deliveries(session))[0].attempts, SOON).toBeGreaterThan(0);
  await rig.service.restart();
  await expect.poll(() => requestsTo("/flaky").length, SOON).toBeGreaterThan(1);
  const ids = new Set(requestsTo("/flaky").map(({ headers }) => headers.get("webhook-id")));
  await expect
    .poll(() => deliveries(session), SOON)
    .toMatchObject([
      {
        id: [...ids].join(),
        type: "result",
        status: "delivered",
        attempts: 2,
        last_outcome: "HTTP 204",
        next_attempt_at: null,
      },
    ]);
});

it("follows no redirect, waits as long as it is asked to, and stops at 410", async () => {
  const moved = await rig.start({ script: [done("ok")], webhook: hook("/moved") });
  const gone = await rig.start({ script: [done("ok")], webhook: hook("/gone") });
  await expect.poll(() => deliveries(moved), SOON).toMatchObject([{ status: "pending", last_outcome: "HTTP 307" }]);
  expect(Date.parse((await deliveries(moved))[0].next_attempt_at)).toBeGreaterThan(Date.now() + 500_000);
  await expect.poll(() => deliveries(gone), SOON).toMatchObject([{ status: "failed", attempts: 1 }]);
  expect(requestsTo("/elsewhere")).toEqual([]);
});

it("finishes a run while the receiver has answered nothing", async () => {
  const session = await rig.start({ script: [done("ok")], webhook: hook("/silent", ["state", "progress"]) });
  expect(session.status).toBe("completed");
  expect(new Set((await deliveries(session)).map(({ attempts }) => attempts))).toEqual(new Set([0]));
  await rig.expectIdle();
});

it("refuses a private address unless those are allowed", async () => {
  await rig.service.restart({ ALLOW_PRIVATE_HOSTS: "false" });
  const { status, body } = await rig.api("POST", "/v1/sessions", { script: [done("ok")], webhook: hook("/ok") });
  expect([status, body.error.message]).toEqual([400, expect.stringContaining("ALLOW_PRIVATE_HOSTS")]);
});
