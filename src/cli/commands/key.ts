import type { Command } from "commander";
import { parseOrRefuse } from "../../protocol/errors.ts";
import { KeyRequest, SCOPES } from "../../protocol/keys.ts";
import { type ServerOptions, withServer } from "../connect.ts";
import { EXIT, Failure } from "../failure.ts";
import { readJson } from "../files.ts";
import { addClientCommand, collect, exitWith, toNumber } from "../options.ts";
import { printList, printReply, toLine, toMinute } from "../print.ts";
import { dropUnset } from "../request.ts";

interface CreateFlags extends ServerOptions {
  scope: string[];
  policy?: string;
  writes?: string;
  allow?: string[];
  routine?: string[];
  storedSecret?: string[];
  profile?: string[];
  expires?: string;
  maxCostPerDay?: number;
}

const split = (lists?: string[]) => lists?.flatMap((list) => list.split(","));

function create(name: string, flags: CreateFlags): Promise<number> {
  // An unset shell variable must not make a key without the file's policy.
  if (flags.policy === "") throw new Failure("--policy needs the name of a file, and got an empty one.");
  const flagged = dropUnset({
    writes: flags.writes,
    allowed_domains: split(flags.allow),
    routines: split(flags.routine),
    stored_secrets: split(flags.storedSecret),
    profiles: split(flags.profile),
  });
  const saved = flags.policy ? parseOrRefuse(KeyRequest.shape.policy, readJson(flags.policy)) : {};
  const request = parseOrRefuse(KeyRequest, {
    ...{ name, scopes: split(flags.scope), policy: { ...saved, ...flagged } },
    ...{ expires_at: flags.expires, max_cost_usd_per_day: flags.maxCostPerDay },
  });
  return withServer(flags, async ({ belay }) => {
    const made = await belay.keys.create(request);
    if (flags.json) return printReply(flags, made, "");
    console.error(`${made.id} has ${made.scopes.join(", ")}. Keep its value now: it is never shown again.`);
    console.log(made.key);
    return EXIT.ok;
  });
}

function list(flags: ServerOptions): Promise<number> {
  return withServer(flags, async ({ belay }) => {
    const keys = await belay.keys.list();
    const lines = keys.map(({ id, name, scopes, expires_at, cost_usd_today, max_cost_usd_per_day: budget }) => [
      id,
      scopes.join(","),
      `$${cost_usd_today.toFixed(2)}${budget ? ` of $${budget}` : ""} today`,
      expires_at ? `until ${toMinute(expires_at)}` : "no expiry",
      name,
    ]);
    return printList(flags, { keys }, lines, "No scoped keys.");
  });
}

function revoke(wanted: string, flags: ServerOptions): Promise<number> {
  return withServer(flags, async ({ belay }) => {
    const [key, other] = (await belay.keys.list()).filter(({ id, name }) => [id, name].includes(wanted.trim()));
    // What was given is not repeated, since it may be the key's value.
    if (!key) throw new Failure("No key has that id or name. belay key list shows them.");
    if (other) throw new Failure(`Several keys have that name, such as ${key.id} and ${other.id}. Give an id.`);
    await belay.keys.delete(key.id);
    return printReply(flags, {}, `${toLine(key.name)} is revoked. Its runs that have started go on.`);
  });
}

export function addKeyCommands(parent: Command): void {
  addClientCommand(parent, "create <name>", "make a key, and print its value once")
    .requiredOption("--scope <scope>", `${SCOPES.join(", ")} (repeatable)`, collect)
    .option("--writes <policy>", "the loosest that its runs may have: ask or none")
    .option("--allow <domain>", "its runs reach only these domains (repeatable)", collect)
    .option("--routine <name>", "it may run this routine (repeatable)", collect)
    .option("--stored-secret <name>", "it may use this stored secret (repeatable)", collect)
    .option("--profile <name>", "it may use this login (repeatable)", collect)
    .option("--policy <file>", "a whole policy as JSON, under the other flags")
    .option("--expires <time>", "such as 2027-06-30, which means its start in UTC")
    .option("--max-cost-per-day <usd>", "what its runs may spend on the model in a day", toNumber)
    .action(exitWith(create));
  addClientCommand(parent, "list", "list the keys, without their values").action(exitWith(list));
  addClientCommand(parent, "revoke <key>", "revoke a key, by its id or its name")
    .alias("delete")
    .action(exitWith(revoke));
}
