import { describe, expect, it } from "vitest";
import { screenshot } from "../../../src/browser/tools/read.ts";
import { startDriver } from "../../support/driver.ts";

const { open, act, run, fail, click, fill, ref, js, other, site, current } = await startDriver();
const SAY = "<p id=out></p><script>const say = (text) => out.append(text + ';')</script>";

describe("frames and shadow roots", () => {
  it.each(["open", "closed"])("clicks and fills a menu in a %s shadow root in a frame", async (mode) => {
    const inner = `${SAY}<x-menu></x-menu><script>
      const root = document.querySelector("x-menu").attachShadow({ mode: "${mode}" });
      root.innerHTML = "<input aria-label=Note><button>Archive</button>";
      root.querySelector("button").onclick = () => say("archived " + root.querySelector("input").value);</script>`;
    await open("<iframe src=/inner></iframe>", { "/inner": inner });
    await fill('textbox "Note"', "old");
    expect(await click('button "Archive"')).toContain("archived old;");
  });

  it("sees closed shadow roots that came with the HTML, and their slots", async () => {
    const text =
      await open(`${SAY}<div><template shadowrootmode=closed><button onclick="say('a')">Plain host</button></template></div>
      <x-card><template shadowrootmode=closed><button onclick="say('b')">Buy <slot></slot></button></template>tea</x-card>`);
    expect(text).toContain('button "Buy tea"');
    await click("Plain host");
    expect(await click("Buy tea")).toContain("a;b;");
  });

  it("reaches into a nested cross-site frame that is scrolled out of view", async () => {
    const gap = "<div style='height:1500px'></div>";
    await open(
      `${gap}<iframe src="${other}/middle" style="border:9px solid;padding:7px" width=500 height=300></iframe>${gap}`,
      {
        "/middle": `${gap}<iframe src="${site.url}/inner" width=400></iframe>${gap}`,
        "/inner": `${SAY}${gap}<label>Card <input id=card></label><button onclick="say('paid ' + card.value)">Pay</button>`,
      },
    );
    await fill('textbox "Card"', "4242");
    expect(await click('button "Pay"')).toContain("paid 4242;");
  });

  it("clicks in a scaled frame, a srcdoc frame, a sandboxed frame and one made by document.write", async () => {
    const button = (name) =>
      `<button style='margin:60px' onclick='this.textContent=&quot;${name} done&quot;'>${name}</button>`;
    await open(`<iframe style="transform:scale(.5)" srcdoc="${button("Scaled")}"></iframe>
      <iframe sandbox=allow-scripts srcdoc="${button("Boxed")}"></iframe><iframe id=blank></iframe>
      <script>blank.contentDocument.write("${button("Written")}"); blank.contentDocument.close()</script>`);
    for (const name of ["Scaled", "Boxed", "Written"])
      expect(await click(`button "${name}"`)).toContain(`${name} done`);
  });

  it("does not click a frame's button through a banner of the page around it", async () => {
    await open(
      `<iframe src="${other}/inner"></iframe><div style="position:fixed;inset:0;background:#0008">Cookies?</div>`,
      {
        "/inner": "<button onclick=\"fetch('/hit')\">Pay</button>",
      },
    );
    expect(await fail("click", { ref: ref('button "Pay"') })).toMatch(/covered by .*Cookies\?/);
    expect(site.requests.map(({ path }) => path)).not.toContain("/hit");
  });

  it("works in a frameset, and in its frames again after going back", async () => {
    await open("<frameset cols=50%,50%><frame src=/menu><frame name=main src=/first></frameset>", {
      "/menu": "<a href=/second target=main>Second</a> <a href=/away target=_top>Away</a>",
      "/first": "First page",
      "/second": "Second page",
      "/away": "Elsewhere",
    });
    expect(await click('link "Second"')).toContain("Second page");
    await click('link "Away"');
    expect(await act("navigate", { url: "back" })).toContain("Second page");
  });
});

describe("elements without a role or a name", () => {
  it("gives a ref to whatever listens, and something to tell it by", async () => {
    const text =
      await open(`${SAY}<div id=a>Listener</div><div id=b>Property</div><span style="cursor:pointer" class=c>Delegated</span>
      <button onclick="say('trash')"><svg class="icon-trash" width=16 height=16></svg></button>
      <button onclick="say('pen')"><img src="/img/pencil.png" width=16 height=16></button><p>Only text</p>
      <script>a.addEventListener("click", () => say("a")); b.onclick = () => say("b");
      document.addEventListener("click", (event) => event.target.matches(".c") && say("c"))</script>`);
    expect(text).toMatch(/^"Only text"$/m);
    for (const words of ["Listener", "Property", "Delegated", "icon-trash", "pencil"]) await click(words);
    expect(await js("out.textContent")).toBe("a;b;c;trash;pen;");
  });

  it("gives a ref to each item of a list with one listener, and by find to any text", async () => {
    await open(`${SAY}<ul id=list><li>Apple<li>Pear</ul><p>Press <b>here</b></p><p>Hidden target</p>
      <script>list.onclick = (event) => say(event.target.textContent);
      document.onclick = (event) => event.target.textContent === "Hidden target" && say("found")</script>`);
    expect(await click('"Pear"')).toContain("Pear;");
    await act("read_page", { find: "hidden target" });
    expect(await click("Hidden target")).toContain("found;");
  });

  it("does not press the button in the middle of a card when the card is meant", async () => {
    await open(`${SAY}<div aria-label=Card onclick="say('card')" style="width:400px;text-align:center">
      <button onclick="event.stopPropagation(); say('deleted')">Delete</button></div>`);
    await click('clickable "Card"');
    expect(await js("out.textContent")).toBe("card;");
  });
});

