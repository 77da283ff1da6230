import { CHECKPOINT_LIMITS, type Checkpoint, type TabState } from "./shape.ts";

const MAX_OMITTED = 20;

function measure(value: unknown): number {
  return JSON.stringify(value).length;
}

/** The parts that do not fit in `chars` when they are taken in this order. */
function findExcess<Part>(parts: Part[], chars: number): Set<Part> {
  let left = chars;
  return new Set(
    parts.filter((part) => {
      const size = measure(part);
      if (size > left) return true;
      left -= size;
      return false;
    }),
  );
}

function listParts({ sessionStorage, frames, posted }: TabState): object[] {
  return [...sessionStorage, ...frames, ...(posted?.html === undefined ? [] : [posted])];
}

/**
 * A page chooses how many cookies, tabs and frames there are, so their sums have limits too. The hosts that have the
 * least in cookies and the active tab come first, so that a flood from elsewhere does not cost a login.
 */
export function fitWhole({ cookies, origins, omitted, tabs }: Checkpoint): Checkpoint {
  const byHost = [...Map.groupBy(cookies, ({ domain }) => domain).values()]
    .map((group) => ({ group, size: measure(group) }))
    .sort((one, other) => one.size - other.size);
  const lostCookies = findExcess(
    byHost.flatMap(({ group }) => group),
    CHECKPOINT_LIMITS.cookies,
  );
  const byFocus = tabs.toSorted((one, other) => Number(other.active) - Number(one.active));
  const lostParts = findExcess(byFocus.flatMap(listParts), CHECKPOINT_LIMITS.allTabs);
  const isKept = (part: object) => !lostParts.has(part);
  const losses = [
    ...(lostCookies.size > 0 ? [`${lostCookies.size} of the cookies, which were too many to keep`] : []),
    ...(lostParts.size > 0 ? ["some form values or session storage, of which the tabs held too much"] : []),
    ...(tabs.some(({ url }) => url.includes("…")) ? ["the end of a tab's address, which was too long"] : []),
  ];
  return {
    cookies: cookies.filter((cookie) => !lostCookies.has(cookie)),
    origins,
    omitted: [...losses, ...omitted].slice(0, MAX_OMITTED),
    tabs: tabs.map((tab) => ({
      ...tab,
      frames: tab.frames.filter(isKept),
      sessionStorage: tab.sessionStorage.filter(isKept),
      posted: tab.posted && !isKept(tab.posted) ? {} : tab.posted,
    })),
  };
}
