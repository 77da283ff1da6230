import * as fc from "fast-check";
import { expect, it } from "vitest";
import { refuseLoosening, tighten } from "../../../src/durable/keys/policy.ts";
import { isOnDomains } from "../../../src/protocol/domains.ts";
import { KeyPolicy } from "../../../src/protocol/keys.ts";
import { CreateRequest } from "../../../src/protocol/requests.ts";

const WRITES = ["allow", "ask", "none"];
const some = (...values) => fc.subarray(values, { minLength: 1 });
const fields = fc.record(
  {
    writes: fc.constantFrom(...WRITES),
    approve: some({ action: "Pay" }, { url: "shop.example", ignore_fields: ["total"] }),
    allow: some({ action: "Search" }, { action: "*" }),
    on_doubt: fc.constantFrom("block", "warn"),
    allowed_domains: some("shop.example", "eu.shop.example", "bank.example"),
    deny_tools: some("cdp", "evaluate"),
    limits: fc.record({ max_steps: fc.integer({ min: 1, max: 200 }), max_cost_usd: fc.constantFrom(1, 5, null) }),
    instructions: fc.constantFrom("Be brief.", "Never pay."),
    save_profile: fc.constantFrom(true, false, "always"),
    ignore_https_errors: fc.boolean(),
  },
  { requiredKeys: [] },
);

it("never leaves a request looser than its policy or than it was, whatever a routine holds", async () => {
  let bound = 0;
  const property = fc.property(fields, fields, (ours, theirs) => {
    const policy = KeyPolicy.parse({ writes: "allow", ...ours });
    const request = CreateRequest.parse({ task: "-", ...theirs });
    let run;
    try {
      run = tighten(policy, request);
    } catch (error) {
      return void expect(error.message).toMatch(/allows none of them/);
    }
    bound++;
    refuseLoosening(policy, run);
    expect(tighten(policy, run)).toEqual(run);
    for (const { writes = "allow", deny_tools = [], allowed_domains, limits, instructions = "" } of [policy, request]) {
      expect(WRITES.indexOf(run.writes ?? "allow")).toBeGreaterThanOrEqual(WRITES.indexOf(writes));
      expect(run.deny_tools).toEqual(expect.arrayContaining(deny_tools));
      if (allowed_domains) expect(run.allowed_domains.every((own) => isOnDomains(own, allowed_domains))).toBe(true);
      for (const name of ["max_steps", "max_cost_usd"])
        expect(run.limits[name] ?? Infinity).toBeLessThanOrEqual(limits?.[name] ?? Infinity);
      expect(run.instructions ?? "").toContain(instructions);
    }
    expect(run.approve).toEqual(expect.arrayContaining(policy.approve ?? []));
    expect(run.approve.length).toBeGreaterThanOrEqual(request.approve.length);
  });
  await fc.assert(property, { seed: 16, numRuns: 1000 });
  expect(bound).toBeGreaterThan(800);
});
