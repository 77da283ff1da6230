import { randomBytes } from "node:crypto";
import { beforeEach, describe, expect, it } from "vitest";
import { LIMITS } from "../../../src/protocol/limits.ts";
import { startDriver } from "../../support/driver.ts";

const { open, act, run, fail, click, ref, site, other, current, reopen } = await startDriver({
  timeouts: { loadMs: 100_000 },
});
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
    [
      "showPicker",
      `<input id=a type=file hidden onchange="send(this.files[0])"><button onclick="a.showPicker()">Attach</button>`,
    ],
    [
      "showOpenFilePicker",
      `<button onclick="showOpenFilePicker().then(async ([one]) => send(await one.getFile()))">Attach</button>`,
    ],
    [
      "showDirectoryPicker",
      `<button onclick="showDirectoryPicker({ mode: 'readwrite' }).then(async (all) => { for await (const one of all.values()) send(await one.getFile()) })">Attach</button>`,
    ],
    [
      "an input for a folder",
      `<input type=file webkitdirectory aria-label=Attach onchange="send(new File(this.files, this.files[0].webkitRelativePath.split('/')[1]))">`,
    ],
    [
      "a drop zone that reads entries and handles",
      `<div ondragover="return false" ondrop="const [item] = event.dataTransfer.items, entry = item.webkitGetAsEntry(); item.getAsFileSystemHandle().then(({ name }) => entry.file((file) => send(new File([file], name)))); return false">Attach</div>`,
    ],
    [
      "a drop zone that appears under the drag",
      `<div ondragenter="cover.hidden = false" ondrop="">Attach</div><p id=cover hidden style="position:fixed;inset:0;margin:0" ondrop="send(event.dataTransfer.files[0]); this.hidden = true; return false">`,
    ],
    ["a cross-site frame", `<iframe src="OTHER/inner"></iframe>`],
  ])("through %s", async (_name, html) => {
    current().files.add(NAME, BYTES);
    const inner = `${SEND}<input type=file aria-label=Attach onchange="send(this.files[0])">`;
    await open(SEND + html.replace("OTHER", other), { "/upload": receive, "/inner": inner });
    expect(await act("upload", { ref: ref('"Attach"'), file: NAME })).toContain("Whole: true");
  });

  it("several in one step, with their media types, and none twice", async () => {
    const types = {
      "a.DOCX": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
      "b.xls": "application/vnd.ms-excel",
      "c.jpg": "image/jpeg",
    };
    for (const name in types) current().files.add(name, Buffer.from(name));
    const got = [];
    await open(
      `<input type=file multiple aria-label=Sent onchange="const all = new FormData(); for (const one of this.files) all.append('f', one); fetch('/up', { method: 'POST', body: all })">
      <form method=post action=/up enctype=multipart/form-data><input type=file name=f multiple aria-label=Kept>
      <input type=file aria-label=Single accept=image/jpg><button>Go</button></form>
      <button onclick="this.disabled = true; showOpenFilePicker().catch((error) => { this.disabled = false; this.after(error.name) })">Pick</button>`,
      {
        "/up": async (request) => {
          const files = (await request.formData()).getAll("f");
          for (const file of files) expect([file.type, await file.text()]).toEqual([types[file.name], file.name]);
          got.push(files.map(({ name }) => name).join());
          return "ok";
        },
      },
    );
    const give = (words, file) => run("upload", { ref: ref(words), file }).then(({ text }) => text);
    expect(await click("Pick")).toMatch(/Use upload.*AbortError/s);
    expect(await give("Pick", ["a.DOCX", "b.xls"])).toContain("only one file");
    expect(await give("Single", ["c.jpg", "b.xls"])).toContain("only one file");
    expect(await give("Single", "c.jpg")).toContain("Gave");
    expect(await give("Sent", ["a.DOCX", "gone"])).toContain('no file "gone"');
    await give("Sent", ["a.DOCX", "b.xls", "a.DOCX"]);
    expect(await give("Sent", "c.jpg")).toContain("in place of the 2");
    await give("Kept", "a.DOCX");
    expect(await give("Kept", "b.xls")).toContain("beside the 1");
    await click('"Go"');
    expect(got).toEqual(["a.DOCX,b.xls", "c.jpg", "a.DOCX,b.xls"]);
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
    [
      "a blob that says it is text",
      blob("Object.assign(document.createElement('a'), { href: url, download: 'a.csv' }).click()", "text/csv"),
      "a.csv",
    ],
    ["a PDF blob in a new tab", blob("window.open(url)", "application/pdf"), "download.pdf"],
    [
      "showSaveFilePicker",
      `<button onclick="showSaveFilePicker({ suggestedName: 'تقرير', types: [{ accept: { 'text/csv': '.csv' } }] }).then(async (file) => (await fetch('/data.zip')).body.pipeTo(await file.createWritable()))">Get</button>`,
      "تقرير.csv",
    ],
    [
      "showDirectoryPicker",
      `<button onclick="showDirectoryPicker({ mode: 'readwrite' }).then(async (all) => { const out = await (await all.getFileHandle('é.zip', { create: true })).createWritable(); await out.write(await (await fetch('/data.zip')).blob()); out.close() })">Get</button>`,
      "é.zip",
    ],
    [
      "navigator.share",
      `<button onclick="fetch('/data.zip').then(async (reply) => { const files = [new File([await reply.blob()], 'Счёт.pdf')]; if (navigator.canShare({ files })) navigator.share({ files }) })">Get</button>`,
      "Счёт.pdf",
    ],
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

  it("from a large data address, from several links at once, and behind an alert", async () => {
    // Chrome counts a tab's downloads in a row, those of earlier tests too.
    await reopen();
    await open(`<script>const save = (href, download) => Object.assign(document.createElement("a"), { href, download }).click();
      const toBlob = (text) => URL.createObjectURL(new Blob([text]))</script>
      <button onclick="save('data:text/plain,' + 'x'.repeat(3e6), '大.txt')">Large</button>
      <button onclick="for (const n of '123') save(toBlob(n), n + '.txt')">Three</button>
      <button onclick="save(toBlob('ab'), 'late.txt'); alert('Exported')">Alert</button>
      <button onclick="document.body.insertAdjacentHTML('beforeend', '<embed src=data:application/pdf,%25PDF-1>')">Embed</button>`);
    for (const name of ["Large", "Three", "Alert"]) await click(name);
    await act("dialog", { accept: true });
    await click("Embed");
    const sizes = () =>
      Object.fromEntries(
        current()
          .files.list()
          .map(({ name, size }) => [name, size]),
      );
    await expect
      .poll(sizes)
      .toEqual({ "大.txt": 3e6, "1.txt": 1, "2.txt": 1, "3.txt": 1, "late.txt": 2, "download.pdf": 6 });
  });

  it("behind an alert that opens while the page is being asked for the file", async () => {
    await reopen();
    await open(`<a id=link hidden download=late.txt></a><script>link.href = URL.createObjectURL(new Blob(["ab"]))</script>
      <button onclick="link.click(); for (const end = Date.now() + 500; Date.now() < end; ); alert('Exported')">Export</button>`);
    await click("Export");
    expect(await act("dialog", { accept: true })).toContain("late.txt");
    expect(current().files.list()).toMatchObject([{ name: "late.txt", size: 2 }]);
  });

  it("and the model is told when Chrome drops some of many", async () => {
    await reopen({ timeouts: { loadMs: 100_000 } });
    await open(
      `<button onclick="for (let n = 0; n < 12; n++) Object.assign(document.createElement('a'), { href: 'data:,' + n, download: n }).click()">All</button>`,
    );
    expect(await click("All")).toContain("may not have arrived");
    expect(stored()).toHaveLength(10);
  });

  it("under the name that the server meant, however it wrote it", async () => {
    const names = {
      'filename="%E8%AB%8B%E6%B1%82%E6%9B%B8.pdf"': "請求書.pdf",
      'filename="=?UTF-8?B?0KHRh9GR0YI=?= =?ISO-8859-1?Q?_M=E4rz.pdf?="': "Счёт März.pdf",
      "filename*=ISO-8859-1''M%E4rz.csv": "März.csv",
      [`filename="${Buffer.from("Счёт é.csv").toString("latin1")}"`]: "Счёт é.csv",
      'filename="50%ad 5%.csv"': "50%ad 5%.csv",
      'filename="..%2F..%2Fx.csv"': "x.csv",
      "": "export.php",
    };
    let stated = "";
    const headers = () => ({
      "content-type": "application/vnd.ms-excel",
      "content-disposition": `attachment; ${stated}`,
    });
    await open("", { "/export.php": () => new Response("x", { headers: headers() }) });
    for (stated in names) await act("navigate", { url: "/export.php" });
    expect(
      current()
        .files.list()
        .map(({ name }) => name),
    ).toEqual(Object.values(names));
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

describe("a Print button stores what was printed", () => {
  const receipt = "<title>Beleg 1/2</title><link rel=stylesheet href=/print.css><p>Total 4711<p class=screen>Menu";
  const html =
    (body, headers = {}) =>
    () =>
      new Response(body, { headers: { "content-type": "text/html", ...headers } });
  const routes = {
    "/print.css": (request) =>
      new Response(request.headers.has("cookie") ? "@media print { .screen { display: none } }" : "", {
        headers: { "content-type": "text/css", "cache-control": "no-store" },
      }),
    "/alone": html(`<script>print(); onafterprint = () => close()</script>${receipt}`, {
      "content-security-policy": "default-src 'self' 'unsafe-inline'",
    }),
  };
  const printed = async () => {
    await expect.poll(() => current().files.list(), { timeout: 30_000 }).toHaveLength(1);
    return act("read_file", { file: current().files.list()[0].id });
  };

  it.each([
    [
      "a page that swaps its body",
      "const old = document.body.innerHTML; document.body.innerHTML = receipt; print(); document.body.innerHTML = old",
    ],
    [
      "a popup that is closed at once",
      "const popup = open(''); popup.document.write(receipt); popup.print(); popup.close()",
    ],
    ["a tab that prints as it loads, and closes", "open('/alone', '', 'noopener')"],
    [
      "a hidden frame that is removed at once",
      `const frame = Object.assign(document.createElement("iframe"), { hidden: true, srcdoc: receipt });
       frame.onload = () => { frame.contentDocument.execCommand("print"); frame.remove() }; document.body.append(frame)`,
    ],
  ])("from %s", async (_name, code) => {
    await open(
      `<button onclick="go()">Print</button><script>document.cookie = "in=1"; const receipt = ${JSON.stringify(receipt)}; function go() { ${code} }</script>`,
      routes,
    );
    await click("Print");
    const text = await printed();
    expect(text).toMatch(/Beleg 1_2\.pdf.*Total 4711/s);
    expect(text).not.toMatch(/Menu|Print/);
    await expect.poll(() => current().browser.tabs.list()).toHaveLength(1);
  });

  it("with fields, shadow roots and frames as they stand, says what it lacks, and runs no script again", async () => {
    await open(
      `<button onclick="print()">Print</button><input id=a><div id=b></div><iframe srcdoc=Framed></iframe><iframe src=${other}/other></iframe>
      <p>Hidden</p><img src=/none onerror="fetch('/ran')"><noscript>Enable</noscript><style id=c></style>
      <script>a.value = "Typed"; b.attachShadow({ mode: "closed" }).append("Shadow"); c.sheet.insertRule("p { display: none }");
      onbeforeprint = () => document.body.append("Footer")</script>`,
      { "/other": "Other" },
    );
    expect(await click("Print")).toMatch(/Downloaded "print.pdf".*lacks 1 of/);
    const text = await printed();
    for (const word of ["Typed", "Shadow", "Framed", "Footer"]) expect(text).toContain(word);
    expect(text).not.toMatch(/Hidden|Enable/);
    expect(
      site.requests.filter(({ path }) => ["/", "/ran", "/other"].includes(path) || /belay/.test(path)),
    ).toHaveLength(3);
    expect(await act("cdp", { method: "Page.printToPDF" })).toContain("page.pdf");
  });
});