describe("bringing into view", () => {
  const gap = "<div style='height:3000px'></div>";
  const button = "<button id=go onclick=\"say('hit')\">Go</button>";
  it.each(
    Object.entries({
      "3,000 px down": `${gap}${button}${gap}`,
      "in a scrolling panel": `<div style="height:200px;overflow:auto">${gap}${button}${gap}</div>`,
      "far to the right": `<div style="margin-left:4000px;width:2000px">${button}</div>`,
      "under a sticky header": `<header style="position:fixed;top:0;height:500px;width:100%;background:red"></header>${gap}${button}${gap}
      <script>scrollTo(0, 2990)</script>`,
      "on a page that scrolls smoothly": `<style>html{scroll-behavior:smooth}</style>${gap}${button}`,
      "still sliding in": `<style>@keyframes in{from{margin-left:900px}}#go{animation:in 1.5s linear}</style>${button}`,
      "moved by a script": `${button}<script>let x = 900; (function move() { go.style.marginLeft = x + "px"; if ((x -= 30) > 0) requestAnimationFrame(move) })()</script>`,
      "that pulses for ever": `<style>@keyframes p{to{transform:scale(1.1)}}#go{animation:p .3s infinite alternate}</style>${button}`,
      "that is a link across two lines": `<p style="width:200px">${"word ".repeat(5)}<a href=# onclick="say('hit')">Go there</a> and on</p>`,
    }),
  )("clicks a button %s, once", async (_name, html) => {
    await open(SAY + html);
    expect(await click('"Go')).toContain('"hit;"');
  });

  it.each(["go.style.marginLeft", "panel.style.translate"])(
    "presses only once a script has stopped moving the button by %s",
    async (property) => {
      await open(`${SAY}<div id=panel><button id=go style="width:600px" onpointerdown="say(x)">Go</button></div>
        <script>let x = 120; function move() { ${property} = (x -= 2) + "px"; if (x > 0) requestAnimationFrame(move) }</script>`);
      await js("void move()");
      await click('"Go');
      expect(await js("out.textContent")).toBe("0;");
    },
  );

  it("clicks again when the button jumps between the press and the release", async () => {
    await open(`${SAY}<input id=email onblur="warning.hidden = false"><p id=warning hidden style="height:80px">Check it</p>
      <p><button onclick="say('sent')">Send</button></p><script>email.focus()</script>`);
    expect(await click("Send")).toContain('"sent;"');
  });
});

describe("never a false success", () => {
  it.each([
    ["<div style='position:fixed;inset:0;background:#fff8'>We use cookies</div>", /covered by .*We use cookies/],
    ["<div id=veil style='position:fixed;inset:0'></div>", /covered by .*veil/],
    ["<script>pay.disabled = true</script>", /disabled/],
    ["<script>pay.ariaDisabled = true</script>", /disabled/],
    ["<style>#pay{pointer-events:none}</style>", /takes no clicks/],
  ])("names the cause with %s", async (html, cause) => {
    await open(`${SAY}<button id=pay onclick="say('paid')">Pay</button>${html}`);
    expect(await fail("click", { ref: ref("Pay") })).toMatch(cause);
    expect(await js("out.textContent")).toBe("");
  });

  it("presses nothing when a cover appears as the mouse arrives", async () => {
    await open(`${SAY}<button onmouseover="trap.hidden = false" onclick="say('paid')">Pay</button>
      <div id=trap hidden onclick="say('trapped')" style="position:fixed;inset:0">Subscribe</div>`);
    expect(await fail("click", { ref: ref("Pay") })).toMatch(/covered by .*Subscribe/);
    expect(await js("out.textContent")).toBe("");
  });

  it("refuses a ref whose element was replaced, or whose page was", async () => {
    await open(`${SAY}<div id=box><button onclick="say('old')">Delete</button></div>`);
    const old = ref("Delete");
    await js(`box.innerHTML = box.innerHTML.replace("Delete", "Delete all")`);
    expect(await fail("click", { ref: old })).toMatch(/removed or replaced/);
    expect(await js("out.textContent")).toBe("");
    const second = ref("Delete");
    await act("navigate", { url: "reload" });
    expect(await fail("click", { ref: second })).toMatch(/stale/);
    expect(new Set([old, second, ref("Delete")]).size).toBe(3);
    expect(await fail("click", { ref: "e999999" })).toMatch(/no ref e999999/);
  });

  it("refuses a ref whose element now stands for another item", async () => {
    await open(`${SAY}<table><tr><td id=who>Ada<td><button onclick="say(who.textContent)">Delete</button></table>`);
    await js("who.textContent = 'Grace'");
    expect(await fail("click", { ref: ref("Delete") })).toMatch(/another item.*Grace/s);
    expect(await click('button "Delete"')).toContain("Grace;");
  });

  it("leaves out what lies behind a modal dialog, and refuses to click it", async () => {
    await open(
      `<button onclick="box.showModal()">Open</button><dialog id=box><button onclick="box.close()">Close</button></dialog>`,
    );
    await click("Open");
    expect(await act("read_page")).not.toContain('"Open"');
    expect(await fail("click", { ref: ref("Open") })).toMatch(/behind a dialog/);
  });
});

