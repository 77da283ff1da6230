import { describe, expect, it } from "vitest";
import { refuseCdp } from "../../../src/browser/gate/cdp-guard.ts";

describe("the cdp tool's guard", () => {
  it.each([
    ["Fetch.disable", {}, "gate"],
    ["Network.loadNetworkResource", {}, "gate"],
    ["Target.sendMessageToTarget", { message: '{"method":"Fetch.disable"}' }, "second channel"],
    ["Target.exposeDevToolsProtocol", {}, "second channel"],
    ["Target.createBrowserContext", undefined, "context"],
    ["Target.createTarget", { url: "https://a.example" }, "context"],
    ["Storage.getCookies", { browserContextId: "other" }, "context"],
    ["DOM.setFileInputFiles", {}, "disk"],
    ["Input.dispatchDragEvent", { data: { files: ["/a"] } }, "disk"],
    ["Page.navigate", { url: " view-source:file:///a" }, "only http"],
    ["Page.createIsolatedWorld", {}, "gate does not see"],
    ["Fetch.disable ", {}, "Domain.command"],
  ])("refuses %s and says why", (method, params, reason) =>
    expect(refuseCdp(method, params, "mine")).toContain(reason),
  );

  it.each([
    ["Runtime.evaluate", { expression: "Fetch.disable" }],
    ["Page.navigate", { url: "https://a.example" }],
    ["Storage.getCookies", { browserContextId: "mine" }],
    ["Page.printToPDF", undefined],
  ])("leaves %s open", (method, params) => expect(refuseCdp(method, params, "mine")).toBeUndefined());
});
