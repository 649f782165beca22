import type { Command } from "commander";
import { withCatalog } from "../../graph/profiles/index.ts";
import { LastritesError } from "../../model/errors.ts";
import { finalizersDescribedBy, fitsWildcard, groupPattern, type DeletionProfile } from "../../model/profile/index.ts";
import { addOutputFlag } from "../output.ts";
import { addProfilesFlag, userProfiles } from "../profiles.ts";
import { printManifests } from "../render/manifests.ts";
import { printable } from "../terminal.ts";

export function define(command: Command): void {
  command.argument("[kind]", "a kind such as cluster or clusters.cluster.x-k8s.io, a finalizer, or a project");
  addOutputFlag(addProfilesFlag(command), ["yaml", "json", "text"]).action(async (word: string | undefined) => {
    const all = withCatalog(await userProfiles(command));
    const profiles = word === undefined ? all : all.filter((profile) => isAbout(profile, word.toLowerCase()));
    if (profiles.length === 0) {
      const hint = '"catalog -o text" lists them all, and "catalog queue" prints one to start from';
      throw new LastritesError("NotFound", `no profile describes ${word}; ${hint}`);
    }
    const { output } = command.opts<{ output: string }>();
    if (output === "text") process.stdout.write(table(profiles));
    else printManifests(profiles, output);
  });
}

function isAbout({ metadata, spec }: DeletionProfile, word: string): boolean {
  if ([metadata.name, spec.source?.project].some((name) => name?.toLowerCase() === word)) return true;
  if (finalizersDescribedBy(spec).some((pattern) => fitsWildcard(pattern.toLowerCase(), word))) return true;
  const [name = "", ...rest] = word.split(".");
  const [group, pattern] = [rest.join("."), groupPattern(spec.target.apiVersion)];
  if (group && !fitsWildcard(pattern, group)) return false;
  // With no cluster to ask for a kind's plural, these are the usual endings.
  const spellings = [name, name.replace(/s$/, ""), name.replace(/es$/, ""), name.replace(/ies$/, "y")];
  return [spec.target.kind].flat().some((kind) =>
    // A profile for every kind of a group is about this kind only if the group was named.
    kind === "*" ? group !== "" && pattern !== "*" : spellings.some((one) => fitsWildcard(kind.toLowerCase(), one)),
  );
}

function table(profiles: readonly DeletionProfile[]): string {
  const first = (names: string[]) => (names.length > 1 ? `${names[0]} (+${names.length - 1})` : (names[0] ?? "(none)"));
  const rows = [
    ["NAME", "KIND", "CHECKED", "FINALIZER"],
    ...profiles.map(({ metadata, spec }) =>
      [
        metadata.name,
        first([spec.target.kind].flat()),
        spec.source?.checked ?? "-",
        first(finalizersDescribedBy(spec)),
      ].map(printable),
    ),
  ];
  const widths = rows[0]!.map((_, column) => rows.reduce((width, row) => Math.max(width, row[column]!.length), 0));
  return rows
    .map(
      (row) =>
        `${row
          .map((cell, column) => cell.padEnd(widths[column]! + 3))
          .join("")
          .trimEnd()}\n`,
    )
    .join("");
}
