// The flags and messages by which `delete`, `sync` and `fix` archive what they are about to delete.
import type { Command } from "commander";
import type { Archiver } from "../change/archive/index.ts";
import type { Client } from "../kube/client.ts";
import { LastritesError } from "../model/errors.ts";
import { count, sample } from "../model/words.ts";
import { canAsk, paint, printable } from "./terminal.ts";

export function addArchiveFlags(command: Command): Command {
  return command
    .option("--no-archive", "do not save what is deleted to an archive, from which undo can restore it")
    .option("--archive-secrets", "put Secret values into the archive without a terminal too");
}

/** Undefined with `--no-archive`. */
export async function archiverFor(command: Command, client: Client): Promise<Archiver | undefined> {
  const { archive, archiveSecrets } = command.opts<{ archive: boolean; archiveSecrets?: boolean }>();
  if (!archive) return undefined;
  const { Archiver } = await import("../change/archive/index.ts");
  const warn = (text: string) =>
    void process.stderr.write(`${paint("yellow", "warning:", process.stderr)} ${printable(text)}\n`);
  return new Archiver(client, {
    savedBy: command.name(),
    withSecretValues: archiveSecrets === true || canAsk(),
    onSaved({ path, objects, secretsWithoutValues, unread }) {
      const without = `, without the values of ${count(secretsWithoutValues, "Secret")} (--archive-secrets keeps them)`;
      process.stderr.write(
        `${printable(`Archived ${count(objects, "object")} for undo${secretsWithoutValues > 0 ? without : ""}: ${path}`)}\n`,
      );
      if (unread[0]) warn(`the archive lacks ${sample(unread.map(({ resource }) => resource))}: ${unread[0].reason}`);
    },
    onFailure(cause) {
      if (!canAsk()) return warn(`going on without an archive: ${cause.message}`);
      throw new LastritesError(
        "ArchiveFailed",
        `stopped, since nothing could be archived: ${cause.message}, or pass --no-archive`,
        { cause },
      );
    },
  });
}
