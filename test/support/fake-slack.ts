// Slack's incoming webhooks, as strict as their documentation: api.slack.com/reference/block-kit and /messaging/webhooks.
import { z } from "zod";

/** Slack reads these three as markup wherever they stand unescaped. */
const Escaped = z.string().refine((text) => !/[<>]|&(?!(amp|lt|gt);)/.test(text) && text.isWellFormed());
const plain = (chars: number) =>
  z.strictObject({ type: z.literal("plain_text"), text: Escaped.min(1).max(chars), emoji: z.boolean().optional() });
const Marked = z.strictObject({
  type: z.literal("mrkdwn"),
  text: z.string().min(1).max(3000),
  verbatim: z.boolean().optional(),
});

const Message = z.strictObject({
  text: z.string().min(1).max(40_000),
  unfurl_links: z.boolean().optional(),
  unfurl_media: z.boolean().optional(),
  blocks: z
    .array(
      z.union([
        z.strictObject({ type: z.literal("header"), text: plain(150) }),
        z.strictObject({ type: z.literal("section"), text: z.union([plain(3000), Marked]) }),
      ]),
    )
    .max(50),
});

/** Each message that it took, as the text that a reader sees and the markup that Slack would act on. */
export function makeFakeSlack() {
  const messages: { text: string; markup: string[] }[] = [];
  async function receive(request: Request): Promise<Response> {
    if (request.headers.get("content-type") !== "application/json")
      return new Response("invalid_payload", { status: 400 });
    const { data } = Message.safeParse(await request.json());
    if (!data) return new Response("invalid_blocks", { status: 400 });
    const texts = data.blocks.map(({ text }) => text);
    const marked = [data.text, ...texts.filter(({ type }) => type === "mrkdwn").map(({ text }) => text)];
    const text = texts.map(({ text }) => text).join("\n");
    messages.push({
      text: text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&"),
      markup: [...new Set(marked.join(" ").match(/<[^>]*>/g))],
    });
    return new Response("ok");
  }
  return { messages, receive };
}
