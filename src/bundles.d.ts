/**
 * Code that runs in a browser, as text. `scripts/build.mjs` turns each `NAME.entry.ts(x)` under `src/` into
 * `NAME.js`, and each `NAME.entry.css` into `NAME.css`. `analytics-hosts.txt` lists hosts, with spaces between them.
 * Throws on a name that was not built.
 */
export declare function bundle(name: `${string}.js` | `${string}.css` | "analytics-hosts.txt"): string;
