import { z } from "zod";
import { toParameters } from "../../../agent/index.ts";
import { browserTools, DATA_TOOLS_PROMPT } from "../../../browser/tools/index.ts";
import { Code } from "../../../protocol/requests.ts";

/** What a program has as functions. */
export const PROGRAM_TOOLS = [...browserTools.map(({ name }) => name), "ask_human", "confirm_action", "done"];

export const PROGRAM_GUIDE = `The code is the body of an async function. It runs outside the page, with no DOM, fetch, timers or URL. Each tool is an async function of the same one argument, where on: {role, name?, in?, nth?} stands for ref. \`in\` is text of the element's row, card or dialog. A call throws if it fails, or if \`on\` matches no element or several. evaluate gives its value, and ask_human the answer. \`input\` holds the task's inputs. A secret's placeholder must stand whole in a string literal.
${DATA_TOOLS_PROMPT}
await fill({on: {role: "textbox", name: "Search"}, value: "ann"}); await click({on: {role: "link", name: "Edit", in: "ann"}});`;

export const RunCodeArgs = z.object({ code: Code });

/** The model's view of the tool. `Programs` carries it out. */
export const runCode = {
  name: "run_code",
  description: `Runs JavaScript that calls the tools, and gives what it returns. Use it for many like steps in one turn, such as paging through a table. ${PROGRAM_GUIDE}`,
  parameters: toParameters("run_code", RunCodeArgs),
};
