import { LastritesError } from "../../model/errors.ts";
import type { ApiResource } from "../../model/kinds.ts";
import { describe, groupKind, identify, type Ref } from "../../model/object.ts";
import { parseSelector, selects, type LabelSelector } from "../../model/selector.ts";
import { sample } from "../../model/words.ts";
import type { TargetFlags } from "../targets.ts";
import type { Lookup } from "./lookup.ts";
import { didYouMean, nearest } from "../../model/nearest.ts";
import { kindsFor, parseArguments, usage } from "./spelling.ts";

/** A longer list of names comes from a script, so no typing mistakes are looked for in it. */
const MAX_HINTS = 5;

/** The objects that kubectl would take these words for, each once. `hint` is told of likely typing mistakes. */
export async function resolveTargets(
  lookup: Lookup,
  args: readonly string[],
  flags: TargetFlags,
  hint: (text: string) => void,
): Promise<Ref[]> {
  // An unset shell variable must not widen a selector to everything.
  if (flags.selector?.trim() === "") throw usage("the selector after -l is empty; to mean every object, pass --all");
  if (flags.all && flags.selector) throw usage("pass --all or -l, not both");
  if (flags.filename && args.length > 0) throw usage("name objects with -f or with arguments, not both");
  const selector = flags.selector === undefined ? undefined : parseSelector(flags.selector);
  const refs = flags.filename
    ? await fromFiles(lookup, flags.filename, flags, selector, hint)
    : await fromArguments(lookup, args, flags, selector, hint);
  return [...new Map(refs.map((ref) => [identify(ref), ref])).values()];
}

async function fromArguments(
  lookup: Lookup,
  args: readonly string[],
  flags: TargetFlags,
  selector: LabelSelector | undefined,
  hint: (text: string) => void,
): Promise<Ref[]> {
  const spelled = parseArguments(args);
  const many = selector ? "-l" : flags.all ? "--all" : undefined;
  if (many && spelled.length === 0) throw usage(`${many} needs a kind before it, such as pods or deploy,svc`);
  const wanted = spelled.flatMap(({ type, name }) => {
    const advice = name || many ? "" : "; to name an object, write its kind first, as in ns/shop";
    const kinds = kindsFor(type, lookup.resources, lookup.unavailable, advice);
    if (name && many) throw usage(`pass names or ${many}, not both`);
    if (!name && !many) throw usage(`say which ${type}: give a name, a selector with -l, or --all`);
    return kinds.map((resource) => ({ resource, name }));
  });
  const found = wanted.map(async ({ resource, name }): Promise<Ref[]> => {
    const namespace = resource.namespaced && !flags.allNamespaces ? lookup.namespace : undefined;
    if (!name) return lookup.list(resource, { namespace, selector });
    if (resource.namespaced && !namespace) throw usage(`a name means one namespace: pass -n in place of -A`);
    const ref = await find(lookup, resource, namespace, name);
    const others = !ref.uid && wanted.length <= MAX_HINTS ? await likelyMeant(lookup, resource, ref) : [];
    if (others.length > 0) hint(`there is no ${describe(ref)}${didYouMean(others)}`);
    return [ref];
  });
  return (await Promise.all(found)).flat();
}

async function fromFiles(
  lookup: Lookup,
  paths: readonly string[],
  flags: TargetFlags,
  selector: LabelSelector | undefined,
  hint: (text: string) => void,
): Promise<Ref[]> {
  const { readManifests } = await import("../../kube/manifests/read.ts");
  const skipped: string[] = [];
  const loaded = await readManifests(paths, {
    recursive: flags.recursive,
    onSkipped: (folder) => skipped.push(folder),
  });
  if (skipped.length > 0) hint(`${sample(skipped)} not read: pass -R to read folders inside a folder`);
  if (loaded.length === 0) throw new LastritesError("NoObjects", "there are no objects in what -f names");
  const kinds = new Map(lookup.resources.filter((r) => r.preferred).map((r) => [groupKind(r), r]));
  const wanted = loaded
    .filter(({ manifest }) => selects(selector, manifest.metadata.labels))
    .map(({ manifest: { apiVersion, kind, metadata }, file, line }) => {
      const fault = (problem: string) => new LastritesError("InvalidManifest", `${file}:${line}: ${problem}`);
      const { name, namespace } = metadata;
      if (!name) throw fault(`this ${kind} has no metadata.name`);
      const resource = kinds.get(groupKind({ apiVersion, kind }));
      if (!resource && lookup.unavailable.includes(apiVersion))
        throw fault(`API ${apiVersion} is registered but does not answer`);
      if (resource?.namespaced && namespace && flags.namespace && namespace !== flags.namespace) {
        throw fault(`${kind} ${name} is in namespace ${namespace}, and -n says ${flags.namespace}`);
      }
      return { resource, ref: { apiVersion, kind, ...(namespace && { namespace }), name } };
    });
  return Promise.all(
    wanted.map(async ({ resource, ref }) => {
      // A kind that is not served has no objects.
      if (!resource) return ref;
      return find(lookup, resource, resource.namespaced ? (ref.namespace ?? lookup.namespace) : undefined, ref.name);
    }),
  );
}

async function find(lookup: Lookup, resource: ApiResource, namespace: string | undefined, name: string): Promise<Ref> {
  const missing = { apiVersion: resource.apiVersion, kind: resource.kind, ...(namespace && { namespace }), name };
  return (await lookup.get(resource, missing)) ?? missing;
}

/** Namesakes in other namespaces, or else near names in this one. */
async function likelyMeant(lookup: Lookup, resource: ApiResource, { namespace, name }: Ref): Promise<string[]> {
  // The hint is optional, so a user who may not list the kind gets no error.
  const list = (where: { namespace?: string; name?: string }) => lookup.list(resource, where).catch((): Ref[] => []);
  const [namesakes, neighbours] = await Promise.all([namespace ? list({ name }) : [], list({ namespace })]);
  if (namesakes.length > 0) return namesakes.slice(0, 3).map((ref) => `-n ${ref.namespace}`);
  return nearest(
    name,
    neighbours.map((ref) => ref.name),
  );
}
