// A state folder holds the objects and files of one local service, the credentials made for it, and who is serving it.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { EXIT, Failure } from "../failure.ts";
import { onFile } from "../files.ts";
import { checkSettings, type Given, gatherSettings, makeCredentials, readVars } from "../settings.ts";
import { writeWhole } from "./paths.ts";
import { type LocalOptions, startLocalService } from "./service.ts";

export const DEFAULT_STATE = ".belay/state";
export const DEFAULT_PORT = 8787;

const Holder = z.object({ pid: z.int(), url: z.string().optional(), key: z.string() });
type Holder = z.infer<typeof Holder>;

const holderPath = (state: string) => join(state, "service.json");
export const credentialsPath = (state: string) => join(state, "credentials.vars");

/** Who serves this folder now. One that is still starting has no address. */
export async function findHolder(state: string): Promise<Holder | undefined> {
  try {
    const holder = Holder.parse(JSON.parse(readFileSync(holderPath(state), "utf8")));
    process.kill(holder.pid, 0);
    // The number of a process that was killed may have gone to another since.
    if (holder.url) await fetch(`${holder.url}/healthz`, { method: "HEAD" });
    return holder.pid === process.pid ? undefined : holder;
  } catch {
    return undefined;
  }
}

/** Two services on one folder would each run every session, so only one can hold it. */
async function hold(state: string, key: string): Promise<void> {
  const taken = (by: string) =>
    new Failure(`${state} is in use by ${by}. Stop that, or name another folder with --state.`, EXIT.unavailable);
  if (existsSync(holderPath(state))) {
    const holder = await findHolder(state);
    if (holder) throw taken(`process ${holder.pid}${holder.url ? ` at ${holder.url}` : ""}`);
    rmSync(holderPath(state), { force: true });
  }
  try {
    writeFileSync(holderPath(state), JSON.stringify({ pid: process.pid, key }), { flag: "wx", mode: 0o600 });
  } catch (error) {
    throw existsSync(holderPath(state)) ? taken("another process") : error;
  }
}

/** Starts the service on a state folder with the user's settings. A missing key or secret is made, and kept there. */
export async function serveState(state: string, options: Pick<LocalOptions, "port" | "standIn" | "onLog">) {
  const given = gatherSettings();
  const kept = existsSync(credentialsPath(state)) ? readVars(credentialsPath(state)) : {};
  const made = Object.fromEntries(Object.entries(makeCredentials()).filter(([name]) => !given[name] && !kept[name]));
  const settings: Given = { ALLOW_PRIVATE_HOSTS: "true", ...made, ...kept, ...given };
  const key = checkSettings(settings).BELAY_API_KEYS[0]?.key ?? "";

  onFile(state, () => mkdirSync(state, { recursive: true, mode: 0o700 }));
  await hold(state, key);
  const release = () => rmSync(holderPath(state), { force: true });
  try {
    const lines = Object.entries({ ...kept, ...made }).map(([name, value]) => `${name}=${value}\n`);
    if (Object.keys(made).length > 0) writeWhole(credentialsPath(state), lines.join(""), 0o600);
    const service = await startLocalService({ ...options, settings, state });
    writeWhole(holderPath(state), JSON.stringify({ pid: process.pid, url: service.url, key }), 0o600);
    const ended = service.ended.then(release);
    return { url: service.url, key, given, made, ended, stop: () => service.kill().then(() => ended) };
  } catch (error) {
    release();
    throw error;
  }
}
