// Makes an ordinary create request from a routine and the request that names it.
import { isSame } from "../../crypto/ids.ts";
import { isOnDomains } from "../../protocol/domains.ts";
import { parseOrRefuse, refuseField } from "../../protocol/errors.ts";
import { CreateRequest } from "../../protocol/requests.ts";
import { type Definition, pickGiven } from "./definition.ts";
import { createInputChecker, fillTemplates } from "./input.ts";

type Fields = Omit<CreateRequest, "routine" | "input">;
type Given = { [Name in keyof Fields]-?: NonNullable<Fields[Name]> };
/** Gives the run's value of a field, or refuses. */
type Merge<Name extends keyof Fields> = (given: Given[Name], routine: Fields) => Fields[Name];

const STRICTNESS = ["allow", "ask", "none"];
const CEILINGS = ["max_steps", "max_seconds", "max_tokens", "max_cost_usd"] as const;
const ADVICE = "Change the routine instead";

const replace = <Value>(given: Value) => given;

/** What a run may set. It can add to the routine's policy and never take from it, and all else is the routine's alone. */
const MERGES: { [Name in keyof Fields]?: Merge<Name> } = {
  model: replace,
  viewport: replace,
  locale: replace,
  timezone: replace,
  geolocation: replace,
  // This differs from its default only in the stricter direction.
  approvals_by: replace,
  save_profile: (given, { save_profile }) =>
    given === "always" && save_profile !== "always"
      ? refuseField("save_profile", `may only be stricter. ${ADVICE}`)
      : given,
  metadata: (given, { metadata }) => ({ ...metadata, ...given }),
  files: (given, { files }) => [...files, ...given],
  approve: (given, { approve }) => [...approve, ...given],
  deny_tools: (given, { deny_tools }) => [...new Set([...deny_tools, ...given])],
  instructions: (given, { instructions }) => (instructions ? `${instructions}\n\n${given}` : given),
  profile: (given, { profile }) => (profile ? refuseField("profile", `the routine has its own. ${ADVICE}`) : given),
  writes(given, { writes = "allow" }) {
    if (STRICTNESS.indexOf(given) >= STRICTNESS.indexOf(writes)) return given;
    return refuseField("writes", `the routine has "${writes}", and a run may only be stricter`);
  },
  allowed_domains(given, { allowed_domains }) {
    const beyond = allowed_domains && given.find((domain) => !isOnDomains(domain, allowed_domains));
    return beyond ? refuseField("allowed_domains", `the routine does not allow ${beyond}`) : given;
  },
  limits(given, { limits }) {
    const raised = CEILINGS.find((name) => name in given && (given[name] ?? Infinity) > (limits[name] ?? Infinity));
    if (raised) refuseField(`limits.${raised}`, `the routine has ${limits[raised]}, and a run may only have less`);
    return { ...limits, ...given };
  },
  secrets(given, { secrets }) {
    const taken = Object.keys(given).find((name) => Object.hasOwn(secrets, name));
    return taken ? refuseField(`secrets.${taken}`, `the routine has its own. ${ADVICE}`) : { ...secrets, ...given };
  },
  start_url(given, { start_url = given }) {
    const { origin } = new URL(start_url);
    return new URL(given).origin === origin
      ? given
      : refuseField("start_url", `must be on ${origin}, as the routine's`);
  },
  webhook(given, { approvals_by }) {
    return approvals_by === "any" ? given : refuseField("webhook", "the routine's own gets the links for approval");
  },
};

export function makeRunRequest(definition: Definition, request: CreateRequest): CreateRequest {
  const { routine: _, input: givenInput = {}, ...given } = pickGiven(request);
  const checked = createInputChecker(definition)(givenInput);
  if ("fault" in checked) {
    const { field, cause } = checked.fault;
    refuseField(field === null ? "input" : `input.${field}`, cause);
  }
  const { input_schema, unique_by, learn, ...fields } = definition;
  const routine = { ...fields, ...fillTemplates(definition, checked.input) };
  const merged = Object.entries(given).map(([name, value]) => {
    if (isSame(value, Reflect.get(routine, name))) return [name, value];
    const merge = Reflect.get(MERGES, name) ?? refuseField(name, `cannot be set for one run of a routine. ${ADVICE}`);
    return [name, merge(value, routine)];
  });
  return parseOrRefuse(CreateRequest, { ...routine, ...Object.fromEntries(merged), input: checked.input });
}
