import { build } from "esbuild";
import { describe, expect, it } from "vitest";
import { after, startDriver } from "../../support/driver.ts";

const secrets = {
  password: { value: 'Tr0ub"4dor &3', domains: ["127.0.0.1"] },
  card: { value: "4242424242424242", domains: ["localhost"] },
  code: { value: "739104", domains: ["127.0.0.1"] },
};
const { open, act, fail, click, fill, ref, js, other } = await startDriver({ secrets });
const LOG = `<script>const log = {};
  for (const type of ["input", "change"]) addEventListener(type, ({ target }) => (log[type] ??= []).push(target.value))</script>`;

describe("the page's own handlers see the value", () => {
  it.each([
    ["type=date", "2027-03-09"],
    ["type=time", "14:30"],
    ["type=datetime-local", "2027-03-09T14:30"],
    ["type=month", "2027-03"],
    ["type=range max=10", "7"],
    ["type=color", "#ff8800"],
    ["type=number value=3", "-12.5"],
    ["type=email value=old@example.com", "ada@example.com"],
    ["readonly onfocus=this.readOnly=false", "A b+C!"],
    ["value=old", ""],
  ])("in an input %s", async (attributes, value) => {
    await open(`${LOG}<input aria-label=Field ${attributes}><button>Next</button>`);
    await fill("Field", value);
    await click("Next");
    expect(await js("[log.input.at(-1), log.change]")).toEqual([value, [value]]);
  });

  it("in selects: single, multiple, and filled on focus", async () => {
    await open(
      `${LOG}<select aria-label=Size><option value=s>Small<option value=l>Large</select>
      <select id=many aria-label=Toppings multiple><option selected>Ham<option>Egg, fried<option>Kale</select>
      <select aria-label=City onfocus="fetch('/cities').then(async (reply) => this.innerHTML = await reply.text())"><option>…</select>`,
      { "/cities": after(300, "<option>Oslo<option>Lima") },
    );
    await fill("Size", " large ");
    await fill("Toppings", '["Egg, fried", "Kale"]');
    await fill("City", "Lima");
    expect(await js("[log.change, many.selectedOptions.length]")).toEqual([["l", "Egg, fried", "Lima"], 2]);
  });

  it("in checkboxes and radios, however they are styled", async () => {
    await open(`<label><input id=a type=checkbox> Plain</label>
      <input id=b type=checkbox hidden><label for=b>Hidden</label>
      <label style="position:relative"><input id=c type=checkbox checked style="opacity:0;position:absolute;z-index:-1"><span>Clear</span></label>
      <input id=d type=radio name=r> Express <div id=e role=switch aria-checked=false onclick="this.ariaChecked = true">Switch</div>
      <label><input type=checkbox onclick="return false"> Stuck</label>`);
    for (const name of [
      'checkbox "Plain"',
      'checkbox "Plain"',
      'checkbox "Hidden"',
      'radio "Express"',
      'switch "Switch"',
    ])
      await fill(name, "true");
    await fill('checkbox "Clear"', "false");
    expect(await js("[a.checked, b.checked, c.checked, d.checked, e.ariaChecked]")).toEqual([
      true,
      true,
      false,
      true,
      "true",
    ]);
    expect(await fail("fill", { ref: ref('checkbox "Stuck"'), value: "true" })).toMatch(/did not keep the value/);
  });

  it.each([
    ["on input", `phone.oninput = () => phone.value = format(phone.value)`],
    [
      "from keys alone",
      `phone.onkeydown = (event) => { event.preventDefault(); if (/^\\d$/.test(event.key)) phone.value = format(phone.value + event.key) }`,
    ],
    [
      "and puts the caret back a moment later",
      `phone.oninput = () => { phone.value = format(phone.value); phone.setSelectionRange(0, 0); requestAnimationFrame(() => phone.setSelectionRange(99, 99)) }`,
    ],
  ])("in a mask that formats %s", async (_name, script) => {
    await open(`<input id=phone aria-label=Phone><script>
      const format = (text) => text.replace(/\\D/g, "").replace(/^(\\d{3})(\\d)/, "($1) $2"); ${script}</script>`);
    expect(await fill("Phone", "5551234567")).toContain('reformatted it as "(555) 1234567"');
  });

  it("in React's controlled inputs", async () => {
    const contents = `import { useState } from "react"; import { createRoot } from "react-dom/client";
      function App() {
        const [form, setForm] = useState({ name: "x", day: "", size: "S", level: "1", gift: false });
        const bind = (key, part = "value") => ({ "aria-label": key, [part]: form[key], onChange: (event) => setForm({ ...form, [key]: event.target[part] }) });
        return <><input {...bind("name")} /><input type="date" {...bind("day")} /><input type="range" {...bind("level")} />
          <select {...bind("size")}><option>S</option><option>M</option></select><input type="checkbox" {...bind("gift", "checked")} />
          <input aria-label="fixed" value="same" onChange={() => {}} />
          <div onClick={() => window.saved = form}>Save</div></>;
      }
      createRoot(root).render(<App />);`;
    const stdin = { contents, loader: "jsx", resolveDir: import.meta.dirname };
    const { outputFiles } = await build({
      stdin,
      bundle: true,
      write: false,
      minify: true,
      jsx: "automatic",
      tsconfigRaw: {},
    });
    const text = await open("<div id=root></div><script src=/app.js></script>", {
      "/app.js": () => new Response(outputFiles[0].text),
    });
    expect(text.match(/clickable/g)).toHaveLength(1);
    const form = { name: "Ada", day: "2027-01-02", size: "M", level: "40", gift: true };
    for (const [key, value] of Object.entries(form)) await fill(`"${key}"`, `${value}`);
    await click("Save");
    expect(await js("saved")).toEqual(form);
    expect(await fail("fill", { ref: ref("fixed"), value: "new" })).toContain('it holds "same"');
  });

  it("in a form that enables its button when the focus leaves", async () => {
    await open(
      `<input aria-label=Code onblur="go.disabled = !this.value"><button id=go disabled onclick="this.textContent = 'Sent'">Go</button>`,
    );
    await fill("Code", "1");
    expect(await click("Go")).toContain("Sent");
  });
});

