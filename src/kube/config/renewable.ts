import { LastritesError } from "../../model/errors.ts";
import type { Connection, Credentials } from "../connection.ts";

export type CredentialSource = Pick<Connection, "credentials" | "rejected">;

/** How long credentials from a file or another library are used before they are read again. */
export const REREAD_MS = 60_000;

export interface IssuedCredentials {
  credentials: Credentials;
  /** Milliseconds since the epoch. */
  expires: number;
}

/** Keeps what `issue` gives until it expires or is rejected. Callers share one run, and a failure is not kept. */
export function renewable(issue: () => Promise<IssuedCredentials>): CredentialSource {
  let current: IssuedCredentials | undefined;
  let running: Promise<Credentials> | undefined;
  return {
    credentials() {
      if (current && Date.now() < current.expires) return current.credentials;
      return (running ??= issue()
        .then((issued) => (current = issued).credentials)
        .finally(() => (running = undefined)));
    },
    rejected(credentials) {
      // Many requests fail with the same credentials: a late failure must not discard the new credentials.
      if (current?.credentials === credentials) current = undefined;
      return true;
    },
  };
}

/** `origin` says where the token came from, for the error. */
export function bearer(token: string, origin: string): string {
  const trimmed = token.trim();
  if (/^[ -~]+$/.test(trimmed)) return `Bearer ${trimmed}`;
  const problem = trimmed ? "holds a line break or a character that is not ASCII" : "is empty";
  throw new LastritesError("InvalidCredentials", `${origin} ${problem}`);
}
