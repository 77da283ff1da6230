import { randomBytes } from "node:crypto";
import { beforeEach, describe, expect, it } from "vitest";
import { LIMITS } from "../../../src/protocol/limits.ts";
import { startDriver } from "../../support/driver.ts";

const { open, act, run, fail, click, ref, site, other, current } = await startDriver({ timeouts: { loadMs: 100_000 } });
const BYTES = randomBytes(1_300_000);
const NAME = '报告 "final" 1.bin';
const stored = () => current().files.stored.map(({ info, bytes }) => [info.name, Buffer.compare(bytes, BYTES) === 0]);
beforeEach(() => current().files.stored.splice(0));

describe("uploads reach the server", () => {
  const SEND = `<p id=out></p><script>async function send(file) {
    out.textContent = await (await fetch("/upload?name=" + encodeURIComponent(file.name), { method: "POST", body: file })).text() }</script>`;
  const receive = async (request) => {
    const isSame = Buffer.compare(await request.bytes(), BYTES) === 0;
    return `Whole: ${isSame && new URL(request.url).searchParams.get("name") === NAME}`;
  };

  it.each([
    [
      "a hidden input behind a button",
      `<input id=a type=file hidden onchange="send(this.files[0])"><button onclick="a.click()">Attach</button>`,
    ],
    ["a label", `<label style="cursor:pointer">Attach<input type=file hidden onchange="send(this.files[0])"></label>`],
    [
      "an input that is in no document",
      `<button onclick="Object.assign(document.createElement('input'), { type: 'file', onchange() { send(this.files[0]) } }).click()">Attach</button>`,
    ],
    [
      "a drop zone",
      `<div ondragover="return false" ondrop="send(event.dataTransfer.files[0]); return false">Attach</div>`,
    ],
    [
      "a drop zone that the document listens for",
      `<div style="cursor:pointer">Attach</div><script>document.ondrop = (event) => { event.preventDefault(); send(event.dataTransfer.files[0]) }</script>`,
    ],
    ["a cross-site frame", `<iframe src="OTHER/inner"></iframe>`],
  ])("through %s", async (_name, html) => {
    current().files.add(NAME, BYTES);
    const inner = `${SEND}<input type=file aria-label=Attach onchange="send(this.files[0])">`;
    await open(SEND + html.replace("OTHER", other), { "/upload": receive, "/inner": inner });
    expect(await act("upload", { ref: ref('"Attach"'), file: NAME })).toContain("Whole: true");
  });

  it("at the size limit, in a form, and a larger file is refused beforehand", async () => {
    const largest = randomBytes(LIMITS.upload_bytes);
    const { id } = current().files.add("largest.pdf", largest);
    current().files.add("larger.pdf", Buffer.alloc(LIMITS.upload_bytes + 1));
    current().files.add("notes.txt", BYTES);
    current().files.add("zeros.pdf", Buffer.alloc(4 * 1024 * 1024));
    await open(
      "<form method=post action=/form enctype=multipart/form-data><input type=file name=doc accept=.pdf aria-label=Doc><button>Send</button></form>",
      {
        "/form": async (request) => {
          const file = (await request.formData()).get("doc");
          return `${file.type} ${Buffer.compare(await file.bytes(), largest) === 0}`;
        },
      },
    );
    expect(await click("Doc")).toContain("Use upload");
    expect(await fail("upload", { ref: ref("Doc"), file: "larger.pdf" })).toContain(`may have ${LIMITS.upload_bytes}`);
    expect(await fail("upload", { ref: ref("Doc"), file: "zeros.pdf" })).toContain("too large to check");
    expect(await fail("upload", { ref: ref("Doc"), file: "notes.txt" })).toContain("accepts only .pdf");
    expect(await fail("upload", { ref: ref("Doc"), file: "other" })).toMatch(/no file "other".*largest\.pdf/);
    expect(await fail("upload", { ref: ref("Send"), file: id })).toContain("submits its form");
    await act("upload", { ref: ref("Doc"), file: id });
    expect(await click("Send")).toContain("application/pdf true");
  }, 180_000);
});

