import { onTestFinished } from "vitest";
import { z } from "zod";
import { createModel, doneTool, History, runAgent, tool } from "../../src/agent/index.ts";
import { call, startFakeModel } from "../support/fake-models.ts";

export const IMAGE = { mediaType: "image/png", base64: "A".repeat(4000) };
/** The header of a PNG of 100 × 9000 pixels. */
export const TALL_PNG = Buffer.from("89504e470d0a1a0a0000000d494844520000006400002328080200000000000000", "hex");
const ODD_IMAGES = {
  tall: { mediaType: "image/png", base64: TALL_PNG.toString("base64") },
  bmp: { ...IMAGE, mediaType: "image/bmp" },
  gif: { ...IMAGE, mediaType: "image/gif" },
};
export const DONE = call("done", { message: "Finished." });
export const AT_ONCE = { "retry-after": "0" };

/** A journal that keeps JSON, as a database does. */
export function createJournal() {
  const rows = [];
  return { rows, load: () => rows.map((row) => JSON.parse(row)), save: (entry) => rows.push(JSON.stringify(entry)) };
}

function createTools(ran) {
  const echo = tool({
    name: "echo",
    description: "Gives back its result.",
    schema: z.looseObject({ text: z.string(), image: z.boolean().optional() }),
    run(args) {
      ran.push(args.text);
      return { ...args, image: args.image ? IMAGE : ODD_IMAGES[args.odd] };
    },
  });
  const page = tool({
    name: "page",
    description: "Reads a large page.",
    ephemeral: 2,
    schema: z.object({ n: z.number() }),
    run: ({ n }) => ({ text: `page ${n}\n${'link "Row" [ref=e1]\n'.repeat(600)}`, brief: `Read page ${n}.` }),
  });
  return [echo, page, doneTool()];
}

/** An agent on the real SDK of a provider, against its fake. `decide` may be a list of decisions, the last repeating. */
export async function startRig(provider, decide, { model: name, modelOptions, settings, account, ...defaults } = {}) {
  let asked = 0;
  const next = () => decide[Math.min(asked++, decide.length - 1)];
  const fake = await startFakeModel(provider, Array.isArray(decide) ? next : decide, account);
  onTestFinished(fake.stop);
  const journal = createJournal();
  new History(journal).append({ kind: "user", text: "The task." });
  const [ran, events] = [[], []];
  const model = createModel(name ?? fake.model, { ...fake.settings, ...settings }, modelOptions);
  const base = { model, system: "The system prompt.", tools: createTools(ran), context: undefined, ...defaults };
  return {
    fake,
    model,
    journal,
    ran,
    events,
    tools: base.tools,
    seen: () => fake.requests.at(-1).view,
    refusals: () => fake.requests.flatMap((request) => request.refused ?? []),
    ofType: (type) => events.filter((event) => event.type === type),
    /** Each run loads the history anew, as after a restart. */
    run: (options = {}) =>
      runAgent({ ...base, history: new History(journal), onEvent: (event) => events.push(event), ...options }),
  };
}
