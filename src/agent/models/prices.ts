import type { Tokens } from "./adapter.ts";

/** US dollars per million tokens. */
export interface Price {
  input: number;
  output: number;
}

const PRICES = new Map<string, Price>([
  ["anthropic/claude-sonnet-5-6", { input: 2, output: 10 }],
  ["anthropic/claude-fable-5", { input: 10, output: 50 }],
  ["anthropic/claude-opus-5", { input: 5, output: 25 }],
  ["anthropic/claude-opus-4-8", { input: 5, output: 25 }],
  ["anthropic/claude-sonnet-4-6", { input: 3, output: 15 }],
  ["anthropic/claude-haiku-4-5", { input: 1, output: 5 }],
  ["openai/gpt-6.2-sol", { input: 2, output: 10 }],
  ["openai/gpt-5.5", { input: 5, output: 30 }],
  ["google/gemini-4-hydrogen", { input: 1.5, output: 7.5 }],
  ["google/gemini-3.5-flash", { input: 1.5, output: 9 }],
  ["google/gemini-3.5-flash-lite", { input: 0.3, output: 2.5 }],
]);

/** All three providers price their caches as these parts of the input price. */
const CACHE_READ = 0.1;
const CACHE_WRITE = 1.25;

/** A dated snapshot costs what its model does. */
export function findPrice(name: string): Price | undefined {
  return PRICES.get(name.replace(/-\d{4}-?\d\d-?\d\d$/, ""));
}

export function computeCostUsd({ input, cacheRead, cacheWrite, output }: Tokens, price: Price): number {
  const weighted = input - cacheRead - cacheWrite + cacheRead * CACHE_READ + cacheWrite * CACHE_WRITE;
  return (weighted * price.input + output * price.output) / 1e6;
}
