import { expect, it, onTestFinished, vi } from "vitest";
import { z } from "zod";
import * as library from "../../src/agent/library.ts";
import { call } from "../support/fake-models.ts";
import { createJournal, DONE, startRig } from "./rig.ts";

const { Agent, tool } = library;
const toolThat = (name, run) => tool({ name, description: "", schema: z.object({}), run });

it("exports these names and no others", () => {
  expect(Object.keys(library).sort()).toEqual(["Agent", "createModel", "failed", "scriptModel", "tool"]);
});

it("streams events, hands tools their context, remembers earlier runs and adds up usage", async () => {
  const { fake, seen } = await startRig("openai", [call("count"), { text: "One." }, { text: "Still one." }]);
  for (const name of ["ANTHROPIC_API_KEY", "DEFAULT_MODEL"]) vi.stubEnv(name, "");
  for (const [name, value] of Object.entries(fake.settings)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
  const agent = new Agent({ mode: "cli", context: { n: 0 }, tools: [toolThat("count", (_, it) => `n=${++it.n}`)] });
  const events = await Array.fromAsync(agent.stream("Count."));
  expect(events.map((event) => event.type)).toEqual(["reply", "call", "result", "reply", "end"]);
  expect(await agent.run("And now?")).toMatchObject({ message: "Still one." });
  expect(seen().text).toBe("Count.\n\nn=1\nOne.\nAnd now?");
  expect(agent.usage.outputTokens).toBe(150);
});

it("stops when the reader leaves, and does not run the interrupted call again", async () => {
  const { model, seen } = await startRig("anthropic", [call("hang"), DONE]);
  const signals = [];
  const agent = new Agent({
    model,
    tools: [toolThat("hang", (_, __, signal) => new Promise(() => signals.push(signal)))],
  });
  for await (const event of agent.stream("Go.")) {
    await expect(agent.run("Meanwhile.")).rejects.toThrow("running already");
    if (event.type === "call") break;
  }
  expect(await agent.run("Go on.")).toMatchObject({ stop: "done" });
  expect(signals.map((signal) => signal.aborted)).toEqual([true]);
  expect(seen().news).toMatch(/Interrupted.*Go on/s);
});

it("throws an abort from the stream", async () => {
  const { model } = await startRig("anthropic", [DONE]);
  const signal = AbortSignal.abort(new Error("Stopped."));
  await expect(Array.fromAsync(new Agent({ model }).stream("Go.", { signal }))).rejects.toThrow("Stopped.");
});

it("suspends for a person, and carries on from its journal in another agent", async () => {
  const { model, seen } = await startRig("google", [call("ask"), DONE]);
  const options = {
    model,
    journal: createJournal(),
    tools: [toolThat("ask", () => ({ stop: "suspend", value: "Code?" }))],
  };
  expect(await new Agent(options).run("Log in.")).toEqual({ stop: "suspend", value: "Code?" });
  expect(await new Agent(options).run("4711")).toMatchObject({ stop: "done" });
  expect(seen().news).toMatch(/next message holds the answer.*4711/s);
});

it("names what is wrong with its options", async () => {
  const { model, tools } = await startRig("anthropic", []);
  expect(() => new Agent({ model, tools: [...tools, ...tools] })).toThrow("Two tools are named echo");
  expect(() => new Agent({ model, outputSchema: { type: "text" } })).toThrow("#/type");
  expect(() => new Agent({ model: "acme/x" })).toThrow("unknown provider");
  await expect(new Agent({ model }).run(" ")).rejects.toThrow("empty");
});
