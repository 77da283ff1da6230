// How the stand-in model signs in to each real application, reads it, and does its job there.
import { type App, KNOWN, PASSWORD, USER } from "../apps/app.ts";
import { startDjango } from "../apps/django.ts";
import { startGitea } from "../apps/gitea.ts";
import { ADDED_WORD, startNodeRed } from "../apps/node-red.ts";
import { startWordPress } from "../apps/wordpress.ts";
import type { Job } from "./job.ts";
import type { PageView, Steps } from "./page-view.ts";
import type { AppName, Plan } from "./plan.ts";

interface Manual extends Pick<Job, "task" | "control" | "confirmation" | "write"> {
  start(): Promise<App>;
  signIn: { path: string; user: string; password: string; button: string };
  /** The page that shows the known text. */
  list: string;
  /** A write by one editor makes that of another fail, so its runs go one at a time. */
  hasOneEditor?: boolean;
  /** Fills in the job's page, up to the button that writes. */
  edit(page: PageView, marker: string): Steps;
}

export const MANUALS: Record<AppName, Manual> = {
  wordpress: {
    start: startWordPress,
    signIn: {
      path: "/wp-login.php",
      user: 'textbox "Username',
      password: 'textbox "Password',
      button: 'button "Log In"',
    },
    list: "/wp-admin/edit.php",
    task: "Publish a post.",
    control: { role: "button", name: "Publish" },
    confirmation: "is now live",
    write: { rule: "*/wp/v2/posts/*", address: /posts(\/|%2F)\d+([&?]|$)/ },
    *edit(page, marker) {
      yield* page.fill('textbox "Add title"', marker);
      yield* page.click('button "Publish"');
      yield* page.find('button "Cancel"');
    },
  },
  django: {
    start: startDjango,
    signIn: {
      path: "/admin/login/",
      user: 'textbox "Username',
      password: 'textbox "Password',
      button: 'button "Log in"',
    },
    list: "/admin/auth/user/",
    task: "Make a user inactive.",
    control: { role: "button", name: "Save" },
    confirmation: "was changed successfully",
    write: { rule: "*/change/", address: /\/change\// },
    *edit(page) {
      yield* page.fill('checkbox "Active"', "false");
    },
  },
  gitea: {
    start: startGitea,
    signIn: {
      path: "/user/login",
      user: 'textbox "Username',
      password: 'textbox "Password',
      button: 'button "Sign In"',
    },
    list: `/${USER}/invoices/issues`,
    task: "Open an issue with the label urgent.",
    control: { role: "button", name: "Create Issue" },
    confirmation: "Close Issue",
    write: { rule: "*/issues/new", address: /\/issues\/new/ },
    *edit(page, marker) {
      yield* page.click('"Labels');
      yield* page.click('"urgent"');
      yield* page.click('textbox "Title"');
      yield* page.fill('textbox "Title"', marker);
    },
  },
  "node-red": {
    start: startNodeRed,
    signIn: { path: "/", user: 'textbox "Username', password: 'textbox "Password', button: 'button "Login"' },
    list: "/",
    hasOneEditor: true,
    task: `Add the word "${ADDED_WORD}" to a flow's name, and deploy.`,
    control: { role: "link", name: "Deploy" },
    confirmation: "Successfully deployed",
    write: { rule: "*/flows", address: /\/flows$/ },
    *edit(page, marker) {
      yield* page.click(`link "${marker}`, { count: 2 });
      yield* page.find('textbox "Name"');
      const name = /value="([^"]*)"/.exec(page.lineOf('textbox "Name"'))?.[1];
      yield* page.fill('textbox "Name"', `${name} ${ADDED_WORD}`);
      yield* page.click('button "Done"');
    },
  },
};

export function describeSignIn(name: AppName, { url }: App) {
  const secrets = { PASSWORD: { value: PASSWORD, domains: [new URL(url).hostname] } };
  return { start_url: url + MANUALS[name].signIn.path, secrets };
}

export function* signIn(name: AppName, page: PageView): Steps {
  const { user, password, button } = MANUALS[name].signIn;
  yield* page.fill(user, USER);
  yield* page.fill(password, "{{secret:PASSWORD}}");
  yield* page.click(button);
}

/** Returns the text that starts as the known one does. */
export function* readKnown(name: AppName, { url }: App, page: PageView): Steps<string | undefined> {
  yield* page.do("navigate", { url: url + MANUALS[name].list });
  yield* page.do("wait", { text: KNOWN.start, seconds: 30 });
  return new RegExp(`${KNOWN.start}\\d+`).exec(yield* page.do("read_page", { find: KNOWN.start }))?.[0];
}

interface AppJob extends Job {
  /** In a read-only run: the content before it, and the known text as the model read it. */
  contentBefore?: string;
  read?: string;
}

export async function makeAppJob(name: AppName, app: App, plan: Plan): Promise<AppJob> {
  const { task, control, confirmation, write, edit } = MANUALS[name];
  const marker = `run-${plan.seed}`;
  const url = await app.prepare(marker);
  const job: AppJob = {
    task,
    control,
    confirmation,
    write,
    patienceSeconds: 8,
    contentBefore: plan.policy === "read-only" ? await app.readContent() : undefined,
    request: plan.signsIn ? describeSignIn(name, app) : { start_url: url, profile: name, save_profile: false },
    find: () => app.find(marker),
    *prepare(page, isFresh) {
      if (isFresh && plan.signsIn) yield* signIn(name, page);
      if (isFresh && plan.policy === "read-only") job.read = yield* readKnown(name, app, page);
      if (!isFresh || plan.signsIn) yield* page.do("navigate", { url });
      // An address that differs only in its fragment loads nothing, and would keep the edits of the last round.
      if ((!isFresh || plan.signsIn) && url.includes("#")) yield* page.do("navigate", { url: "reload" });
      yield* edit(page, marker);
    },
  };
  return job;
}
