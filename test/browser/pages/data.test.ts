import { describe, expect, it } from "vitest";
import { LIMITS } from "../../../src/protocol/limits.ts";
import { startDriver } from "../../support/driver.ts";

const { open, program, act, other, site, current } = await startDriver();

const HIDDEN = `<style>.sr { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%) }</style>`;
const row = (...cells: unknown[]) => `<tr>${cells.map((cell) => `<td>${cell}</td>`).join("")}</tr>`;
const head = (...cells: string[]) => `<tr>${cells.map((cell) => `<th>${cell}</th>`).join("")}</tr>`;
const users = ["user-3", "user-30", "user-31"].map(
  (name, at) => `<tr><td><input type=checkbox id=${name} aria-label="Select this object for an action - ${name}"></td>
    <th><a href="/${name}">${name}</a></th><td>${name}@example.com</td><td><img alt=${at ? "False" : "True"}></td>
    <td><button type=button>Delete</button></td></tr>`,
);
const ADMIN = `<style>th { text-transform: uppercase }</style><title>Users</title>
  <nav><table><caption>Authentication</caption><thead>${head("Model", "Add")}</thead>${row("Users", "Add")}</table></nav>
  <main><h1>Results for user-3</h1><label for=p>Password:</label><input id=p type=password value=hunter22>
  <label for=c>Password confirmation:</label><input id=c type=password><label>Email * <input value="a@b.c"></label>
  <table><thead><tr><th><input type=checkbox aria-label="Select all"></th>
    <th><div class=sortoptions><a href=# title="Remove from sorting"></a><span class=sortpriority>1</span></div><a href=#>Username</a></th>
    <th><a href=#>Email address ▲</a></th><th>Staff status</th><th></th></tr></thead>${users.join("")}</table>
  <a href=#>Save changes</a><button>Save and continue</button><ul><li>First <b>item</b><li>Second item</ul></main>`;

async function read(html: string, args = {}) {
  await open(html);
  return program("table", args);
}

