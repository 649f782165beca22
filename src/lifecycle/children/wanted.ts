import { LastritesError } from "../../model/errors.ts";
import { isCrd, isNamespace, isSecret } from "../../model/kinds.ts";
import { OWNER } from "../../model/marks.ts";
import {
  describe,
  identify,
  isRecord,
  type KubeObject,
  type Manifest,
  type OwnerReference,
} from "../../model/object.ts";
import { childRefOf, digest, isFar, labelsFor, referenceTo, SEAL, type ChildRef, type Parent } from "./marks.ts";
import { placeOf, type Place } from "./places.ts";

/** A child as it should be. */
export interface Wanted {
  ref: ChildRef;
  place: Place;
  /** With our marks, but for the seal. */
  manifest: Manifest & { metadata: object };
  digest: string;
}

const invalid = (message: string) => new LastritesError("InvalidChild", message);

export function namedIn({ apiVersion, kind, metadata }: Manifest): ChildRef {
  if (apiVersion && kind && metadata?.name) return { apiVersion, kind, name: metadata.name };
  throw invalid(`child ${metadata?.name ?? kind ?? "with no name"} needs an apiVersion, a kind and a metadata.name`);
}

/** A reference that must not be on a child: to the owner from too far, or to its CRD, which outlives every owner. */
export function isMisplaced(reference: OwnerReference, owner: KubeObject, child: ChildRef, crd: string): boolean {
  if (reference.uid === owner.metadata.uid) return isFar(owner, child.namespace);
  return isCrd(reference) && reference.name === crd;
}

/** `crd` is the name of the owner's definition. */
export function wantedFrom(parent: Parent, given: Manifest, namespaced: boolean, crd: string): Wanted {
  const { owner } = parent;
  const named = namedIn(given);
  const namespace = namespaced ? given.metadata?.namespace || owner.metadata.namespace : undefined;
  const ref = { ...named, namespace };
  if (namespaced && !namespace) throw invalid(`${describe(ref)} needs a namespace, since its owner has none`);
  const ownerIdentity = identify(childRefOf(owner));
  const contains = (isNamespace(ref) && ref.name === owner.metadata.namespace) || (isCrd(ref) && ref.name === crd);
  if (contains || identify(ref) === ownerIdentity) {
    throw invalid(`${describe(ref)} cannot be a child of ${describe(owner)}: each would wait for the other to go`);
  }
  const { labels, annotations, finalizers, ownerReferences = [] } = given.metadata ?? {};
  const references = ownerReferences.filter((it) => it.uid !== owner.metadata.uid && !isMisplaced(it, owner, ref, crd));
  if (!isFar(owner, namespace)) references.push(referenceTo(owner));
  const metadata = {
    name: ref.name,
    namespace,
    labels: { ...labels, ...labelsFor(parent) },
    annotations: { ...annotations, [OWNER]: ownerIdentity, [SEAL]: "" },
    finalizers,
    ownerReferences: references.length > 0 ? references : undefined,
  };
  const manifest = { ...given, ...(isSecret(ref) && asData(given)), status: undefined, metadata };
  return { ref, place: placeOf(owner, ref), manifest, digest: digest(manifest) };
}

/** The server does not record `stringData` as the fields that it becomes, so edits to those would go unseen. */
function asData({ data, stringData }: Manifest & { data?: object; stringData?: unknown }): object | undefined {
  if (!isRecord(stringData)) return undefined;
  const encoded = Object.entries(stringData).map(([key, text]) => {
    if (typeof text !== "string") throw invalid(`stringData.${key} of a Secret must be text`);
    return [key, Buffer.from(text).toString("base64")];
  });
  return { data: { ...data, ...Object.fromEntries(encoded) }, stringData: undefined };
}
