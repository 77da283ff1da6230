import { expect, it, onTestFinished } from "vitest";
import { openLine } from "../../src/browser/connection/line.ts";

it("does not take the refusal of a closed tab's command for that of its own with the same number", async () => {
  const socket = Object.assign(new EventTarget(), { send() {}, close() {} });
  const hear = (message) => socket.dispatchEvent(new MessageEvent("message", { data: JSON.stringify(message) }));
  const { connection, end } = openLine(socket);
  onTestFinished(() => end("the test is over"));
  const own = connection.send("Target.createTarget", { url: "about:blank" });
  hear({ id: 1, error: { code: -32001, message: "Session with given id not found." } });
  hear({ id: 1, result: { targetId: "new" } });
  expect(await own).toEqual({ targetId: "new" });
});