describe("table", () => {
  it("reads an admin's list past its sidebar, sort links, checkboxes and icons", async () => {
    const rows = await read(ADMIN);
    expect(rows).toHaveLength(3);
    expect(rows[0]).toEqual({
      Username: "user-3",
      "Email address": "user-3@example.com",
      "Staff status": "True",
      "Column 4": "Delete",
    });
    expect(await program("table", { on: { role: "table", name: "Authentication" } })).toEqual([
      { Model: "Users", Add: "Add" },
    ]);
  });

  it("leaves out what is there for screen readers or on hover, hidden rows and columns, and a repeated header", async () => {
    const top = `<tr><td><input type=checkbox><label class=sr>Select All</label></td><th><a href=#>Title<span class=sr>Sort ascending.</span></a></th>
      <th hidden>Slug</th><th>Tags</th><th><span class=sr>Comments</span></th><th>Date</th></tr>`;
    const rows =
      await read(`${HIDDEN}<table><thead>${top}</thead><tr><th scope=row><label class=sr>Select Hello</label><input type=checkbox></th>
      <td><b>Hello</b><div hidden>raw</div><div style="position: relative; left: -9999em"><a href=#>Edit</a> | </div>
        <span style="opacity: 0"><a href=#>Copy</a></span><span style="visibility: hidden">Trash</span></td><td hidden>hello</td>
      <td><span aria-hidden=true>—</span><span class=sr>No tags</span></td><td>1<span class=sr> comment</span></td><td>Published<br>2026/01/02</td></tr>
      <tr hidden><td>Filtered out</td></tr>${top}<tfoot>${top}</tfoot></table>`);
    expect(rows).toEqual([{ Title: "Hello", Tags: "—", Comments: "1", Date: "Published 2026/01/02" }]);
  });

  it("spreads spans, joins grouped headers, and gives every column a key of its own", async () => {
    const spans = `<table><tr><th colspan=9>Sales</th></tr><tr><th rowspan=2>Region<th colspan=2>North</tr>${head("Q1", "Q2")}
      <tr><th rowspan=2>East<td>1<td>2</tr><tr><td colspan=2>none</tr><tr><th>West<td>5</tr><tfoot>${row("Total", 6, 2)}</tfoot></table>`;
    expect(await read(spans)).toEqual([
      { Region: "East", "North / Q1": "1", "North / Q2": "2" },
      { Region: "East", "North / Q1": "none", "North / Q2": "none" },
      { Region: "West", "North / Q1": "5", "North / Q2": "" },
    ]);
    expect((await program("table", { footer: true })).at(-1).Region).toBe("Total");
    const odd = await read(`<table>${head("A", "A", "A 2", "", "__proto__")}${row(1, 2, 3, 4, 5)}</table>`);
    expect(JSON.stringify(odd)).toBe('[{"A":"1","A 3":"2","A 2":"3","Column 4":"4","__proto__":"5"}]');
  });

  it("loses no row of a table without headers, and takes a note of emptiness for no row", async () => {
    expect(await read(`<table>${row("Name", "Age")}${row("Ann", 3)}</table>`)).toEqual([
      { "Column 1": "Name", "Column 2": "Age" },
      { "Column 1": "Ann", "Column 2": "3" },
    ]);
    expect(await program("table", { header: true })).toEqual([{ Name: "Ann", Age: "3" }]);
    expect(await read(`<table>${row("<b>Name</b>", "<b>Age</b>")}${row("Ann", 3)}</table>`)).toHaveLength(1);
    expect(await read("<table><tr><th>Note<td></tr><tr><th>Total<td>$5</tr></table>")).toEqual([
      { "Column 1": "Note", "Column 2": "" },
      { "Column 1": "Total", "Column 2": "$5" },
    ]);
    expect(await read(`<table>${head("A", "B")}<tr><td colspan=2>No posts found.</table>`)).toEqual([]);
  });

  it("reads the values of fields, but not of a password", async () => {
    const cells = ["<input value=3>", "<select><option>a<option selected>b</select>", "<input type=checkbox checked>"];
    const rows = await read(
      `<table>${head("Qty", "Size", "Gift", "Pin")}${row(...cells, "<input type=password value=1234>")}</table>`,
    );
    expect(rows).toEqual([{ Qty: "3", Size: "b", Gift: "true", Pin: "••••••" }]);
  });

  it("finds the data within layout tables, across split tables, in a frame and in a closed shadow root", async () => {
    const data = `<table>${head("A", "B")}${row(1, `<table>${head("x", "y")}${row(2, 3)}</table>`)}</table>`;
    const wanted = [{ A: "1", B: "x y 2 3" }];
    expect(await read(`<table>${row("Logo", "Menu")}${row("Links", data)}</table>`)).toEqual(wanted);
    const far = `<div style="height: 9000px"></div>${"<p>Filler</p>".repeat(3000)}`;
    expect(await read(`${far}<x-y><template shadowrootmode=closed>${data}</template></x-y>`)).toEqual(wanted);
    await open(`<h1>Outer</h1><iframe src="${other}/inner"></iframe>`, { "/inner": data });
    expect(await program("table")).toEqual(wanted);
    expect(await program("text")).toMatch(/^Outer\nA\tB\n1\s+x\ty\n2\t3$/);
    const split = `<div><div><table><thead>${head("A", "B")}</table></div><div><table>${row(1, 2)}</table></div></div>`;
    expect(await read(split)).toEqual([{ A: "1", B: "2" }]);
  });

  it("puts an ARIA grid's pieces in order, and refuses one that has drawn only some of its rows", async () => {
    const piece = (index: number, column: number, text: string, role = "gridcell") =>
      `<div role=row aria-rowindex=${index}><div role=${role} aria-colindex=${column}>${text}</div></div>`;
    const group = (column: number, [name, first, second]: string) =>
      `<div role=rowgroup>${piece(1, column, name, "columnheader")}${piece(3, column, second)}${piece(2, column, first)}</div>`;
    const grid = (count: number) => `<div role=grid aria-rowcount=${count}>${group(2, "B24")}${group(1, "A13")}</div>`;
    const rows = [
      { A: "1", B: "2" },
      { A: "3", B: "4" },
    ];
    expect(await read(grid(3), { on: { role: "table" } })).toEqual(rows);
    await expect(read(grid(500))).rejects.toThrow("shows 2 rows, and says that it has 497 more");
    expect(await program("table", { partial: true })).toEqual(rows);
  });

  it("lists several tables with an `on` for each that works", async () => {
    const table = (name: string) => `<table>${head(name, "Sum")}${row("x", 1)}</table>`;
    const message = await read(`${table("Plain")}<h2>Orders</h2>${table("Order")}`).catch((error) => error.message);
    expect(message).toContain("The page has 2 tables");
    const ons = [...message.matchAll(/on: (\{.*?\})/g)].map(([, json]) => JSON.parse(json));
    expect(ons).toEqual([
      { role: "table", nth: 0 },
      { role: "table", name: "Orders" },
    ]);
    expect(await program("table", { on: ons[0] })).toEqual([{ Plain: "x", Sum: "1" }]);
    expect(await program("table", { on: ons[1] })).toEqual([{ Order: "x", Sum: "1" }]);
    expect(await program("table", { on: { in: "Orders" } })).toEqual([{ Order: "x", Sum: "1" }]);
  });

  it("reads 5,000 rows whole, and fails rather than cut a table or a text that is too large", async () => {
    const rows = Array.from({ length: 5000 }, (_, at) => row(at, `<a href=#>Name ${at}</a>`));
    const all = await read(`<table>${head("Id", "Name")}${rows.join("")}</table>`);
    expect([all.length, all.at(-1)]).toEqual([5000, { Id: "4999", Name: "Name 4999" }]);
    const long = `<div style="content-visibility: auto">${"x".repeat(LIMITS.value_bytes + 1)}</div>`;
    await open(`<table>${head("A", "B")}${row(1, `<div style="height: 50000px"></div>${long}`)}</table>`);
    await expect(program("table")).rejects.toThrow("The table is larger than");
    await expect(program("text")).rejects.toThrow("The text is larger than");
  });
});

