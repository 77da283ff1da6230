// test/fixtures/public-api.txt lists what has been released, one fact a line. No line may ever stop being true.
// To add new facts to it: EXTEND_API=1 npm test -- test/public-api.test.ts
import { readFileSync, writeFileSync } from "node:fs";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, it } from "vitest";
import { Agent } from "../src/agent/library.ts";
import { EXIT } from "../src/cli/failure.ts";
import { program } from "../src/cli/program.ts";
import { Batches } from "../src/client/batches.ts";
import { Belay } from "../src/client/index.ts";
import { Keys, Routines, Schedules, Secrets } from "../src/client/stored.ts";
import { ERROR_STATUS, RUN_ERROR_CODES } from "../src/protocol/errors.ts";
import { SETTING_NAMES } from "../src/protocol/settings.ts";
import { call } from "./support/fake-models.ts";
import { useRig } from "./support/rig.ts";

const FIXTURE = "test/fixtures/public-api.txt";
const rig = useRig({ blank: true });

/** What a caller sends may never need more, and what it gets may never hold less. */
function* describeSchema(name, schema, sent) {
  const variants = schema.oneOf ?? schema.anyOf ?? [];
  const types = [schema, ...variants].flatMap(({ type, $ref }) => $ref?.split("/").at(-1) ?? type ?? []);
  if (sent) yield* types.map((type) => `${name} takes ${type}`);
  else yield `${name} is ${[...new Set(types)].sort().join(" or ") || "anything"}`;
  yield* (schema.enum ?? []).map((value) => `${name} may be ${value}`);
  if (schema.default !== undefined && typeof schema.default !== "object")
    yield `${name} is ${schema.default} by default`;
  if (sent && schema.properties) yield `${name} needs only [${schema.required ?? ""}]`;
  for (const [field, part] of Object.entries(schema.properties ?? {})) {
    const mayLack = !sent && !schema.required?.includes(field);
    yield* describeSchema(`${name}.${field}${mayLack ? "?" : ""}`, part, sent);
  }
  for (const part of [schema.items, schema.additionalProperties])
    if (part?.type || part?.anyOf || part?.$ref) yield* describeSchema(`${name}[]`, part, sent);
  for (const variant of variants.filter(({ properties }) => properties)) {
    const tag = (variant.properties.type ?? variant.properties.kind)?.const;
    if (tag || variants.some(({ type }) => type === "null"))
      yield* describeSchema(`${name}(${tag ?? "set"})`, variant, sent);
  }
}

function* describeHttp({ paths, components }) {
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, { operationId, parameters, requestBody, responses }] of Object.entries(methods)) {
      const route = `route ${method.toUpperCase()} ${path}`;
      const listMedia = ({ content = { nothing: {} } }) =>
        Object.entries(content).map(([type, { schema }]) => schema?.$ref.split("/").at(-1) ?? type);
      yield `${route} is named ${operationId}`;
      yield* parameters.filter((given) => given.in !== "path").map(({ name }) => `${route} reads ${name}`);
      if (requestBody) yield* listMedia(requestBody).map((media) => `${route} takes ${media}`);
      for (const [status, reply] of Object.entries(responses))
        if (status < 400) yield* listMedia(reply).map((media) => `${route} gives ${status} ${media}`);
    }
  }
  for (const [name, schema] of Object.entries(components.schemas)) {
    yield* describeSchema(`shape ${name}`, schema, schema.additionalProperties === false || name === "StorageState");
  }
}

async function describeMcp({ url, key }) {
  const client = new Client({ name: "test", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", url), { requestInit }));
  const { tools } = await client.listTools();
  await client.close();
  const fields = (schema) => Object.keys(schema?.properties ?? {});
  return tools.flatMap(({ name, inputSchema, outputSchema }) => [
    `mcp ${name} needs only [${inputSchema.required ?? ""}]`,
    ...fields(inputSchema).map((field) => `mcp ${name} takes ${field}`),
    ...fields(outputSchema).map((field) => `mcp result has ${field}`),
  ]);
}

function describeCli(parent, prefix = "cli") {
  return parent.commands.flatMap((command) => {
    const name = `${prefix} ${command.name()}`;
    const flags = command.helpInformation().match(/(?<=^ {2}(-\w, )?)--[a-z-]+/gm);
    return [...flags.map((flag) => `${name} ${flag}`), ...describeCli(command, name)];
  });
}

function describeExports(name, path, ...classes) {
  const lists = readFileSync(path, "utf8").match(/(?<=^export (type )?\{)[^}]+/gm);
  const members = classes.flatMap((type) =>
    Object.getOwnPropertyNames(type.prototype).map((member) => `${type.name}.${member}`),
  );
  return [...lists.join().match(/\b(?!type\b)\w+/g), ...members].map((exported) => `export ${name} ${exported}`);
}

it("keeps everything that was ever released, and records what is new", async () => {
  const { service, model } = rig;
  // Scripts store the names and arguments of the model's tools.
  await rig.start({ task: rig.play(() => call("done", { message: "Seen" })) });
  const { tools } = model.requests[0].body;
  const facts = new Set([
    ...describeHttp((await service.api("GET", "/openapi.json")).body),
    ...(await describeMcp(service)),
    ...describeCli(program),
    ...describeExports("belay-browser", "src/client/index.ts", Belay, Routines, Batches, Schedules, Secrets, Keys),
    ...describeExports("belay-browser/agent", "src/agent/library.ts", Agent),
    ...tools.flatMap(({ name, input_schema }) => [...describeSchema(`tool ${name}`, input_schema, true)]),
    ...Object.entries(ERROR_STATUS).map(([code, status]) => `refusal ${code} is ${status}`),
    ...RUN_ERROR_CODES.map((code) => `run error ${code}`),
    ...Object.entries(EXIT).map(([name, code]) => `cli exit ${name} is ${code}`),
    ...SETTING_NAMES.map((name) => `setting ${name}`),
  ]);
  const released = new Set(readFileSync(FIXTURE, "utf8").match(/.+/g));
  const current = [...facts];
  // A shape that has come to need fewer fields still needs only those that it was released with.
  const isMet = (fact: string) => {
    const [, shape, fields] = /^(.* needs only) \[(.*)\]$/.exec(fact) ?? [];
    const now = shape && current.find((other) => other.startsWith(`${shape} [`));
    return now && (now.slice(shape.length).match(/\w+/g) ?? []).every((field) => fields.split(",").includes(field));
  };
  for (const fact of released) if (!facts.has(fact) && isMet(fact)) facts.add(fact);
  expect([...released.difference(facts)], "These were released, and must stay true").toEqual([]);
  if (process.env.EXTEND_API) writeFileSync(FIXTURE, `${[...facts].sort().join("\n")}\n`);
  else
    expect(
      [...facts.difference(released)],
      "These are new. If they are meant to last for ever, run with EXTEND_API=1",
    ).toEqual([]);
});
