// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the pages' own templates.
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { writeChanges } from "../../../src/browser/reading/changes.ts";
import { startDriver } from "../../support/driver.ts";

const secrets = { pin: { value: "correct horse", domains: ["127.0.0.1"] } };
const { open, act, fail, click, fill, ref, js } = await startDriver({ secrets });
/** A page that draws all of `html` anew whenever `draw` is called. */
const app = (state, html) =>
  open(`<div id=app></div><script>let log = []; ${state}; function draw() { app.innerHTML = ${html} } draw()</script>`);
const refsOf = (text, words) =>
  [...text.matchAll(new RegExp(`${words} \\[ref=(e\\d+)`, "g"))].map(([, found]) => found);

describe("a ref", () => {
  const ROWS = {
    "a table": (cells) =>
      `"<table>" + rows.map((row, at) => \`<tr><td>\${row[0]}<td>\${row[1]}<td>${cells}\`).join("")`,
    "plain boxes": (cells) =>
      `rows.map((row, at) => \`<div class=line><div>\${row[0]}</div><div>\${row[1]}</div><div>${cells}</div></div>\`).join("")`,
  };
  const BUTTONS = `<button onclick="rows[\${at}][1]++; draw()">Add</button><button onclick="log.push(rows.splice(\${at}, 1)[0][0]); draw()">Remove</button>`;

  it.each(Object.keys(ROWS))("outlives redraws in %s, and never passes to another row", async (kind) => {
    const page = await app(`const rows = [["Ada", 1], ["Bo", 1], ["Cy", 1], ["Di", 1]]`, ROWS[kind](BUTTONS));
    const [adds, removes] = [refsOf(page, '"Add"'), refsOf(page, '"Remove"')];
    await act("click", { ref: adds[2] });
    const change = await act("click", { ref: adds[2] });
    expect(change).toMatch(/Cy.*3/s);
    expect(change).not.toMatch(/Ada|Bo|Di/);
    expect(await act("click", { ref: removes[0] })).toMatch(/- .*Ada/);
    expect(await fail("click", { ref: removes[0] })).toContain("removed or replaced");
    await js("draw()");
    await act("click", { ref: removes[3] });
    expect(await js("JSON.stringify([log, rows])")).toBe('[["Ada","Di"],[["Bo",1],["Cy",3]]]');
  });

  it.each([
    ["a twin", `[["Milk", ""], ["Milk", ""]]`, "rows.length"],
    ["a namesake that takes its place", `[["Ann Lee", "a@x.example"], ["Ann Lee", "b@y.example"]]`, 1],
    ["the next of a queue", `[["Order 1001", ""], ["Order 1002", ""]]`, 1],
  ])("does not pass to %s", async (_name, rows, shown) => {
    const page = await app(
      `const rows = ${rows}`,
      ROWS["a table"](BUTTONS).replace("rows.map", `rows.slice(0, ${shown}).map`),
    );
    const [first] = refsOf(page, '"Remove"');
    await act("click", { ref: first });
    await fail("click", { ref: first });
    expect(await js("rows.length")).toBe(1);
  });

  it("is pressed once although leaving a field redraws the page under the mouse", async () => {
    await app(
      `var who = ""`,
      "`<input aria-label=Name value='${who}' onchange='who = this.value; draw()'><button onclick='log.push(who)'>Save</button>`",
    );
    await fill("Name", "Ada");
    await click("Save");
    expect(await js("log")).toEqual(["Ada"]);
  });
});

describe("typing follows a field that is replaced at each key", () => {
  const search = (after = "") =>
    app(
      `var text = ""`,
      `\`<input id=q aria-label=Search value="\${text}" oninput="text = this.value; draw(); ${after}" onkeydown="if (event.key == 'Enter') log.push(text)"><p>\${text.length} hits\``,
    );

  it.each([
    ["that loses the focus", ""],
    ["that gets the focus with its caret at the start", "q.focus()"],
  ])("%s", async (_name, after) => {
    await search(after);
    expect(await fill("Search", "Cloud Nine")).toMatch(/^Filled/);
    await act("keys", { text: " Ltd", keys: "Enter" });
    expect(await js("log")).toEqual(["Cloud Nine Ltd"]);
  });

  it("with a secret, which stays hidden", async () => {
    await search();
    expect(await fill("Search", "{{secret:pin}}")).not.toContain("correct");
    expect(await js("text")).toBe("correct horse");
    await js("draw()");
    expect(await act("read_page")).toContain("[filled]");
  });

  it.each(["fill", "keys"])("and %s fails where there is nothing to follow", async (tool) => {
    await open(`<input aria-label=Search oninput="this.remove()">`);
    expect(await fail(tool, { ref: ref("Search"), [tool === "fill" ? "value" : "text"]: "Cloud" })).toContain(
      "only the start",
    );
  });
});

