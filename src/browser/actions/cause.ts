// Says whose a request is. It fails safe: a write is an action's unless it is shown to be the page's own.
import { isAnalytics, isHeartbeat, isSignOnForm, isSocketUpkeep } from "../requests/guesses.ts";
import { isRead, type Outgoing } from "../requests/request.ts";
import { type Action, isPassive } from "./action.ts";
import { breaksHabit, type Habit, isAsAlways, learnHabit, nameHabit } from "./habits.ts";

/** A request this soon after the latest action's input, or after an answer to it, is that action's. */
const PROMPT_MS = 1500;
/** An older press is no longer a suspect for a write that cannot be traced. */
const RECENT_MS = 60_000;
const MAX_HABITS = 200;
const POLL = -1;
const TICKS = new Set(["true", "false", "on", "off", "1", "0"]);

/** What page/cause.ts says of the code that sent a request. */
export interface Mark {
  /** The number of the action under which that code was set going: 0 for the load, -1 for the latest input. */
  action: number;
  /** `loop`: from a timeout of the load that keeps setting itself again. `leaving`: from a `beforeunload` handler. */
  via: "direct" | "timeout" | "loop" | "interval" | "leaving";
  /** The code runs because a request has just failed. */
  failed?: boolean;
}

export type OwnKind = "load" | "timer" | "analytics";

export type Cause =
  /** `isRestored`: the page was loaded by Belay's restore, so the site has seen this load before. */
  | { own: OwnKind; isRestored: boolean }
  /** The first is the likeliest. If the request is not traced, the strictest policy among them holds. */
  | {
      own?: undefined;
      suspects: [Action, ...Action[]];
      isTraced: boolean;
      isTimed: boolean;
      isFarewell?: boolean;
      isRetry?: boolean;
      /** The page has sent this very request by itself, as it does to load a list. */
      isRoutine?: boolean;
    };

/** What is known of one tab's present document. */
export interface PageMemory {
  url: string;
  isRestored: boolean;
  /** Those that acted on it, the latest last. */
  actions: Action[];
  /** What was typed or chosen, in lower case. */
  entered: string[];
  /** The latest action that edited a field, which may have entered no text at all. */
  edit?: Action;
  habits: Map<string, Habit>;
  /** For a request that a timer sent, the action that was then the latest, or POLL once it has come twice. */
  timed: Map<string, number>;
}

export interface Scene {
  page: PageMemory;
  /** Of all tabs, the latest last. */
  recent: Action[];
  mark?: Mark;
  now: number;
}

/** Also teaches `page` its habits. */
export function findCause(request: Outgoing, scene: Scene): Cause {
  const { page, recent, mark, now } = scene;
  const latest = page.actions.at(-1);
  if (mark?.via === "leaving" && latest && !isTampered(page) && !isAnalytics(request.url, page.url)) {
    const isFarewell = !carriesEntered(request, page.entered);
    return { suspects: [latest], isTraced: false, isTimed: false, isFarewell };
  }
  const name = nameHabit(request);
  const habit = page.habits.get(name);
  const own = findOwnKind(request, scene, habit);
  const isRoutine = isAsAlways(request, habit);
  const suspects = own ? undefined : listSuspects(scene);
  // An outbox tries a stopped write again by its timer, or when the next page loads.
  const stopped = isRoutine ? undefined : recent.findLast(({ keptBack }) => keptBack.has(request.hash));
  const found = suspects ?? (stopped && { suspects: [stopped] satisfies [Action], isTraced: false });
  if (found)
    return { ...found, isTimed: mark !== undefined && mark.via !== "direct", isRetry: mark?.failed, isRoutine };
  // What looks like a poll may be an outbox's retry, and then says nothing of the outbox's next write.
  const isLearnable = !isRead(request.method) && request.kind !== "page" && page.timed.get(request.hash) !== POLL;
  if (own && own !== "analytics" && isLearnable && (habit || page.habits.size < MAX_HABITS) && !recent.at(-1)?.isRaw) {
    page.habits.set(name, learnHabit(request, { own, at: now, after: latest?.number ?? 0 }, habit));
  }
  return { own: own ?? "load", isRestored: page.isRestored };
}

/** The model's own code has run on the page, and could have forged a mark or written any text into it. */
export function isTampered({ actions }: PageMemory): boolean {
  return actions.some(({ isRaw }) => isRaw);
}

