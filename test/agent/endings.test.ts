import { afterAll, afterEach, describe, expect, it } from "vitest";
import { call, startFakeModel } from "../support/fake-models.ts";
import { useRig, WAIT } from "../support/rig.ts";
import { AT_ONCE } from "./rig.ts";

// The compatible provider is only ever named in a request that is refused.
const unused = await startFakeModel("compatible", () => ({ status: 500 }));
afterAll(unused.stop);
const rig = useRig({ blank: true, settings: { COMPATIBLE_BASE_URL: unused.url } });
const run = (decide, request = {}) => rig.start({ task: rig.play(decide), ...request });

afterEach(() => rig.expectIdle());

it.each([
  ["auth", "model_auth", /Set ANTHROPIC_API_KEY/],
  ["quota", "model_quota", /Add credit/],
  ["unknown_model", "model_rejected", /Check the model's name/],
  ["overloaded", "model_unavailable", /Try again later/],
])(
  "makes a provider's refusal (%s) an error event that says what to do, and frees the slot",
  async (fail, code, advice) => {
    const events = await rig.events(await run(() => ({ fail, headers: AT_ONCE })));
    const error = { code, message: expect.stringMatching(advice), retryable: code === "model_unavailable" };
    expect(events.filter(({ type }) => type === "error")).toMatchObject([{ data: error }]);
    expect(events.at(-1).data.status).toBe("error");
  },
);

describe("a run's limits", () => {
  const working = ({ step, news, text }) =>
    news.includes("Go on.") ? call("done", { message: text }) : { text: `Found clue ${step}.`, ...call("tabs") };

  it.each([
    ["max_steps", 1],
    ["max_tokens", 100],
    ["max_cost_usd", 0.0001],
  ])("end it at %s with its progress, and a follow-up carries on", async (code, limit) => {
    const session = await run(working, { limits: { [code]: limit } });
    expect(session).toMatchObject({ step: 1, error: { code, progress: expect.stringContaining("Found clue 0.") } });
    const { body } = await rig.send(session, `messages${WAIT}&after=${session.last_seq}`, { text: "Go on." });
    expect(body).toMatchObject({ status: "completed", run: 2, result: { message: expect.stringContaining("clue 0") } });
  });

  it("end it at max_seconds while the model is silent", async () => {
    const session = await run(() => new Promise(() => {}), { limits: { max_seconds: 1 } });
    expect(session.error).toMatchObject({ code: "max_seconds" });
  });
});

it("ends on plain text in cli mode, and stalls on it in autonomous mode", async () => {
  const talking = () => ({ text: "It is done." });
  expect((await run(talking, { mode: "cli" })).result).toMatchObject({ message: "It is done.", success: true });
  expect(await run(talking)).toMatchObject({ step: 4, error: { code: "model_stalled" } });
});

it.each([
  [{ model: "acme/x" }, /model.*unknown provider/],
  [{ model: "openai/x" }, /model.*OPENAI_API_KEY/],
  [{ output_schema: { type: "text" } }, /output_schema.*#\/type/],
  [{ output_schema: { $ref: "#" } }, /output_schema.*leads back/],
  [{ model: "compatible/x", limits: { max_cost_usd: 1 } }, /max_cost_usd.*price/],
])("refuses %j before anything starts", async (request, cause) => {
  const { status, body } = await rig.api("POST", "/v1/sessions", { task: "Go.", ...request });
  expect([status, body.error.message]).toEqual([400, expect.stringMatching(cause)]);
});
