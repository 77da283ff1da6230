// The flags that several commands share.
import { type Command, InvalidArgumentError, Option } from "commander";
import { type ServerOptions, withServer } from "./connect.ts";
import { DEFAULT_STATE } from "./local/state.ts";
import { printReply } from "./print.ts";

type Deletable = "routines" | "batches" | "schedules" | "secrets";

export const collect = (value: string, earlier: string[] = []) => [...earlier, value];

export function toNumber(text: string): number {
  if (!/^\s*(\d+\.?\d*|\.\d+)\s*$/.test(text)) throw new InvalidArgumentError("It must be a number.");
  return Number(text);
}

export function exitWith<Args extends unknown[]>(command: (...args: Args) => Promise<number>) {
  return async (...args: Args) => {
    process.exitCode = await command(...args);
  };
}

export const stateOption = () => new Option("--state <dir>", "the local service's state folder").default(DEFAULT_STATE);

const LONGEST_LINK_MS = 2000;

function toLink(text: string): number {
  if (toNumber(text) > LONGEST_LINK_MS) throw new InvalidArgumentError(`It must be ${LONGEST_LINK_MS} or less.`);
  return Number(text);
}

export const linkOption = () =>
  new Option("--link <ms>", "use a stand-in for Browser Run, which adds this to each round trip").argParser(toLink);

export const inputOption = () =>
  new Option("--input <input>", "name=value, a JSON object, or a file that holds one (repeatable)").argParser(collect);

export function addClientCommand(parent: Command, usage: string, description: string, isDefault = false): Command {
  return parent
    .command(usage, { isDefault })
    .description(description)
    .addOption(new Option("--url <url>", "the Belay server").env("BELAY_URL"))
    .addOption(new Option("--key <key>", "the server's API key").env("BELAY_API_KEY"))
    .addOption(stateOption())
    .option("--json", "print JSON");
}

export function addPageOptions(command: Command): Command {
  return command
    .option("--limit <count>", "how many", toNumber)
    .option("--cursor <cursor>", "go on from an earlier page");
}

export function addWaitOption(command: Command): Command {
  return command.option("--wait", "without a terminal, wait for answers through the link instead of exiting with 4");
}

export function addWatchOptions(command: Command): Command {
  return addWaitOption(command).option("--download <dir>", "save the session's downloads here");
}

/** What a run and a routine can both say. */
export function addRequestOptions(command: Command): Command {
  return command
    .option("--start-url <url>", "the page to start on")
    .option("--model <name>", "such as anthropic/claude-sonnet-5-6")
    .option("--writes <policy>", "ask: approve each action that writes; none: read-only; allow (the default)")
    .option("--approve-action <name>", "hold the button or link of this name for approval (repeatable)", collect)
    .option(
      "--allow-action <name>",
      "the button or link of this name is harmless, such as Search (repeatable)",
      collect,
    )
    .option("--approve <pattern>", "hold writes to these URLs for approval (repeatable)", collect)
    .option("--allow <domain>", "let the browser reach only these domains (repeatable)", collect)
    .option("--secret <name[@domain]>", "offer this environment variable as a secret (repeatable)", collect)
    .option("--stored-secret <name>", "offer this secret, which belay secret has stored (repeatable)", collect)
    .option("--profile <name>", "load and save this login")
    .option("--code <file>", "run this program, with no tokens")
    .option("--schema <file>", "a JSON Schema for the result's data")
    .option("--script <file>", "run these steps, with no tokens")
    .option("--request <file>", "a whole create request as JSON, under the other flags")
    .option("--max-steps <count>", "end in error after this many steps", toNumber)
    .option("--max-cost <usd>", "end in error at this cost", toNumber);
}

export function addRunOptions(command: Command): Command {
  return addRequestOptions(addWatchOptions(command))
    .addOption(inputOption())
    .option("--file <path>", "give the task a file to upload (repeatable)", collect)
    .option("--idempotency-key <key>", "the same command again follows the same session");
}

export function addDeleteCommand(parent: Command, kind: Deletable, description: string): void {
  const remove = (name: string, flags: ServerOptions) =>
    withServer(flags, async ({ belay }) => {
      await belay[kind].delete(name);
      return printReply(flags, {}, `${name} is deleted.`);
    });
  addClientCommand(parent, `delete <${kind === "batches" ? "id" : "name"}>`, description).action(exitWith(remove));
}
