import type { Node } from "yaml";
import { LastritesError } from "../../model/errors.ts";
import type { Path } from "../../model/path.ts";
import { checkProfile, parseProfile, ProfileFault, type DeletionProfile } from "../../model/profile/index.ts";
import { faultAt } from "./document.ts";
import { readFiles } from "./files.ts";
import { manifestsIn, parseDocuments } from "./read.ts";

/**
 * The profiles in these files and folders, at any depth. All or nothing: the first fault rejects, with its file, line
 * and field.
 */
export async function readProfiles(paths: readonly string[]): Promise<DeletionProfile[]> {
  const profiles: DeletionProfile[] = [];
  const places = new Map<string, string>();
  for await (const { file, text } of readFiles(paths, { recursive: true })) {
    for (const { manifest, line } of (await parseDocuments(text, file)).flatMap(manifestsIn)) {
      try {
        const profile = checkProfile(manifest);
        parseProfile(profile.spec);
        const twin = places.get(profile.metadata.name);
        if (twin) throw new ProfileFault(["metadata", "name"], `the profile at ${twin} has the same name`);
        places.set(profile.metadata.name, `${file}:${line}`);
        profiles.push(profile);
      } catch (error) {
        if (!(error instanceof ProfileFault)) throw error;
        throw faultAt(file, await lineOfField(text, line, error.field), error.message, error.code);
      }
    }
  }
  // More often a wrong path or a failed template than a wish for none, and a preview without them would reassure.
  if (paths.length > 0 && profiles.length === 0)
    throw new LastritesError("InvalidProfile", `no DeletionProfile in ${paths.join(", ")}`);
  return profiles;
}

/** The line of a field of the object that starts on `start`, or of the nearest parent of that field which is there. */
async function lineOfField(text: string, start: number, field: Path): Promise<number> {
  const { isMap, isScalar, isSeq, LineCounter, parseAllDocuments, visit } = await import("yaml");
  const lineCounter = new LineCounter();
  const lineOf = (node: Node) => lineCounter.linePos(node.range?.[0] ?? 0).line;
  let node: unknown;
  for (const document of parseAllDocuments(text.replace(/\r\n?/g, "\n"), { lineCounter })) {
    visit(document, {
      Map(_, map) {
        if (lineOf(map) === start) node ??= map;
      },
    });
  }
  let line = start;
  for (const step of field) {
    const pair = isMap<Node>(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    const item = isSeq<Node>(node) && typeof step === "number" ? node.items[step] : undefined;
    const found = pair?.key ?? item;
    if (!found) break;
    [line, node] = [lineOf(found), pair ? pair.value : item];
  }
  return line;
}
