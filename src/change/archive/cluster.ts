import { sha256 } from "../../model/digest.ts";
import type { Client } from "../../kube/client.ts";
import { hasStatus } from "../../kube/errors.ts";
import { NAMESPACE } from "../../model/kinds.ts";
import type { Archive } from "./format.ts";

type Cluster = Archive["cluster"];

export async function clusterOf(client: Client): Promise<Cluster> {
  const system = await client
    .get({ ...NAMESPACE, name: "kube-system" }, { metadataOnly: true })
    .catch((error: unknown) => (hasStatus(error, 403) ? undefined : Promise.reject(error)));
  const { ca } = client.connection;
  return {
    server: client.server,
    uid: system?.metadata.uid,
    authority: ca && sha256(ca),
  };
}

/** The uid of `kube-system` decides. A tenant cannot read it, and then the address and the certificate authority do. */
export function isSameCluster(a: Cluster, b: Cluster): boolean {
  return a.uid && b.uid ? a.uid === b.uid : a.server === b.server && a.authority === b.authority;
}
