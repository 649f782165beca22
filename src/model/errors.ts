/** A failure that can be shown to a user as it is. `code` is stable; the message is for people. */
export class LastritesError extends Error {
  override name = "LastritesError";
  readonly code: string;

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function hasCode(error: unknown, ...codes: string[]): error is LastritesError {
  return error instanceof LastritesError && codes.includes(error.code);
}
