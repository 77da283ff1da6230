export const STATUSES = ["queued", "running", "waiting_human", "completed", "error", "cancelled"] as const;
export type Status = (typeof STATUSES)[number];

const NEXT: Record<Status, readonly Status[]> = {
  queued: ["running", "error", "cancelled"],
  running: ["waiting_human", "completed", "queued", "error", "cancelled"], // Back to the queue when the lease is lost.
  waiting_human: ["queued", "error", "cancelled"], // Resuming has to win a slot again.
  completed: ["queued"], // A follow-up starts a new run.
  error: ["queued"],
  cancelled: [],
};

export function canMove(from: Status, to: Status): boolean {
  return NEXT[from].includes(to);
}

export function hasEnded(status: Status): boolean {
  return status === "completed" || status === "error" || status === "cancelled";
}
