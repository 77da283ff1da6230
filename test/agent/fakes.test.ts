import { expect, it } from "vitest";
import { isSigned, Refused } from "../support/dialects/dialect.ts";
import { call, DIALECTS } from "../support/fake-models.ts";
import { DONE, startRig } from "./rig.ts";

// The adapters' tests mean something only if the fakes refuse. Each row breaks one rule in a request that passed.
const BREAKS = {
  anthropic: {
    "a missing result": (it) => it.messages[2].content.pop(),
    "an orphan result": (it) => it.messages[1].content.pop(),
    "text before a result": (it) => it.messages[2].content.unshift({ type: "text", text: "Hi" }),
    "a forged signature": (it) => Object.assign(it.messages[1].content[0], { thinking: "Edited." }),
    "an edit without drop_block": (it) => Object.assign(it, { system: "Edited.", thinking: undefined }),
    "drop_block on an older model": (it) => Object.assign(it, { model: "claude-haiku-4-5" }),
    "anyOf at the root": (it) => Object.assign(it.tools[0].input_schema, { anyOf: [] }),
    "an image in an error": (it) => Object.assign(it.messages[2].content[0], { is_error: true }),
    "a forced tool": (it) => Object.assign(it, { tool_choice: { type: "any" } }),
    "a temperature": (it) => Object.assign(it, { temperature: 0 }),
    "a thinking budget": (it) => Object.assign(it, { thinking: { type: "enabled", budget_tokens: 2000 } }),
    "empty text": (it) => it.messages[0].content.push({ type: "text", text: "" }),
    "a prefill": (it) => it.messages.push({ role: "assistant", content: "{" }),
  },
  openai: {
    "a missing output": (it) => it.input.pop(),
    "an orphan output": (it) => it.input.splice(4, 1),
    "a call without its reasoning": (it) => it.input.splice(2, 1),
    "reasoning without its follower": (it) => it.input.splice(3),
    "forged reasoning": (it) => Object.assign(it.input[2], { encrypted_content: "x" }),
    "a loose schema in strict mode": (it) => delete it.tools[0].strict,
    "a temperature": (it) => Object.assign(it, { temperature: 0 }),
  },
  google: {
    "too few responses": (it) => it.contents[2].parts.pop(),
    "a response without its id": (it) => delete it.contents[2].parts[0].functionResponse.id,
    "a missing signature": (it) => delete it.contents[1].parts[0].thoughtSignature,
    "a forged signature": (it) => Object.assign(it.contents[1].parts[0], { thoughtSignature: "x" }),
    "the old parameters field": (it) => Object.assign(it.tools[0].functionDeclarations[0], { parameters: {} }),
    "a thinking budget": (it) => Object.assign(it, { generationConfig: { thinkingConfig: { thinkingBudget: 1 } } }),
    "a penalty": (it) => Object.assign(it, { generationConfig: { presencePenalty: 1 } }),
  },
  compatible: {
    "a missing result": (it) => it.messages.splice(4, 1),
    "a user message between results": (it) => it.messages.splice(4, 0, it.messages.pop()),
    "an image in a tool message": (it) => Object.assign(it.messages[3], { content: it.messages.at(-1).content }),
    "forged reasoning": (it) => Object.assign(it.messages[2].reasoning_details[0], { data: "x" }),
    "a reference that leads nowhere": (it) => Object.assign(it.tools[0].function.parameters, { $ref: "#/$defs/a" }),
  },
};

it.each(Object.keys(BREAKS))("the fake of %s refuses each broken rule", async (provider) => {
  const calls = [true, false].flatMap((image) => call("echo", { text: "a", image }).calls);
  const rig = await startRig(provider, [{ calls }, DONE]);
  expect(await rig.run()).toMatchObject({ stop: "done" });
  const { body, headers } = rig.fake.requests[1];
  for (const [name, change] of Object.entries(BREAKS[provider])) {
    const broken = structuredClone(body);
    change(broken);
    expect(() => DIALECTS[provider].read(broken, headers, isSigned), name).toThrow(Refused);
  }
});
