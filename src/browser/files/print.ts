// Chrome prints only a whole tab, as it is by then. A page prints a frame or a popup too, and changes or closes it at
// once. So the page gives a copy of what it printed, and a tab that nobody sees makes the PDF of that.
import { within } from "../../agent/index.ts";
import { type Cdp, ignore } from "../connection/cdp.ts";
import type { Documents } from "../gate/documents.ts";
import type { Tabs } from "../tabs/tabs.ts";

/** For images, styles and fonts. What has not come by then is left out. */
const LOAD_MS = 10_000;
const POLICY = `<meta http-equiv=content-security-policy content="script-src 'none'; frame-src 'none'; object-src 'none'">`;

interface Printer {
  tabs: Pick<Tabs, "withUnlistedTab">;
  documents: Pick<Documents, "withStandIn">;
}

/** `use` gets the handle of the PDF's stream, which ends with the tab. At `url`, the copy gets the page's cookies. */
export function printCopy<Result>(
  { tabs, documents }: Printer,
  { url, html }: { url: string; html: string },
  use: (cdp: Cdp, handle: string) => Promise<Result>,
): Promise<Result> {
  return tabs.withUnlistedTab(async (cdp, frameId) => {
    await Promise.all([
      cdp.send("Emulation.setScriptExecutionDisabled", { value: true }),
      cdp.send("Network.setBypassServiceWorker", { bypass: true }),
    ]);
    const loaded = Promise.withResolvers<unknown>();
    cdp.on("Page.frameNavigated", ({ frame }) => frame.url === url && cdp.on("Page.loadEventFired", loaded.resolve));
    const page = html.replace(/^(<!doctype html>)?/, `$1${POLICY}`);
    const { errorText } = await documents.withStandIn(frameId, url, page, () => cdp.send("Page.navigate", { url }));
    if (errorText) throw new Error(`Its copy did not load (${errorText}).`);
    if (!(await within(LOAD_MS).race(loaded.promise))) await cdp.send("Page.stopLoading").catch(ignore);
    const options = { transferMode: "ReturnAsStream", printBackground: true, preferCSSPageSize: true } as const;
    const { stream = "" } = await cdp.send("Page.printToPDF", options);
    return use(cdp, stream);
  });
}
