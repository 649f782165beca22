import { isUtf8 } from "node:buffer";
import { Client } from "../../kube/client.ts";
import { connectionFromData } from "../../kube/config/load.ts";
import { editFinalizers } from "../../kube/finalizers.ts";
import { named } from "../../kube/url.ts";
import { hasCode, LastritesError } from "../../model/errors.ts";
import { SECRET } from "../../model/kinds.ts";
import { KUBECONFIG_PREFIX, type SecretKeyRef } from "../../model/mirror.ts";
import { describe, hasFinalizer, keyOf, type KubeObject } from "../../model/object.ts";
import { childAt, textOf } from "../../model/path.ts";
import type { Informers, Subscription } from "../../runtime/informer.ts";
import type { OpenRecord } from "./record.ts";
import { writing } from "./writer.ts";

const keyIn = (ref: SecretKeyRef) => ref.key ?? "kubeconfig";
const contentOf = (secret: KubeObject | undefined, ref: SecretKeyRef) => childAt(childAt(secret, "data"), keyIn(ref));

export async function readSecret(member: Client, ref: SecretKeyRef, signal?: AbortSignal): Promise<KubeObject> {
  const secret = await member.get({ ...SECRET, namespace: ref.namespace, name: ref.name }, { signal });
  if (!secret)
    throw new LastritesError("SecretMissing", `Secret ${keyOf(ref)}, with the hub's kubeconfig, does not exist`);
  return secret;
}

/** Returns a client for the hub, which the caller must close. */
export function clientFrom(secret: KubeObject, ref: SecretKeyRef): Client {
  const content = textOf(contentOf(secret, ref));
  if (!content) {
    const keys = Object.keys(childAt(secret, "data") ?? {}).join(", ") || "none";
    throw new LastritesError(
      "SecretMissing",
      `Secret ${keyOf(ref)} has nothing under ${keyIn(ref)} (its keys: ${keys})`,
    );
  }
  const bytes = Buffer.from(content, "base64");
  try {
    if (!isUtf8(bytes)) throw new LastritesError("InvalidKubeconfig", "it is not UTF-8 text; save it as UTF-8");
    return new Client(connectionFromData(new TextDecoder().decode(bytes)));
  } catch (error) {
    if (!hasCode(error, "UnsafeKubeconfig", "InvalidKubeconfig")) throw error;
    throw new LastritesError(error.code, `Secret ${keyOf(ref)}: ${error.message}`);
  }
}

/** Watches the kubeconfig Secret, and calls `onChange` when its kubeconfig changes or it loses our finalizer. */
export function watchSecret(
  informers: Informers,
  ref: SecretKeyRef,
  mirror: string,
  { onChange, onState }: { onChange: () => void; onState: () => void },
): Subscription {
  const held = (secret?: KubeObject) => secret !== undefined && hasFinalizer(secret, KUBECONFIG_PREFIX + mirror);
  return informers.subscribe(
    SECRET,
    { namespace: ref.namespace, fieldSelector: named(ref.name) },
    {
      reads: [["data", keyIn(ref)]],
      onChange(before, after, initial) {
        if (initial) return;
        if (contentOf(before, ref) !== contentOf(after, ref) || (held(before) && !held(after))) onChange();
      },
      onState,
    },
  );
}

/** Puts our finalizer on this Secret, since we need it to withdraw from the hub, and releases any other on record. */
export async function holdOnlySecret(
  member: Client,
  record: OpenRecord,
  mirror: string,
  secret: KubeObject | undefined,
  signal: AbortSignal,
): Promise<void> {
  const wanted = secret ? [{ namespace: secret.metadata.namespace!, name: secret.metadata.name }] : [];
  const others = (record.value.heldSecrets ?? []).filter((held) => !wanted.some((one) => keyOf(one) === keyOf(held)));
  if (secret) {
    await record.update(() => ({ heldSecrets: [...others, ...wanted] }));
    const edit = { add: [KUBECONFIG_PREFIX + mirror], signal };
    await writing(`hold ${describe(secret)}`, true, editFinalizers(member, secret, edit));
  }
  await releaseSecrets(member, mirror, others, signal);
  if (others.length > 0) await record.update(() => ({ heldSecrets: wanted }));
}

export async function releaseSecrets(member: Client, mirror: string, secrets: SecretKeyRef[], signal?: AbortSignal) {
  const edit = { remove: [KUBECONFIG_PREFIX + mirror], signal };
  for (const secret of secrets) {
    const found = await member.get({ ...SECRET, ...secret }, { metadataOnly: true, signal });
    if (found) await writing(`let go of ${describe(found)}`, true, editFinalizers(member, found, edit));
  }
}
