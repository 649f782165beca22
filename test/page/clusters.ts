// Hand-built clusters for the page's tests, and for the picture in the README.
import { formatSnapshot } from "../../src/kube/snapshot/format.ts";
import { deleted, dyingNamespace, graphOf, held, make, operator } from "../support/cases-offline.ts";

export const many = <T>(length: number, one: (index: number) => T): T[] => Array.from({ length }, (_, at) => one(at));

/** The text of a snapshot of these objects. */
export function snapshotOf(objects: any[], options: object = {}): string {
  const cluster = { context: "prod-eu", server: "https://prod-eu.example.com" };
  return [...formatSnapshot(graphOf(objects, { cluster, profiles: [], ...options }).snapshot)].join("");
}

/** A claim, and the volume that is deleted with it. */
export function storage(key: string, volumeName: string, size = "10Gi") {
  const [namespace, name] = key.split("/");
  const sized = { storageClassName: "gp3", capacity: { storage: size } };
  const status = { phase: "Bound", capacity: sized.capacity };
  const claim = make("PersistentVolumeClaim", key, { spec: { storageClassName: "gp3", volumeName }, status });
  const claimRef = { namespace, name, uid: claim.metadata.uid };
  const volume = make("PersistentVolume", volumeName, {
    metadata: { annotations: { "pv.kubernetes.io/provisioned-by": "ebs.csi.aws.com" } },
    spec: { ...sized, claimRef, persistentVolumeReclaimPolicy: "Delete" },
    status: { phase: "Bound" },
  });
  return [held(claim, "kubernetes.io/pvc-protection"), volume];
}

/** A RabbitMQ exchange, whose finalizer needs the operator of `shop()`. */
export const exchange = (name: string) =>
  held(
    make("rabbitmq.com/v1beta1 Exchange", `shop/${name}`),
    "deletion.finalizers.exchanges.rabbitmq.com",
    "messaging-topology-operator",
  );

/** A namespace with two disks, and with exchanges whose operator runs in the namespace too. */
export function shop() {
  return [
    make("Namespace", "shop"),
    ...["orders", "refunds", "invoices", "shipments", "emails", "returns"].map(exchange),
    ...Object.values(operator("shop/messaging-topology-operator", "rabbitmq.com")),
    ...storage("shop/postgres-0", "pvc-7c1e4b52-93d0-4f6a-b1c8-5e2a90d4f317", "200Gi"),
    ...storage("shop/uploads", "pvc-e09a63fd-2b71-48c5-8d34-c6f1507ab9e2", "50Gi"),
  ];
}

/** A terminating namespace that waits for a finalizer of its own, whose controller is gone. */
export function stuckNamespace(name: string) {
  const kiln = held(make("example.com/v1 Kiln", `${name}/big`), `example.com/${name}`, `${name}-operator`);
  return [dyingNamespace(name), deleted(kiln)];
}

/** A terminating claim that these many pods still mount. */
export function mountedClaim(pods: number) {
  const [claim, volume] = storage("shop/shared", "disk");
  const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "shared" } }];
  const body = { spec: { nodeName: "n1", volumes }, status: { phase: "Running" } };
  return [deleted(claim), volume, ...many(pods, (at) => make("Pod", `shop/web-${at}`, body))];
}
