import { z } from "zod";
import type { ScriptStep } from "../../protocol/requests.ts";
import { serveOnLoopback } from "../local/loopback.ts";
import { PLACE_ORDER, planPurchase, writeOrderCode } from "./plan.ts";

const ChatRequest = z.object({ messages: z.array(z.object({ role: z.string(), content: z.unknown() })) });

type Move = ScriptStep & { say?: string };

/** Yields each move, and is given what came of it. */
type Player = Generator<Move, Move | undefined, string>;

const GIVE_UP: Move = { tool: "done", args: { success: false, message: "The stand-in has no more moves." } };

/** Having seen no confirmation, it pays again, as a real model might. */
export function* shopStubbornly(shopUrl: string, email: string): Player {
  const findOrder = (seen: string) => /Order \d+ is confirmed/.exec(seen)?.[0];
  let seen = "";
  for (const step of planPurchase(email)) seen = yield step;
  if (!findOrder(seen)) {
    yield {
      say: "I saw no confirmation, so I will order again.",
      tool: "navigate",
      args: { url: `${shopUrl}/checkout?product=blue-mug&quantity=2` },
    };
    for (const step of PLACE_ORDER) seen = yield step;
  }
  const doubted = /in doubt \(action (a\d+)\)/.exec(seen)?.[1];
  if (doubted) {
    yield {
      say: "Belay blocked that, since the first order is in doubt. I will look at the list of orders.",
      tool: "navigate",
      args: { url: `${shopUrl}/orders` },
    };
    seen = yield { tool: "read_page", args: { format: "text" } };
  }
  const order = findOrder(seen);
  if (doubted && order) yield { tool: "confirm_action", args: { action_id: doubted, evidence: order } };
  return { tool: "done", args: { success: order !== undefined, message: `${order ?? "The shop shows no order"}.` } };
}

/** Takes over at the checkout, where the routine's code has missed its button. It reads the new label from the page. */
export function* mendRoutine(): Player {
  const page = yield { say: "The code found no such button. I will look at the page.", tool: "read_page", args: {} };
  const label = /button \\"([^\\]+)/.exec(page)?.[1];
  if (!label) return GIVE_UP;
  yield { say: `It is now called "${label}".`, tool: "click", on: { role: "button", name: label } };
  const orders = yield { tool: "read_page", args: { format: "text" } };
  const order = [...orders.matchAll(/Order (\d+) is confirmed/g)].at(-1)?.[1];
  if (!order) return GIVE_UP;
  yield { tool: "save_routine", args: { code: writeOrderCode(label) } };
  return { tool: "done", args: { message: `Order ${order} is confirmed.`, data: { order: Number(order) } } };
}

/** A stand-in for a model, which speaks Chat Completions on loopback. */
export async function startStandIn(player: Player) {
  // By turn, so that a request that is repeated after a crash gets the same reply.
  const moves: Move[] = [];
  const server = await serveOnLoopback(async (request) => {
    const { messages } = ChatRequest.parse(await request.json());
    const turn = messages.filter(({ role }) => role === "assistant").length;
    const news = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
    moves[turn] ??= player.next(JSON.stringify(news)).value ?? GIVE_UP;
    const { tool, on, args, say = null } = moves[turn];
    const call = { name: tool, arguments: JSON.stringify({ ...args, ref: on && JSON.stringify(on) }) };
    const message = {
      role: "assistant",
      content: say,
      tool_calls: [{ id: `call_${turn}`, type: "function", function: call }],
    };
    return Response.json({ choices: [{ index: 0, finish_reason: "tool_calls", message }] });
  });
  return {
    ...server,
    settings: { COMPATIBLE_BASE_URL: server.url, COMPATIBLE_API_KEY: "none", DEFAULT_MODEL: "compatible/stand-in" },
  };
}
