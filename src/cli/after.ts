// `plan SUBJECT --after PATH`: reads the new manifests, and works out which deployer the subject is.
import { releaseOfHelmRelease } from "../graph/sources/inventories/flux.ts";
import { deployerOf } from "../graph/sources/inventories/index.ts";
import { canPrune } from "../graph/sources/inventories/prune.ts";
import {
  deployerSubject,
  filesSubject,
  previewChange,
  releaseSubject,
  type ChangeReport,
  type ChangeSubject,
} from "../inspect/change.ts";
import { readManifests, type LoadedManifest } from "../kube/manifests/read.ts";
import { parentOf, type Parent } from "../lifecycle/bundle/applyset.ts";
import { labelledAsPartOf, pruneOfBundle } from "../lifecycle/bundle/prune/offline.ts";
import { LastritesError } from "../model/errors.ts";
import { Graph } from "../model/graph.ts";
import { focusOf, type HelmRelease } from "../model/helm.ts";
import { describe, groupKind, type Ref } from "../model/object.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { sample } from "../model/words.ts";
import { requireRelease, type ReleaseFlags } from "./release.ts";
import { note, type ObjectSource } from "./source.ts";
import { usage } from "./targets/spelling.ts";

export interface AfterFlags extends ReleaseFlags {
  after: string[];
  bundle?: string;
  from?: string[];
}

type Found = { snapshot: Snapshot; subject: ChangeSubject };

const SUBJECTS =
  "one Flux Kustomization or HelmRelease, one Argo CD Application, --release NAME, --bundle NAME or -f OLD";

export async function previewAfter(
  source: ObjectSource,
  args: readonly string[],
  flags: AfterFlags,
): Promise<ChangeReport> {
  const given = [args.length > 0, flags.filename, flags.release, flags.bundle].filter(Boolean);
  if (given.length !== 1) throw usage(`--after needs one subject: ${SUBJECTS}`);
  if (flags.selector !== undefined || flags.all)
    throw usage("--after compares all that its subject has, so it takes no -l or --all");
  const loaded = await readNewManifests(flags);
  const { snapshot, subject } = await findSubject(source, args, flags);
  return previewChange(snapshot, subject, loaded, Boolean(flags.from));
}

async function readNewManifests({ after, recursive }: AfterFlags): Promise<LoadedManifest[]> {
  const onSkipped = (folder: string) =>
    note(`${folder} not read, so its objects count as dropped: pass -R to read folders inside a folder`);
  const loaded = await readManifests(after, { recursive, onSkipped });
  if (loaded.length === 0) {
    const where = after.map((path) => (path === "-" ? "standard input" : path)).join(", ");
    const advice = "To preview the removal of everything, leave out --after";
    throw new LastritesError("NoObjects", `there are no objects in ${where}: did the rendering fail? ${advice}`);
  }
  const { emptyFiles } = loaded[0]!;
  if (emptyFiles) note(`there are no objects in ${sample(emptyFiles)}`);
  return loaded;
}

async function findSubject(source: ObjectSource, args: readonly string[], flags: AfterFlags): Promise<Found> {
  if (flags.release) return ofRelease(source, await requireRelease(source, flags.release));
  if (flags.bundle) return ofBundle(source, parentOf(flags.bundle, source.namespace));
  const refs = await source.resolve(args, flags);
  if (flags.filename) return ofFiles(source, refs);

  const [ref] = refs;
  if (!ref || refs.length > 1) throw usage(`--after needs one subject: ${SUBJECTS}`);
  if (["Secret", "ConfigMap"].includes(groupKind(ref)))
    return ofBundle(source, parentOf(`${ref.kind.toLowerCase()}/${ref.name}`, ref.namespace!));
  if (!canPrune(ref) && groupKind(ref) !== "HelmRelease.helm.toolkit.fluxcd.io")
    throw usage(`${describe(ref)} deploys nothing that --after knows of: name ${SUBJECTS}`);
  return ofDeployer(source, ref);
}

async function ofRelease(source: ObjectSource, release: HelmRelease): Promise<Found> {
  return { snapshot: await source.snapshot(focusOf(release)), subject: releaseSubject(release) };
}

/** An object's own marks can name a deployer in another namespace, whose rules then count. */
async function ofFiles(source: ObjectSource, old: Ref[]): Promise<Found> {
  const near = await source.snapshot(old);
  const graph = new Graph(near);
  const deployers = old.flatMap((ref) => graph.find(ref) ?? []).flatMap((one) => deployerOf(graph, one)?.ref ?? []);
  const isPartial = source.client && deployers.some(({ uid }) => !uid);
  const snapshot = isPartial ? await source.snapshot([...old, ...deployers]) : near;
  return { snapshot, subject: filesSubject(old, source.namespace) };
}

async function ofDeployer(source: ObjectSource, ref: Ref): Promise<Found> {
  const snapshot = await source.snapshot([ref]);
  const graph = new Graph(snapshot);
  const deployer = graph.find(ref);
  if (!deployer) throw new LastritesError("NotFound", `${describe(ref)} not found`);
  if (!canPrune(deployer)) {
    const { namespace, name } = releaseOfHelmRelease(deployer);
    return { snapshot, subject: releaseSubject(await requireRelease(source, name, namespace)) };
  }
  const subject = deployerSubject(graph, deployer);
  if (subject.has.length === 0)
    note(`${describe(ref)} has no record of anything that it deployed, so nothing can be dropped`);
  return { snapshot, subject };
}

/** A bundle's members can be of any kind and in any namespace, so the whole cluster is read. */
async function ofBundle(source: ObjectSource, parent: Parent): Promise<Found> {
  const snapshot = await source.snapshot();
  const graph = new Graph(snapshot);
  const has = labelledAsPartOf(graph, parent);
  const description = `bundle ${parent.namespace}/${parent.name}`;
  if (has.length === 0 && !graph.find(parent)) throw new LastritesError("NotFound", `there is no ${description}`);
  const prune: ChangeSubject["prune"] = (applied, shipped) =>
    pruneOfBundle(
      applied,
      parent,
      shipped.map(({ ref }) => ref),
    );
  return { snapshot, subject: { description, namespace: parent.namespace, has, mayHaveMore: true, prune } };
}