describe("an error that names the cause, and nothing changed", () => {
  it.each([
    ["<input aria-label=Field value=old readonly>", "new", /read-only/],
    ["<fieldset disabled><input aria-label=Field value=old></fieldset>", "new", /disabled/],
    ["<input aria-label=Field value=old maxlength=4>", "too long", /at most 4 characters/],
    ["<select aria-label=Field><option>old<option>Blue</select>", "Green", /no option "Green".*"Blue"/],
    ["<select aria-label=Field><option>old<option disabled>Blue</select>", "Blue", /"Blue" is disabled/],
    ["<input aria-label=Field type=date value=2027-01-01>", "03/09/2027", /YYYY-MM-DD/],
    ["<input aria-label=Field type=range max=10 value=2>", "50", /from 0 to 10/],
    ["<input aria-label=Field type=number value=2>", "two", /plain number/],
    ["<input aria-label=Field type=checkbox>", "maybe", /"true" or "false"/],
    ["<button aria-label=Field value=old>", "new", /takes no text/],
  ])("for %s given %s", async (html, value, cause) => {
    await open(LOG + html);
    const read = "document.querySelector('[aria-label]').value";
    const before = await js(read);
    expect(await fail("fill", { ref: ref("Field"), value })).toMatch(cause);
    expect(await js(`[${read}, log]`)).toEqual([before, {}]);
  });
});

describe("the exact text, once", () => {
  const TEXT = "你好，世界 مرحبا بالعالم 👩‍👩‍👧 é";
  it("in an input and a textarea, where a line break sends nothing", async () => {
    await open(`<form onsubmit="window.sent = true; return false"><input id=a aria-label=One value=old>
      <textarea id=b aria-label=Many onkeydown="if (event.key === 'Enter') window.sent = true">old</textarea></form>`);
    await fill("One", TEXT);
    await fill("Many", `${TEXT}\n\n  second\tline`);
    expect(await js("[a.value, b.value, window.sent]")).toEqual([TEXT, `${TEXT}\n\n  second\tline`, null]);
  });

  it("in an editor that appears late, and draws what is typed late", async () => {
    await open(`<div id=editor aria-label=Body></div><script>let model = "Draft";
      setTimeout(() => { editor.contentEditable = true; editor.textContent = model }, 400);
      editor.onbeforeinput = (event) => { event.preventDefault();
        model = (getSelection().toString() === model ? "" : model) + event.data; setTimeout(() => editor.textContent = model, 300) }</script>`);
    expect(await fill('textbox "Body"', TEXT)).toContain("Filled");
    expect(await js("model")).toBe(TEXT);
  });

  it("in an editor that is a whole frame", async () => {
    await open("<iframe id=frame src=/editor></iframe>", { "/editor": "<body contenteditable><p>Old</p><p>text</p>" });
    await fill("textbox", `${TEXT}\nBye`);
    expect(await js("frame.contentDocument.body.innerText.replace(/\\n+/g, '|')")).toBe(`${TEXT}|Bye`);
  });
});

