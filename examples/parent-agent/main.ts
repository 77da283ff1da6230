// An agent that delegates browser work to Belay. It answers plain questions itself, and passes the rest to its person.
//   BELAY_URL=… BELAY_API_KEY=… ANTHROPIC_API_KEY=… node examples/parent-agent/main.ts "Order two blue mugs from …"
// Outside this repository, import from "belay-browser/agent" and "belay-browser".
import { z } from "zod";
import { Agent, tool } from "../../src/agent/library.ts";
import { Belay, type Session } from "../../src/client/index.ts";

const belay = new Belay({ url: process.env.BELAY_URL ?? "127.0.0.1:8787", key: process.env.BELAY_API_KEY ?? "" });

/** Waits until there is something for the parent's model: an outcome, or a question that holds no secret. */
async function report(session: Session): Promise<string> {
  let passedOn: string | undefined;
  for (;;) {
    const { id, status, interrupt, result, error, last_seq } = session;
    if (result || error || status === "cancelled") return JSON.stringify({ status, result, error });
    if (interrupt?.kind === "question" && interrupt.fields.every(({ type }) => type !== "secret")) {
      const { safe_point_id, message, fields } = interrupt;
      return JSON.stringify({ id, safe_point_id, question: message, fields });
    }
    if (interrupt && interrupt.safe_point_id !== passedOn) {
      console.log(`${interrupt.message}\nPlease open ${interrupt.respond_url}`);
      passedOn = interrupt.safe_point_id;
    }
    session = await belay.get(id, { wait: 60, after: last_seq });
  }
}

const browse = tool({
  name: "browse",
  description: "Has a browser agent do a whole task on a website. It may come back with a question.",
  schema: z.object({ task: z.string(), start_url: z.string() }),
  // The policy is not the model's to choose: each action that writes waits for the person.
  run: async (request) => report(await belay.create({ ...request, writes: "ask" })),
});

const answer = tool({
  name: "answer",
  description: "Answers the browser agent's question, with one value for each field's name.",
  schema: z.object({ id: z.string(), safe_point_id: z.string(), values: z.record(z.string(), z.unknown()) }),
  run: async ({ id, safe_point_id, values }) => report(await belay.respond(id, safe_point_id, values)),
});

const system = "You run errands. Never guess an answer. Tell your person each of a result's warnings.";
const agent = new Agent({ system, tools: [browse, answer] });
const outcome = await agent.run(process.argv.slice(2).join(" "));
console.log("message" in outcome ? outcome.message : outcome.value);
process.exitCode = outcome.stop === "done" && outcome.success ? 0 : 1;
