import { describe, expect, it } from "vitest";
import type { PageApi } from "../../../src/browser/page-api.ts";
import { ask } from "../../../src/browser/tabs/ask.ts";
import { findTarget } from "../../../src/browser/tools/target.ts";
import { startDriver } from "../../support/driver.ts";

const { open, act, fail, fill, click, js, current } = await startDriver();
const target = (role: string, name: string, more = {}) =>
  findTarget(current().browser, JSON.stringify({ role, name, ...more }), {});
const view = async (name: string, more = {}) => (await target("button", name, more)).view;
const pairs = ({ values }) => values.map(({ label, value }) => `${label}=${value}`);
const page = <N extends keyof PageApi>(name: N, ...args: Parameters<PageApi[N]>) =>
  ask(current().browser.tabs.active.main, name, ...args);
const press = (on: object) => act("click", { ref: JSON.stringify(on) });

describe("a control's view", () => {
  it("has the form's labelled values and what changed, and no token or password", async () => {
    await open(`<form><input type=hidden name=csrf value=t0ken><textarea name=captcha-response hidden>t0ken</textarea>
      <label for=n>Name:</label><input id=n value=Ann oninput="defaultValue = value"><label><input type=checkbox checked>Active</label>
      <label>Plan <select><option value=1>Free<option value=2>Pro</select></label><input type=password name=pw aria-label=Key>
      <fieldset><legend>Speed</legend><label><input type=radio name=s checked>Slow</label><label><input type=radio name=s>Fast</label></fieldset>
      <div contenteditable aria-label=Note></div><button>Save</button></form><input aria-label=Search>`);
    const before = await view("Save");
    expect(before).toMatchObject({ changes: [], signIn: false, inDialog: false, secretFields: ["pw"] });
    expect(before.control).toEqual({ role: "button", name: "Save" });
    const entries = { Name: "Bob", Active: "false", Plan: "Pro", Key: "hunter2", Fast: "true", Note: "Hi" };
    for (const [name, value] of Object.entries(entries)) await fill(`"${name}`, value);
    const after = await view("Save");
    expect(pairs(after)).toEqual(["Name=Bob", "Active=unchecked", "Plan=Pro", "Key=••••••", "Speed=Fast", "Note=Hi"]);
    expect(after.changes.map(({ was }) => was)).toEqual(["Ann", "checked", "Free", "", "Slow", ""]);
    expect(after.hash).not.toBe(before.hash);
    await js("document.forms[0].csrf.value = 'other'; document.forms[0].pw.value = 'other'");
    expect((await view("Save")).hash).toBe(after.hash);
  });

  it("has what widgets, shadow roots and a framed editor show, with no form around them", async () => {
    await open(`<header><button>Publish</button></header><main><iframe srcdoc="<h1 contenteditable aria-label=Title>News</h1>"></iframe>
      <x-field><template shadowrootmode=open><input aria-label=Slug value=news></template></x-field>
      <div><input type=hidden name=label_ids><div class=dropdown>Labels<div class=menu>bug idea</div></div><div id=chips>None</div></div>
      <div><input type=file hidden name=upload><p id=files>Drop files here</div><button role=combobox aria-label=Size>Large</button></main>`);
    await view("Publish");
    await js("chips.textContent = 'bug'; files.textContent = 'plan.pdf 2 KB'");
    const shown = await view("Publish");
    expect(pairs(shown)).toEqual(["Title=News", "label_ids=Labels bug", "upload=plan.pdf", "Size=Large", "Slug=news"]);
    expect(shown.changes.map(({ now }) => now)).toEqual(["Labels bug", "plan.pdf"]);
  });

  it("has the amounts around the control, but not another item's, and no time counts", async () => {
    const card = (name, price) => `<div class=card><h3>${name}</h3><p>${price}</p><button>Buy</button></div>`;
    await open(`<h1>Total <b id=total>$24</b></h1><form><p id=clock>Held for 04:59, fee 1,50 €</p><button>Pay</button></form>
      <aside><table><tr><td>Shipping<td>CHF 1’200.00<tr><td>Tax<td><s>£9</s> <span>£</span><span>3</span></table></aside>
      <div>${card("Lamp", "$7")}${card("Desk", "90 USD")}</div>`);
    const before = await view("Pay");
    expect(pairs(before)).toEqual(["fee=1,50 €", "Total=$24", "Shipping=CHF 1’200.00", "Tax=£3"]);
    await js("clock.textContent = 'Held for 03:12, fee 1,50 €'");
    expect((await view("Pay")).hash).toBe(before.hash);
    await js("total.textContent = '$990'");
    expect((await view("Pay")).hash).not.toBe(before.hash);
    const desk = pairs(await view("Buy", { in: "desk" }));
    expect([desk[0], desk.join().includes("$7")]).toEqual(["Desk=90 USD", false]);
  });

  it("is bounded, shows a change first, and compares what it does not show", async () => {
    const boxes = Array.from({ length: 300 }, (_, n) => `<input aria-label=f${n} id=f${n} value=${"x".repeat(300)}>`);
    await open(`<form><button>Save</button>${boxes.join("")}</form>`);
    const before = await view("Save");
    await js("f299.value += 'y'");
    const after = await view("Save");
    expect([after.values.length, after.values.at(-1).label, after.values[0].value.length]).toEqual([60, "f299", 200]);
    expect(after.hash).not.toBe(before.hash);
  });

  it("knows what a key or a point would press", async () => {
    await open(`<a href=/out style="position:fixed;inset:300px">Out</a><form id=f><input aria-label=Query><button type=button>Clear</button></form>
      <button form=f>Find</button><div role=dialog><h2>Sure?</h2><p>Delete Ann</p><button><i class=icon-trash></i></button></div>`);
    expect(await page("viewControl", { key: "Enter" })).toBeNull();
    await click("Query");
    expect((await page("viewControl", { key: "Enter" })).control.name).toBe("Find");
    expect((await page("viewControl", { key: "a" })).control.name).toBe("Query");
    expect((await page("viewControl", { point: { x: 400, y: 400 } })).link).toMatch(/^http.*\/out$/);
    expect(await view("icon-trash")).toMatchObject({ control: { in: "Sure? | Delete Ann" }, inDialog: true });
  });

  it("tells a sign-in from other forms that take a name or a password", async () => {
    const [user, password] = ["<input name=email>", "<input type=password>"];
    const forms: [boolean, string, string, string][] = [
      [
        true,
        "Welcome",
        `${user}${password}<label><input type=checkbox>Remember me</label><a href=/r>Reset it</a>`,
        "Log in",
      ],
      [true, "Sign in", user, "Next"],
      [true, "Two-factor authentication", "<input maxlength=1>".repeat(6), "Verify"],
      [false, "Our newsletter", user, "Go"],
      [false, "Reset your password", user, "Send"],
      [false, "Add user", user + password, "Submit"],
      [false, "Sign in", `${user}<input type=password autocomplete=new-password>`, "Continue"],
      [false, "Confirm the payment", password, "Confirm"],
      [false, "Sign in again", password, "Delete account"],
      [false, "Sign in", `${user}${password}<input name=card>`, "Proceed"],
    ];
    await open(
      forms
        .map(([, title, fields, name]) => `<form><h2>${title}</h2>${fields}<button>${name}</button></form>`)
        .join(""),
    );
    for (const [signIn, title, , name] of forms) expect((await view(name)).signIn, `${title} ${name}`).toBe(signIn);
  });
});

