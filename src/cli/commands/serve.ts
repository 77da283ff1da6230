import { EXIT, Failure } from "../failure.ts";
import { interrupted, whenInterrupted } from "../interruption.ts";
import { credentialsPath, serveState } from "../local/state.ts";
import { gatherSettings, hasModel, PROVIDER_SETTINGS } from "../settings.ts";

interface Flags {
  port: number;
  state: string;
  link?: number;
}

export async function serve(flags: Flags): Promise<number> {
  if (flags.link === undefined) return serveUntilStopped(flags);
  if (gatherSettings().BROWSER_CDP_URL) throw new Failure("--link replaces Browser Run, so unset BROWSER_CDP_URL.");
  const { startStandIn } = await import("../local/browser-run/stand-in.ts");
  const standIn = await startStandIn({ linkMs: flags.link });
  console.log(`Browsers come from a stand-in for Browser Run, which adds ${flags.link} ms to each round trip.`);
  return serveUntilStopped(flags, standIn.address).finally(standIn.stop);
}

async function serveUntilStopped({ port, state }: Flags, standIn?: string): Promise<number> {
  const { url, key, given, made, ended, stop } = await serveState(state, { port, standIn, onLog: console.log });
  const kept = credentialsPath(state);
  if (!given.BELAY_API_KEYS)
    console.log(`BELAY_API_KEYS is not set, so a key was made and is kept in ${kept}.\nAPI key: ${key}`);
  if (made.BELAY_SECRET)
    console.log(`BELAY_SECRET is not set, so one was made and is kept in ${kept}.\nSecret: ${made.BELAY_SECRET}`);
  if (!hasModel(given))
    console.log(`No model is set up, so only scripts can run. Set one of ${PROVIDER_SETTINGS.join(", ")}.`);
  console.log(`Belay is ready on ${url}, with its state in ${state}. Ctrl-C stops it.`);

  await Promise.race([whenInterrupted, ended]);
  await stop();
  if (!interrupted.aborted) throw new Failure("The service ended by itself.", EXIT.unavailable);
  return EXIT.ok;
}
