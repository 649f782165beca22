import type { Client } from "../../kube/client.ts";
import { copyKindOf } from "../../model/mirror.ts";
import { groupKind, type Kind } from "../../model/object.ts";
import { onHub } from "./hub.ts";
import type { MirrorOptions } from "./options.ts";
import type { MirrorProblem } from "./status-tracker.ts";

/** The versions in which a session reads and writes its kinds. A kind with no served version stays as it was named. */
export interface SessionVersions {
  source: Kind;
  copy: Kind;
  /** By `groupKind`: the companion kinds that the mirror lists, and those that are only on its record. */
  companions: Map<string, Kind>;
  /**
   * Set if the source's or the copy's version is retired. Another version may keep its fields elsewhere, so copying
   * through it could empty a copy and lose its companions. Teardown needs only metadata, and goes on.
   */
  copyingPaused: MirrorProblem | undefined;
}

export async function sessionVersions(
  hub: Client,
  member: Client,
  options: MirrorOptions,
  recordedKinds: readonly Kind[] = [],
): Promise<SessionVersions> {
  const versionsOn = async (client: Client, kind: Kind) =>
    (await client.discovery.servedVersions(kind)).map(({ apiVersion }) => apiVersion);
  const inVersion = (named: Kind, apiVersion = named.apiVersion): Kind => ({ apiVersion, kind: named.kind });

  const namedCopy = copyKindOf(options);
  const source = inVersion(options.source, (await onHub(versionsOn(hub, options.source)))[0]);
  const copy = inVersion(namedCopy, (await versionsOn(member, namedCopy))[0]);
  const companions = new Map<string, Kind>();
  // A companion is copied whole, so any version will do that both clusters serve.
  for (const kind of [...recordedKinds, ...(options.companions ?? [])]) {
    const [there, here] = [await onHub(versionsOn(hub, kind)), await versionsOn(member, kind)];
    companions.set(groupKind(kind), inVersion(kind, here.find((version) => there.includes(version)) ?? here[0]));
  }
  const copyingPaused = retired("source", "hub", options.source, source) ?? retired("copy", "member", namedCopy, copy);
  return { source, copy, companions, copyingPaused };
}

function retired(field: string, cluster: string, named: Kind, served: Kind): MirrorProblem | undefined {
  if (named.apiVersion === served.apiVersion) return undefined;
  const message =
    `the ${cluster} does not serve ${named.kind} in ${named.apiVersion}, so nothing is copied or adopted. ` +
    `Check that the Mirror's paths fit the served version, and set ${field}.apiVersion to ${served.apiVersion}`;
  return { reason: "KindNotServed", message };
}
