import { isSameProduct } from "../../model/conventions.ts";
import { groupBy, type Graph } from "../../model/graph.ts";
import { isBuiltIn, isSecret } from "../../model/kinds.ts";
import {
  describe,
  groupOf,
  identify,
  isOwnedBy,
  isTerminating,
  refOf,
  type KubeObject,
  type Ref,
} from "../../model/object.ts";
import { isReady } from "../../model/workloads.ts";
import { DELETE_IN_ORDER } from "../controllers/needs.ts";
import { lacks, needs, remark, type Lacks, type Needs, type Source } from "../edges.ts";
import { dependencyMissing } from "../evidence/dependencies.ts";
import { inputsOf, type Reference } from "../evidence/mentions.ts";
import { departingChildren } from "../evidence/ties.ts";
import { aboutFinalizer, isGuard } from "../finalizers.ts";
import type { Problem } from "../problem.ts";
import { behaviourUnder, type Behaviour } from "../profiles/behaviour.ts";
import { understoodReports } from "./controller-reports.ts";

/** Kinds with which a cleanup reaches the outside world: a Secret, or settings that lead to a Secret. */
const ACCESS_KIND = /^(Secret|ServiceAccount)$|(Config|Credentials?|Identity|Connection)$/;
/** Fields that name a Secret for signing in, as opposed to a certificate or a setting. */
const SIGN_IN_FIELD =
  /credential|auth(?!or)|kubeconfig|token|(api|access)key|connection|^\.spec\.secret(Key)?(Ref|Name)/i;

interface Dependency extends Reference {
  /** Set if another object's spec has the reference, such as that of the resource's ProviderConfig. */
  via?: Ref;
}

/** A custom resource's cleanup likely needs what its spec names, above all its credentials. A guard cleans nothing up. */
export const namedDependencies: Source = {
  cleanup(graph, object, finalizer) {
    if (isBuiltIn(object) || isGuard(graph, object, finalizer)) return [];
    const behaviour = behaviourUnder(graph, object, finalizer);
    const { role, needs: listed } = behaviour?.profile.spec ?? {};
    if (role === "Record" || behaviour?.skipped) return [];
    // A profile that lists the needs leaves only one thing to guess: what those objects need in their turn.
    // Under any other profile only credentials are guessed, since the rest of a spec may be what the controller deletes.
    const guessed = listed ? inputsOfNeeds(graph, behaviour!) : dependenciesOf(graph, object);
    const dependencies = behaviour && !listed ? guessed.filter(signsIn) : guessed;
    if (dependencies.length === 0) return [];
    return [...present(graph, object, finalizer, dependencies), ...missing(graph, object, finalizer, dependencies)];
  },
};

function inputsOfNeeds(graph: Graph, { needs: listed }: Behaviour): Dependency[] {
  const needed = listed.flatMap(({ spec, objects }) =>
    spec.otherwise !== "Skip" && objects.length === 1 ? objects : [],
  );
  const inputs = needed.flatMap((one) =>
    isBuiltIn(one) ? [] : inputsOf(graph, one).map((input) => ({ ...input, via: refOf(one) })),
  );
  return inputs.filter(givesAccess);
}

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
    // The controller writes the objects that the resource owns, such as a connection Secret, and does not need them.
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
  if (credentials.length > 0) {
    return credentials.map((dependency) => lacks(problemOf(dependency), { later, hazard: "CredentialsMissing" }));
  }
  // A parent that still has terminating children has probably deleted the missing object itself.
  if (later || (isTerminating(object) && departingChildren(graph, object).length > 0)) return [];
  // Many cleanups do without the rest of what a spec names. Only an operator's own kinds are likely to matter.
  const isOwnKind = ({ ref, via, explicit }: Dependency) =>
    explicit && !via && isSameProduct(groupOf(ref.apiVersion), groupOf(object.apiVersion));
  const needed = isReady(object) || aboutFinalizer(graph, object, finalizer) ? undefined : lost.find(isOwnKind);
  return [needed ? lacks(problemOf(needed)) : remark(problemOf(lost[0]!))];
}