describe("a recorded control", () => {
  const remove = `<button onclick="gone.append(this.dataset.n); this.closest('[data-r]').remove()" data-n=N>Remove</button>`;
  const layouts = {
    table: ["table", `<tr data-r><td>#<td>Active<td>N<td>3 minutes ago<td>${remove}`],
    list: ["ul", `<li data-r>N, 3 minutes ago ${remove}`],
    "bare boxes": [
      "div",
      `<div data-r style="display:flex"><span>N</span><span>3 minutes ago</span><div>${remove}</div></div>`,
    ],
    cards: ["div", `<div data-r><p>New</p><h3>N</h3><div><a href=/e>Edit</a> ${remove}</div></div>`],
  };

  it.each(Object.entries(layouts))("in %s is never another row's, even the last one's", async (layout, [tag, row]) => {
    const rows = ["user-03", "user-030"].map((name, n) => row.replaceAll(/\bN\b/g, name).replace("#", `${n + 1}`));
    await open(`<main><h2>Removed user-03</h2><${tag}>${rows.join("")}</${tag}></main><p id=gone>`);
    const { on } = await target("button", "Remove");
    expect(on).toEqual({ role: "button", name: "Remove", in: "user-03" });
    await press(on);
    expect(await page("findNamed", on, 9)).toEqual([]);
    // A step waits for its target to appear, so one layout is enough for the error.
    if (layout === "table")
      expect(await fail("click", { ref: JSON.stringify(on) })).toMatch(
        /no button "Remove" in "user-03".*in "user-030"/,
      );
    expect((await target("button", "Remove")).on.in).toBe("user-030");
    expect(await js("gone.textContent")).toBe("user-03");
  });

  it("takes more text where it must, and no position in a list that no text tells apart", async () => {
    const list = (...rows: string[]) => `<ul>${rows.map((row) => `<li>${row} <button>Drop</button>`).join("")}</ul>`;
    await open(`<h2>Red</h2>${list("Ann", "Ann Lee", "Bob")}<h2>Blue</h2>${list("Bob", "Cy", "Cy")}
      <div>Di <button>Drop</button><br>Ed <button>Drop</button></div>`);
    const ons = [];
    for (let nth = 0; nth < 8; nth++) ons.push((await target("button", "Drop", { nth })).on);
    expect(ons.map((on) => on.in)).toEqual(['"Ann"', "Ann Lee", "Bob | Red", "Bob | Blue", "Cy", "Cy", "Di", "Ed"]);
    for (const on of ons.filter(({ of }) => !of)) expect((await target("button", "Drop", on)).on).toEqual(on);
    expect(ons[5]).toEqual({ role: "button", name: "Drop", in: "Cy", of: 2 });
    expect(await fail("click", { ref: JSON.stringify(ons[5]) })).toContain("The page has 2 of");
    expect(await fail("click", { ref: '{"role":"button","in":" BOB "}' })).toContain("has to tell one from the others");
  });

  it("goes by the text that it shows, if it has no name and its hint is another's too", async () => {
    const dropdown = (text: string) =>
      `<div role=combobox tabindex=0 onclick="opened.textContent = '${text}'"><b>${text}</b><i class=icon-gear></i></div>`;
    await open(`<h1>New issue</h1>${dropdown("Labels")}${dropdown("Assignees")}<p id=opened>`);
    const { on } = await target("combobox", "icon-gear", { nth: 1 });
    expect(on).toMatchObject({ role: "combobox", name: "Assignees" });
    expect(on).not.toHaveProperty("nth");
    await js("document.querySelector('[role=combobox]').remove()");
    await press(on);
    expect(await js("opened.textContent")).toBe("Assignees");
    expect(await fail("click", { ref: '{"role":"combobox","name":"Labels"}' })).toContain('has: combobox "Assignees"');
  });
});

it("reads the text that a page shows, without what was typed", async () => {
  for (const more of ["", "<div contenteditable>typed</div><select><option>typed</select>"]) {
    await open(
      `<h1>Order\n <b>17</b></h1><p>placed<p hidden>failed</p><textarea>typed</textarea><input value=typed>${more}`,
    );
    expect([await page("readText", 100), await page("readText", 9)]).toEqual(["Order 17 placed", "Order 17"]);
  }
});
