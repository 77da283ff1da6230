import { Hono } from "hono";
import { etag } from "hono/etag";
import { bundle } from "#bundles";
import { PAGE_HEADERS, renderConsole } from "../web/document.tsx";
import type { App } from "./context.ts";
import { openWatchLink } from "./links.ts";
import { explainRefusals } from "./person.ts";

/** The console holds no data of its own: its script reads the v1 routes with a key, or those below a watch link. */
export const consolePages = new Hono<App>()
  .get("/", (c) => c.html(renderConsole("./"), 200, PAGE_HEADERS))
  .get("/w/:token", (c) =>
    explainRefusals(c, async () => {
      openWatchLink(c, c.req.param("token"));
      return c.html(renderConsole("../"), 200, PAGE_HEADERS);
    }),
  );

for (const name of ["style.css", "console.js", "takeover.js"] as const) {
  const type = `text/${name.endsWith(".css") ? "css" : "javascript"}; charset=utf-8`;
  consolePages.get(`/assets/${name}`, etag(), (c) =>
    c.body(bundle(name), 200, { "content-type": type, "cache-control": "no-cache" }),
  );
}
