// The value of `fix --culprit`. A culprit can be in any namespace, and need not exist, so it has a spelling of its own.
import type { WhyReport } from "../../analysis/why/index.ts";
import { argumentsFor } from "../../graph/commands.ts";
import type { Graph } from "../../model/graph.ts";
import { groupKind, identify, keyOf, type Ref } from "../../model/object.ts";
import { sample } from "../../model/words.ts";
import { kindsFor, usage } from "./spelling.ts";

/** `deployment/shop/web`, or `apiservice/v1.example.com`. */
export function spellCulprit(graph: Graph, culprit: Ref): string {
  return `${argumentsFor(graph, culprit)[0]!.split("/")[0]}/${keyOf(culprit)}`;
}

/** The object that this spelling means. The namespace may be left out where only one culprit has that name. */
export function culpritNamed(graph: Graph, { targets }: WhyReport, spelling: string): Ref {
  const [type, ...path] = spelling.split("/");
  const [name, namespace] = path.toReversed();
  if (!type || !name || path.length > 2) throw usage("write --culprit as KIND/NAME or KIND/NAMESPACE/NAME");
  const [resource, ...others] = kindsFor(type, graph.snapshot.resources, graph.snapshot.unavailable, "");
  if (!resource || others.length > 0) throw usage("--culprit takes one kind");
  const { apiVersion, kind, namespaced } = resource;
  if (namespace || !namespaced) return { apiVersion, kind, namespace, name };

  const culprits = targets.flatMap(({ causes }) =>
    causes.flatMap((one) => [one.culprit, ...(one.otherCulprits ?? [])]),
  );
  const matches = culprits.filter((ref) => groupKind(ref) === groupKind(resource) && ref.name === name);
  const distinct = [...new Map(matches.map((ref) => [identify(ref), ref])).values()];
  if (distinct.length > 1) {
    throw usage(`say which culprit: ${sample(distinct.map((ref) => spellCulprit(graph, ref)))}`);
  }
  return distinct[0] ?? { apiVersion, kind, name };
}
