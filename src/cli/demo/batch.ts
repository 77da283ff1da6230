import type { Batch, Belay, RoutineInput } from "../../client/index.ts";
import { createFromCsv } from "../commands/batch.ts";
import { EXIT } from "../failure.ts";
import { interrupted } from "../interruption.ts";
import { describeCounts, describeOutcome, nameRow } from "../repeating/batch-words.ts";
import { describeDifference } from "../repeating/versions.ts";
import { writeOrderCode } from "./plan.ts";
import { narrate, startDemoService } from "./service.ts";
import { describeLine, startShop } from "./shop.ts";
import { mendRoutine, startStandIn } from "./stand-in.ts";

type Shop = Awaited<ReturnType<typeof startShop>>;

const ROUTINE = "order";
const ROWS = [
  ["Blue mug", 2, "1 Harbour Road"],
  ["Teapot", 1, "22 Mill Lane"],
  ["Red mug", 4, "3 Station Street"],
  ["Blue mug", 6, "48 Orchard Way"],
  ["Teapot", 2, "5 Castle Hill"],
  ["Red mug", 1, "67 Bridge End"],
] as const;
const CSV = ["Product,Quantity,Address", ...ROWS.map((row) => row.join(","))].join("\n");
const NEW_LABEL = "Buy now";

function describeRoutine({ url, labels }: Shop): RoutineInput {
  const properties = { product: { type: "string" }, quantity: { type: "integer" }, address: { type: "string" } };
  return {
    task: "Order {{input:quantity}} × {{input:product}} to {{input:address}}, and report the order's number.",
    start_url: url,
    allowed_domains: ["127.0.0.1"],
    input_schema: { type: "object", properties, required: Object.keys(properties) },
    code: writeOrderCode(labels.order),
  };
}

/** Prints each row once it has ended. They end in order, since one runs at a time. */
function followRows(belay: Belay, id: string): Promise<Batch> {
  let printed = 0;
  async function onProgress(): Promise<void> {
    for (const row of (await belay.batches.rowPage(id)).rows.slice(printed)) {
      if (!row.session_id || !(row.result ?? row.error)) return;
      printed++;
      const { routine } = await belay.get(row.session_id);
      const isMended = row.result?.warnings?.some(({ code }) => code === "routine_needed_model");
      const how = isMended ? "its code failed, and the stand-in model finished the row" : "no model";
      const outcome = row.error ? describeOutcome(row) : JSON.stringify(row.result?.data);
      console.log(`${nameRow(row)}: ${row.status}, ${outcome}. Version ${routine?.version}, ${how}.`);
    }
  }
  return belay.batches.follow(id, { onProgress, signal: interrupted });
}

async function checkHealing(belay: Belay): Promise<boolean> {
  const versions = await belay.routines.versions(ROUTINE);
  const [first, mended] = versions;
  const repairs = versions.reduce((sum, { runs }) => sum + runs.needed_model, 0);
  narrate(
    `The stand-in model was needed for ${repairs} of ${ROWS.length} rows, and saved ${mended ? "this change:" : "no code."}`,
  );
  if (first && mended) console.log(describeDifference(first, mended));
  return repairs === 1 && mended !== undefined;
}

/** Asks the shop, and not Belay. */
function checkOrders({ orders }: Shop): boolean {
  const held = orders.map(({ line, address }) => `${describeLine(line)} to ${address}`);
  narrate("The shop's own records:");
  for (const [at, { number }] of orders.entries()) console.log(`${number}: ${held[at]}`);
  const wanted = ROWS.map(([product, quantity, address]) => `${quantity} × ${product} to ${address}`);
  const isEachOnce = held.toSorted().join("\n") === wanted.toSorted().join("\n");
  narrate(`The shop holds ${held.length} orders for ${ROWS.length} rows: ${isEachOnce ? "" : "NOT "}each order once.`);
  return isEachOnce;
}

export async function demoBatch(): Promise<number> {
  const stops: (() => Promise<void>)[] = [];
  try {
    const shop: Shop = await startShop({
      onOrder() {
        if (shop.orders.length !== ROWS.length / 2) return;
        narrate(
          `The shop has taken order ${shop.orders.length}, and now renames "${shop.labels.order}" to "${NEW_LABEL}".`,
        );
        shop.labels.order = NEW_LABEL;
      },
    });
    stops.push(shop.stop);
    const standIn = await startStandIn(mendRoutine());
    stops.push(standIn.stop);
    const { belay, stop } = await startDemoService(standIn.settings);
    stops.push(stop);

    narrate("This demo needs no key. Its model is a stand-in: a small program that can mend this one routine.");
    const { code } = await belay.routines.put(ROUTINE, describeRoutine(shop));
    narrate(`The routine "${ROUTINE}" has this code:`);
    console.log(code);
    narrate("A batch runs it for each row of this CSV:");
    console.log(CSV);
    const { id } = await createFromCsv(belay, { routine: ROUTINE, concurrency: 1 }, Buffer.from(CSV));
    const batch = await followRows(belay, id);
    narrate(`The batch has ${batch.status}: ${describeCounts(batch)}.`);
    const checks = [batch.counts.completed === ROWS.length, await checkHealing(belay), checkOrders(shop)];
    return checks.every(Boolean) ? EXIT.ok : EXIT.unsuccessful;
  } finally {
    for (const stop of stops.reverse()) await stop();
  }
}
