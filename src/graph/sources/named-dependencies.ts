import { groupBy, type Graph } from "../../model/graph.ts";
import { isBuiltIn, isSecret } from "../../model/kinds.ts";
import { describe, groupOf, identify, isOwnedBy, type KubeObject, type Ref } from "../../model/object.ts";
import { DELETE_IN_ORDER } from "../controllers/needs.ts";
import { lacks, needs, remark, type Lacks, type Needs, type Source } from "../edges.ts";
import { dependencyMissing } from "../evidence/dependencies.ts";
import { inputsOf } from "../evidence/mentions.ts";
import { isGuard } from "../finalizers.ts";
import type { Problem } from "../problem.ts";
import { understoodReports } from "./controller-reports.ts";

/** Kinds with which a cleanup reaches the outside world: a Secret, or settings that lead to a Secret. */
const ACCESS_KIND = /^(Secret|ServiceAccount)$|(Config|Credentials?|Identity|Connection)$/;
/** Fields that name a Secret for signing in, as opposed to a certificate or a setting. */
const SIGN_IN_FIELD =
  /credential|auth(?!or)|kubeconfig|token|(api|access)key|connection|^\.spec\.secret(Key)?(Ref|Name)/i;
/** The controllers of these groups fetch or send with their Secrets, and clean up without them. */
const CLEANS_UP_LOCALLY = /^(source|image|notification)\.toolkit\.fluxcd\.io$/;

interface Dependency {
  ref: Ref;
  path: string;
  /** The object whose spec names it, where that is not the resource itself but, say, the resource's ProviderConfig. */
  via?: Ref;
}

/** A custom resource's cleanup likely needs what its spec names, above all its credentials. A guard cleans nothing up. */
export const namedDependencies: Source = {
  cleanup(graph, object, finalizer) {
    if (isBuiltIn(object) || isGuard(finalizer) || CLEANS_UP_LOCALLY.test(groupOf(object.apiVersion))) return [];
    const dependencies = dependenciesOf(graph, object);
    if (dependencies.length === 0) return [];
    return [...present(graph, object, finalizer, dependencies), ...missing(graph, object, finalizer, dependencies)];
  },
};

function dependenciesOf(graph: Graph, object: KubeObject): Dependency[] {
  const direct = inputsOf(graph, object);
  const indirect = direct.flatMap(({ ref: via }) => {
    const middle = !isBuiltIn(via) && graph.find(via);
    return middle ? inputsOf(graph, middle).map((input) => ({ ...input, via })) : [];
  });
  const all: Dependency[] = [...direct, ...indirect];
  return all.length > 1
    ? [...groupBy(all, ({ ref }) => identify(ref)).values()].map((same) => same.find(signsIn) ?? same[0]!)
    : all;
}

const givesAccess = ({ ref, via }: Dependency) => ACCESS_KIND.test(ref.kind) && (!via || ACCESS_KIND.test(via.kind));

const signsIn = (dependency: Dependency) =>
  givesAccess(dependency) && (!isSecret(dependency.ref) || SIGN_IN_FIELD.test(dependency.path));

function present(graph: Graph, object: KubeObject, finalizer: string, dependencies: Dependency[]): Needs[] {
  const explain = (lost: KubeObject): Problem => ({
    code: "DependencyDeleted",
    summary: `the cleanup behind finalizer ${finalizer} may need credentials that this delete removes`,
    evidence: [`${describe(object)} relies on ${describe(lost)}, which may go first`],
    remedy: DELETE_IN_ORDER,
  });
  return dependencies.filter(givesAccess).flatMap((dependency) => {
    const needed = graph.find(dependency.ref);
    // What the object owns is what its controller wrote, such as a connection Secret, and not what the controller reads.
    if (!needed || needed === object || isOwnedBy(needed, object)) return [];
    const field = dependency.via ? undefined : dependency.path;
    return needs([[needed]], explain, signsIn(dependency) ? { role: "credentials", field } : {});
  });
}

function missing(graph: Graph, object: KubeObject, finalizer: string, dependencies: Dependency[]): Lacks[] {
  const lost = dependencies.filter(
    ({ ref }) =>
      !ref.uid && graph.isComplete(ref, ref.namespace) && (ref.namespace || !graph.resource(ref)?.namespaced),
  );
  if (lost.length === 0) return [];
  const later = understoodReports(graph, object, finalizer).length > 0;
  const problemOf = ({ ref, via }: Dependency): Problem =>
    via
      ? {
          ...dependencyMissing(graph, ref, `its spec names ${describe(via)}, which names ${describe(ref)}`),
          via: [via],
        }
      : dependencyMissing(graph, ref, `its spec names ${describe(ref)}`);
  const credentials = lost.filter(signsIn);
  // Many cleanups do without the rest, so that is only a lead once the deletion is stuck.
  if (credentials.length === 0) return [remark(problemOf(lost[0]!), { later })];
  return credentials.map((dependency) => lacks(problemOf(dependency), { later, hazard: "CredentialsMissing" }));
}
