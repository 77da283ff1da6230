import { execFileSync } from "node:child_process";
import { createServer } from "node:https";
import { describe, expect, it, onTestFinished } from "vitest";
import { useRig } from "../support/rig.ts";
import { done } from "../support/steps.ts";

const PASSWORD = "pä55 word";
const HEADER = `Basic ${Buffer.from(`ann:${PASSWORD}`).toString("base64")}`;
const REPORT = `fetch("/seen?" + new URLSearchParams({ from: FROM, language: navigator.language,
  zone: Intl.DateTimeFormat().resolvedOptions().timeZone, number: (1234.5).toLocaleString() }))`;
const script = (from) => () =>
  new Response(REPORT.replace("FROM", `"${from}"`), { headers: { "content-type": "text/javascript" } });
const guarded = (body) => (request) =>
  request.headers.get("authorization") === HEADER
    ? body(request)
    : new Response("Denied", { status: 401, headers: { "www-authenticate": 'Basic realm="Staff", charset="UTF-8"' } });
const other = () => `http://localhost:${rig.site.port}`;

const rig = useRig({
  pages: {
    "/everywhere": () => `<script src=/page.js></script><iframe src=${other()}/frame></iframe><script>
      new Worker("/worker.js"); new SharedWorker("/shared.js"); navigator.serviceWorker.register("/service.js");
      navigator.geolocation.getCurrentPosition(({ coords }) => document.body.append("At " + coords.latitude))</script>`,
    "/frame": "<script src=/frame.js></script>",
    ...Object.fromEntries(
      ["page", "frame", "worker", "shared", "service"].map((from) => [`/${from}.js`, script(from)]),
    ),
    "/seen": "",
    "/staff": guarded(
      (request) =>
        `Hello ${request.headers.get("authorization")}<form method=post action=/order><button>Order</button></form>`,
    ),
    "/order": guarded(() => "Ordered"),
    "/in": `<script>sessionStorage.token = "t-1"; document.cookie = "trusted=1"</script>`,
    "/who": `<script>document.write("Token " + sessionStorage.token + " " + document.cookie)</script>`,
    "/framing": () => `<iframe src=${other()}/in></iframe>`,
    "/note": `<input aria-label=Note onchange="fetch('/note', { method: 'POST', body: this.value })">`,
  },
});
const refusal = async (body) =>
  (await rig.api("POST", "/v1/sessions", { script: [done("ok")], ...body })).body.error.message;
const at = (path) => rig.site.url + path;

it("has the caller's language, clock and place in every frame and worker, and after a restore", async () => {
  const seen = () => rig.site.requests.filter(({ path }) => path === "/seen");
  const expectAll = async (kinds) => {
    await expect
      .poll(() => kinds.every((kind) => seen().some(({ query }) => query.get("from") === kind)), { timeout: 20_000 })
      .toBe(true);
    const found = seen().map(
      ({ query, headers }) => `${[...query.values()]} ${headers.get("accept-language").split(",")[0]}`,
    );
    expect(found.sort()).toEqual(kinds.map((kind) => `${kind},de-DE,Asia/Tokyo,1.234,5 de-DE`));
    rig.site.requests.length = 0;
  };
  const session = await rig.start({
    ...{ locale: " de_DE.UTF-8", timezone: "asia/tokyo", geolocation: { latitude: 45, longitude: 9 } },
    start_url: at("/everywhere"),
    limits: { warm_seconds: 0 },
    code: `await wait({ text: "At 45" }); await evaluate({ expression: "navigator.serviceWorker.ready.then(() => 0)" });
      await ask_human({ kind: "approval", message: "On?" });
      await wait({ text: "At 45" }); await evaluate({ expression: "navigator.serviceWorker.ready.then(() => 0)" })`,
  });
  const kinds = ["frame", "page", "service", "shared", "worker"];
  await expectAll(kinds);
  await rig.expectIdle();
  expect((await rig.answer(session, { approved: true })).body.status).toBe("completed");
  await expectAll(kinds);
});

it("names the field of a setting that it does not know", async () => {
  expect(await refusal({ locale: "German please" })).toContain("locale");
  expect(await refusal({ timezone: "Mars/Olympus" })).toContain("timezone");
  expect(await refusal({ geolocation: { latitude: 91, longitude: 0 } })).toContain("latitude");
  expect(await refusal({ save_profile: "sometimes" })).toContain('"always"');
});