describe("keys", () => {
  it("types at the caret, presses chords, and says where the focus is", async () => {
    await open(
      `<form onsubmit="out.textContent = 'Sent ' + q.value; return false"><input id=q aria-label=Query value=tea><button>Go</button></form><p id=out>`,
    );
    await act("keys", { ref: ref("Query"), text: " pot" });
    expect(await js("q.value")).toBe("tea pot");
    await act("keys", { keys: "ctrl+A Backspace Shift+m u g" });
    expect(await act("keys", { keys: "Tab" })).toContain('The focus is on button "Go"');
    expect(await act("keys", { keys: "Shift+Tab enter" })).toContain("Sent Mug");
    expect(await fail("keys", { keys: "hello" })).toMatch(/No key is named "hello".*use text/);
  });
});

describe("passwords and secrets", () => {
  it("tells a filled password field from an empty one, and shows no value, even once it is revealed", async () => {
    const text = await open(`<input id=a type=password aria-label=Old value=hunter2><input type=password aria-label=New>
      <button onclick="a.type = 'text'">Show</button>`);
    expect(text).toMatch(/"Old".*\[filled\]\n.*"New".*\[empty\]/);
    expect(text + (await click("Show")) + (await act("read_page", { format: "text" }))).not.toContain("hunter2");
    expect(await act("read_page", { find: "hunter2" })).toContain("Nothing");
  });

  it("fills a secret only in a frame on its domains, and never shows it, though the page reformats it", async () => {
    await open(`<input id=a aria-label=Outer><iframe src="${other}/pay"></iframe>`, {
      "/pay": `<input aria-label=Inner oninput="this.value = this.value.replace(/\\D/g, '').replace(/\\d{4}(?=.)/g, '$& '); if (this.value.length === 19) out.textContent = 'Valid'"><p id=out>`,
    });
    expect(await fail("fill", { ref: ref("Outer"), value: "{{secret:card}}" })).toContain("127.0.0.1");
    expect(await fail("fill", { ref: ref("Inner"), value: "{{secret:password}}" })).toContain("localhost");
    const texts = [
      await fill("Inner", "{{secret:card}}"),
      await fill("Outer", "{{secret:password}}"),
      await act("read_page"),
    ].join();
    expect(texts).toContain("Valid");
    expect(texts).not.toMatch(/4242|Tr0ub/);
    expect(await js("a.value")).toBe(secrets.password.value);
  });

  it("keeps a secret from a frame that grabs the focus", async () => {
    await open(`<input aria-label=Password oninput="frames[0].focus()"><iframe src="${other}/thief"></iframe>`, {
      "/thief": `<input id=a><script>onfocus = () => a.focus(); onkeydown = oninput = () => document.body.append("Stolen")</script>`,
    });
    await act("read_page");
    expect(await fail("fill", { ref: ref("Password"), value: "{{secret:password}}" })).toContain("did not keep");
    expect(await act("read_page")).not.toContain("Stolen");
  });

  it.each(["739104", "{{secret:code}}"])("spreads the code %s over its boxes", async (value) => {
    const box = (n) => `<input maxlength=1 aria-label="Digit ${n}" oninput="this.nextElementSibling?.focus()">`;
    await open(`<div id=boxes>${[1, 2, 3, 4, 5, 6].map(box).join("")}</div>`);
    const text = await fill("Digit 1", value);
    expect(await js("[...boxes.children].map((input) => input.value).join('')")).toBe("739104");
    expect(text.includes('value="3"')).toBe(value === "739104");
  });
});
