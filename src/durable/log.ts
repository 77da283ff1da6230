/** One JSON line. Details must be free of secrets and of link tokens. */
export function log(sessionId: string, message: string, details: object = {}): void {
  logAbout({ session_id: sessionId }, message, details);
}

/** For a batch or a schedule. */
export function logAbout(subject: object, message: string, details: object): void {
  console.log(JSON.stringify({ message, ...subject, ...details }));
}
