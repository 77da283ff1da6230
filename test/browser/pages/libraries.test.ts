// The shapes that widget libraries give their markup, each in a few lines of our own.
import { expect, it } from "vitest";
import { startDriver } from "../../support/driver.ts";

const { open, act, click, fill, ref, js } = await startDriver();

it("says that lines changed places, and not when one of two equal lines goes", async () => {
  await open(`<p>Tasks<p>For today<p>Note<ul id=list><li>Wash<li>Cook<li>Shop</ul><p>Note</p>
    <button onclick="list.append(list.firstChild)">Rotate</button><button onclick="list.previousSibling.remove()">Trim</button>`);
  expect(await click("Rotate")).toMatch(/In a new order:\s+"Cook"\s+"Shop"\s+"Wash"\n</);
  expect(await click("Trim")).not.toContain("order");
});

it("leaves out a custom control's stand-in input and a dialog's focus guards, and names a covered select", async () => {
  const text = await open(`<div tabindex=0></div><button role=checkbox>Terms</button>
    <input type=checkbox aria-hidden=true tabindex=-1 style="opacity:0">
    <label for=state>State</label><select id=state aria-hidden=true><option>Ohio</select>
    <label><span>Gift</span><input type=checkbox></label><div onclick=""><button>Day <img alt=Icon></button></div>`);
  expect(text.match(/^\w+( ".*?")?(?= \[ref)/gm)).toEqual([
    'checkbox "Terms"',
    'combobox "State"',
    'checkbox "Gift"',
    'button "Day Icon"',
  ]);
  expect(text).not.toMatch(/^"Gift"/m);
});

it("opens a list whose input is a speck outside its box", async () => {
  await open(`<div style="height:40px" onmousedown="this.after('Opened')"><div>Choose
    <input role=combobox aria-label=Size style="position:absolute;left:-100px;width:1px;scale:.01"></div></div>`);
  expect(await click('combobox "Size"')).toContain("Opened");
});

it("reads a grid's rows in their drawn order, through wrappers, with the sorted column", async () => {
  const row = (index: number, cells: string) =>
    `<div role=row aria-rowindex=${index}><div role=presentation></div><div role=presentation>${cells}</div></div>`;
  const data = (index: number, name: string) => row(index, `<p role=gridcell>${name}<p role=gridcell>${index}</p>`);
  const head = row(1, "<p role=columnheader aria-sort=ascending>Name<p role=columnheader>Age</p>");
  expect(await open(`<div role=grid>${head}${data(3, "Zed")}${data(2, "Amy")}</div>`)).toContain(
    'row "Name (ascending) | Age"\n  row "Amy | 2"\n  row "Zed | 3"',
  );
});

it("tells a calendar's days apart by their titles, and names an option with an icon", async () => {
  const text = await open(`<p onclick="" title=2027-02-28>28</p><p onclick="">Bob <i role=img aria-label=check></i>`);
  expect(text).toContain("[title=2027-02-28]");
  expect(text).toContain('clickable "Bob"');
});

it("waits for an animation within a shadow root", async () => {
  await open(`<x-menu id=menu>Cut</x-menu><button onclick="panel.animate({ opacity: [1, .1] }, 400).onfinish = () => menu.remove()">Close</button>
    <script>const root = menu.attachShadow({ mode: "open" }); root.innerHTML = "<div><slot></slot></div>"; const panel = root.firstChild</script>`);
  expect(await click("Close")).toContain('- "Cut"');
});

it("gives an editor's paragraphs as lines", async () => {
  expect(await open("<div contenteditable><p>One</p><p><br></p><p>Two</p><p>Three</p></div>")).toContain(
    String.raw`value="One\n\nTwo\nThree"`,
  );
});

it("warns of a typed value that the page may yet drop or change", async () => {
  await open(`<input role=combobox aria-label=Tags oninput="this.ariaExpanded = true">
    <input role=spinbutton aria-label=Count aria-valuemax=10>`);
  expect(await fill("Tags", "Red")).toContain("only once you choose");
  expect(await fill("Count", "50")).toContain("at most 10");
  expect(await act("fill", { ref: ref("Count"), value: "5" })).not.toContain("It takes");
});

it("drags to the end in a list that ignores the mouse while its items slide", async () => {
  await open(`<ul id=list><li draggable=true>Wash<li draggable=true>Cook<li draggable=true>Shop</ul><script>
    const dragged = list.firstChild; let isSliding = false;
    list.ondragover = (event) => { event.preventDefault(); if (isSliding || event.target === dragged) return;
      event.target.after(dragged); isSliding = true; setTimeout(() => isSliding = false, 250) }</script>`);
  await act("drag", { ref: ref("Wash"), to_ref: ref("Shop") });
  expect(await js("list.textContent")).toBe("CookShopWash");
});
