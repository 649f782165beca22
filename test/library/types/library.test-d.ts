// Checked by `npm run typecheck`, and never run.
import type { KubeConfig, V1ConfigMap, V1Deployment, V1DeploymentSpec, V1Secret } from "@kubernetes/client-node";
import {
  addFinalizer,
  connect,
  defineKind,
  Manager,
  notYet,
  requeueAfter,
  syncChildren,
  type Manifest,
  type Stored,
} from "lastrites";
import { expectTypeOf } from "vitest";

declare const config: KubeConfig;
declare const model: V1ConfigMap;
declare const workload: V1Deployment;

interface Bucket {
  spec: { region: string };
  status?: { url?: string };
}

const Bucket = defineKind<Bucket>("example.com/v1", "Bucket");
const Deployment = defineKind<V1Deployment>("apps/v1", "Deployment");
const Secret = defineKind<V1Secret>("v1", "Secret");
const client = connect(config);
const manager = new Manager({ name: "types", client });

const buckets = manager.control(Bucket, {
  finalizer: "example.com/bucket",
  indexes: { region: (bucket) => bucket.spec.region },
  filter: ["labels", (before, after) => before.spec.region !== after.spec.region],
  async apply(bucket, { children, setStatus }) {
    expectTypeOf(bucket.spec).toEqualTypeOf<{ region: string }>();
    expectTypeOf(bucket.metadata.uid).toEqualTypeOf<string>();
    await children.sync([
      model,
      workload,
      false,
      { apiVersion: "v1", kind: "Secret", metadata: { name: "a" }, data: {} },
    ]);
    await setStatus({ url: "u" }, { type: "Ready", status: true, reason: "Made" });
    // @ts-expect-error The status has no such field.
    await setStatus({ uri: "u" });
    // @ts-expect-error Nor does the spec.
    expectTypeOf(bucket.spec.zone);
  },
  cleanup: [{ name: "drain", run: (bucket) => notYet(bucket.spec.region) }],
});

expectTypeOf(buckets.lookup("region", "eu")).toEqualTypeOf<Stored<Bucket>[]>();
// @ts-expect-error There is no such index.
buckets.lookup("zone", "eu");
// @ts-expect-error Nor for a watch.
buckets.watch(Secret, { by: { index: "zone" } });

const secrets = buckets.watch(Secret, { by: { index: "region", term: (secret) => secret.data?.region } });
expectTypeOf(secrets.get({ name: "a" })?.type).toEqualTypeOf<string | undefined>();
// @ts-expect-error Only the metadata is there.
expectTypeOf(buckets.watch(Secret, { by: "owner", metadataOnly: true }).get({ name: "a" })?.data);

manager.control(Deployment, {
  async apply({ spec, status }, { setStatus }) {
    expectTypeOf(spec?.replicas).toEqualTypeOf<V1DeploymentSpec["replicas"]>();
    // A model says Date, and the server sends text.
    expectTypeOf(status?.conditions?.[0]?.lastUpdateTime).toEqualTypeOf<string | undefined>();
    await setStatus({ replicas: 1 });
  },
});

manager.control(Bucket, { apply: (_, { children }) => children.sync([model]) });
manager.control({ apiVersion: "v1", kind: "Pod" }, { apply: (_, { setStatus }) => setStatus({ anything: 1 }) });
// @ts-expect-error Cleanup creates nothing.
manager.control(Bucket, { finalizer: "a/b", cleanup: (_, { children }) => void children.sync([]) });
// @ts-expect-error This `false` would count as done.
manager.control(Bucket, { finalizer: "a/b", cleanup: async () => false });

await addFinalizer(client, model, "example.com/a");
await syncChildren(client, workload, [model], { controller: "types" });
expectTypeOf((await client.get({ ...Secret, name: "a" }))?.data).toEqualTypeOf<Record<string, string> | undefined>();

manager.control(Bucket, {
  finalizer: "a/b",
  async apply(bucket, { children, attempt }) {
    const { live } = await children.sync([workload, attempt > 1 && model], { live: true });
    expectTypeOf(live).toEqualTypeOf<[Stored<V1Deployment>, Stored<V1ConfigMap> | undefined]>();
    expectTypeOf(
      (
        await children.sync(
          [model].map((it) => it),
          { live: true },
        )
      ).live,
    ).toEqualTypeOf<Stored<V1ConfigMap>[]>();
    // @ts-expect-error The live children have to be asked for.
    expectTypeOf((await children.sync([workload])).live);

    const ref = { ...Bucket, namespace: "a", name: "b" };
    expectTypeOf((await client.get(ref))?.spec).toEqualTypeOf<Bucket["spec"] | undefined>();
    expectTypeOf((await client.get(bucket))?.spec).toEqualTypeOf<Bucket["spec"] | undefined>();
    expectTypeOf((await client.patch(ref, { merge: {} })).spec).toEqualTypeOf<Bucket["spec"]>();
    expectTypeOf((await client.patch(bucket, { merge: {} })).spec).toEqualTypeOf<Bucket["spec"]>();
    for (const target of [ref, bucket, model]) await client.delete(target, { propagation: "Unset" });
    // @ts-expect-error A delete has to choose its policy.
    await client.delete(ref, {});
    return requeueAfter(1000);
  },
  cleanup: (_, { sinceDeletionMs }) => (sinceDeletionMs < 60_000 ? notYet("cooling off") : undefined),
});
// @ts-expect-error A cleanup that is not done returns notYet.
manager.control(Bucket, { finalizer: "a/b", cleanup: () => requeueAfter(1000) });

await client.create({ apiVersion: "v1", kind: "Secret", metadata: { generateName: "key-" } } satisfies Manifest);
await client.list(Bucket, { limit: 1 });
// @ts-expect-error A bare map of labels is no selector.
await client.list(Bucket, { selector: { app: "web" } });