it("accepts a certificate of the caller's own only when it is told to", async () => {
  const flags = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "-", "-subj", "/CN=staging"];
  const pem = execFileSync("openssl", flags, { stdio: ["ignore", "pipe", "ignore"] });
  const server = createServer({ key: pem, cert: pem }, (_, response) => response.end("Staging"));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const code = `await navigate({ url: "https://127.0.0.1:${server.address().port}" }); return await text({})`;
  expect((await rig.start({ code, ignore_https_errors: true })).result.data).toBe("Staging");
  expect((await rig.start({ code })).error.message).toContain("did not load");
});

describe("HTTP authentication", () => {
  const login = (value = PASSWORD) => ({
    http_auth: { username: "ann", password: "{{secret:staff}}" },
    secrets: { staff: { value, domains: ["127.0.0.1"] } },
  });
  const visit = async (url, more) => {
    rig.site.requests.length = 0;
    const session = await rig.start({ script: [{ tool: "navigate", args: { url } }], ...more });
    const tries = rig.site.requests.flatMap(({ headers }) => headers.get("authorization") ?? []);
    return { tries, told: JSON.stringify([session, await rig.get(session, "/replay")]) };
  };

  it("signs in, holds a write as usual, and shows the login nowhere", async () => {
    const code = `await click({ on: { name: "Order" } }); return await text({})`;
    const session = await rig.start({ ...login(), start_url: at("/staff"), code, writes: "ask" });
    expect((await rig.answer(session, { approved: true })).body.result.data).toBe("Ordered");
    expect(rig.site.writes().filter(({ path }) => path === "/order")).toHaveLength(1);
    const { told } = await visit(at("/staff"), login());
    expect(told).toContain("Hello Basic [http_auth]");
    expect(told).not.toContain(HEADER.slice(6, 16));
  });

  it("goes to no other host, tries a wrong password once, and says why", async () => {
    expect(await visit(`${other()}/staff`, login())).toEqual({
      tries: [],
      told: expect.stringContaining("is for other domains"),
    });
    expect(await visit(at("/staff"), login("wrong one"))).toEqual({
      tries: [expect.any(String)],
      told: expect.stringContaining("has rejected"),
    });
    expect((await visit(at("/staff"))).told).toContain("only the caller can give");
  });

  it("never sends a placeholder", async () => {
    const url = at("/staff").replace("//", "//ann:{{secret:staff}}@");
    expect(await visit(url, { secrets: login().secrets })).toEqual({
      tries: [],
      told: expect.stringContaining("cannot hold a secret"),
    });
    expect(await refusal({ start_url: url })).toContain("Use http_auth");
    expect(await refusal({ http_auth: login().http_auth })).toContain("no value named staff");
    expect(await refusal({ http_auth: { username: "ann", password: PASSWORD } })).toMatch(
      /^(?!.*pä55).*must be \{\{secret/,
    );
  });
});

describe("a profile", () => {
  const whoIs = async (profile) =>
    (await rig.start({ profile, start_url: at("/who"), code: "return await text({})" })).result.data;

  it("keeps a login in sessionStorage, also through a run that goes elsewhere", async () => {
    await rig.start({ profile: "tab", start_url: at("/in"), script: [done("ok")] });
    await rig.start({ profile: "tab", start_url: `${other()}/seen`, script: [done("ok")] });
    expect(await whoIs("tab")).toBe("Token t-1 trusted=1");
  });

  it.each([
    [true, "Token undefined"],
    [" Always", "Token t-1 trusted=1"],
  ])("with save_profile %j, after a run that failed, gives %j", async (save_profile, expected) => {
    const profile = `failed ${save_profile}`;
    expect((await rig.start({ profile, save_profile, start_url: at("/in"), code: "throw 1" })).status).toBe("error");
    await rig.expectIdle();
    expect(await whoIs(profile)).toBe(expected);
  });

  it("warns of storage that it lacks", async () => {
    const { result } = await rig.start({ profile: "framed", start_url: at("/framing"), script: [done("ok")] });
    expect(result.warnings).toEqual([
      { code: "profile_incomplete", message: expect.stringContaining(`frame from ${other()}`) },
    ]);
  });
});

it("a script's fill still sends change, unless keys come next", async () => {
  const fill = (value) => ({ tool: "fill", on: { role: "textbox", name: "Note" }, args: { value } });
  rig.site.requests.length = 0;
  await rig.start({
    start_url: at("/note"),
    script: [fill("a"), { tool: "keys", args: { text: "b", keys: "Enter" } }, fill("c")],
  });
  expect(rig.site.writes().map(({ body }) => body)).toEqual(["ab", "c"]);
});
