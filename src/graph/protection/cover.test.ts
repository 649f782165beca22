import { describe, expect, test } from "vitest";
import { Random } from "../../../chaos/random.ts";
import { condition, deleted, graphOf, held, make, owned, withMeta } from "../../../test/support/cases-offline.ts";
import * as deployers from "../../../test/support/deployers.ts";
import { plan } from "../../analysis/plan/index.ts";
import { refOf } from "../../model/object.ts";
import { ownersOf } from "../../model/ownership.ts";
import { compileProtection } from "../../model/protection/protection.ts";
import { listingOf, MAX_LISTED, refusePolicyOf } from "../../model/protection/refuse-policy.ts";
import { unprotectedData } from "../hazards/unprotected-data.ts";
import { coverOf, entriesOf, nextListing } from "./index.ts";

const { application, claimWithDisk, fluxLabelled, kustomization, labelled, tracked } = deployers;
const map = (key) => make("ConfigMap", key.includes("/") ? key : `shop/${key}`);
const kept = (object) => labelled(object, { keep: "yes" });
const data = kept(make("Secret", "shop/data"));
const specFor = ({ apiVersion, kind } = data, more = {}) => ({
  target: { apiVersion, kind, selector: { matchLabels: { keep: "yes" } } },
  ...more,
});

/** The names of the takers, with `?` behind an owner that may go by orphaning. */
function takers(objects, spec = specFor(), snapshot?) {
  const cover = coverOf(graphOf(objects, snapshot), compileProtection("p", spec));
  return [...cover.takers.values()]
    .map(({ object, mayOrphan }) => `${object.metadata.name}${mayOrphan ? "?" : ""}`)
    .sort()
    .join(" ");
}

const isAbandoned = (graph, object) =>
  object.metadata.ownerReferences && ownersOf(graph, object).every(({ state }) => state !== "solid");

describe("the cover", () => {
  const [a, b] = [map("a"), map("b")];
  const twin = kept(make("Secret", "shop/twin"));
  const role = make("ClusterRole", "role");
  const crd = make("CustomResourceDefinition", "queues.example.com");
  const flux = kustomization("apps", [data]);
  const inShop = withMeta(flux, { namespace: "shop" });
  const { claim, volume } = claimWithDisk("shop/claim");
  const cluster = specFor(data, { reach: "Cluster" });
  test.for([
    ["the controller stays before the last owner", [owned(owned(data, a, { controller: true }), b), a, b], "a? shop"],
    ["a terminating owner keeps nothing", [owned(owned(data, a), b), a, deleted(b)], "a? shop"],
    ["a terminating target is not covered", [deleted(owned(data, a)), a], ""],
    ["a cycle of owners ends", [owned(data, a), owned(a, b), owned(b, data)], "a? b? shop"],
    ["targets on a cycle take each other", [owned(data, twin), owned(twin, data)], "data? shop twin?"],
    ["also through an owner of both", [owned(data, a), owned(twin, a), owned(a, data)], "a? data? shop"],
    ["a kind in lower case is honoured", [owned(data, a, { kind: "configmap" }), a], "a? shop"],
    ["a wrong name is not", [owned(data, a, { name: "b" }), a, b], "shop"],
    ["nor is a version that is not served", [owned(data, a, { apiVersion: "v2" }), a], "shop"],
    ["an owner out of reach leaves the other to stay", [owned(owned(data, a), role), a, role], "a? shop"],
    ["a CRD as owner cannot orphan", [owned(data, crd), crd], "queues.example.com shop", cluster],
    ["a deployer in the namespace", [fluxLabelled(data, "apps", "kustomize", "shop"), inShop], "apps shop"],
    ["a deployer outside it", [fluxLabelled(data, "apps"), flux], "shop"],
    ["under reach Cluster, with its namespace", [fluxLabelled(data, "apps"), flux], "apps flux-system shop", cluster],
    ["unless it does not prune", [fluxLabelled(data, "apps"), kustomization("apps", [data], {})], "shop", cluster],
    [
      "an Application of an owner",
      [owned(data, a), tracked(a, "app"), application("app", [a])],
      "a? app argocd shop",
      cluster,
    ],
    ["a volume's claim", [kept(volume), owned(claim, a), a], "a? claim shop", specFor(volume)],
    [
      "a claim that names another volume",
      [kept(volume), { ...claim, spec: { volumeName: "other" } }],
      "",
      specFor(volume),
    ],
    ["the owner of a cluster-scoped target is out of reach", [owned(kept(volume), role), role], "", specFor(volume)],
  ])("%s", ([, objects, expected, spec]) => {
    expect(takers(objects, spec)).toBe(expected);
  });

  test("no set of deletes that it lets through takes a target, in 300 random graphs", () => {
    let tried = 0;
    for (let seed = 1; seed <= 300; seed++) {
      const random = new Random(String(seed));
      const bare = [make("Namespace", "shop"), role, ...["a", "b", "c", "d", "e"].map(map), map("other/f"), data];
      const objects = bare.map((object) =>
        bare
          .slice(1)
          .filter((owner) => object.metadata.namespace && owner !== object && random.percent(25))
          .reduce((one, owner) => owned(one, owner), object),
      );
      const graph = graphOf(objects);
      const target = objects.at(-1);
      const takes = (named) =>
        plan(graph, named.map(refOf)).deleted.some(({ object }) => object.uid === target.metadata.uid);
      const cover = coverOf(graph, compileProtection("p", cluster));
      // The collector takes an object whose references are all broken, whatever anybody deletes.
      const free = objects.filter((one) => one !== target && !cover.takers.has(one));
      if (objects.some((one) => isAbandoned(graph, one))) continue;
      if (takes(objects.slice(1, -1))) tried++;
      expect(takes(free), `seed ${seed}`).toBe(false);
    }
    expect(tried).toBeGreaterThan(50);
  });
});

