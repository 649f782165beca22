/**
 * The groups of nodes that can all reach each other, leaving out single nodes that do not reach themselves.
 * Tarjan's algorithm on a stack of its own, so a chain of any length will do.
 */
export function cyclesIn<T>(starts: Iterable<T>, edgesOf: (node: T) => readonly T[]): T[][] {
  const order = new Map<T, number>();
  const open: T[] = [];
  const path: { node: T; edges: readonly T[]; next: number; low: number; depth: number }[] = [];
  const cycles: T[][] = [];
  const enter = (node: T) => {
    path.push({ node, edges: edgesOf(node), next: 0, low: order.size, depth: open.length });
    order.set(node, order.size);
    open.push(node);
  };
  for (const start of starts) {
    if (!order.has(start)) enter(start);
    for (let top = path.at(-1); top; top = path.at(-1)) {
      if (top.next < top.edges.length) {
        const to = top.edges[top.next++]!;
        const reached = order.get(to);
        if (reached === undefined) enter(to);
        else top.low = Math.min(top.low, reached);
        continue;
      }
      path.pop();
      const parent = path.at(-1);
      if (parent) parent.low = Math.min(parent.low, top.low);
      if (top.low !== order.get(top.node)) continue;
      const members = open.splice(top.depth);
      // An edge into a finished group leads back to nothing.
      for (const member of members) order.set(member, Infinity);
      if (members.length > 1 || top.edges.includes(top.node)) cycles.push(members);
    }
  }
  return cycles;
}

/** The nodes of a shortest path from `start` back to itself, without the return to `start`. Such a path must exist. */
export function shortestCycle<T>(start: T, edgesOf: (node: T) => readonly T[]): T[] {
  const cameFrom = new Map<T, T | undefined>([[start, undefined]]);
  for (const node of cameFrom.keys()) {
    const edges = edgesOf(node);
    if (edges.includes(start)) {
      const path: T[] = [];
      for (let at: T | undefined = node; at !== undefined; at = cameFrom.get(at)) path.push(at);
      return path.reverse();
    }
    for (const next of edges) if (!cameFrom.has(next)) cameFrom.set(next, node);
  }
  return [];
}
