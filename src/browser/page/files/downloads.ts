// What only the page knows about its downloads: the blobs behind their addresses, and the names that links ask for.
import type { PageApi } from "../../page-api.ts";
import { on } from "../channel.ts";

const KEPT = 20;
/** Pages revoke a blob's address right after the click that downloads it. */
const blobs = new Map<string, Blob>();
let asked: { url: string; name: string; at: number }[] = [];
let expected: number[] = [];

export function keepBlob(url: string, blob: Blob): void {
  blobs.set(url, blob);
  if (blobs.size > KEPT) blobs.delete(blobs.keys().next().value ?? "");
}

/** The action that is under way then waits for it. */
export function expectDownload(): void {
  expected = [...expected.slice(-KEPT), performance.now()];
}

on("blob", ({ url, blob }) => keepBlob(url, blob));

// A frame of opaque origin has no Navigation API.
globalThis.navigation?.addEventListener("navigate", ({ destination, downloadRequest }) => {
  if (downloadRequest === null) return;
  asked = [
    ...asked.slice(-KEPT),
    { url: destination.url.slice(0, 8192), name: downloadRequest, at: performance.now() },
  ];
});

export function countDownloads(since: number): number {
  return [...asked.map(({ at }) => at), ...expected].filter((at) => at >= since).length;
}

/** CDP reads a blob of a text type as UTF-8, and drops every byte that is not. */
export const blob: PageApi["blob"] = (url) =>
  blobs.get(url.replace(/#.*/, ""))?.slice(0, undefined, "application/octet-stream");

export const nameDownload: PageApi["nameDownload"] = (url) => {
  // After a redirect the address is another, and the latest link is the best guess.
  const link =
    asked.findLast((other) => other.url === url) ?? asked.findLast(({ at }) => performance.now() - at < 10_000);
  return link?.name.slice(0, 1000) ?? null;
};
