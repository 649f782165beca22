import type { Command } from "commander";
import pLimit from "p-limit";
import type { Client } from "../../kube/client.ts";
import { LastritesError } from "../../model/errors.ts";
import { CONFIG_MAP, resourceName, type ApiResource } from "../../model/kinds.ts";
import { MIRROR_PREFIX, parseSourceFinalizer } from "../../model/mirror.ts";
import { groupKind, isTerminating, keyOf } from "../../model/object.ts";
import { count } from "../../model/words.ts";
import { announceContext, clusterText } from "../context.ts";
import { kindsFor } from "../targets/spelling.ts";
import { confirm, interruption, printable } from "../terminal.ts";

/** This many names of the greatest length fit in one ConfigMap. */
const NAMES_PER_RECORD = 3000;

interface Flags {
  finalizer: string;
  yes?: boolean;
}

export function define(command: Command): void {
  command
    .argument("<kind>", "the sources' kind on this hub, such as remotenodesets.db.example.com")
    .requiredOption("--finalizer <name>", "the member's finalizer, as the sources show it")
    .option("-y, --yes", "do not ask")
    .action(run);
}

const say = (line: string) => process.stdout.write(`${printable(line)}\n`);

async function run(kind: string, flags: Flags, command: Command): Promise<void> {
  const { finalizer } = flags;
  const owner = parseSourceFinalizer(finalizer);
  if (!owner) {
    throw new LastritesError(
      "Usage",
      `${finalizer} is not a Mirror's finalizer, which is ${MIRROR_PREFIX}<Mirror>.<cluster>`,
    );
  }
  const [{ connect }, { Hub }] = await Promise.all([import("../connect.ts"), import("../../lifecycle/mirror/hub.ts")]);
  const client = connect(command);
  announceContext(command);
  try {
    const resource = await resolve(client, kind);
    const hub = await Hub.open(client, undefined, interruption());
    const sources = await hub.holding(resource, undefined, finalizer);
    if (sources.length === 0) return void say(`No ${resourceName(resource)} have the finalizer ${finalizer}.`);

    const summary = `Mirror ${owner.mirror} in the cluster whose uid starts with ${owner.cluster}`;
    say(`This gives up on ${summary}. Its copies stay there, and its finalizer comes off:`);
    for (const source of sources) say(`  ${keyOf(source.metadata)}${isTerminating(source) ? " (terminating)" : ""}`);
    await confirm(`Go ahead on ${clusterText(client.connection)}?`, flags);

    // The record comes first: a terminating source goes with its finalizer, and takes all trace of the copy with it.
    for (let from = 0; from < sources.length; from += NAMES_PER_RECORD) {
      const names = sources.slice(from, from + NAMES_PER_RECORD).map(({ metadata }) => keyOf(metadata));
      const data = {
        summary: `gave up on ${summary}`,
        finalizer,
        kind: groupKind(resource),
        sources: names.join("\n"),
      };
      const metadata = { namespace: client.namespace, generateName: `left-behind-in-${owner.cluster}-` };
      const record = await client.create({ ...CONFIG_MAP, metadata, data }, { signal: hub.signal });
      say(`Recorded in ConfigMap ${keyOf(record.metadata)}.`);
    }
    await pLimit(16).map(sources, (source) => hub.editFinalizers(source, { remove: [finalizer] }));
    say(`Released ${count(sources.length, "source")}.`);
  } finally {
    await client.close();
  }
}

async function resolve(client: Client, word: string): Promise<ApiResource> {
  const { resources, unavailable } = await client.discovery.catalog();
  const found = kindsFor(word, resources, unavailable);
  if (found.length === 1) return found[0]!;
  throw new LastritesError("Usage", `${word} can mean ${found.map(resourceName).join(" or ")}: say which`);
}
