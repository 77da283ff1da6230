// What the demos share.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { styleText } from "node:util";
import { Belay } from "../../client/index.ts";
import { startLocalService } from "../local/service.ts";
import { type Given, makeCredentials } from "../settings.ts";

export const narrate = (text: string) => console.log(styleText("green", `demo: ${text}`));

/** A service in a folder of its own, which can be killed and started again at the same address. */
export async function startDemoService(given: Given) {
  const settings = { ...given, ...makeCredentials(), ALLOW_PRIVATE_HOSTS: "true" };
  const state = mkdtempSync(join(tmpdir(), "belay-demo-"));
  process.once("exit", () => rmSync(state, { recursive: true, force: true, maxRetries: 10 }));
  let running = startLocalService({ settings, state });
  const { url } = await running;
  const stop = async () => (await running).kill();
  async function crash(): Promise<void> {
    running = stop().then(() => startLocalService({ settings, state, port: Number(new URL(url).port) }));
    await running;
  }
  return { belay: new Belay({ url, key: settings.BELAY_API_KEYS }), crash, stop };
}
