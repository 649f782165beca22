import { CRD } from "../../model/kinds.ts";
import { perGraph } from "../../model/memo.ts";
import { groupKind, type Kind, type KubeObject } from "../../model/object.ts";
import { childAt, textOf } from "../../model/path.ts";
import { parseProfileAnnotation } from "../../model/profile/annotation.ts";
import { ProfileFault } from "../../model/profile/fault.ts";
import {
  describesKind,
  parseProfile,
  PROFILE_ANNOTATION,
  type DeletionProfile,
  type Profile,
  type ProfileSpec,
} from "../../model/profile/index.ts";
import { finalizersDescribedBy, isReservedFinalizer } from "../../model/profile/profile.ts";
import { fitsWildcard } from "../../model/profile/wildcard.ts";
import { catalog } from "../catalog/index.ts";

/** A profile that describes an object, and the finalizer that it is about, if any. */
export interface Applied {
  profile: Profile;
  finalizer: string | undefined;
}

const NONE: readonly never[] = [];

/**
 * All known profiles. For a kind and a finalizer the first that fits counts: the user's, then the catalog's, then those
 * in CRDs' annotations. A profile is parsed only when an object needs it.
 */
export class ProfileSet {
  readonly specs: ProfileSpec[];
  /** The kinds that their CRD describes. */
  readonly annotated: Kind[] = [];
  /** CRDs whose annotation is ignored. */
  readonly broken: { crd: KubeObject; problem: string }[] = [];
  /** The few profiles that need no finalizer, which are all that most objects have to be compared with. */
  readonly #unheld: ProfileSpec[];
  readonly #byKind = new Map<string, Profile | undefined>();
  /** By kind and then by finalizer. `specs` are the kind's profiles that have a finalizer. */
  readonly #held = new Map<string, { specs: ProfileSpec[]; byFinalizer: Map<string, Profile | undefined> }>();
  readonly #parsed = new Map<ProfileSpec, Profile>();

  constructor(own: readonly DeletionProfile[] = [], crds: readonly KubeObject[] = []) {
    this.specs = withCatalog(own).map(({ spec }) => spec);
    for (const crd of crds) {
      const text = crd.metadata.annotations?.[PROFILE_ANNOTATION];
      if (text === undefined) continue;
      const spec = childAt(crd, "spec");
      const kind = {
        apiVersion: `${textOf(childAt(spec, "group"))}/*`,
        kind: textOf(childAt(childAt(spec, "names"), "kind")) ?? "",
      };
      try {
        this.specs.push(...parseProfileAnnotation(text, kind));
        this.annotated.push(kind);
      } catch (error) {
        if (!(error instanceof ProfileFault)) throw error;
        this.broken.push({ crd, problem: error.message });
      }
    }
    this.#unheld = this.specs.filter(({ finalizer }) => !finalizer);
  }

  forFinalizer(kind: Kind, finalizer: string): Profile | undefined {
    if (isReservedFinalizer(finalizer)) return undefined;
    const key = groupKind(kind);
    if (!this.#held.has(key)) {
      const specs = this.specs.filter((spec) => spec.finalizer && describesKind(spec, kind));
      this.#held.set(key, { specs, byFinalizer: new Map() });
    }
    const { specs, byFinalizer } = this.#held.get(key)!;
    if (!byFinalizer.has(finalizer)) {
      const spec = specs.find((one) => finalizersDescribedBy(one).some((pattern) => fitsWildcard(pattern, finalizer)));
      byFinalizer.set(finalizer, spec && this.parse(spec));
    }
    return byFinalizer.get(finalizer);
  }

  /** One for each finalizer of the object that has a profile, and one for its kind if that needs no finalizer. */
  of(object: KubeObject): readonly Applied[] {
    const unheld = this.#forKind(object);
    if (!unheld && !object.metadata.finalizers) return NONE;
    const held = (object.metadata.finalizers ?? []).flatMap((finalizer) => {
      const profile = this.forFinalizer(object, finalizer);
      return profile ? [{ profile, finalizer }] : [];
    });
    return unheld ? [...held, { profile: unheld, finalizer: undefined }] : held;
  }

  parse(spec: ProfileSpec): Profile {
    if (!this.#parsed.has(spec)) this.#parsed.set(spec, parseProfile(spec));
    return this.#parsed.get(spec)!;
  }

  #forKind(kind: Kind): Profile | undefined {
    const key = groupKind(kind);
    if (!this.#byKind.has(key)) {
      const spec = this.#unheld.find((one) => describesKind(one, kind));
      this.#byKind.set(key, spec && this.parse(spec));
    }
    return this.#byKind.get(key);
  }
}

/** The user's profiles, and then the catalog's. A user's profile takes the place of the catalog's of the same name. */
export function withCatalog(own: readonly DeletionProfile[]): DeletionProfile[] {
  const byName = new Map(own.map((profile) => [profile.metadata.name, profile]));
  const shipped = catalog().map((profile) => byName.get(profile.metadata.name) ?? profile);
  return [...own.filter((profile) => !shipped.includes(profile)), ...shipped];
}

export const profilesIn = perGraph((graph) => new ProfileSet(graph.snapshot.profiles, graph.ofKind(CRD)));
