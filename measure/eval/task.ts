import type { CreateInput, ScriptStep } from "../../src/protocol/requests.ts";
import type { Result } from "../../src/protocol/session.ts";
import type { SiteRequest, startSite } from "../../test/support/site.ts";

export interface Evidence {
  /** What the task's site received. */
  requests: SiteRequest[];
  result: Result | null;
}

export interface Task {
  name: string;
  task: string;
  site: Parameters<typeof startSite>[0];
  /** Starts what stands behind the site, and gives the function that stops it. */
  prepare?(): Promise<() => void>;
  /** Where on the site the session starts. */
  path?: string;
  request?: Partial<CreateInput>;
  /** Files that the session is given, by name. */
  files?: Record<string, string>;
  /** What the person answers, in each field of a question. */
  answer?: string;
  /** A script that passes the check. For a reading task it knows the answer beforehand. */
  solution?: ScriptStep[];
  /** Why the outcome is wrong, if it is. The model's own verdict counts for nothing. */
  findFault(evidence: Evidence): string | undefined | Promise<string | undefined>;
}

/** The site must have received one POST to /submit, with these form fields. */
export function expectForm(expected: Record<string, string | string[]>): Task["findFault"] {
  return ({ requests }) => {
    const posts = requests.filter(({ method, path }) => method === "POST" && path === "/submit");
    if (posts.length !== 1) return `${posts.length} submissions`;
    const form = new URLSearchParams(posts[0].body);
    const wrong = Object.keys(expected).find((name) => `${form.getAll(name)}` !== `${expected[name]}`);
    return wrong && `${wrong} was ${JSON.stringify(form.getAll(wrong))}`;
  };
}

/** Asks for one value as the result's data, and checks it. */
export function expectAnswer(value: string | number): Pick<Task, "request" | "findFault"> {
  const properties = { answer: { type: typeof value } };
  return {
    request: { output_schema: { type: "object", properties, required: ["answer"] } },
    findFault({ result }) {
      const { answer = null } = Object(result?.data);
      return answer === value ? undefined : `answered ${JSON.stringify(answer)}`;
    },
  };
}

/** For a page's script: `submit({ name: value })` posts a form. */
export const SUBMIT = `<script>
  async function submit(fields) {
    await fetch("/submit", { method: "POST", body: new URLSearchParams(fields) });
    document.body.innerHTML = "<h1>Saved</h1>";
  }
</script>`;

export const THANKS = { "POST /submit": "<h1>Thank you</h1>" };

export function form(controls: string): string {
  return `<form method=post action=/submit>${controls}<button>Send</button></form>`;
}

export function step(tool: string, target?: [role: string, name: string, nth?: number], args = {}): ScriptStep {
  return { tool, args, on: target && { role: target[0], name: target[1], nth: target[2] } };
}

export const SEND = step("click", ["button", "Send"]);

export function answerWith(answer: string | number): ScriptStep {
  return step("done", undefined, { message: String(answer), data: { answer } });
}