describe("a download is stored once, byte for byte, with its name", () => {
  const file = (headers) => () => new Response(BYTES, { headers });
  const routes = {
    "/file": file({
      "content-type": "text/html",
      "content-disposition": `attachment; filename=x; filename*=UTF-8''${encodeURIComponent(NAME)}`,
    }),
    "/sloppy": file({ "content-disposition": "Attachment; filename=my report.csv" }),
    "/utf8": file({ "content-disposition": `attachment; filename="${Buffer.from("发票.csv").toString("latin1")}"` }),
    "/moved": () => Response.redirect(`${other}/file`),
    "/my%20invoice": file({ "content-type": "application/pdf" }),
    "/photo.png": file({ "content-type": "image/png" }),
    "/data.zip": file({ "content-type": "application/zip" }),
  };
  const blob = (then, type = "") =>
    `<button onclick="fetch('/data.zip').then(async (reply) => { const url = window.URL.createObjectURL(new Blob([await reply.blob()], { type: '${type}' })); ${then} })">Get</button>`;

  it.each([
    ["a link", "<a href=/file>Get</a>", NAME],
    ["a link to a new tab, redirected", "<a href=/moved target=_blank>Get</a>", NAME],
    ["a form", "<form method=post action=/file><button>Get</button></form>", NAME],
    ["a hidden frame", "<iframe name=f hidden></iframe><a href=/data.zip target=f>Get</a>", "data.zip"],
    ["a link with the download attribute", "<a href=/photo.png download='My photo.png'>Get</a>", "My photo.png"],
    ["a header without quotes", "<a href=/sloppy>Get</a>", "my report.csv"],
    ["a header in raw UTF-8", "<a href=/utf8>Get</a>", "发票.csv"],
    ["a PDF that would be shown", "<a href='/my invoice'>Get</a>", "my invoice.pdf"],
    [
      "a blob that is revoked at once",
      blob(
        "Object.assign(document.createElement('a'), { href: url, download: '表 1.csv' }).click(); window.URL.revokeObjectURL(url)",
      ),
      "表 1.csv",
    ],
    ["a PDF blob in a new tab", blob("window.open(url)", "application/pdf"), "download.pdf"],
  ])("from %s", async (_name, html, name) => {
    await open(html, routes);
    expect(await click('"Get"')).toContain(`Downloaded ${JSON.stringify(name)} (${BYTES.length} bytes)`);
    expect(stored()).toEqual([[name, true]]);
    expect(current().browser.url).toBe(`${site.url}/`);
    expect(site.requests.filter(({ path }) => path in routes && path !== "/moved")).toHaveLength(1);
  });

  it("from a data address, by navigate, and by the chrome tool", async () => {
    await open("<a href='data:text/csv,a%2Cb' download=small.csv>Get</a>", routes);
    await click("Get");
    await act("navigate", { url: "/data.zip" });
    await act("chrome", { api: "downloads.download", args: [{ url: "/photo.png" }] });
    expect(stored()).toEqual([
      ["small.csv", false],
      ["data.zip", true],
      ["photo.png", true],
    ]);
    expect(await act("read_file", { file: "small.csv" })).toContain("a,b");
    expect(await act("chrome", { api: "downloads.search" })).toContain("photo.png");
  });

  it("and one that breaks off, or never ends, is reported and not stored", async () => {
    const headers = { "content-disposition": "attachment" };
    await open("<a href=/cut>Cut</a> <a href=/endless>Endless</a>", {
      "/cut": () => {
        const body = new ReadableStream({
          start: (stream) => stream.enqueue(BYTES),
          pull: () => new Promise(() => setTimeout(() => site.server.closeAllConnections(), 200)),
        });
        return new Response(body, { headers: { ...headers, "content-length": `${BYTES.length * 2}` } });
      },
      "/endless": () => new Response(new ReadableStream({ pull: (stream) => stream.enqueue(BYTES) }), { headers }),
    });
    expect(await click("Cut")).toMatch(/download of "cut" failed/);
    expect(await click("Endless")).toMatch(/download of "endless" failed.*larger/);
    expect(stored()).toEqual([]);
  });
});

describe("read_file", () => {
  it("reads a PDF by page", async () => {
    await open("<h1>Invoice 1042</h1><p style='break-before:page'>Total: 318.50 EUR");
    const { data } = await current().browser.tabs.active.cdp.send("Page.printToPDF");
    current().files.add("invoice", Buffer.from(data, "base64"));
    expect(await act("read_file", { file: "invoice" })).toMatch(/Page 1 of 2.*Invoice 1042.*Page 2 of 2.*318\.50 EUR/s);
  });

  it("reads a long CSV in whole rows, with a byte-order mark and CRLF", async () => {
    const rows = Array.from({ length: 3000 }, (_, n) => `${n},Zoë 李`);
    current().files.add("rows.csv", Buffer.from(`\ufeff${rows.join("\r\n")}`));
    const seen = [];
    for (let cursor = "0"; cursor; ) {
      const text = await act("read_file", { file: "rows.csv", cursor });
      seen.push(.../<untrusted>\n(.*?)\n+<\/untrusted>/s.exec(text)[1].split("\n"));
      cursor = /cursor="(.+)"/.exec(text)?.[1];
    }
    expect(seen).toEqual(rows);
  });

  it("shows an image, lists the files, and says what it cannot read", async () => {
    current().files.add("shot.JPG", Buffer.from(await current().browser.screenshot(), "base64"));
    current().files.add("archive.zip", Buffer.from([80, 75, 3, 4, 0, 0]));
    current().files.add("broken.pdf", Buffer.from("%PDF-1.7 nothing"));
    expect((await run("read_file", { file: "shot.JPG" })).image.mediaType).toBe("image/jpeg");
    expect(await fail("read_file", { file: "archive.zip" })).toContain("not a text, CSV or PDF");
    expect(await fail("read_file", { file: "broken.pdf" })).toContain("cannot be read");
    expect(await act("read_file")).toMatch(/shot\.JPG.*archive\.zip/);
  });
});
