import { expect, it } from "vitest";
import { startLiveView } from "../../src/browser/input/live-view.ts";
import { eventually, until, useChromium } from "./gate/support.ts";

const rig = useChromium();

async function watch(routes) {
  const site = await rig.site(routes);
  const opened = await rig.open();
  await opened.go(site.url);
  const messages = [];
  const view = await startLiveView(opened.browser, (message) => messages.push(message));
  const last = (type) => messages.findLast((message) => message.type === type);
  await until(() => last("frame"));
  async function click(x, y) {
    for (const action of ["down", "up"]) await view.input({ type: "mouse", action, x, y, button: "left" });
  }
  async function press(key, key_code, modifiers = 0) {
    for (const action of ["down", "up"]) await view.input({ type: "key", action, key, code: "", key_code, modifiers });
  }
  return { ...opened, site, view, messages, last, click, press };
}

it("lets a person type, correct, scroll and submit, and reload without posting again", async () => {
  const { view, last, click, press, run, site, browser } = await watch({
    "/": "<form method=post action=/in style=height:5000px><input name=who value=old></form>",
    "/in": "welcome",
  });
  expect(last("frame")).toMatchObject({ width: 1280, height: 800, jpeg_base64: expect.stringMatching(/^\/9j\//) });
  await click(30, 18);
  await press("a", 65, 4);
  await press("A", 65, 8);
  await press("x", 88);
  await press("Backspace", 8);
  await press("@", 81, 3);
  await view.input({ type: "text", text: "中😀" });
  await view.input({ type: "wheel", x: 500, y: 500, dx: 0, dy: 300 });
  await eventually(() => run("scrollY")).toBe(300);
  await press("Enter", 13);
  await until(() => browser.url.endsWith("/in"));
  await view.input({ type: "history", action: "reload" });
  await until(() => site.requests.filter(({ path }) => path === "/in").length === 2);
  expect(site.writes().map(({ body }) => decodeURIComponent(body))).toEqual(["who=A@中😀"]);
});

it("follows a popup and back, and shows a dialog", async () => {
  const { view, last, click, run, messages } = await watch({
    "/": `<button onclick="window.open('/pop')">Open</button>`,
    "/pop": `<button onclick="opener.said = prompt('Code?'); window.close()">Go</button>`,
  });
  await click(20, 18);
  await eventually(() => last("tabs").tabs).toMatchObject([
    { active: false },
    { active: true, url: expect.stringContaining("/pop") },
  ]);
  await until(() =>
    run(
      "new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(() => drawn(!!document.querySelector('button')))))",
    ),
  );
  await click(20, 18);
  await eventually(() => last("dialog").dialog).toEqual({ kind: "prompt", message: "Code?" });
  await view.input({ type: "dialog", accept: true, text: "42" });
  await eventually(() => last("tabs").tabs).toMatchObject([{ active: true }]);
  messages.length = 0;
  expect(await run("document.body.textContent = said")).toBe("42");
  await until(() => last("frame"));
});

it("draws a select's list inside the page, where it can be seen and clicked, until the view stops", async () => {
  const { view, click, run } = await watch({ "/": "<select id=size><option>S<option>L</select>" });
  await click(20, 18);
  await until(() => run("size.options[1].getBoundingClientRect().height > 0"));
  const { x, y } = await run("size.options[1].getBoundingClientRect().toJSON()");
  await click(x + 10, y + 10);
  await eventually(() => run("size.value")).toBe("L");
  await view.stop();
  expect(await run("getComputedStyle(size).appearance")).toBe("auto");
});
