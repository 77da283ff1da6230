import { describe, expect, it } from "vitest";
import { startDriver } from "../../support/driver.ts";

const secrets = { code: { value: "739104", domains: ["127.0.0.1"] } };
const { open, act, fail, click, fill, ref, js, site } = await startDriver({ secrets });
const sent = () => site.writes().map(({ body }) => body);
const SEND = `fetch('/add', { method: 'POST', body: this.value })`;

describe("fill types as a person does", () => {
  it("so change comes once, when the focus leaves", async () => {
    await open(`<input aria-label=Item onchange="${SEND}; this.value = ''"><button>Next</button>`, { "/add": "" });
    expect(await fill("Item", "milk")).toMatch(/^Filled.*when the focus leaves/s);
    expect(sent()).toEqual([]);
    await act("keys", { keys: "Enter" });
    await fill("Item", "eggs");
    await click("Next");
    expect(sent()).toEqual(["milk", "eggs"]);
  });

  it("and neither repeats nor advises to repeat what the page has taken", async () => {
    await open(
      `<input aria-label=Scan oninput="if (this.value.length == 4) { ${SEND}; this.value = '' }">
       <input aria-label=Tag oninput="if (this.value.endsWith(',')) { this.before(this.value); this.value = '' }">`,
      { "/add": "" },
    );
    expect(await fill("Scan", "4711")).toContain("took it and emptied the field");
    expect(sent()).toEqual(["4711"]);
    expect(await fail("fill", { ref: ref("Tag"), value: "red," })).toContain("look before you enter it again");
    expect(await js("document.body.textContent.trim()")).toBe("red,");
  });
});

describe("a one-time code gets into its boxes", () => {
  const boxes = (html, script = "") =>
    `<div id=otp style="display:flex">${Array.from({ length: 6 }, (_, n) => html.replaceAll("N", n)).join("")}</div>
     <script>const all = () => [...otp.querySelectorAll("input")]; const next = (box) => all()[all().indexOf(box) + 1]; ${script}</script>`;
  const BOX = `<input aria-label="Digit N" maxlength=1 size=1>`;

  it.each([
    ["that leave the focus where it is", boxes(BOX)],
    [
      "each deep in wrappers",
      boxes(`<div><div><span>${BOX}</span></div></div>`, "otp.onkeyup = ({ target }) => next(target)?.focus()"),
    ],
    [
      "that move it from a timer",
      boxes(BOX, "otp.oninput = ({ target }) => setTimeout(() => next(target)?.focus(), 60)"),
    ],
    ["for numbers, of no stated length", boxes(`<input aria-label="Digit N" type=number style="width:40px">`)],
    [
      "that take keys themselves, and are switched on one by one",
      boxes(
        BOX,
        `for (const box of all().slice(1)) box.disabled = true;
        otp.onkeydown = (event) => { event.preventDefault(); event.target.value = event.key; const box = next(event.target); if (box) box.disabled = false }`,
      ),
    ],
    [
      "that are drawn anew",
      boxes(
        BOX,
        `otp.oninput = ({ target }) => { target.setAttribute("value", target.value); otp.innerHTML = otp.innerHTML }`,
      ),
    ],
  ])("%s", async (_name, html) => {
    for (const value of ["{{secret:code}}", "739 104"]) {
      await open(html);
      const result = await fill("Digit 0", value);
      expect(result).toMatch(/^Filled/);
      expect(await js("all().map((box) => box.value).join()")).toBe("7,3,9,1,0,4");
      expect(result.includes('value="7"')).toBe(value === "739 104");
    }
  });

  it("but a quantity stays in its own", async () => {
    await open([..."SMLX"].map((size) => `<input aria-label=${size} style="width:40px">`).join(""));
    await fill('"S"', "1200");
    expect(await js("[...document.querySelectorAll('input')].map((box) => box.value).join()")).toBe("1200,,,");
  });
});

