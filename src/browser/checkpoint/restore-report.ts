/** What a restore brought back, and what it did not. */
export interface RestoreReport {
  tabs: number;
  /** Tabs that showed the answer to a form, which a restore never sends again. */
  formAnswers: { url: string; hasCopy: boolean }[];
  losses: string[];
}

export function describeRestore({ tabs, formAnswers, losses }: RestoreReport): string {
  const which = tabs === 1 ? "the tab" : `${tabs} tabs (with new ids)`;
  const lines = [
    tabs === 0
      ? "Restored: cookies and site storage."
      : `Restored: cookies, site storage, and ${which} with scroll and form values. Pages were loaded anew, so old refs, open menus and back history are gone.`,
    ...formAnswers.map(({ url, hasCopy }) => {
      const instead = hasCopy
        ? "You see a saved copy."
        : "Its address was opened instead, and may show something else.";
      return `${url} was the answer to a form, which was not sent again. ${instead}`;
    }),
    describeLosses(losses),
  ];
  return lines.filter(Boolean).join("\n");
}

export function describeLosses(losses: string[]): string {
  return losses.length > 0 ? `Not restored: ${losses.join("; ")}.` : "";
}
