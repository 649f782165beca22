// Marks the remedies that the user may not run. The server is asked only for a user who could not read everything.
import { rightsOf, type RequiredRight } from "../change/rights.ts";
import type { Client } from "../kube/client.ts";
import { LastritesError } from "../model/errors.ts";
import { Graph } from "../model/graph.ts";
import { resourceName, type ApiResource, type Unread } from "../model/kinds.ts";
import { EMPTY_SNAPSHOT } from "../model/snapshot.ts";
import { sample } from "../model/words.ts";
import type { Line, Row, Summary } from "./summary/index.ts";
import { isForRights } from "./summary/unread.ts";

/** By the text of a command, a sentence on the rights that the user lacks for it. */
export type Denials = ReadonlyMap<string, string>;

/** The request that each kubectl verb in a remedy sends. */
const REQUESTS: Record<string, Omit<RequiredRight, "object">> = {
  ...Object.fromEntries(
    ["patch", "annotate", "label", "edit", "taint", "rollout restart"].map((verb) => [verb, { verb: "patch" }]),
  ),
  create: { verb: "create" },
  delete: { verb: "delete" },
  describe: { verb: "get" },
  get: { verb: "get" },
  logs: { verb: "get", subresource: "log" },
  scale: { verb: "patch", subresource: "scale" },
  "replace --raw": { verb: "update", subresource: "finalize" },
};
const KUBECTL = new RegExp(
  `^kubectl (${Object.keys(REQUESTS).join("|")}) (?:/api/v1/)?'?([\\w.-]+)[/ ]([^\\s/']+)'?(?: -n (\\S+))?`,
);

/** The right that a kubectl command of graph/commands.ts needs. */
export function rightForCommand(text: string, resources: readonly ApiResource[]): RequiredRight | undefined {
  const [, verb = "", type, name = "", namespace] = KUBECTL.exec(text) ?? [];
  // The log of a workload is the log of one of its pods.
  const wanted = verb === "logs" ? "pod" : type;
  const resource = resources.find((one) => [one.kind.toLowerCase(), resourceName(one)].includes(wanted ?? ""));
  return (
    resource && {
      ...REQUESTS[verb]!,
      object: { apiVersion: resource.apiVersion, kind: resource.kind, namespace, name },
    }
  );
}

/** `lines` is called only if the server is asked. If the server does not answer, no command is marked. */
export async function findDenials(
  client: Client | undefined,
  unread: readonly Unread[],
  lines: () => Line[],
): Promise<Denials> {
  if (!client || !unread.some(isForRights)) return new Map();
  try {
    const { resources } = await client.discovery.catalog();
    const [graph, missingRightsFor] = [new Graph({ ...EMPTY_SNAPSHOT, resources }), rightsOf(client)];
    const checks = lines().map(async ({ text, isCommand, rights }): Promise<[string, string][]> => {
      const needed = rights ?? [(isCommand && rightForCommand(text, resources)) || []].flat();
      const missing = await missingRightsFor(graph, needed);
      return missing.length > 0
        ? [[text, `You may not ${sample(missing, 3)}: ask an administrator to run this, or for that right.`]]
        : [];
    });
    return new Map((await Promise.all(checks)).flat());
  } catch (error) {
    if (error instanceof LastritesError) return new Map();
    throw error;
  }
}

export function withDenials(lines: readonly Line[], denials: Denials): Line[] {
  return lines.flatMap((line) => (denials.has(line.text) ? [line, { text: denials.get(line.text)! }] : line));
}

/** The summary, with a line after each command that the user may not run. */
export async function withRightsChecked(
  summary: Summary,
  client: Client | undefined,
  unread: readonly Unread[],
): Promise<Summary> {
  if (!client || !unread.some(isForRights)) return summary;
  // Copying evaluates each getter of rows once.
  const sections = summary.sections.map((section) => ({
    ...section,
    entries: section.entries.map((entry) => ({ ...entry })),
  }));
  const parts: { rows: Row[] }[] = sections.flatMap((section) => [section, ...section.entries]);
  const denials = await findDenials(client, unread, () =>
    parts.flatMap(({ rows }) => rows.flatMap(({ lines }) => lines)),
  );
  for (const part of parts) part.rows = part.rows.map((row) => ({ ...row, lines: withDenials(row.lines, denials) }));
  return { ...summary, sections };
}
