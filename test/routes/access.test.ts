import { beforeAll, expect, it } from "vitest";
import { useRig } from "../support/rig.ts";
import { ask } from "../support/steps.ts";

const rig = useRig({ blank: true, entry: "test/support/faulty-worker.ts" });
const OPEN = /^GET \/(healthz|openapi\.json|assets\/.+)?$/;
let session, file, routes, tokens;

beforeAll(async () => {
  session = await rig.start({ task: "Quite private", script: [ask("takeover", "Rather secret")] });
  file = (await rig.api("POST", "/v1/files?name=a.txt", "bytes")).body;
  await rig.api("PUT", "/v1/profiles/login", { cookies: [] });
  routes = (await rig.api("GET", "/test/state")).body.routes;
  const urls = { h: session.interrupt.respond_url, e: session.links.events, w: session.links.watch };
  tokens = Object.fromEntries(Object.entries(urls).map(([path, url]) => [path, url.split("/").at(-1)]));
});

/** Calls a route with a body that its owner could use. */
function visit(route, key, token = "") {
  const [method, pattern] = route.split(" ");
  const path = pattern
    .replace("/files/:id", `/files/${file.id}`)
    .replace("/profiles/:name", "/profiles/login")
    .replace(":id", session.id)
    .replace(":token", token)
    .replace(":name", "1.jpg")
    .replace("/:n/", "/1/");
  const { safe_point_id } = session.interrupt;
  const bodies = {
    respond: { safe_point_id, answer: {} },
    resume: { safe_point_id },
    messages: { text: "x" },
    [token]: { answer: {} },
  };
  return rig.api(method, path, method === "GET" ? undefined : (bodies[path.split("/").at(-1)] ?? {}), { key });
}

const linkRoutes = () => routes.filter((route) => route.includes(":token"));
const keyRoutes = () => routes.filter((route) => !route.includes(":token") && !OPEN.test(route));

async function expectUntouched() {
  expect(await rig.get(session)).toMatchObject({
    status: "waiting_human",
    interrupt: { answered: false },
    last_seq: session.last_seq,
  });
}

it("refuses every route without a key, with a wrong one, and with a link's token as one", async () => {
  expect(keyRoutes().length).toBeGreaterThan(24);
  for (const route of keyRoutes()) {
    for (const key of [null, `${rig.service.key}x`, ...Object.values(tokens)]) {
      expect([route, (await visit(route, key)).status]).toEqual([route, 401]);
    }
  }
  await expectUntouched();
});

it("shows another owner nothing", async () => {
  const owned = keyRoutes().filter((route) => /:(id|name)/.test(route) && !route.startsWith("PUT"));
  expect(owned.length).toBeGreaterThan(16);
  for (const route of owned) expect([route, (await visit(route, rig.service.otherKey)).status]).toEqual([route, 404]);
  const theirs = { key: rig.service.otherKey };
  expect((await rig.api("GET", "/v1/profiles", undefined, theirs)).body).toEqual({ profiles: [] });
  expect((await rig.api("POST", "/v1/sessions", { task: "x", files: [file.id] }, theirs)).status).toBe(400);
  await expectUntouched();
});

it("takes each link for its own purpose only, and no altered one", async () => {
  expect(linkRoutes().length).toBeGreaterThan(11);
  for (const route of linkRoutes()) {
    const purpose = route.split("/")[1];
    const own = tokens[purpose];
    const altered = [0, 1, 2, 3].map((part) =>
      own
        .split(".")
        .map((text, at) => (at === part ? `${text}0` : text))
        .join("."),
    );
    for (const token of [...Object.values(tokens).filter((token) => token !== own), ...altered, own.slice(0, -1)]) {
      const { status, body } = await visit(route, rig.service.key, token);
      expect([route, status]).toEqual([route, 404]);
      expect(JSON.stringify(body)).not.toMatch(/private|Rather secret|ses_/);
    }
  }
  await expectUntouched();
});

it("never reveals an answer link through a read-only one, nor any token in the log", async () => {
  const readable = linkRoutes().filter((route) => /^GET \/[ew]\//.test(route) && !route.includes("screenshots"));
  for (const route of readable) {
    const { status, body, headers } = await visit(route, null, tokens[route.split("/")[1]]);
    expect([route, status, headers.get("referrer-policy")]).toEqual([route, 200, "no-referrer"]);
    expect(JSON.stringify(body)).not.toMatch(/respond_url|\/h\//);
  }
  for (const token of Object.values(tokens)) expect(rig.service.logs()).not.toContain(token.split(".").at(-1));
});
