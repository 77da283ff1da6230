import { isCancel, password } from "@clack/prompts";
import type { Command } from "commander";
import { parseOrRefuse } from "../../protocol/errors.ts";
import { SecretBody } from "../../protocol/secrets.ts";
import { type ServerOptions, withServer } from "../connect.ts";
import { EXIT, Failure } from "../failure.ts";
import { readText } from "../files.ts";
import { addClientCommand, addDeleteCommand, collect, exitWith } from "../options.ts";
import { printList, printReply, toMinute } from "../print.ts";

interface PutFlags extends ServerOptions {
  domain: string[];
  totp?: boolean;
  fromEnv?: string;
}

async function readValue(name: string, { totp, fromEnv }: PutFlags): Promise<string> {
  if (fromEnv !== undefined) {
    const value = process.env[fromEnv.trim()];
    // What was given is not repeated, since it may be the value itself.
    if (!value) throw new Failure("--from-env takes the name of an environment variable that is set, without a $.");
    return value;
  }
  // Only the line's end goes: a password may begin or end with a space.
  if (!process.stdin.isTTY) return readText("-").replace(/\r?\n$/, "");
  const typed = await password({
    message: `${totp ? "The setup key" : "The value"} of ${name}`,
    output: process.stderr,
  });
  if (isCancel(typed)) throw new Failure("Nothing was stored.", EXIT.cancelled);
  return typed;
}

async function put(name: string, flags: PutFlags, { args }: Command): Promise<number> {
  if (args.length > 1 || name.includes("=")) {
    throw new Failure(
      "Other users can read arguments, so give the value at the prompt, on standard input or by --from-env.",
    );
  }
  const domains = flags.domain.flatMap((list) => list.split(","));
  const value = await readValue(name, flags);
  if (!value) throw new Failure("The value is empty. Give it at the prompt, on standard input or by --from-env.");
  const body = parseOrRefuse(SecretBody, { [flags.totp ? "totp" : "value"]: value, domains });
  return withServer(flags, async ({ belay }) => {
    const secret = await belay.secrets.put(name, body);
    const use = `Offer it to a task with --stored-secret ${secret.name}`;
    return printReply(flags, secret, `${secret.name} is stored, for ${secret.domains.join(", ")}. ${use}`);
  });
}

function list(flags: ServerOptions): Promise<number> {
  return withServer(flags, async ({ belay }) => {
    const secrets = await belay.secrets.list();
    const lines = secrets.map(({ name, type, updated_at, domains }) => [
      name,
      type,
      toMinute(updated_at),
      domains.join(", "),
    ]);
    return printList(flags, { secrets }, lines, "No secrets.");
  });
}

export function addSecretCommands(parent: Command): void {
  addClientCommand(parent, "put <name>", "store a secret, read from a prompt or from standard input")
    .alias("save")
    .requiredOption("--domain <domain>", "the secret may be entered only here (repeatable)", collect)
    .option("--totp", "it is the setup key of an authenticator app, and a task enters its current code")
    .option("--from-env <variable>", "read it from this environment variable")
    // Commander's own refusal would repeat a value that was given as an argument.
    .allowExcessArguments()
    .action(exitWith(put));
  addClientCommand(parent, "list", "list the secrets, without their values").action(exitWith(list));
  addDeleteCommand(parent, "secrets", "erase a secret");
}