describe("the list", () => {
  const protection = compileProtection("p", specFor());
  function next(objects, previous = new Map(), snapshot = {}, mayShrink = true) {
    const graph = graphOf(objects, snapshot);
    const cover = coverOf(graph, protection);
    return nextListing(graph, { cover, wanted: entriesOf(graph, protection, cover), previous, mayShrink });
  }
  const pairs = (prefix, length) =>
    Array.from({ length }, (_, at) => [
      map(`${prefix}${at}`),
      owned(kept(make("Secret", `shop/${prefix}${at}`)), map(`${prefix}${at}`)),
    ]).flat();

  test("keeps what it has at its limit, and survives a round trip through the policy", () => {
    const old = pairs("z", MAX_LISTED - 2);
    const previous = next(old).listing;
    const { listing, leftOut } = next([...pairs("a", 5), kept(make("Secret", "till/data")), ...old], previous);
    expect(leftOut).toBe(5);
    expect([...listing.keys()]).toEqual([...previous.keys(), "Namespace:till"]);
    const [policy] = refusePolicyOf(protection, "uid", graphOf([]).resource(data), listing).manifests;
    expect(listingOf(policy)).toEqual(listing);
  });

  test("has a bounded size, whatever the names", () => {
    const target = kept(make("Secret", `shop/${'"\n'.repeat(5000)}`));
    expect([...next([target]).listing.values()][0].saves).toMatch(/^Secret shop\/\?{188}$/);
  });

  const queue = make("example.com/v1 Queue", "shop/queue");
  const definition = make("CustomResourceDefinition", "queues.example.com");
  const before = [owned(data, queue), queue, definition];
  test.for([
    ["a released target", [queue, definition], {}, true, 0],
    ["a released target, by a cache", [queue, definition], {}, false, 3],
    ["unread targets", before, { hidden: ["Secret"] }, true, 3],
    ["unread owners", before, { hidden: ["Queue"] }, true, 3],
    ["unread namespaces", before, { hidden: ["Namespace"] }, true, 3],
    ["an API that is down", [before[0]], { unavailable: ["example.com/v1"] }, true, 3],
    ["a kind that discovery has lost", [before[0], definition], {}, true, 3],
    ["a kind that is gone", [before[0]], {}, true, 1],
  ])("after %s", ([, objects, snapshot, mayShrink, size]) => {
    expect(next(objects, next(before).listing, snapshot, mayShrink).listing.size).toBe(size);
  });
});

describe("the reports", () => {
  const ready = (status) => ({
    observedGeneration: 1,
    conditions: [condition("Ready", status, "no right", "Forbidden")],
  });
  const stored = (spec, status?) =>
    make("lastrites.dev/v1alpha1 Protection", "p", { metadata: { generation: 1 }, spec, status });
  const { claim, volume } = claimWithDisk("shop/claim");
  const shop = make("Namespace", "shop");
  const unseen = { hidden: ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"] };

  test.for([
    ["no operator has acted", undefined, {}, "likely", 1],
    ["its policy is missing", ready("True"), {}, "likely", 1],
    ["it is ready, and policies cannot be read", ready("True"), unseen, "certain", 0],
    ["it is not ready, and policies cannot be read", ready("False"), unseen, "likely", 1],
  ])("plan names the loss unless the refusal is sure: %s", ([, status, snapshot, confidence, losses]) => {
    const report = plan(graphOf([shop, kept(claim), volume, stored(specFor(claim), status)], snapshot), [refOf(shop)]);
    expect(report.refused[0]).toMatchObject({ object: { name: "shop" }, confidence });
    expect(report.dataLoss).toHaveLength(losses);
  });

  const pod = make("Pod", "shop/pod");
  const bucket = held(make("example.com/v1 Bucket", "shop/bucket"), "example.com/delete-data");
  test.for([
    [[claim, volume, bucket, data], "claim bucket"],
    [[kept(claim), volume, stored(specFor(claim))], ""],
    [[claim, kept(volume), stored(specFor(volume))], ""],
    [[owned(claim, pod, { controller: true }), pod, volume], ""],
  ])("unprotected data %#", ([objects, names]) => {
    expect(
      unprotectedData(graphOf(objects), undefined)
        .map(({ metadata }) => metadata.name)
        .join(" "),
    ).toBe(names);
  });
});