describe("a change", () => {
  it("stands under its own row's name, although another row has the same line", async () => {
    await app(
      `const sizes = { Alpha: 16, Beta: 1, Gamma: 18, Delta: 2 }`,
      "Object.entries(sizes).map(([key, size]) => `<div class=card><b>${key}</b><p>by us<p>size ${size}<p>in stock</div>`).join('') + '<button onclick=\"sizes.Alpha = 18; draw()\">Grow</button>'",
    );
    expect(await click("Grow")).toContain('<untrusted>\n  "Alpha"\n+ "size 18"\n- "size 16"\n</untrusted>');
  });

  it("after a dialog, is told against the page before it", async () => {
    await open(`${"<p>Filler".repeat(20)}<p id=limit>Limit 5</p><button onclick="box.showModal()">Edit</button>
      <dialog id=box><button onclick="limit.textContent = 'Limit 9'; box.close()">Save</button></dialog>`);
    await click("Edit");
    expect(await click("Save")).toMatch(/has closed.*<untrusted>\n\+ "Limit 9"\n- "Limit 5"\n<\/untrusted>/s);
  });

  const side = (lines) => ({ lines, leads: new Map() });

  it("tells a real removal before the lines that were renumbered", () => {
    const rest = Array.from({ length: 60 }, (_, n) => `"Filler ${"x".repeat(n)}"`);
    const list = (names) => side([...names.map((name, at) => `"${at + 1}. ${name}"`), ...rest]);
    const names = [..."ABCDEFGHIJKLMNOPQRST"];
    expect(writeChanges(list(names), list(names.slice(1)))[0]).toBe('- "1. A"');
  });

  it("is never empty where the outlines differ, and adds only lines that are there", async () => {
    const lines = fc.array(
      fc.constantFrom('"a"', '"b"', '"size 1"', '"size 2"', 'button "Go" [ref=e1]', 'button "Go" [ref=e2]'),
      { maxLength: 12 },
    );
    const check = (before, after) => {
      const changes = writeChanges(side(before), side(after));
      if (changes) expect(changes.length === 0).toBe(`${before}` === `${after}`);
      for (const line of changes ?? []) if (line.startsWith("+ ")) expect(after).toContain(line.slice(2));
    };
    await fc.assert(fc.property(lines, lines, check), { seed: 15, numRuns: 2000 });
  });
});

