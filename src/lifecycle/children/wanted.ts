import { shortDigest } from "../../model/digest.ts";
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
import { isFar, labelsFor, APPLIED, type ChildRef, type ManagedOwner } from "./marks.ts";
import { childKindOf, type ChildKind } from "./child-kinds.ts";

/** A child as it should be. */
export interface WantedChild {
  ref: ChildRef;
  childKind: ChildKind;
  /** With our marks. The annotation `APPLIED` is still empty, since it holds the digest of this manifest. */
  manifest: Manifest & { metadata: object };
  digest: string;
}

const invalid = (message: string) => new LastritesError("InvalidChild", message);

export function childRefOf(given: Manifest): ChildRef {
  if (given instanceof Promise || Array.isArray(given)) {
    throw invalid(
      `a child must be an object, not ${Array.isArray(given) ? "a list: spread it" : "a promise: await it"}`,
    );
  }
  const { apiVersion, kind, metadata } = given;
  if (apiVersion && kind && metadata?.name) return { apiVersion, kind, name: metadata.name };
  if (metadata?.generateName) {
    throw invalid(
      `child ${metadata.generateName} needs a metadata.name: with generateName, every sync would create another`,
    );
  }
  throw invalid(`child ${metadata?.name ?? kind ?? "with no name"} needs an apiVersion, a kind and a metadata.name`);
}

/** A reference that a child must not have: to the owner if the child is far, or to the owner's CRD, which outlives it. */
export function isInvalidReference(
  reference: OwnerReference,
  owner: KubeObject,
  child: ChildRef,
  crd: string,
): boolean {
  if (reference.uid === owner.metadata.uid) return isFar(owner, child.namespace);
  return isCrd(reference) && reference.name === crd;
}

/** `crd` is the name of the owner's CRD. */
export function wantedChild(managed: ManagedOwner, given: Manifest, namespaced: boolean, crd: string): WantedChild {
  const { owner } = managed;
  const named = childRefOf(given);
  const namespace = namespaced ? given.metadata?.namespace || owner.metadata.namespace : undefined;
  const ref = { ...named, namespace };
  if (namespaced && !namespace) throw invalid(`${describe(ref)} needs a namespace, since its owner has none`);
  const ownerIdentity = identify(owner);
  const contains = (isNamespace(ref) && ref.name === owner.metadata.namespace) || (isCrd(ref) && ref.name === crd);
  if (contains || identify(ref) === ownerIdentity) {
    throw invalid(`${describe(ref)} cannot be a child of ${describe(owner)}: each would wait for the other to go`);
  }
  const { labels, annotations, finalizers, ownerReferences = [] } = given.metadata ?? {};
  const references = ownerReferences.filter(
    (it) => it.uid !== owner.metadata.uid && !isInvalidReference(it, owner, ref, crd),
  );
  if (!isFar(owner, namespace)) {
    const { name, uid } = owner.metadata;
    references.push({
      apiVersion: owner.apiVersion,
      kind: owner.kind,
      name,
      uid,
      controller: true,
      blockOwnerDeletion: true,
    });
  }
  const metadata = {
    name: ref.name,
    namespace,
    labels: { ...labels, ...labelsFor(managed) },
    annotations: { ...annotations, [OWNER]: ownerIdentity, [APPLIED]: "" },
    finalizers,
    ownerReferences: references.length > 0 ? references : undefined,
  };
  const manifest = { ...given, ...(isSecret(ref) && asData(given)), status: undefined, metadata };
  return { ref, childKind: childKindOf(owner, ref), manifest, digest: shortDigest(manifest) };
}

/** Encodes `stringData` as `data`. The server would not record us as the owner of those fields, which would hide drift. */
function asData({ data, stringData }: Manifest & { data?: object; stringData?: unknown }): object | undefined {
  if (!isRecord(stringData)) return undefined;
  const encoded = Object.entries(stringData).map(([key, text]) => {
    if (typeof text !== "string") throw invalid(`stringData.${key} of a Secret must be text`);
    return [key, Buffer.from(text).toString("base64")];
  });
  return { data: { ...data, ...Object.fromEntries(encoded) }, stringData: undefined };
}
