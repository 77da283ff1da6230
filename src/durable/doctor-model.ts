// A short session with a real model: the real loop and tools, and results that are made up.
import { type Call, doneTool, type Entry, History, type Model, runLoop, toParameters, within } from "../agent/index.ts";
import { BROWSER_PROMPT, browserTools } from "../browser/tools/index.ts";
import { runCode } from "./session/program/tool.ts";
import { ASK_HUMAN } from "./session/run/ask-human.ts";
import { CONFIRM_ACTION } from "./session/writes/evidence.ts";

/** The client waits 60 s for the whole diagnosis. */
export const EXCHANGE_MS = 50_000;
const MAX_ATTEMPTS = 3;
const PAGE = `heading "A check of the connection"\n${'link "A row of the page" [ref=e1]\n'.repeat(20)}`;
const YELLOW = {
  mediaType: "image/png",
  base64:
    "iVBORw0KGgoAAAANSUhEUgAAAOAAAADgAQMAAAAg4/iiAAAAA1BMVEX/6wCkaCMQAAAAHUlEQVR42u3BMQEAAADCoPVPbQZ/oAAAAAAAAHgMGWAAAQrTbh4AAAAASUVORK5CYII=",
};

const TURNS = [
  { about: "a call of a tool", text: "This is a check of the connection. Call read_page, and nothing else." },
  { about: "a tool's result", text: "Now call screenshot, and nothing else." },
  {
    about: "an image and an edited history",
    text: "Now call done. Its message is the English name of the colour that fills the screenshot.",
  },
];

function listTools() {
  const own = [ASK_HUMAN, CONFIRM_ACTION].map((it) => ({ ...it, parameters: toParameters(it.name, it.schema) }));
  const listed = browserTools.filter(({ isUnlisted }) => !isUnlisted);
  return [...listed, runCode, ...own, doneTool()];
}

/** Gives a line on what it saw, or throws one that names the turn and the cause. */
export async function probeModel(model: Model): Promise<string> {
  const entries: Entry[] = [];
  const history = new History({ load: () => [], save: (entry) => entries.push(entry) });
  const prompt = { system: BROWSER_PROMPT, tools: listTools() };
  const startedAt = Date.now();

  /** Runs the loop for one reply with calls. It gives the first of them, whichever tool that names. */
  async function takeTurn(index: number, signal: AbortSignal): Promise<Call> {
    const { about, text = "" } = TURNS[index] ?? {};
    const fail = (cause: string) => new Error(`Turn ${index + 1} of ${TURNS.length}, with ${about}: ${cause}`);
    let retried = "";
    history.append({ kind: "user", text });
    const end = await runLoop<{ stop: "called"; call: Call }>({
      ...{ ...prompt, model, history, signal },
      executeCall: async (call) => ({ stop: "called", call }),
      onEvent(event) {
        if (event.type !== "retry") return;
        if (event.attempt >= MAX_ATTEMPTS) throw new Error(event.reason);
        retried = ` ${event.reason}`;
      },
    }).catch((error: unknown) => {
      throw fail(signal.aborted ? `No answer in ${EXCHANGE_MS / 1000} s.${retried}` : Object(error).message);
    });
    if (end.stop !== "called") throw fail(end.message);
    if (typeof end.call.args === "string") throw fail("The arguments of its call were not JSON.");
    for (const extra of history.unansweredCalls().slice(1)) history.answer(extra, { text: "Not run." });
    return end.call;
  }

  const last = await within(EXCHANGE_MS).run(async (signal) => {
    history.answer(await takeTurn(0, signal), { text: PAGE }, { ephemeral: 0 });
    history.answer(await takeTurn(1, signal), { text: "Screenshot.", image: YELLOW });
    // The page shrinks to a line, under the reasoning of the reply that came after it.
    history.append({ kind: "blank" });
    return takeTurn(2, signal);
  });
  return judge(model, entries, last, Date.now() - startedAt);
}

function judge({ name }: Model, entries: Entry[], last: Call, ms: number): string {
  const refusal = entries.find((entry) => entry.kind === "drop_images")?.reason;
  // Only among compatible models are there some that take no images. From the others, a refusal is a fault.
  if (refusal && !name.startsWith("compatible/")) throw new Error(`The image was refused. ${refusal}`);
  if (!refusal && !/yellow/i.test(JSON.stringify(last.args))) {
    const advice = 'Its server may drop images without saying so. If so, give sessions "deny_tools": ["screenshot"].';
    throw new Error(`It took the image, but did not name its colour. ${advice}`);
  }
  const usages = entries.flatMap((entry) => (entry.kind === "reply" ? entry.usage : []));
  const sum = (key: "inputTokens" | "cachedInputTokens" | "outputTokens") =>
    usages.reduce((total, usage) => total + usage[key], 0);
  const tokens = `${sum("inputTokens")} tokens in, ${sum("cachedInputTokens")} of them cached, and ${sum("outputTokens")} out`;
  const remarks = [
    `It called tools in ${TURNS.length} turns, also after an edit of the history, in ${(ms / 1000).toFixed(1)} s: ${tokens}.`,
    refusal ? `It takes no images, so sessions go on without them. ${refusal}` : "It read an image.",
    entries.some((entry) => entry.kind === "blank" && entry.reasoning) &&
      "Its earlier reasoning was refused, so sessions drop that and ask again.",
    usages.some(({ inputTokens }) => inputTokens === 0) &&
      "Its server counts no tokens, so max_tokens and max_cost_usd cannot be enforced.",
    usages.some(({ costUsd }) => costUsd === null) && "It has no price, so max_cost_usd needs MODEL_PRICES.",
  ];
  return remarks.filter(Boolean).join(" ");
}
