// Reads and rewrites the API server's objects directly in etcd, where no finalizer, webhook or policy can interfere.
import { callEtcd } from "../../src/testing/etcd.ts";

/** Each key, with its value in base64. */
export type StoredKeys = Map<string, string>;

/** The API server keeps renewing this Lease, so it is left alone. */
const IDENTITY_LEASE = "/registry/leases/kube-system/apiserver-";
const MAX_OPERATIONS_PER_TRANSACTION = 128;
const base64 = (text: string) => Buffer.from(text).toString("base64");

export async function readKeys(etcd: string): Promise<StoredKeys> {
  const { kvs } = await callEtcd(etcd, "range", { key: base64("/registry/"), range_end: base64("/registry0") });
  const entries = kvs.map(({ key, value }) => [Buffer.from(key, "base64").toString(), value]);
  return new Map(entries.filter(([key]) => !key.startsWith(IDENTITY_LEASE)));
}

/** Deletes every key that is not in `wanted`, and writes back those that were changed or deleted. */
export async function restoreKeys(etcd: string, wanted: StoredKeys): Promise<void> {
  const stored = await readKeys(etcd);
  const added = [...stored.keys()].filter((key) => !wanted.has(key));
  const changed = [...wanted].filter(([key, value]) => stored.get(key) !== value);
  const operations = [
    ...added.map((key) => ({ request_delete_range: { key: base64(key) } })),
    ...changed.map(([key, value]) => ({ request_put: { key: base64(key), value } })),
  ];
  while (operations.length > 0) {
    await callEtcd(etcd, "txn", { success: operations.splice(0, MAX_OPERATIONS_PER_TRANSACTION) });
  }
}
