// The benchmark's Worker opens the gate without a session, and no type check covers it.
import { expect, it, onTestFinished } from "vitest";
import { startRig } from "../../measure/bench/belay.ts";
import { SUBRESOURCES, startPages } from "../../measure/bench/pages.ts";

it("loads a whole page through a gate that has no session", { timeout: 120_000 }, async () => {
  const [rig, pages] = await Promise.all([startRig(), startPages()]);
  onTestFinished(async () => void (await Promise.all([rig.stop(), pages.stop()])));
  const query = new URLSearchParams({ url: `${pages.url}/assets`, gate: "fenced", loads: "0" });
  expect(await rig.service.api("GET", `/bench?${query}`)).toMatchObject({ status: 200, body: { loads: [] } });
  expect(pages.served.assets).toBe(SUBRESOURCES);
});