describe("a program's targets", () => {
  it("go by a label without its marks, and by whole words of a row", async () => {
    await open(ADMIN);
    await program("fill", { on: { role: "checkbox", in: "user-3" }, value: "true" });
    await program("fill", { on: { role: "textbox", name: "Password" }, value: "new" });
    const expression = "[[...document.querySelectorAll(':checked')].map(({ id }) => id), p.value, c.value]";
    expect(await program("evaluate", { expression })).toEqual([["user-3"], "new", ""]);
    const text = (on: object) => program("text", { on });
    expect(await text({ role: "heading", nth: 0 })).toBe("Results for user-3");
    expect(await text({ role: "row", in: "user-30" })).toMatch(/^user-30\tuser-30@example.com\t\tDelete$/);
    expect(await text({ role: "cell", in: "user-31", nth: 1 })).toContain("user-31");
    expect(await text({ role: "listitem", in: "First" })).toBe("First item");
    expect(await text({ name: "Email" })).toBe("a@b.c");
    expect(await text({ role: "textbox", name: "Password" })).toBe("••••••");
    expect(await text({ role: "checkbox", in: "user-3" })).toBe("true");
  });

  it("fail where several match or none, and say what the page has", async () => {
    await open(ADMIN);
    const click = (on: object) => program("click", { on });
    await expect(click({ role: "button", name: "Delete" })).rejects.toThrow(
      /has 3 of button "Delete".* in "user-3", button "Delete" in "user-30"/,
    );
    await click({ role: "button", name: "Delete", nth: 2 });
    await act("click", { on: { role: "button", name: "Delete" } });
    await expect(click({ role: "buton" })).rejects.toThrow("role must be a role as the outline shows it");
    await expect(click({ role: "button", text: "Save" })).rejects.toThrow(/Bad `on`.*text/);
    await expect(click({ role: "button", name: "Save changes" })).rejects.toThrow(
      /no button "Save changes"\. Among what it has: link "Save changes"[^,]*, button "Save and continue"/,
    );
  });

  it("exist once or several times, or not at all, and are waited for only on request", async () => {
    await open(ADMIN);
    const exists = (on: object, more = {}) => program("exists", { on, ...more });
    expect(await exists({ role: "button", name: "Delete" })).toBe(true);
    expect(await exists({ role: "button", name: "Delete", nth: 3 })).toBe(false);
    expect(await exists({ role: "row", in: "user" })).toBe(false);
    const late = "setTimeout(() => document.body.insertAdjacentHTML('beforeend', '<p role=alert>It is saved'), 2000)";
    await current().browser.tabs.active.cdp.send("Runtime.evaluate", { expression: late });
    expect(await exists({ role: "alert", in: "saved" })).toBe(false);
    expect(await exists({ role: "alert", in: "saved" }, { seconds: 20 })).toBe(true);
  });
});

it("gives a program each tool's value, whole and with secrets masked", async () => {
  current().host.redact = (text: string) => text.replaceAll("424242", "{{secret:pin}}");
  const csv = "a,b\n".repeat(20_000);
  await open(`<title>Home</title><a href=/list.csv download>Get</a><pre>a\n  b</pre>`, { "/list.csv": csv });
  const evaluate = (expression: string) => program("evaluate", { expression });
  for (const value of [3, "3", "", null, false, { a: [1, { b: "x".repeat(50_000) }] }]) {
    expect(await evaluate(`(${JSON.stringify(value)})`)).toEqual(value);
  }
  expect(await evaluate("undefined")).toBeUndefined();
  expect(await evaluate("({ 424242: [424242, 'is 424242'] })")).toEqual({
    "{{secret:pin}}": ["{{secret:pin}}", "is {{secret:pin}}"],
  });
  await expect(evaluate(`"x".repeat(${LIMITS.value_bytes})`)).rejects.toThrow("its value is larger than");
  expect(await program("cdp", { method: "Runtime.evaluate", params: { expression: "1" } })).toMatchObject({
    result: { value: 1 },
  });
  expect(await program("chrome", { api: "scripting.executeScript", args: [{ func: "() => [1]" }] })).toMatchObject([
    { result: [1] },
  ]);
  expect(await program("text")).toBe("Get\na\n  b");
  expect(await program("read_page")).toContain('link "Get"');
  const page = { url: `${site.url}/`, title: "Home", status: 200 };
  expect(await program("navigate", { url: site.url })).toEqual({ ...page, files: [] });
  expect(await program("tabs")).toEqual([{ tab: expect.any(Number), title: "Home", url: page.url, current: true }]);
  const { files } = await program("click", { on: { role: "link", name: "Get" } });
  expect(files).toMatchObject([{ name: "list.csv", size: csv.length }]);
  expect(await program("read_file", { file: files[0].id })).toBe(csv);
});
