import { Hono } from "hono";
import { registryOf, slotsOf } from "../durable/stubs.ts";
import { Refusal } from "../protocol/errors.ts";
import type { App } from "./context.ts";

export const doctor = new Hono<App>().post("/", async (c) => {
  const { browsers } = await slotsOf(c.env).counts();
  if (browsers.open >= browsers.max)
    throw new Refusal("unavailable", "All browsers are in use. Try again when one is free.");
  const { origin } = new URL(c.var.settings.PUBLIC_URL ?? c.req.url);
  return c.json(await registryOf(c.env, c.var.owner).diagnose(origin));
});