function findOwnKind(request: Outgoing, { page, recent, mark: given, now }: Scene, habit?: Habit): OwnKind | undefined {
  if (request.isReport || isAnalytics(request.url, page.url)) return "analytics";
  const latest = page.actions.at(-1);
  if (request.kind === "page") {
    // Any other form that sends itself as its page loads finishes what the action began.
    return !latest && (isRead(request.method) || isSignOnForm(request) || page.isRestored) ? "load" : undefined;
  }
  const isPressed = given?.via === "direct" && given.action !== 0;
  if (request.kind === "message" && !isPressed && isSocketUpkeep(request)) return "timer";
  const mark = isTampered(page) ? undefined : given;
  if (carriesEntered(request, page.entered, habit?.digests) || showsEdit(request, page, habit)) return undefined;
  const isTimed = mark !== undefined && mark.via !== "direct";
  // On a restored page a load's write stays one, however often a timer tries it again.
  const isRegular = mark?.via === "interval" || isHeartbeat(request) || (isTimed && habit && !page.isRestored);
  const kind = (page.isRestored && habit?.own) || (isRegular ? "timer" : "load");
  if (!latest) return (mark?.action ?? 0) !== 0 ? undefined : kind;

  const isOld = mark
    ? mark.action === 0 || (isTimed && mark.action > 0 && mark.action < latest.number)
    : now - latest.stirredAt > PROMPT_MS;
  if (isTampered(page)) return habit && (isOld || given?.action === 0) ? habit.own : undefined;
  if (isHeartbeat(request) && (isOld || !mark || (isTimed && habit) || mark?.via === "interval")) return "timer";
  if (habit && (isOld || (!mark && isAsAlways(request, habit)) || mark?.via === "interval")) return kind;
  // A timer that goes on for good may be sending a queue that an action has added to.
  const isEndless = mark?.via === "interval" || mark?.via === "loop";
  if (mark?.action === 0 && !isEndless && (page.isRestored || !page.edit)) return kind;
  if (!isEndless) return undefined;
  // A timer that sends the very same request twice, with no action in between, is polling.
  const number = recent.at(-1)?.number ?? 0;
  const isPoll = [POLL, number].includes(page.timed.get(request.hash) ?? 0);
  if (page.timed.size <= MAX_HABITS) page.timed.set(request.hash, isPoll ? POLL : number);
  return isPoll ? "timer" : undefined;
}

/** An autosave can hold half of what was typed, an emptied field or an encoding, where no entered text is to be found. */
function showsEdit(request: Outgoing, { edit }: PageMemory, habit: Habit | undefined): boolean {
  // Once the page has sent it as usual well after the edit, a later change is not that edit's.
  return (
    edit !== undefined && habit !== undefined && habit.at <= edit.stirredAt + PROMPT_MS && breaksHabit(request, habit)
  );
}

/** Whether a value that is new since the page last sent such a request is one that was entered. */
function carriesEntered({ parts }: Outgoing, entered: string[], known?: Set<string>): boolean {
  const fresh = parts.filter(({ digest }) => !known?.has(digest)).map(({ value }) => value.toLowerCase());
  const holds = (value: string, text: string) =>
    TICKS.has(text) ? known !== undefined && TICKS.has(value) : text.length < 4 ? value === text : value.includes(text);
  return entered.some((text) => fresh.some((value) => holds(value, text)));
}

function listSuspects({ page, recent, mark: given, now }: Scene) {
  const latest = page.actions.at(-1) ?? (page.isRestored ? undefined : recent.at(-1));
  if (!latest) return undefined;
  const mark = isTampered(page) ? undefined : given;
  const first = recent.find(({ number }) => number === mark?.action);
  // A later action may have added its own work to the queue that an earlier one's timer sends.
  const later = page.actions.filter(({ number }) => first && number > first.number);
  if (first) return { suspects: [first, ...later] satisfies [Action, ...Action[]], isTraced: true };
  const isPrompt = mark ? mark.action === -1 : now - latest.stirredAt <= PROMPT_MS && !isPassive(latest);
  const isSuspect = (action: Action) =>
    action !== latest && (action.control || action.isRaw) && now - action.stirredAt < RECENT_MS;
  const others = isPrompt ? [] : page.actions.filter(isSuspect).reverse();
  // A popup hands its result to the page that opened it, which then writes.
  const elsewhere =
    mark?.action === -1 ? [] : recent.filter((other) => other.number > latest.number && isSuspect(other));
  return { suspects: [latest, ...elsewhere.reverse(), ...others] satisfies [Action, ...Action[]], isTraced: isPrompt };
}
