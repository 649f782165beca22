import { readFile } from "node:fs/promises";

/** One request, as the API server's audit log has it (`audit.k8s.io/v1` Event). */
export interface AuditEntry {
  auditID: string;
  verb: string;
  requestURI: string;
  requestReceivedTimestamp: string;
  userAgent?: string;
  user: { username: string; groups?: string[] };
  impersonatedUser?: { username: string; groups?: string[] };
  objectRef?: { apiGroup?: string; resource: string; subresource?: string; namespace?: string; name?: string };
  responseStatus?: { code: number };
  /** The body of a delete, or of a patch of anything but a Secret. */
  requestObject?: unknown;
}

export function auditPolicy(ignoredUsers: string[]): object {
  return {
    apiVersion: "audit.k8s.io/v1",
    kind: "Policy",
    omitStages: ["RequestReceived"],
    rules: [
      { level: "None", users: ignoredUsers },
      { level: "Request", verbs: ["delete", "deletecollection"] },
      { level: "Metadata", resources: [{ group: "", resources: ["secrets"] }] },
      { level: "Request", verbs: ["patch"] },
      { level: "Metadata" },
    ],
  };
}

export async function readAuditLog(path: string): Promise<AuditEntry[]> {
  // Text after the last newline is an entry that is still being written.
  const lines = (await readFile(path, "utf8")).split("\n").slice(0, -1);
  const entries = lines.map((line) => JSON.parse(line) as AuditEntry);
  // A watch is logged when it starts and again when it ends.
  return [...new Map(entries.map((entry) => [entry.auditID, entry])).values()];
}
