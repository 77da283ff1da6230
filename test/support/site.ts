import { serveOnLoopback } from "../../src/cli/local/loopback.ts";

/** The text is an HTML page. Nothing is a 404. */
type Reply = Response | string | undefined;
type Handler = (request: Request) => Reply | Promise<Reply>;

export interface SiteRequest {
  method: string;
  path: string;
  query: URLSearchParams;
  headers: Headers;
  body: string;
}

export type Site = Awaited<ReturnType<typeof startSite>>;

/**
 * A site on 127.0.0.1 that records each request before it answers.
 * Takes a Hono app, a handler, or a table whose keys are "/path" (any method) or "POST /path".
 */
export async function startSite(site: { fetch: Handler } | Handler | Record<string, string | Handler>) {
  const requests: SiteRequest[] = [];

  function findRoute(method: string, path: string) {
    if (typeof site === "function") return site;
    if (typeof site.fetch === "function") return site.fetch;
    const table: Record<string, string | Handler> = site;
    return table[`${method} ${path}`] ?? table[path];
  }

  const server = await serveOnLoopback(async (request) => {
    const { method, headers } = request;
    const { pathname: path, searchParams: query } = new URL(request.url);
    requests.push({ method, path, query, headers, body: await request.clone().text() });
    const route = findRoute(method, path);
    const reply = typeof route === "function" ? await route(request) : route;
    if (typeof reply === "string")
      return new Response(reply, { headers: { "content-type": "text/html; charset=utf-8" } });
    return reply ?? new Response("Not found", { status: 404 });
  });
  const writes = () => requests.filter(({ method }) => !["GET", "HEAD", "OPTIONS"].includes(method));
  return { ...server, requests, writes };
}
