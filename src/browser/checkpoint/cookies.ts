import type { Protocol } from "devtools-protocol";
import type { Browser } from "../browser.ts";
import type { Checkpoint } from "./shape.ts";

type Cookie = Checkpoint["cookies"][number];

export async function readCookies({ connection, contextId }: Browser): Promise<Cookie[]> {
  const reply: unknown = await connection.send("Storage.getCookies", { browserContextId: contextId });
  // Puppeteer's types, here and below, date from when a partition key was a string.
  const { cookies } = reply as Protocol.Storage.GetCookiesResponse;
  const order = (cookie: Cookie) => [cookie.domain, cookie.path, cookie.name, cookie.partitionKey].join(" ");
  return cookies
    .map(({ name, value, domain, path, expires, httpOnly, secure, sameSite, partitionKey }) => ({
      ...{ name, value, domain, path, expires: Math.ceil(expires), httpOnly, secure, sameSite },
      partitionKey: partitionKey?.topLevelSite,
      _crHasCrossSiteAncestor: partitionKey?.hasCrossSiteAncestor,
    }))
    .sort((one, other) => (order(one) < order(other) ? -1 : 1));
}

/** Gives the number that the browser refused. */
export async function writeCookies(browser: Browser, cookies: Cookie[]): Promise<number> {
  if (cookies.length === 0) return 0;
  const params = cookies.map(({ expires, partitionKey: topLevelSite, _crHasCrossSiteAncestor = true, ...cookie }) => ({
    ...cookie,
    expires: expires < 0 ? undefined : expires,
    partitionKey: (topLevelSite && { topLevelSite, hasCrossSiteAncestor: _crHasCrossSiteAncestor }) as undefined,
  }));
  try {
    await browser.connection.send("Storage.setCookies", { browserContextId: browser.contextId, cookies: params });
    return 0;
  } catch (error) {
    // One bad cookie fails the whole command. Any other failure is the browser's, and must not pass for a restore.
    if (!/Invalid/.test(String(error))) throw error;
    if (cookies.length === 1) return 1;
    const half = Math.ceil(cookies.length / 2);
    return (await writeCookies(browser, cookies.slice(0, half))) + (await writeCookies(browser, cookies.slice(half)));
  }
}
