import { groupOf, isRecord, type Kind } from "../object.ts";
import type { Path } from "../path.ts";
import type { FieldTest } from "../rules/condition.ts";
import { ProfileFault } from "./fault.ts";
import { checkApiVersion, groupPattern, parseAt, parseFilter, parseRelated, type Related } from "./related.ts";
import type {
  DestroySpec,
  EntrySpec,
  NeedSpec,
  PauseSpec,
  ProfileSpec,
  SpareSpec,
  TakeSpec,
  WaitSpec,
} from "./spec.ts";
import { fitsWildcard } from "./wildcard.ts";

export interface ProfileEntry<Spec extends EntrySpec = EntrySpec> extends Related {
  spec: Spec;
  /** The entry's `if`. */
  applies: FieldTest | undefined;
  via: Related | undefined;
}

export interface Pause {
  spec: PauseSpec;
  filter: FieldTest;
  annotation: { key: string; value: string } | undefined;
  via: Related | undefined;
}

/** A profile's `spec`, parsed. */
export interface Profile {
  spec: ProfileSpec;
  waitsFor: ProfileEntry<WaitSpec>[];
  takes: ProfileEntry<TakeSpec>[];
  needs: ProfileEntry<NeedSpec>[];
  spares: ProfileEntry<SpareSpec>[];
  destroys: { spec: DestroySpec; filter: FieldTest }[];
  pauses: Pause[];
  /** Every entry and every `via`. */
  related: Related[];
  /** The fields of the target that the profile reads. */
  targetPaths: Path[];
}

/** Parses a `spec` that has passed the schema. Throws a `ProfileFault` for what the schema cannot see. */
export function parseProfile(spec: ProfileSpec): Profile {
  checkHead(spec);
  const { target } = spec;
  const parseVia = ({ via }: Pick<EntrySpec, "via">, field: Path) =>
    via && parseRelated(via, target, [...field, "via"]);
  const entries = <Spec extends EntrySpec>(key: string, specs: Spec[] = []) =>
    specs.map((entry, index): ProfileEntry<Spec> => {
      const field = ["spec", key, index];
      const related = parseRelated(entry, entry.via ?? target, field);
      return {
        ...related,
        spec: entry,
        applies: parseAt(entry.if, target, [...field, "if"]),
        via: parseVia(entry, field),
      };
    });
  const parts = {
    waitsFor: entries("waitsFor", spec.waitsFor),
    takes: entries("takes", spec.takes),
    needs: entries("needs", spec.needs),
    spares: entries("spares", spec.spares),
    destroys: (spec.destroys ?? []).map((one, index) => ({
      spec: one,
      filter: parseFilter(one, target, ["spec", "destroys", index]),
    })),
    pauses: [spec.paused ?? []].flat().map((pause, index) => {
      const field = Array.isArray(spec.paused) ? ["spec", "paused", index] : ["spec", "paused"];
      if (!pause.when && !pause.unless && !pause.annotation)
        throw new ProfileFault(field, "needs when, unless or annotation");
      const annotation = pause.annotation ? parseAnnotation(pause.annotation, [...field, "annotation"]) : undefined;
      return {
        spec: pause,
        filter: parseFilter(pause, pause.via ?? target, field),
        annotation,
        via: parseVia(pause, field),
      };
    }),
  };
  const all: ProfileEntry[] = [...parts.waitsFor, ...parts.takes, ...parts.needs, ...parts.spares];
  const vias = [...all, ...parts.pauses].flatMap(({ via }) => via ?? []);
  const targetPaths = [
    ...leavesOf(spec.wayOut?.patch ?? {}),
    ...[...all.filter(({ via }) => !via), ...vias].flatMap(({ subjectPaths }) => subjectPaths),
    ...all.flatMap(({ applies }) => applies?.paths ?? []),
    ...[...parts.destroys, ...parts.pauses.filter(({ via }) => !via)].flatMap(({ filter }) => filter.paths),
  ];
  return { spec, ...parts, related: [...all, ...vias], targetPaths };
}

/** The fields that a merge patch sets. */
function leavesOf(patch: Record<string, unknown>): Path[] {
  return Object.entries(patch).flatMap(([field, value]) =>
    isRecord(value) ? leavesOf(value).map((path) => [field, ...path]) : [[field]],
  );
}

export function finalizersDescribedBy({ finalizer = [] }: ProfileSpec): string[] {
  return [finalizer].flat();
}

/** Whether the profile's target is this kind, in any version. */
export function describesKind({ target }: ProfileSpec, { apiVersion, kind }: Kind): boolean {
  if (!fitsWildcard(groupPattern(target.apiVersion), groupOf(apiVersion))) return false;
  return [target.kind].flat().some((pattern) => fitsWildcard(pattern, kind));
}

/** Whether the garbage collector, the controller manager's volume protection or this product removes this finalizer. */
export function isReservedFinalizer(name: string): boolean {
  return /^(foregroundDeletion|orphan|kubernetes|(kubernetes\.io|([^/]*\.)?lastrites\.dev)\/.*)$/.test(name);
}

function checkHead(spec: ProfileSpec): void {
  const refuse = (problem: string, ...field: string[]) => new ProfileFault(["spec", ...field], problem);
  const { apiVersion, kind } = spec.target;
  checkApiVersion(apiVersion, ["spec", "target", "apiVersion"]);
  if ([apiVersion, kind].flat().some((text) => text.includes("$(")))
    throw refuse("cannot have a placeholder", "target");
  if ([kind].flat().some((name) => !/^[A-Za-z\d*-]+$/.test(name))) {
    throw refuse("must be a kind as manifests spell it, such as Bucket, or a list of kinds", "target", "kind");
  }
  for (const name of finalizersDescribedBy(spec)) {
    if (!/^[\w*./-]+$/.test(name)) throw refuse("must be a finalizer's name, or a list of names", "finalizer");
    if (isReservedFinalizer(name)) {
      throw refuse("belongs to Kubernetes or to lastrites, and no profile can describe it", "finalizer");
    }
  }
  if (spec.finalizer === undefined) {
    if (groupPattern(apiVersion) === "*") throw refuse("is required when the target is in any group", "finalizer");
    const holding = (["waitsFor", "role", "forcing", "wayOut"] as const).find((key) => spec[key]);
    if (holding) throw refuse("means nothing without a finalizer, since nothing then holds the target", holding);
  }
  const { metadata = {} } = spec.wayOut?.patch ?? {};
  if (!isRecord(metadata) || Object.keys(metadata).some((key) => key !== "annotations" && key !== "labels")) {
    throw refuse("can change only annotations and labels", "wayOut", "patch", "metadata");
  }
}

function parseAnnotation(text: string, field: Path): Pause["annotation"] {
  const [, key, value = "*"] = /^([\w.-]+(?:\/[\w*.-]+)?)(?:=(.*))?$/.exec(text) ?? [];
  if (!key) throw new ProfileFault(field, "must be KEY or KEY=VALUE, and KEY can have a * only after its /");
  return { key, value };
}
