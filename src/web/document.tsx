import { raw } from "hono/html";
import type { Child } from "hono/jsx";

/** A page's address is a credential, and its text comes from strangers. */
export const PAGE_HEADERS = {
  "content-security-policy": [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self' data: blob:",
    "connect-src 'self'",
    "form-action 'self'",
    "base-uri 'none'",
    "frame-ancestors 'none'",
  ].join("; "),
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
  "cross-origin-opener-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "x-robots-tag": "noindex, nofollow",
};

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><rect x="7" y="2.5" width="10" height="19" rx="5" transform="rotate(30 12 12)" fill="none" stroke="#d9531e" stroke-width="3.5"/></svg>`;

interface Props {
  title: string;
  /** The way from this page to the service's root. It is relative, since a proxy may serve Belay below a path. */
  root: "./" | "../";
  script?: "console.js" | "takeover.js";
  children?: Child;
}

export function Document({ title, root, script, children }: Props) {
  return (
    <>
      {raw("<!doctype html>")}
      <html lang="en">
        <head>
          <meta charset="utf-8" />
          <meta name="viewport" content="width=device-width, initial-scale=1" />
          <meta name="color-scheme" content="light dark" />
          <title>{`${title} · Belay`}</title>
          <link rel="icon" href={`data:image/svg+xml,${encodeURIComponent(ICON)}`} />
          <link rel="stylesheet" href={`${root}assets/style.css`} />
          {script && <script defer src={`${root}assets/${script}`} />}
        </head>
        <body>{children}</body>
      </html>
    </>
  );
}

export function renderConsole(root: Props["root"]) {
  return (
    <Document title="Console" root={root} script="console.js">
      <div id="console" data-root={root} />
      <noscript>
        <p class="notice warn">The console needs JavaScript.</p>
      </noscript>
    </Document>
  );
}
