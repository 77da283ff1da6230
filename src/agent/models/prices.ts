import { z } from "zod";
import type { Tokens } from "./adapter.ts";
import { type ProviderSettings, readJson } from "./settings.ts";

/** US dollars per million tokens. */
export interface Price {
  input: number;
  output: number;
  /** For input that is read from the cache. A tenth of `input` by default. */
  cached_input?: number;
  /** A request with more input than `tokens` costs `factor` times as much. */
  long?: { tokens: number; factor: number };
}

const PRICES: Record<string, Price> = {
  "anthropic/claude-fable-5-2": { input: 8, output: 40, cached_input: 0.2 },
  "anthropic/claude-fable-5-1": { input: 10, output: 50, cached_input: 0.25 },
  "anthropic/claude-fable-5": { input: 10, output: 50 },
  "anthropic/claude-opus-5-6": { input: 4, output: 20, cached_input: 0.2 },
  "anthropic/claude-opus-5-5": { input: 4, output: 20, cached_input: 0.2 },
  "anthropic/claude-opus-5": { input: 5, output: 25 },
  "anthropic/claude-opus-4-8": { input: 5, output: 25 },
  "anthropic/claude-opus-4-7": { input: 5, output: 25 },
  "anthropic/claude-opus-4-6": { input: 5, output: 25 },
  "anthropic/claude-opus-4-5": { input: 5, output: 25 },
  "anthropic/claude-sonnet-5-6": { input: 2, output: 10 },
  "anthropic/claude-sonnet-5-5": { input: 2, output: 10, cached_input: 0.1 },
  "anthropic/claude-sonnet-5": { input: 2, output: 10 },
  "anthropic/claude-sonnet-4-6": { input: 3, output: 15 },
  "anthropic/claude-haiku-5-5": { input: 0.1, output: 0.5, long: { tokens: 100_000, factor: 5 } },
  "anthropic/claude-haiku-4-5": { input: 1, output: 5 },
  "openai/gpt-6.2-astra": { input: 8, output: 40, cached_input: 0.4 },
  "openai/gpt-6.2-sol": { input: 2, output: 10, cached_input: 0.1 },
  "openai/gpt-6.1-terra": { input: 1, output: 5, cached_input: 0.05 },
  "openai/gpt-6-astra": { input: 10, output: 50 },
  "openai/gpt-6-sol": { input: 2, output: 10 },
  "openai/gpt-6-luna": { input: 0.1, output: 0.5 },
  "openai/gpt-5.5": { input: 5, output: 30 },
  "google/gemini-4-argon": { input: 4, output: 20, cached_input: 0.2 },
  "google/gemini-4-neon": { input: 3, output: 15, cached_input: 0.15 },
  "google/gemini-4-hydrogen": { input: 1.5, output: 7.5, cached_input: 0.075 },
  "google/gemini-3.5-flash": { input: 1.5, output: 9 },
  "google/gemini-3.5-flash-lite": { input: 0.3, output: 2.5 },
};

const Dollars = z.number().min(0);
const GivenPrices = z.record(
  z.string(),
  z.object({ input: Dollars, output: Dollars, cached_input: Dollars.optional() }),
);

/** Parts of the input price. */
const CACHE_READ = 0.1;
const CACHE_WRITE = 1.25;

/** MODEL_PRICES comes before the table. A dated snapshot costs what its model does. */
export function findPrice(name: string, settings: ProviderSettings): Price | undefined {
  const fold = (typed: string) => typed.replace(/\s/g, "").toLowerCase();
  const given = readJson(settings, "MODEL_PRICES", (json) => GivenPrices.parse(json));
  const prices = new Map(Object.entries({ ...PRICES, ...given }).map(([model, price]) => [fold(model), price]));
  return prices.get(fold(name)) ?? prices.get(fold(name).replace(/-\d{4}-?\d\d-?\d\d$/, ""));
}

export function computeCostUsd({ input, cacheRead, cacheWrite, output }: Tokens, price: Price): number {
  const fresh = (input - cacheRead - cacheWrite + cacheWrite * CACHE_WRITE) * price.input;
  const cached = cacheRead * (price.cached_input ?? price.input * CACHE_READ);
  const factor = price.long && input > price.long.tokens ? price.long.factor : 1;
  return ((fresh + cached + output * price.output) * factor) / 1e6;
}
