import type { Graph } from "./graph.ts";
import type { KubeObject } from "./object.ts";

/** Computes once for each graph. A graph never changes, so the answer stays right. */
export function perGraph<T>(compute: (graph: Graph) => T): (graph: Graph) => T {
  const known = new WeakMap<Graph, T>();
  return (graph) => {
    if (!known.has(graph)) known.set(graph, compute(graph));
    return known.get(graph) as T;
  };
}

/** Computes once for each graph and key. The key must cover everything that `compute` depends on. */
export function perKey<T>(): (graph: Graph, key: string, compute: () => T) => T {
  const tables = perGraph(() => new Map<string, T>());
  return (graph, key, compute) => {
    const table = tables(graph);
    if (!table.has(key)) table.set(key, compute());
    return table.get(key) as T;
  };
}

/** Remembers the latest answer. The sources of edges ask about one finalizer one after the other, so that is enough. */
export function latestPerFinalizer<T>(
  compute: (graph: Graph, object: KubeObject, finalizer: string) => T,
): typeof compute {
  const latest = new WeakMap<Graph, { object: KubeObject; finalizer: string; answer: T }>();
  return (graph, object, finalizer) => {
    const known = latest.get(graph);
    if (known?.object === object && known.finalizer === finalizer) return known.answer;
    const answer = compute(graph, object, finalizer);
    latest.set(graph, { object, finalizer, answer });
    return answer;
  };
}
