/** One JSON line. Details must be free of secrets and of link tokens. */
export function log(sessionId: string, message: string, details: object = {}): void {
  console.log(JSON.stringify({ message, session_id: sessionId, ...details }));
}
