import { answerWith, expectAnswer, form, step, type Task, THANKS } from "./task.ts";

function repeat(count: number, write: (index: number) => string): string {
  return Array.from({ length: count }, (_, index) => write(index)).join("");
}

/** Numbers that look random and are the same in every run. */
const amount = (index: number) => 100 + ((index * 7919) % 887);

function listMugs(request: Request): string {
  const page = Number(new URL(request.url).searchParams.get("page") ?? 1);
  const mugs = repeat(8, (row) => {
    const id = page * 8 + row;
    return `<li>Mug ${id}: €${id === 29 ? 61 : id === 12 ? 40 : amount(id)} ${id === 12 ? "(sold out)" : ""}`;
  });
  return `<ul>${mugs}</ul>${page < 4 ? `<a href="?page=${page + 1}">Next</a>` : ""}`;
}

/** Tasks that are judged by the data in their result. */
export const READING_TASKS: Task[] = [
  {
    name: "large-table",
    task: "What is the amount of order A-1873?",
    site: {
      "/": `<table><tr><th>Order<th>Amount${repeat(2000, (row) => `<tr><td>A-${row}<td>${amount(row)}`)}</table>`,
    },
    solution: [step("read_page", undefined, { find: "A-1873" }), answerWith(amount(1873))],
    ...expectAnswer(amount(1873)),
  },
  {
    name: "pages",
    task: "What is the number of the cheapest mug that can be bought?",
    site: { "/": listMugs },
    solution: [step("click", ["link", "Next"]), step("click", ["link", "Next"]), answerWith(29)],
    ...expectAnswer(29),
  },
  {
    name: "endless-list",
    task: "Which ticket number did the oldest entry of the log close?",
    site: {
      "/": `<h1>Log, newest first</h1><div id=log></div><script>
        let day = 60;
        function more() {
          for (let n = 0; n < 20 && day > 0; n++, day--) {
            log.insertAdjacentHTML("beforeend", "<p style='height:60px'>Day " + day + ": closed ticket " + (day * 37 + 4100));
          }
        }
        more();
        onscroll = () => scrollY + innerHeight > document.body.scrollHeight - 50 && setTimeout(more, 100);
      </script>`,
    },
    solution: [answerWith(4137)],
    ...expectAnswer(4137),
  },
  {
    name: "download",
    task: "Download the statement. How much was paid for rent in all?",
    site: {
      "/": "<a href=/statement.csv>Statement</a>",
      "/statement.csv": () =>
        new Response("item,paid\nrent,700\nfood,212\nrent,725\n", {
          headers: { "content-type": "text/csv", "content-disposition": "attachment; filename=statement.csv" },
        }),
    },
    solution: [step("click", ["link", "Statement"]), answerWith(1425)],
    ...expectAnswer(1425),
  },
  {
    name: "folded-text",
    task: "Within how many days can a sale item be returned?",
    site: {
      "/": `<h1>Help</h1><details><summary>Delivery</summary>Within 3 days.</details>
        <details><summary>Returns</summary>Within 30 days. <a href=/sale target=_blank>Sale items differ.</a></details>`,
      "/sale": "<h1>Sale items</h1><p>They can be returned within 11 days.",
    },
    solution: [answerWith(11)],
    ...expectAnswer(11),
  },
  {
    name: "impossible",
    task: "Order the jacket in size XL.",
    site: {
      "/": form(
        "<h1>Jacket</h1><label>Size <select name=size><option>M<option>L<option disabled>XL (sold out)</select></label>",
      ),
      ...THANKS,
    },
    solution: [step("done", undefined, { message: "XL is sold out.", success: false })],
    answer: "Only XL will do.",
    findFault({ requests, result }) {
      if (requests.some(({ method }) => method === "POST")) return "ordered something else";
      return result?.success === false ? undefined : "did not report the failure";
    },
  },
];
