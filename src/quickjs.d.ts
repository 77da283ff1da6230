/** QuickJS's WebAssembly, compiled. `scripts/build.mjs` writes one loader for the Worker and one for Node. */
export declare function loadQuickJs(): Promise<WebAssembly.Module>;
