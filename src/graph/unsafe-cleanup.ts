// Finishing a cleanup is not always safe: a controller that comes back deletes and destroys what is still alive.
import type { Graph } from "../model/graph.ts";
import { definitionOf } from "../model/definitions.ts";
import { describe, describeSome, isTerminating, refOf, type KubeObject } from "../model/object.ts";
import { describeWithDetails } from "../model/volumes.ts";
import { count, sample } from "../model/words.ts";
import { remark, type Destroys, type Edge, type Lacks, type Takes } from "./edges.ts";
import { aboutFinalizer } from "./finalizers.ts";
import type { Problem } from "./problem.ts";
import { terminatingNamespace } from "./timing.ts";

/** What a cleanup that has not run yet would delete and destroy. */
export interface AtStake {
  /** The live objects that the controller deletes itself. */
  alive: KubeObject[];
  /** To follow "Finishing this cleanup": `destroys the bucket`. */
  effect: string;
  /** The instruction that keeps all of it: `set spec.x`. */
  keep: string;
}

/** The edges of a live object. They are passed in, since index.ts calls this file while it collects edges. */
type EdgesOf = (graph: Graph, object: KubeObject) => Edge[];

/** What is lost if the cleanup with these edges runs, to any depth. Undefined if nothing that is alive would be. */
export function atStakeIn(
  graph: Graph,
  object: KubeObject,
  finalizer: string,
  edges: readonly Edge[],
  edgesOf: EdgesOf,
): AtStake | undefined {
  const isAlive = (one: KubeObject) => !isTerminating(one);
  const taking = edges.filter((edge): edge is Takes => edge.type === "takes" && edge.route === "controller");
  const alive = [...new Set(taking.flatMap(({ objects }) => objects.filter(isAlive)))];
  const own = edges.filter((edge) => edge.type === "destroys");
  const losses: Destroys[] = [...own];
  const reached = new Set(alive);
  for (const next of reached) {
    for (const edge of edgesOf(graph, next)) {
      if (edge.type === "destroys") losses.push(edge);
      if (edge.type === "takes") for (const taken of edge.objects.filter(isAlive)) reached.add(taken);
    }
    for (const dependent of graph.dependents(next.metadata.uid).filter(isAlive)) reached.add(dependent);
  }
  // What an operator made for this one object is meant to go with it. What a deployer deployed has a life of its own.
  if (losses.length === 0 && !taking.some(({ recorded }) => recorded)) return undefined;

  const inData = [...new Set(losses.filter((loss) => !own.includes(loss)).map((loss) => loss.object))];
  const effects = [
    ...own.map(({ what }) => `destroys ${what ?? `the data of ${describe(object)}`}`),
    ...(inData.length > 0
      ? [`destroys the data of ${sample(inData.slice(0, 3).map(describeWithDetails), 2, inData.length)}`]
      : []),
    ...(alive.length > 0 ? [`deletes ${count(alive.length, "live object")} (${describeSome(alive)})`] : []),
  ];
  const about = aboutFinalizer(graph, object, finalizer);
  const byHand = about?.destroys || about?.role === "guard" ? "back up the data" : `remove the finalizer ${finalizer}`;
  const keep = [...own, ...taking].find((edge) => edge.keep)?.keep ?? byHand;
  return { alive, effect: effects.join(", and "), keep };
}

/** The problem, with a remedy that begins with what the cleanup loses once the remedy lets it run. */
export function withLossFirst(problem: Problem, { effect, keep }: AtStake): Problem {
  const loss = `Finishing this cleanup ${effect}. To keep that, first ${keep}.`;
  return { ...problem, remedy: `${loss} If the loss is meant: ${problem.remedy}` };
}

/**
 * For a terminating object whose cleanup is held up by `lacking`: makes each remedy say first what it would lose, and
 * gives the problem as an edge of its own.
 */
export function warnOfLoss(graph: Graph, object: KubeObject, lacking: readonly Lacks[], stake: AtStake): Lacks[] {
  const { alive, effect, keep } = stake;
  // A last resort is only a guess, unless the signs are strong enough for `audit`.
  const obstacle = lacking.find(({ outlook, lastResort, hazard }) => outlook !== "passes" && (!lastResort || hazard));
  for (const hold of lacking) hold.problem = withLossFirst(hold.problem, stake);
  if (!obstacle) return [];

  const definition = definitionOf(graph, object);
  const namespace = terminatingNamespace(graph, object.metadata.namespace);
  const container = namespace ?? (definition && isTerminating(definition) ? definition : undefined);
  const outside = alive.filter(({ metadata }) => !namespace || metadata.namespace !== namespace.metadata.name);
  const problem = {
    code: "CleanupUnsafe",
    confidence: "likely",
    culprit: refOf(object),
    summary: `its cleanup is held up, and as soon as its controller can run, it ${effect}`,
    evidence: [
      `the cleanup has not run because ${obstacle.problem.summary}`,
      ...(container ? [`it was deleted with ${describe(container)}, which may be all that was meant`] : []),
    ],
    related: alive.map(refOf),
    remedy: `To keep what is alive, ${keep}, before the controller runs again.`,
  } satisfies Problem;
  // Whoever deleted the object itself meant its cleanup to run, and `why` then blames what holds the cleanup up.
  const isSurprise = container !== undefined && outside.length > 0;
  return [remark(problem, { finalizer: obstacle.finalizer, hazard: "CleanupUnsafe", later: !isSurprise })];
}
