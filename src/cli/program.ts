// The commands and their flags.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { addBatchCommands } from "./commands/batch.ts";
import { deploy } from "./commands/deploy.ts";
import { doctor } from "./commands/doctor.ts";
import { addKeyCommands } from "./commands/key.ts";
import { message, respond } from "./commands/respond.ts";
import { addRoutineCommands } from "./commands/routine.ts";
import { run } from "./commands/run.ts";
import { addScheduleCommands } from "./commands/schedule.ts";
import { addSecretCommands } from "./commands/secret.ts";
import { serve } from "./commands/serve.ts";
import { cancel, list, replay, show } from "./commands/sessions.ts";
import { demoBatch } from "./demo/batch.ts";
import { demo } from "./demo/demo.ts";
import { openShop } from "./demo/open-shop.ts";
import { ROOT } from "./local/paths.ts";
import { DEFAULT_PORT } from "./local/state.ts";
import {
  addClientCommand,
  addPageOptions,
  addRunOptions,
  addWatchOptions,
  exitWith,
  linkOption,
  stateOption,
} from "./options.ts";
import { toLine } from "./print.ts";

function toPort(text: string): number {
  if (!/^\s*\d+\s*$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("It must be from 0 to 65535.");
  return Number(text);
}

export const program = new Command("belay")
  .description("A browser sub-agent. With no server named, commands use a local one, and start it if need be.")
  .version(JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).version)
  .addHelpText(
    "after",
    "\nExit codes: 0 done, 1 not achieved, 2 bad input, 3 run error, 4 waiting, 5 unavailable, 130 cancelled.",
  )
  .configureOutput({ outputError: (message) => console.error(`belay: ${toLine(message.replace(/^error: /, ""))}`) })
  .exitOverride();

addRunOptions(addClientCommand(program, "run [task...]", "do a task, and ask here when it needs a person"))
  .option("--routine <name>", "run this stored routine, or name@3 for its version 3")
  .action(exitWith(run));

addPageOptions(addClientCommand(program, "list", "list sessions, newest first"))
  .option("--status <status>", "such as waiting_human")
  .action(exitWith(list));

addClientCommand(program, "show <id>", "show a session")
  .option("--download <dir>", "save the session's downloads here")
  .action(exitWith(show));

addWatchOptions(addClientCommand(program, "respond <id> [name=value...]", "answer a waiting session, and follow it"))
  .addOption(new Option("--approve", "approve the action; if it is in doubt, send it again").conflicts("deny"))
  .option("--deny", "deny the action")
  .addOption(
    new Option("--always", "approve, and do not ask about this control again in this session").conflicts("deny"),
  )
  .addOption(new Option("--happened", "the action in doubt went through").conflicts(["approve", "deny", "always"]))
  .option("--safe-point <id>", "answer only if the session still waits at this safe point")
  .action(exitWith(respond));

addWatchOptions(
  addClientCommand(program, "message <id> <text...>", "steer a session, or retry or continue one that has ended"),
).action(exitWith(message));

addClientCommand(program, "cancel <id>", "cancel a session").action(exitWith(cancel));

addClientCommand(program, "replay <id>", "show a session step by step")
  .option("--script", "print the script that repeats it, for run --script")
  .action(exitWith(replay));

addRoutineCommands(program.command("routine").description("store a task that runs again without the model"));
addBatchCommands(program.command("batch").description("run a routine for each row of a file"));
addScheduleCommands(program.command("schedule").description("run a routine at set times"));
addSecretCommands(program.command("secret").description("store passwords and keys of one-time codes"));
addKeyCommands(program.command("key").description("make and revoke keys that can do less than yours"));

program
  .command("serve")
  .description("run the service on this machine")
  .option("--port <port>", "on 127.0.0.1; 0 takes a free one", toPort, DEFAULT_PORT)
  .addOption(stateOption())
  .addOption(linkOption())
  .action(exitWith(serve));

program
  .command("demo")
  .description("order from a bundled shop, with a one-time code and an approval")
  .option("--crash", "kill the service in mid-checkout")
  .addOption(new Option("--batch", "order for each row of a CSV, while the shop changes a label").conflicts("crash"))
  .addOption(new Option("--shop", "only serve the shop, for tasks of your own").conflicts(["crash", "batch"]))
  .action(exitWith((flags) => (flags.shop ? openShop() : flags.batch ? demoBatch() : demo(flags))));

program
  .command("deploy")
  .description("deploy to your Cloudflare account")
  .option("--free", "use the settings that fit the free plan")
  .option("--dry-run", "build and check, without an account")
  .action(exitWith(deploy));

addClientCommand(program, "doctor [url]", "try a deployment's browser, storage and model keys").action(
  exitWith(doctor),
);
