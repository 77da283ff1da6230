import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Command, CommanderError, InvalidArgumentError, Option } from "commander";
import { BelayError } from "../client/index.ts";
import { Refusal } from "../protocol/errors.ts";
import { deploy } from "./commands/deploy.ts";
import { doctor } from "./commands/doctor.ts";
import { respond } from "./commands/respond.ts";
import { run } from "./commands/run.ts";
import { serve } from "./commands/serve.ts";
import { cancel, list, replay, show } from "./commands/sessions.ts";
import { demo } from "./demo/demo.ts";
import { EXIT, Failure } from "./failure.ts";
import { interrupt, interrupted } from "./interruption.ts";
import { ROOT } from "./local/paths.ts";
import { DEFAULT_PORT, DEFAULT_STATE } from "./local/state.ts";
import { toLine } from "./print.ts";

const collect = (value: string, earlier: string[] = []) => [...earlier, value];

function toNumber(text: string): number {
  if (!/^\s*(\d+\.?\d*|\.\d+)\s*$/.test(text)) throw new InvalidArgumentError("It must be a number.");
  return Number(text);
}

function toPort(text: string): number {
  if (!/^\s*\d+\s*$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("It must be from 0 to 65535.");
  return Number(text);
}

function exitWith<Args extends unknown[]>(command: (...args: Args) => Promise<number>) {
  return async (...args: Args) => {
    process.exitCode = await command(...args);
  };
}

const program = new Command("belay")
  .description("A browser sub-agent. With no server named, commands use a local one, and start it if need be.")
  .version(JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).version)
  .addHelpText(
    "after",
    "\nExit codes: 0 done, 1 not achieved, 2 bad input, 3 run error, 4 waiting, 5 unavailable, 130 cancelled.",
  )
  .configureOutput({ outputError: (message) => console.error(`belay: ${toLine(message.replace(/^error: /, ""))}`) })
  .exitOverride();

const keyOption = () => new Option("--key <key>", "the server's API key").env("BELAY_API_KEY");
const stateOption = () => new Option("--state <dir>", "the local service's state folder").default(DEFAULT_STATE);

function addClientCommand(usage: string, description: string): Command {
  return program
    .command(usage)
    .description(description)
    .addOption(new Option("--url <url>", "the Belay server").env("BELAY_URL"))
    .addOption(keyOption())
    .addOption(stateOption())
    .option("--json", "print JSON");
}

function addWatchingCommand(usage: string, description: string): Command {
  return addClientCommand(usage, description)
    .option("--wait", "without a terminal, wait for answers through the link instead of exiting with 4")
    .option("--download <dir>", "save the session's downloads here");
}

addWatchingCommand("run [task...]", "do a task, and ask here when it needs a person")
  .option("--start-url <url>", "the page to start on")
  .option("--model <name>", "such as anthropic/claude-sonnet-5-6")
  .option("--writes <policy>", "ask: approve each action that writes; none: read-only; allow (the default)")
  .option("--approve-action <name>", "hold the button or link of this name for approval (repeatable)", collect)
  .option("--allow-action <name>", "the button or link of this name is harmless, such as Search (repeatable)", collect)
  .option("--approve <pattern>", "hold writes to these URLs for approval (repeatable)", collect)
  .option("--allow <domain>", "let the browser reach only these domains (repeatable)", collect)
  .option("--secret <name[@domain]>", "offer this environment variable as a secret (repeatable)", collect)
  .option("--profile <name>", "load and save this login")
  .option("--file <path>", "give the task a file to upload (repeatable)", collect)
  .option("--schema <file>", "a JSON Schema for the result's data")
  .option("--script <file>", "run these steps, with no tokens")
  .option("--request <file>", "a whole create request as JSON, under the other flags")
  .option("--max-steps <count>", "end in error after this many steps", toNumber)
  .option("--max-cost <usd>", "end in error at this cost", toNumber)
  .option("--idempotency-key <key>", "the same command again follows the same session")
  .action(exitWith(run));

addClientCommand("list", "list sessions, newest first")
  .option("--status <status>", "such as waiting_human")
  .option("--limit <count>", "how many", toNumber)
  .option("--cursor <cursor>", "go on from an earlier page")
  .action(exitWith(list));

addClientCommand("show <id>", "show a session")
  .option("--download <dir>", "save the session's downloads here")
  .action(exitWith(show));

addWatchingCommand("respond <id> [name=value...]", "answer a waiting session, and follow it")
  .addOption(new Option("--approve", "approve the action; if it is in doubt, send it again").conflicts("deny"))
  .option("--deny", "deny the action")
  .addOption(
    new Option("--always", "approve, and do not ask about this control again in this session").conflicts("deny"),
  )
  .addOption(new Option("--happened", "the action in doubt went through").conflicts(["approve", "deny", "always"]))
  .option("--safe-point <id>", "answer only if the session still waits at this safe point")
  .action(exitWith(respond));

addClientCommand("cancel <id>", "cancel a session").action(exitWith(cancel));

addClientCommand("replay <id>", "show a session step by step")
  .option("--script", "print the script that repeats it, for run --script")
  .action(exitWith(replay));

program
  .command("serve")
  .description("run the service on this machine")
  .option("--port <port>", "on 127.0.0.1; 0 takes a free one", toPort, DEFAULT_PORT)
  .addOption(stateOption())
  .action(exitWith(serve));

program
  .command("demo")
  .description("order from a bundled shop, with a one-time code and an approval")
  .option("--crash", "kill the service in mid-checkout")
  .action(exitWith(demo));

program
  .command("deploy")
  .description("deploy to your Cloudflare account")
  .option("--free", "use the settings that fit the free plan")
  .option("--dry-run", "build and check, without an account")
  .action(exitWith(deploy));

addClientCommand("doctor [url]", "try a deployment's browser, storage and model keys").action(exitWith(doctor));

function toExitCode(error: unknown): number {
  if (error instanceof Failure) return error.exitCode;
  if (error instanceof Refusal) return EXIT.usage;
  if (!(error instanceof BelayError)) return EXIT.unavailable;
  const isServers =
    ["unreachable", "bad_reply"].includes(error.code) || error.status === 429 || (error.status ?? 0) >= 500;
  return isServers ? EXIT.unavailable : EXIT.usage;
}

for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, interrupt);
// A reader that has gone, as in `belay list | head -1`, is no reason to drop the task.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.usage;
  else if (interrupted.aborted && error instanceof Error && error.name === "AbortError")
    process.exitCode = EXIT.cancelled;
  else {
    console.error(`belay: ${toLine(error instanceof Error ? error.message : String(error), 1000)}`);
    process.exitCode = toExitCode(error);
  }
}
