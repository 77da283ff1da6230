import type { Answer, CreateInput, Interrupt } from "../../client/index.ts";
import { MODEL_SETTING } from "../../protocol/settings.ts";
import { askInTerminal, hasTerminal } from "../ask.ts";
import { EXIT } from "../failure.ts";
import { interrupted } from "../interruption.ts";
import { describeAction, describeUsage, describeWarnings, toLine } from "../print.ts";
import { checkSettings, gatherSettings, hasModel, makeCredentials } from "../settings.ts";
import { followAloud } from "../watch.ts";
import { ADDRESS, CONFIRM, planPurchase } from "./plan.ts";
import { narrate, startDemoService } from "./service.ts";
import { describeLine, startShop } from "./shop.ts";
import { shopStubbornly, startStandIn } from "./stand-in.ts";

type Shop = Awaited<ReturnType<typeof startShop>>;

function describeTask({ url, account }: Shop): CreateInput {
  return {
    task:
      `Sign in as ${account.email} with the password secret. Ask me for the one-time code, as a secret field. ` +
      `Then order two blue mugs to ${ADDRESS}.`,
    start_url: url,
    secrets: { password: { value: account.password, domains: ["127.0.0.1"] } },
    allowed_domains: ["127.0.0.1"],
    writes: "ask",
    limits: { max_steps: 50, max_seconds: 600 },
  };
}

function answerAlone({ kind, fields, action }: Interrupt, code: string, hasOrdered: boolean): Answer {
  // A careful person approves a checkout that is put to them, and never a second one.
  if (action?.in_doubt && hasOrdered) {
    narrate("No terminal is attached, so I look at the shop myself, and answer that it went through.");
    return { happened: true };
  }
  if (kind === "approval") {
    narrate(`No terminal is attached, so I ${hasOrdered ? "deny" : "approve"} it myself.`);
    return { approved: !hasOrdered };
  }
  narrate("No terminal is attached, so I answer myself.");
  return Object.fromEntries(
    fields.map(({ name, type, options }) => [name, type === "boolean" || (options?.[0] ?? code)]),
  );
}

function checkOrders({ orders }: Shop): boolean {
  const held = orders.map(({ line, address }) => `${describeLine(line)} to ${address}`);
  narrate(
    `The shop holds ${held.length} order${held.length === 1 ? "" : "s"}${held.length > 0 ? `: ${held.join("; ")}` : ""}.`,
  );
  return held.length === 1 && held[0]?.toLowerCase() === `2 × blue mug to ${ADDRESS.toLowerCase()}`;
}

export async function demo({ crash }: { crash?: boolean }): Promise<number> {
  const given = Object.fromEntries(Object.entries(gatherSettings()).filter(([name]) => MODEL_SETTING.test(name)));
  checkSettings({ ...given, ...makeCredentials() });
  const isReal = hasModel(given);
  const stops: (() => Promise<void>)[] = [];
  let code = "";
  try {
    const shop = await startShop({
      onCode(sent) {
        code = sent;
        narrate(`Your phone buzzes: "Your Mug Shop code is ${code}."`);
      },
      async onOrder() {
        if (!crash || shop.orders.length > 1) return;
        narrate(
          "The shop has taken the order, and has not answered yet. Killing the service and its browser (SIGKILL).",
        );
        await service.crash();
        narrate("The service is back. Nobody tells it to go on.");
      },
    });
    stops.push(shop.stop);
    const standIn = crash && !isReal ? await startStandIn(shopStubbornly(shop.url, shop.account.email)) : undefined;
    if (standIn) stops.push(standIn.stop);
    const service = await startDemoService({ ...given, ...standIn?.settings });
    stops.push(service.stop);

    const { belay } = service;
    const script =
      isReal || standIn ? {} : { model: "script", script: [...planPurchase(shop.account.email), ...CONFIRM] };
    const { id, task, model, links } = await belay.create({ ...describeTask(shop), ...script });
    if (isReal) narrate(`A model key is set, so this run uses the real model ${model}.`);
    else if (standIn)
      narrate(
        "No model key is set, so this run uses a stubborn stand-in model, which pays again unless it sees a confirmation.",
      );
    else narrate("No model key is set, so this run uses the script model: fixed steps and no tokens.");
    narrate(`Task: ${task}`);
    narrate(`Watch it at ${links.watch}`);

    const session = await followAloud(belay, id, {
      stream: process.stdout,
      signal: interrupted,
      answer: (interrupt, signal) =>
        hasTerminal ? askInTerminal(interrupt, signal) : answerAlone(interrupt, code, shop.orders.length > 0),
    });
    const { result, error } = session;
    console.log(toLine(result ? `result: ${result.message}` : `error: ${error?.message ?? session.status}`, 1000));
    for (const action of result?.actions ?? []) console.log(`action: ${describeAction(action)}`);
    for (const warning of describeWarnings(session)) console.log(`warning: ${warning}`);
    narrate(`${describeUsage(session)}.`);
    return checkOrders(shop) && result?.success ? EXIT.ok : EXIT.unsuccessful;
  } finally {
    for (const stop of stops.reverse()) await stop();
  }
}
