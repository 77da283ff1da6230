import { expect, it } from "vitest";
import { after, startDriver } from "../../support/driver.ts";

const { open, act, run, fail, click, fill, ref, js, other } = await startDriver();
const SAY = "<p id=out></p><script>const say = (text) => out.append(text + ';')</script>";

it("presses once on a control that acts on mousedown and moves away", async () => {
  await open(`${SAY}<button onmousedown="say('added'); this.style.marginTop = '200px'">Add</button>`);
  expect(await click("Add")).toMatch(/moved before the release.*"added;"/s);
});

it("presses once on a frame", async () => {
  await open(`<iframe title=Captcha src="${other}/inner"></iframe>`, {
    "/inner": "<html onclick=\"document.body.append('x')\"><body>Count ",
  });
  await click('iframe "Captcha"');
  expect(await act("wait", { text: "Count x" })).not.toContain("xx");
});

it("goes on after native pickers, printing, a mail link and a context menu", async () => {
  await open(`${SAY}<select aria-label=Size><option>S</select><input type=color aria-label=Shade><button onclick="print()">Print</button>
    <a href="mailto:ada@example.com">Mail</a><button style="margin-top:500px" onclick="say('on')">Next</button>`);
  expect(await fail("click", { ref: ref("Size") })).toContain("Use fill");
  for (const [words, args] of [["Shade"], ["Print"], ["Mail"], ["Mail", { button: "right" }]]) {
    await click(words, args);
    await click("Next");
  }
  expect(await js("out.textContent")).toBe("on;on;on;on;");
});

it("says that a page wants HTTP authentication", async () => {
  await open("", {
    "/private": () => new Response("Denied", { status: 401, headers: { "www-authenticate": 'Basic realm="x"' } }),
  });
  expect((await run("navigate", { url: "/private" })).text).toMatch(/401|AUTH/);
});

it("chooses in a custom list that opens in a portal and closes on blur", async () => {
  await open(`<div id=box role=combobox aria-label=Fruit aria-expanded=false tabindex=0>Choose</div><script>
    box.onmousedown = () => { const list = document.createElement("ul"); list.role = "listbox";
      list.innerHTML = "<li role=option>Fig<li role=option>Plum"; list.style = "position:fixed;top:40px;margin:0";
      list.onmousedown = (event) => { box.textContent = event.target.textContent; list.remove() }; document.body.append(list) }</script>`);
  expect(await act("fill", { ref: ref("Fruit"), value: "Fig" })).toMatch(/^Filled.*Fig/s);
  await click("Fruit");
  expect(await click('option "Plum"')).toMatch(/^Clicked.*"Fruit".*Plum/s);
});

it("shows only the dialog of a page that hides the rest from assistive technology", async () => {
  await open(
    `<main id=main><button onclick="main.ariaHidden = true; document.body.insertAdjacentHTML('beforeend', '<div role=dialog aria-label=Confirm><button>Yes</button></div>')">Remove</button></main>`,
  );
  await click("Remove");
  const text = await act("read_page");
  expect(text).toMatch(/dialog "Confirm"\n {2}button "Yes"/);
  expect(text).not.toContain("Remove");
});

it("follows a route change of a single-page app, and a refresh by meta tag", async () => {
  await open(
    `<a href=/orders onclick="history.pushState(0, '', this.href); fetch('/data').then(async (reply) => document.body.innerHTML = await reply.text()); return false">Orders</a>`,
    {
      "/data": after(100, "<a href=/wait>Order 7</a>"),
      "/wait": "<meta http-equiv=refresh content='1;url=/end'>Redirecting",
      "/end": "Finished",
    },
  );
  expect(await click("Orders")).toMatch(/Page: .*\/orders.*Order 7/s);
  expect(await click("Order 7")).toContain("Finished");
});

it("names why the browser refuses to send a form", async () => {
  await open("<form><input type=email aria-label=Email required><button>Join</button></form>");
  await fill("Email", "ada");
  expect(await click("Join")).toMatch(/"Email".*\[invalid: .*@/);
});

it("fills a field whose element is replaced as it gets the focus", async () => {
  await open(
    `<div id=box><input aria-label=Search onfocus="box.innerHTML = '<input id=real aria-label=Query>'; real.focus()"></div>`,
  );
  await fill("Search", "tea");
  expect(await js("real.value")).toBe("tea");
});

it("fills a field within a custom element, and says when a mask changes an amount", async () => {
  await open(`<x-field aria-label=Name style="cursor:pointer"></x-field><input aria-label=Amount oninput="this.value = this.value.replace(/\\D/g, '')">
    <script>const root = document.querySelector("x-field").attachShadow({ mode: "closed", delegatesFocus: true }); root.innerHTML = "<input>"</script>`);
  await fill('"Name"', "Ada");
  expect(await js("root.firstChild.value")).toBe("Ada");
  expect(await fail("fill", { ref: ref("Amount"), value: "12.50" })).toContain('holds "1250"');
});

it("clicks in an image map and in a drawing", async () => {
  await open(`${SAY}<img usemap=#m width=200 height=100 src="data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>">
    <map name=m><area shape=rect coords=150,0,200,40 alt=North href=# onclick="say('north')"></map>
    <svg width=200 height=100><circle cx=50 cy=50 r=20 fill=red onclick="say('circle')"/></svg>`);
  await click("North");
  expect(await click("rgb(255,0,0)")).toContain("north;circle;");
});

it("shows a button that appears when its row is hovered, and the text of a style sheet", async () => {
  await open(`${SAY}<style>li button{visibility:hidden}li:hover button{visibility:visible}.paid::after{content:"Paid"}</style>
    <ul><li>Invoice 3 <span class=paid></span> <button onclick="say('gone')">Archive</button></ul>`);
  expect(await act("read_page", { find: "Invoice 3" })).toContain("Invoice 3 Paid");
  await act("hover", { ref: ref("Invoice 3") });
  expect(await click("Archive")).toContain("gone;");
});

it("says what is selected", async () => {
  await open("<p style='margin:0;font-size:40px'>Lorem ipsum</p>");
  expect(await act("click", { x: 30, y: 30, count: 2 })).toContain('Selected: "Lorem"');
});

it("reads and clicks in frames that may not run scripts, as a mail reader's", async () => {
  const folded =
    "<p style='height:900px'>Hi</p><details><summary>More</summary>Inside</details><input aria-label=Reply>";
  await open(`<iframe sandbox src=/mail></iframe><iframe sandbox=allow-same-origin srcdoc="${folded}"></iframe>`, {
    "/mail": "<a href=/next>Confirm</a>",
    "/next": "Confirmed",
  });
  expect(await click("More")).toMatch(/^Clicked.*Inside/s);
  expect(await fill("Reply", "Yes")).toContain('value="Yes"');
  expect(await click('link "Confirm"')).toMatch(/^Clicked.*Confirmed/s);
});
