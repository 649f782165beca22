// What `why` says of a controller that is built on the library, and that runs outside the cluster with no Lease.
import { notYet, PermanentError } from "lastrites";
import { describe, test } from "vitest";
import { useCluster, waitFor } from "../support/index.ts";
import { patch, useManagers } from "./support.ts";

const cluster = useCluster({ controllerManager: false });
const managed = useManagers(cluster);
const finalizer = "example.com/bucket";

/** A Bucket whose cleanup is held up, in a namespace that is terminating and so takes no Events. */
async function held(cleanup) {
  const name = `${cluster.unique("bucket")}-operator`;
  const [Bucket, namespace, run] = await Promise.all([
    cluster.defineCrd({ kind: "Bucket" }),
    cluster.namespace(),
    managed({ name }),
  ]);
  run.manager.control(Bucket, { finalizer, cleanup });
  run.start();
  const bucket = await cluster.apply({ ...Bucket, metadata: { namespace, name: "photos" }, spec: { region: "eu" } });
  await waitFor(async () => (await cluster.get(bucket)).metadata.finalizers);
  await cluster.remove({ apiVersion: "v1", kind: "Namespace", name: namespace });
  await cluster.remove(bucket);
  const annotation = `cleanup.lastrites.dev/${name}.bucket`;
  const report = JSON.parse(await waitFor(async () => (await cluster.get(bucket)).metadata.annotations?.[annotation]));
  const target = [`buckets.${Bucket.apiVersion.split("/")[0]}/photos`, "-n", namespace];
  return {
    ...run,
    bucket,
    target,
    text: async () => (await cluster.runCli(["why", ...target])).stdout,
    causes: async () => JSON.parse((await cluster.runCli(["why", ...target, "-o", "json"])).stdout).targets[0].causes,
    setReport: (change) =>
      patch(cluster, bucket, { metadata: { annotations: { [annotation]: JSON.stringify({ ...report, ...change }) } } }),
  };
}

describe.concurrent("why, for a controller built on the library", () => {
  test("gives the reason of notYet, and neither calls the controller gone nor offers force", async ({ expect }) => {
    const s = await held(() => notYet("3 files are left"));
    const text = await s.text();
    expect(text).toContain(`${s.name} is running, and its cleanup is waiting`);
    expect(text).toContain("3 files are left");
    expect(text).not.toMatch(/gone|--force/);
    await cluster.runCli(["fix", ...s.target, "--apply", "--force", "--yes"]);
    expect((await cluster.get(s.bucket)).metadata.finalizers).toEqual([finalizer]);
  });

  test("gives a permanent error, and calls the controller gone only once its report has expired", async ({
    expect,
  }) => {
    const s = await held(() => Promise.reject(new PermanentError("region eu is closed")));
    const evidence = expect.arrayContaining(["region eu is closed"]);
    expect(await s.causes()).toMatchObject([{ code: "CleanupFailing", confidence: "certain", evidence }]);
    await s.stop();
    await s.setReport({ reportedAt: "2020-01-01T00:00:00Z", expiresAt: "2020-01-01T00:01:30Z" });
    const lastSeen = expect.arrayContaining([expect.stringContaining("has not renewed that report")]);
    expect(await s.causes()).toMatchObject([{ code: "ControllerMissing", confidence: "likely", evidence: lastSeen }]);
  });
});