describe("the outline", () => {
  const PAGE = `<h1>Orders</h1><div style="position:relative"><button>Behind</button></div>`;
  const DIM = "position:fixed;inset:0;background:#0008";
  const PANEL = `style="position:fixed;top:30%;left:30%;width:40%;height:40%;background:#fff"`;

  it.each([
    ["within its backdrop", `<div style="${DIM}"><div ${PANEL}><button>Sure</button></div></div>`],
    ["beside its backdrop", `<div style="${DIM}"></div><form ${PANEL}><button>Sure</button></form>`],
    [
      "in a shadow root",
      `<x-box><template shadowrootmode=open><div style="${DIM}"></div><div ${PANEL}><slot></slot></div></template><button>Sure</button></x-box>`,
    ],
  ])("leaves out the page behind a dialog with no role, %s", async (_name, dialog) => {
    const page = await open(
      `${PAGE}${dialog}<p role=status style="position:fixed;top:0;pointer-events:none">Saved</p>`,
    );
    expect(page).toMatch(/button "Sure".*Saved.*the page behind this dialog/s);
    expect(page).not.toMatch(/Orders|Behind/);
    expect(await act("read_page", { find: "Behind" })).toContain("[ref=");
  });

  it.each([
    [
      "a list's clear click-catcher",
      `${PAGE}<div style="position:fixed;inset:0"></div><div ${PANEL}><button>Sure</button></div>`,
    ],
    [
      "a tint under the content",
      `<div style="${DIM}"></div><main style="position:relative;height:100vh">${PAGE}</main><p style="position:relative">Footer`,
    ],
  ])("keeps the page with %s", async (_name, html) => {
    expect(await open(html)).toMatch(/Orders.*Behind.*(Sure|Footer)/s);
  });

  it("gives a clickable row one ref, and one to each item of a list with one listener", async () => {
    const row = (name) => `<div class=row onclick=0><div>${name}</div><div>Draft</div><div>$5</div></div>`;
    const page = await open(`${row("Ada")}${row("Bo")}<ul onclick=0><li>Fig<li>Plum</ul>`);
    expect(page.match(/\[ref=/g)).toHaveLength(5);
    expect(page).toMatch(/clickable "Bo \| Draft \| \$5" \[ref=.*"Plum" \[ref=/s);
    await act("click", { on: { role: "clickable", name: "Bo | Draft | $5" } });
  });

  const actions = (hidden, shown) =>
    open(
      `<style>.actions { ${hidden} } tr:hover .actions { ${shown} }</style><table>${["Ada", "Bo"]
        .map(
          (name) =>
            `<tr><td>${name}<td><div class=actions><button onclick="document.title = '${name}'">Trash</button></div>`,
        )
        .join("")}</table>`,
    );

  it("marks a row's actions that wait beside the screen, and a click reaches them", async () => {
    const page = await actions("position: relative; left: -9999em", "position: static");
    expect(page).toMatch(/"Trash" \[ref=\w+\] \[on hover\]/);
    await act("click", { on: { name: "Trash", in: "Bo" } });
    expect(await js("document.title")).toBe("Bo");
  });

  it.each([
    ["display: none", "display: block"],
    ["visibility: hidden", "visibility: visible"],
  ])("says what hovering over a row shows, where that has %s", async (hidden, shown) => {
    await act("hover", { x: 900, y: 700 });
    const [, second] = refsOf(await actions(hidden, shown), "hoverable");
    expect(await act("read_page")).toContain("[shows: Trash]");
    await act("hover", { ref: second });
    await click('button "Trash"');
    expect(await js("document.title")).toBe("Bo");
  });

  it("waits behind a splash screen for an app that starts in a worker", async () => {
    const page = await open(`<div id=app-splash style="position:fixed;inset:0;background:#fff">Acme</div><script>
      const source = URL.createObjectURL(new Blob(["setTimeout(postMessage, 700, 0)"]));
      new Worker(source).onmessage = () => { document.body.innerHTML = "<button>Start</button>" }</script>`);
    expect(page).toContain('button "Start"');
  });

  it("reaches a link without an address, and any text, within a clickable row", async () => {
    const page = await open(`<table><tr style="cursor:pointer"><td><a>QU-25</a><td><b>Acme</b>
      <td><input aria-label=Count value=2><div hidden>${"An option. ".repeat(99)}</div></table>`);
    expect(page).toMatch(/row "QU-25 \| Acme \| 2".*clickable "QU-25" \[ref=/s);
    expect(await act("read_page", { find: "acme" })).toMatch(/\n +"Acme" \[ref=/);
  });

  it("tells a bare switch's state, and finds a swatch by its hint and a button without its icon's word", async () => {
    const swatches = Array.from({ length: 40 }, (_, n) => `<i onclick=0 data-color="#f${n}0" style="padding:9px"></i>`);
    const page = await open(`<div class="toggle on" onclick=0 style="height:9px"></div><p>${swatches.join("")}</p>
      <button onclick="document.title = 'added'"><span class=material-icons>add</span> Add Money</button>`);
    expect(page).toContain("[class=on]");
    expect(await act("read_page", { find: "#f330" })).toContain("Matches: 1");
    await act("click", { on: { role: "button", name: "Add Money" } });
    expect(await js("document.title")).toBe("added");
  });

  it("gives a ref to a menu that is its own trigger", async () => {
    await open(`<div role=menu aria-haspopup=menu aria-label=Labels onclick="this.append(' open')">None</div>`);
    expect(await click('menu "Labels"')).toContain("None open");
  });
});

it("scroll says when it cannot bring an element into view", async () => {
  await open(`<div style="position:fixed;inset:0"><button style="position:absolute;top:100%">Far</button></div>`);
  expect(await fail("scroll", { ref: ref("Far") })).toContain("cannot be brought into view");
});