describe("fill chooses in a custom list", () => {
  const list = (
    face,
    option = "div",
  ) => `<p>Plum</p>${face}<div id=menu hidden style="position:absolute;background:#fff">
    ${["Fig", "Plum", "Plum jam"].map((name) => `<${option}>${name}</div>`).join("")}</div><script>
    face.onclick = () => { menu.hidden = !menu.hidden };
    menu.onclick = ({ target }) => { menu.hidden = true; if (!window.isDeaf) face[face.matches("input") ? "value" : "textContent"] = target.textContent }</script>`;
  const BOX = "<div id=face role=combobox aria-label=Fruit tabindex=0>Choose</div>";

  it.each([
    ["with roles", list(BOX, "div role=option")],
    ["behind a read-only input", list("<input id=face role=combobox readonly aria-label=Fruit>", "div role=option")],
    ["behind a button", list("<button id=face aria-haspopup=listbox aria-label=Fruit>Choose</button>")],
    ["with no roles at all", list("<div id=face class=dropdown-trigger aria-label=Fruit>Choose</div>")],
  ])("%s", async (_name, html) => {
    await open(html);
    expect(await fill("Fruit", "plum")).toMatch(/^Filled/);
    expect(await js("face.value || face.textContent")).toBe("Plum");
  });

  it("that draws only the options in view", async () => {
    await open(`${BOX}<div id=menu role=listbox hidden style="position:absolute;height:100px;width:99px;overflow:auto"><div id=rows style="height:2000px"></div></div><script>
      menu.onscroll = face.onclick = () => { menu.hidden = false; const first = Math.floor(menu.scrollTop / 20);
        rows.innerHTML = [0, 1, 2, 3, 4].map((n) => "<div role=option style='position:absolute;top:" + (first + n) * 20 + "px'>Row " + (first + n) + "</div>").join("") };
      menu.onclick = ({ target }) => { face.textContent = target.textContent; menu.hidden = true }</script>`);
    await fill("Fruit", "Row 42");
    expect(await js("face.textContent")).toBe("Row 42");
  });

  it("and fails on a missing option, on a choice that does not hold, and on a plain button", async () => {
    await open(`${list(BOX, "div role=option")}<button onclick="document.title = 'paid'">Pay</button>`);
    expect(await fail("fill", { ref: ref("Fruit"), value: "jam" })).toContain('Similar: "Plum jam"');
    expect(await js("menu.hidden")).toBe(true);
    expect(await fail("fill", { ref: ref("Fruit"), value: "Pear" })).toMatch(/no option "Pear".*Plum jam/s);
    await js("menu.hidden = window.isDeaf = true");
    expect(await fail("fill", { ref: ref("Fruit"), value: "Fig" })).toContain('it holds "Choose"');
    expect(await fail("fill", { ref: ref("Pay"), value: "Fig" })).toContain("takes no text");
    expect(await js("document.title")).toBe("");
  });
});

describe("fill replaces a code editor's text", () => {
  const CODE = "a:\n  b: [1]\n\n\tc\n";
  /** It keeps its own text, and its input holds none of it. */
  const editor = (onPaste) => `<textarea id=keys aria-label=Code style="height:1em"></textarea><script>
    let text = "old", isAll = false;
    const put = (more) => { text = (isAll ? "" : text) + more; isAll = false };
    keys.onkeydown = ({ ctrlKey, key }) => { if (ctrlKey && key === "a") isAll = true; if (key === "Backspace") put("") };
    keys.onpaste = (event) => { event.preventDefault(); put(event.clipboardData.getData("text/plain")${onPaste}) };
    keys.oncopy = (event) => { event.preventDefault(); event.clipboardData.setData("text/plain", isAll ? text : "") }</script>`;

  it.each([CODE, ""])("with %j", async (value) => {
    await open(editor(""));
    expect(await fill("Code", value)).toMatch(/^Filled/);
    expect(await js("text")).toBe(value);
  });

  it("and fails if only its indentation differs", async () => {
    await open(editor('.replaceAll("  ", "    ")'));
    expect(await fail("fill", { ref: ref("Code"), value: CODE })).toContain("did not keep");
  });

  it.each(["return false", "0"])("and types into a plain field whose paste handler is %j", async (handler) => {
    await open(`<textarea id=plain aria-label=Note onpaste="${handler}">old</textarea>`);
    await fill("Note", CODE);
    expect(await js("plain.value")).toBe(CODE);
  });
});

describe("the mouse takes its time", () => {
  const TIMES = `<button>One</button><p><button>Two</button><script>const times = [];
    for (const type of ["pointerdown", "pointermove", "pointerup"]) addEventListener(type, () => times.push([type.slice(7), Date.now()]));
    const after = (type) => { const at = times.findIndex(([kind]) => kind === type); return times[at + 1][1] - times[at][1] }</script>`;

  it.each([
    ["in a long press", "click", { hold_ms: 250 }, "down", 240],
    ["before a drag", "drag", { hold_ms: 250, to: { name: "Two" } }, "down", 240],
    ["between the clicks of a double click", "click", { count: 2 }, "up", 10],
  ])("%s", async (_name, tool, args, from, leastMs) => {
    await open(TIMES);
    await act(tool, { ref: ref("One"), ...args });
    expect(await js(`after("${from}")`)).toBeGreaterThan(leastMs);
  });
});
