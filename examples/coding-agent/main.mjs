// A terminal coding agent for the current folder: node main.mjs [--yes] [--model provider/name] [task]
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";
import { Agent } from "belay-browser/agent";
import { tools } from "./tools.mjs";

const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();

/** Undefined at the end of the input. */
async function ask(question) {
  process.stdout.write(question);
  return (await lines.next()).value?.trim();
}

async function work(agent, task) {
  for await (const event of agent.stream(task)) {
    if (event.type === "call") console.log(`· ${event.call.name} ${JSON.stringify(event.call.args).slice(0, 100)}`);
    if (event.type === "result" && event.result.failed) console.log(`  ${event.result.text.trim().split("\n").at(-1)}`);
    if (event.type === "end") {
      const { inputTokens, outputTokens } = agent.usage;
      console.log(`${event.outcome.message}\n(${inputTokens + outputTokens} tokens so far)`);
      return event.outcome.success === true;
    }
  }
}

async function main() {
  const options = { yes: { type: "boolean" }, model: { type: "string" } };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const allow = async (command) => values.yes || /^y(es)?$/i.test(await ask(`Run ${JSON.stringify(command)}? [y/N] `));
  const agent = new Agent({
    model: values.model,
    mode: "cli",
    system: "You are a coding agent in a project's folder. Read before you edit, and run the tests after.",
    tools,
    context: { root: process.cwd(), todos: [], allow },
  });
  if (positionals.length > 0) return (await work(agent, positionals.join(" "))) ? 0 : 1;
  for (let task = await ask("> "); task !== undefined; task = await ask("> ")) if (task) await work(agent, task);
  return 0;
}

try {
  process.exit(await main());
} catch (error) {
  console.error(error.message);
  process.exit(2);
}
