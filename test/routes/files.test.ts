import { createHash, randomBytes } from "node:crypto";
import { parse } from "content-disposition";
import { describe, expect, it } from "vitest";
import { LIMITS } from "../../src/protocol/limits.ts";
import { call } from "../support/fake-models.ts";
import { SOON, useRig } from "../support/rig.ts";
import { click, done } from "../support/steps.ts";

const MB = 1024 * 1024;
const NAME = '发票 "May" 2026.csv';
const large = randomBytes(26 * MB);
const hash = (bytes) => createHash("sha256").update(Buffer.from(bytes)).digest("hex");
let uploaded;

const rig = useRig({
  entry: "test/support/faulty-worker.ts",
  pages: {
    "/": `<a href=/large>Get</a><form method=post action=/up enctype=multipart/form-data><input type=file name=f aria-label=File><button>Send</button></form>`,
    "/large": () =>
      new Response(large, {
        headers: { "content-disposition": `attachment; filename*=UTF-8''${encodeURIComponent("报告 1.bin")}` },
      }),
    async "POST /up"(request) {
      uploaded = (await request.formData()).get("f");
      return "Got it";
    },
    "/in": () =>
      new Response(`<script>localStorage.cart = 2</script>In`, {
        headers: { "content-type": "text/html", "set-cookie": "sid=7; HttpOnly" },
      }),
    "/who": (request) => `<h1>${request.headers.get("cookie")}</h1>`,
  },
});

function request(path, init = {}) {
  return fetch(rig.service.url + path, {
    duplex: "half",
    ...init,
    headers: { authorization: `Bearer ${rig.service.key}` },
  });
}
const upload = (body, name = NAME) => request(`/v1/files?name=${encodeURIComponent(name)}`, { method: "POST", body });

describe("files", () => {
  it.each([0, 3, 5 * MB, 10 * MB + 1])(
    "gives back %d bytes that came without a length, as an attachment",
    async (size) => {
      const bytes = large.subarray(0, size);
      const file = await (await upload(new Blob([bytes]).stream())).json();
      expect(file).toEqual({ id: expect.any(String), name: NAME, size });
      const reply = await request(`/v1/files/${file.id}`);
      expect(parse(reply.headers.get("content-disposition"))).toMatchObject({
        type: "attachment",
        parameters: { filename: NAME },
      });
      expect(hash(await reply.arrayBuffer())).toBe(hash(bytes));
      expect((await rig.api("DELETE", `/v1/files/${file.id}`)).status).toBe(204);
      expect((await rig.api("GET", `/v1/files/${file.id}`)).status).toBe(404);
    },
  );

  it("refuses a file past the limit, a bad name and a form, and keeps nothing of them", async () => {
    const tooLarge = await upload(new Blob([Buffer.alloc(LIMITS.file_bytes + 1)]).stream());
    expect([tooLarge.status, (await tooLarge.json()).error.message]).toEqual([
      413,
      expect.stringContaining(`${LIMITS.file_bytes}`),
    ]);
    for (const name of ["", "../x", "a\r\nb"]) expect((await upload("x", name)).status).toBe(400);
    expect((await upload(new FormData())).status).toBe(400);
    expect((await rig.api("GET", "/test/state")).body.objects).toEqual([]);
  });

  it("uploads a given file to a site, keeps a download, and erases that with the session", async () => {
    const given = await (await upload("a,b\n1,2")).json();
    const script = [
      click("Get", "link"),
      { tool: "upload", on: { role: "file", name: "File" }, args: { file: given.id } },
      click("Send"),
    ];
    const session = await rig.start({ start_url: rig.site.url, files: [given.id], script });
    expect(session.result?.files, JSON.stringify(session.error)).toEqual([
      { id: expect.any(String), name: "报告 1.bin", size: large.length },
    ]);
    expect([uploaded.name, await uploaded.text()]).toEqual([NAME, "a,b\n1,2"]);
    expect(hash(await (await request(`/v1/files/${session.files[0].id}`)).arrayBuffer())).toBe(hash(large));
    await rig.api("DELETE", `/v1/sessions/${session.id}`);
    await expect
      .poll(async () => (await rig.api("GET", "/test/state")).body.objects, SOON)
      .toEqual([`alice/${given.id}`]);
  });
});

describe("profiles", () => {
  const visit = (path, more = {}, success = true) =>
    rig.start({ start_url: rig.site.url + path, profile: "shop login", script: [done("ok", { success })], ...more });
  const profile = () => rig.api("GET", "/v1/profiles/shop%20login");

  it("is made by the first run that succeeds, and logs the next one in", async () => {
    await visit("/in", {}, false);
    await visit("/in", { save_profile: false });
    expect((await profile()).status).toBe(404);
    await visit("/in");
    expect((await profile()).body).toMatchObject({
      cookies: [{ name: "sid", value: "7", httpOnly: true }],
      origins: [{ origin: rig.site.url, localStorage: [{ name: "cart", value: "2" }] }],
    });
    await visit("/who");
    expect(rig.site.requests.findLast(({ path }) => path === "/who").headers.get("cookie")).toBe("sid=7");
    expect((await rig.api("GET", "/v1/profiles")).body.profiles).toMatchObject([{ name: "shop login" }]);
  });

  it("tells the model what of it did not come back", async () => {
    const cookies = [{ name: "__Host-sid", value: "1", domain: ".a.example", path: "/in" }];
    await rig.api("PUT", "/v1/profiles/refused", { cookies, origins: [] });
    const task = rig.play(({ text }) => call("done", { message: text }));
    const { result } = await rig.start({ task, profile: "refused" });
    expect(result.message).toMatch(/"refused" is loaded.*Not restored: 1 of the cookies/s);
    expect((await rig.start({ task, profile: "none yet", save_profile: false })).result.message).not.toContain(
      "loaded",
    );
    await rig.api("DELETE", "/v1/profiles/refused");
  });

  it("keeps the old one when a new one is malformed, and stores one larger than a row", async () => {
    const before = (await profile()).body;
    const bad = await rig.api("PUT", "/v1/profiles/shop%20login", { cookies: [{ name: "a" }] });
    expect([bad.status, bad.body.error.message]).toEqual([400, expect.stringContaining("cookies[0].value")]);
    expect((await profile()).body).toEqual(before);
    const big = {
      cookies: [],
      origins: [{ origin: "https://a.example", localStorage: [{ name: "k", value: "x".repeat(3 * MB) }] }],
    };
    await rig.api("PUT", "/v1/profiles/shop%20login", big);
    expect(hash(JSON.stringify((await profile()).body))).toBe(hash(JSON.stringify(big)));
    expect((await rig.api("DELETE", "/v1/profiles/shop%20login")).status).toBe(204);
    expect((await profile()).status).toBe(404);
  });
});
