/**
 * Code that runs in a browser, as text. `scripts/build.mjs` turns each `NAME.entry.ts(x)` under `src/` into
 * `NAME.js`, and each `NAME.entry.css` into `NAME.css`. `analytics-hosts.txt` lists hosts, with spaces between them,
 * and `pdf/NAME` is a file of the PDF reader's in base64.
 */
type Name = `${string}.js` | `${string}.css` | "analytics-hosts.txt" | `pdf/${string}`;

export declare function hasBundle(name: string): name is Name;
/** Throws on a name that was not built. */
export declare function bundle(name: Name): string;
