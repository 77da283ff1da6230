// Sessions that release 0.1.0 parked. These tests use only what a caller and the site can see.
import { readdirSync, rmSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { WAIT } from "../support/rig.ts";
import { startService } from "../support/service.ts";
import { unpackFixture } from "./stored-state/fixture.ts";
import { startShop } from "./stored-state/shop.ts";

function useFixture(settings = {}) {
  const rig = { shop: undefined, service: undefined, fixture: undefined };
  beforeAll(async () => {
    rig.fixture = unpackFixture("parked-writes-0.1.0.json.gz");
    rig.shop = await startShop();
    rig.service = await startService({
      state: rig.fixture.state,
      pooled: true,
      settings: { ...rig.shop.settings, ...settings },
    });
  });
  afterAll(async () => {
    await Promise.all([rig.service?.stop(), rig.shop?.stop()]);
    rmSync(rig.fixture.state, { recursive: true });
  });
  return rig;
}

describe("a session parked by the first release", () => {
  const rig = useFixture();
  const ordersOf = (item) => rig.shop.orders.filter((order) => order.startsWith(item));
  const read = async (item) => (await rig.service.api("GET", `/v1/sessions/${rig.fixture.sessions[item].id}`)).body;
  async function answer({ id, interrupt: { safe_point_id } }, answer) {
    return (await rig.service.api("POST", `/v1/sessions/${id}/respond${WAIT}`, { safe_point_id, answer })).body;
  }

  it.each(["held", "scripted"])("sends its held request once when that is approved (%s)", async (item) => {
    rig.shop.price = 24;
    const session = await read(item);
    const { respond_url, ...interrupt } = rig.fixture.sessions[item].interrupt;
    expect(session).toMatchObject({ status: "waiting_human", browser: "parked", interrupt });
    expect(ordersOf(item)).toEqual([]);
    expect(await answer(session, { approved: true })).toMatchObject({ status: "completed", writes_in_doubt: 0 });
    expect(await answer(session, { approved: true })).toMatchObject({ duplicate: true });
    expect(ordersOf(item)).toEqual([`${item} price=24`]);
  });

  it("asks again, and sends nothing, when the request is no longer the one that was approved", async () => {
    rig.shop.price = 990;
    const { interrupt } = await answer(await read("repriced"), { approved: true });
    expect(interrupt.kind).toBe("approval");
    expect(interrupt.request.fields).toContainEqual(expect.objectContaining({ name: "price", value: "990" }));
    expect(ordersOf("repriced")).toEqual([]);
  });

  it("does not repeat its write in doubt until a person allows that", async () => {
    rig.shop.price = 24;
    expect(rig.fixture.orders).toEqual(["doubted price=24"]);
    const session = await read("doubted");
    expect(session.writes_in_doubt).toBe(1);
    // The model presses Buy again before it asks this.
    const asking = await answer(session, { answer: "Yes" });
    expect(asking).toMatchObject({ interrupt: { kind: "approval" }, writes_in_doubt: 1 });
    expect(ordersOf("doubted")).toEqual([]);
    expect(await answer(asking, { approved: true })).toMatchObject({ status: "completed", writes_in_doubt: 0 });
    expect(ordersOf("doubted")).toEqual(["doubted price=24"]);
  });
});

describe("a session of the first release whose secret is gone", () => {
  const rig = useFixture({ BELAY_SECRET: "n".repeat(32) });

  it("is erased by its owner, with its files and its place in the list, and by no one else", async () => {
    const { api, otherKey, state } = rig.service;
    const { id } = rig.fixture.sessions.doubted;
    const listed = async () => (await api("GET", "/v1/sessions")).body.sessions.map((session) => session.id);
    const countFiles = () =>
      readdirSync(state, { recursive: true }).filter((path) => /r2.*blobs./.test(String(path))).length;
    const files = countFiles();
    expect((await api("DELETE", `/v1/sessions/${id}`, undefined, { key: otherKey })).status).toBe(404);
    expect(await listed()).toContain(id);
    expect((await api("DELETE", `/v1/sessions/${id}`)).status).toBe(204);
    expect((await api("GET", `/v1/sessions/${id}`)).status).toBe(404);
    expect(await listed()).toHaveLength(3);
    await expect.poll(countFiles).toBeLessThan(files);
  });
});
