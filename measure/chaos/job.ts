// One run's work on a site: how the model does it, what holds it, and how the site's own records judge it.
import type { Found } from "../apps/app.ts";
import type { PageView, Steps } from "./page-view.ts";

export interface Job {
  task: string;
  /** More fields of the create request. */
  request: { start_url: string; [field: string]: unknown };
  /** The control that writes. */
  control: { role: string; name: string };
  /** What the page says once the write has happened. */
  confirmation: string;
  /** How long the model waits for that. */
  patienceSeconds: number;
  /** The address of the write, as an approval rule and as a regular expression. */
  write: { rule: string; address: RegExp };
  /** Does all that comes before the button. The page is as `start_url` opened it only if `isFresh`. */
  prepare(page: PageView, isFresh: boolean): Steps;
  find(): Promise<Found>;
}
