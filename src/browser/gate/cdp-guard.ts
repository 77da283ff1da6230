const GATE = "it would get around the gate, which checks and records every request";
const CONTEXT = "it would reach outside this session's browser context";
const DISK = "it would touch the disk of the browser's host";
const WRAPPED =
  "it would open a second channel whose commands cannot be checked. Send the command itself, with `target`";

/** By method, or by a whole domain. */
const REFUSED = new Map<string, string>(
  (
    [
      [
        GATE,
        `Fetch Network.setRequestInterception Network.continueInterceptedRequest Network.disable Network.replayXHR
         Network.getResponseBodyForInterception Network.takeResponseBodyForInterceptionAsStream
         Network.loadNetworkResource Page.disable Page.removeScriptToEvaluateOnNewDocument
         Page.removeScriptToEvaluateOnLoad Page.setPrerenderingAllowed Target.setAutoAttach Target.autoAttachRelated
         Target.detachFromTarget Runtime.removeBinding`,
      ],
      [
        WRAPPED,
        `Target.sendMessageToTarget Target.exposeDevToolsProtocol Target.attachToBrowserTarget Target.attachToTarget
         Target.openDevTools`,
      ],
      [
        CONTEXT,
        `Target.createBrowserContext Target.disposeBrowserContext Target.setRemoteLocations Target.setDiscoverTargets
         Browser.close Browser.crash Browser.crashGpuProcess Browser.executeBrowserCommand Tethering Cast`,
      ],
      [
        DISK,
        `DOM.setFileInputFiles DOM.getFileInfo Browser.setDownloadBehavior Page.setDownloadBehavior Extensions PWA`,
      ],
    ] as const
  ).flatMap(([reason, names]) => names.split(/\s+/).map((name) => [name, reason] as const)),
);

/** Without a context's id, these act on the browser's default context. */
export const NEEDS_CONTEXT =
  /^(Target\.createTarget|Storage\.(get|set|clear)Cookies|Browser\.(setPermission|(grant|reset)Permissions))$/;
const OPENS_URL = new Set(["Page.navigate", "Target.createTarget"]);

/** Says why the model may not send a CDP command, if it may not. */
export function refuseCdp(method: string, params: object | undefined, contextId: string): string | undefined {
  const reason = findReason(method, { ...params }, contextId);
  return reason && `${method} is refused: ${reason}.`;
}

function findReason(method: string, params: Record<string, unknown>, contextId: string): string | undefined {
  if (!/^[A-Za-z]+\.[A-Za-z\d]+$/.test(method)) return "a method reads Domain.command, such as Page.reload";
  const listed = REFUSED.get(method) ?? REFUSED.get(method.slice(0, method.indexOf(".")));
  if (listed) return listed;
  if ((NEEDS_CONTEXT.test(method) || "browserContextId" in params) && params.browserContextId !== contextId) {
    return `${CONTEXT}. Pass browserContextId "${contextId}"`;
  }
  if (OPENS_URL.has(method) && !/^(https?:\/\/|about:blank$|$)/i.test(String(params.url ?? ""))) {
    return "only http and https pages can be opened";
  }
  if (method === "Page.createIsolatedWorld" || params.worldName) {
    return "a new world would have ways of sending that the gate does not see. Use evaluate";
  }
  if (method === "Input.dispatchDragEvent" && Object(params.data).files?.length) return `${DISK}. Use upload`;
  return undefined;
}