describe("the mouse", () => {
  it("opens a CSS menu by hovering, and clicks in it", async () => {
    await open(`${SAY}<style>li ul{display:none}li:hover ul{display:block}</style>
      <ul><li><a href=#>Account</a><ul><li><a href=# onclick="say('out')">Sign out</a></ul></ul>`);
    await act("hover", { ref: ref("Account") });
    expect(await click("Sign out")).toContain("out;");
  });

  it("makes double, right and modified clicks, as trusted events", async () => {
    await open(`${SAY}<div ondblclick="say('double')" oncontextmenu="say('menu'); return false"
      onclick="event.shiftKey && say('shift ' + event.isTrusted)">Item</div>`);
    await click("Item", { count: 2 });
    await click("Item", { button: "right" });
    expect(await click("Item", { modifiers: ["shift"] })).toContain("double;menu;shift true;");
  });

  it("clicks the pixel that the screenshot shows, on a scrolled page", async () => {
    await open(`${SAY}<canvas width=900 height=3000 onclick="say(event.clientX + ',' + event.clientY)"></canvas>`);
    await act("scroll", { pixels: 500 });
    const { image } = await run("screenshot");
    const size = `createImageBitmap(new Blob([Uint8Array.fromBase64("${image.base64}")])).then((b) => [b.width, b.height])`;
    expect(await js(size)).toEqual([1280, 800]);
    expect(await act("click", { x: 300, y: 200 })).toContain("300,200;");
    expect(await fail("click", { x: 300, y: 900 })).toMatch(/outside the viewport/);
  });

  it("shrinks a screenshot on a page that may load and run nothing, and in a document that is no HTML", async () => {
    const serve = (body, headers) => () => new Response(body, { headers });
    const locked = { "content-type": "text/html", "content-security-policy": "default-src 'none'; sandbox" };
    const svg = serve('<svg xmlns="http://www.w3.org/2000/svg"/>', { "content-type": "image/svg+xml" });
    await open("", { "/locked": serve("<h1>Locked</h1>", locked), "/svg": svg });
    const shots = [];
    for (const path of ["/locked", "/svg"]) {
      await act("navigate", { url: site.url + path });
      shots.push(await screenshot.run({}, current().browser, new AbortController().signal, { screenshotScale: 0.5 }));
    }
    for (const { image } of shots) {
      const size = `createImageBitmap(new Blob([Uint8Array.fromBase64("${image.base64}")])).then((b) => [b.width, b.height])`;
      expect(await js(size)).toEqual([640, 400]);
    }
  });

  it("drags by HTML's drag and drop, also to a goal out of view", async () => {
    await open(`${SAY}<div draggable=true ondragstart="event.dataTransfer.setData('text', 'card')">Card</div><div style="height:2000px"></div>
      <div ondragover="return false" ondrop="say('got ' + event.dataTransfer.getData('text'))" style="height:80px">Done</div>`);
    expect(await act("drag", { ref: ref("Card"), to_ref: ref("Done") })).toContain("got card;");
  });

  it("drags a handle that follows the pointer", async () => {
    await open(`${SAY}<div id=knob role=slider aria-label=Volume style="position:absolute;left:0;top:100px;width:20px;height:20px"></div>
      <script>knob.onpointerdown = (down) => { knob.setPointerCapture(down.pointerId);
        knob.onpointermove = (move) => knob.ariaValueNow = move.clientX; knob.onpointerup = () => knob.onpointermove = null }</script>`);
    expect(await act("drag", { ref: ref("Volume"), to_x: 300, to_y: 110 })).toContain('value="300"');
  });
});

it("records each element so that a script finds the same one", async () => {
  const row = (name) =>
    `<p>${name} <button onclick="say('${name}')">Edit</button> <i class=fa-trash style="cursor:pointer;padding:9px" onclick="say('x${name}')"></i>`;
  await open(`${SAY}${row("a")}${row("b")}${row("c")}`);
  const refs = [...(await act("read_page")).matchAll(/\[ref=(e\d+)\]/g)].map((match) => match[1]);
  const ons = [];
  for (const each of refs.slice(2)) ons.push((await run("click", { ref: each })).details.on);
  expect(ons[0]).toEqual({ role: "button", name: "Edit", in: "b" });
  await act("navigate", { url: "reload" });
  for (const on of ons) await act("click", { ref: JSON.stringify(on) });
  expect(await js("out.textContent")).toBe("b;xb;c;xc;");
});
