import fc from "fast-check";
import { expect, test } from "vitest";
import { cyclesIn } from "./cycles.ts";

test("two nodes share a circle exactly when each reaches the other", () => {
  const nodes = [0, 1, 2, 3, 4, 5, 6];
  const graphs = fc.array(fc.array(fc.constantFrom(...nodes), { maxLength: 2 }), { minLength: 7, maxLength: 7 });
  const property = fc.property(graphs, (edges) => {
    const reach = nodes.map((node) => {
      const seen = new Set(edges[node]);
      for (const next of seen) for (const further of edges[next]!) seen.add(further);
      return seen;
    });
    const cycles = cyclesIn(nodes, (node) => edges[node]!);
    for (const a of nodes) {
      const mutual = nodes.filter((b) => reach[a]!.has(b) && reach[b]!.has(a));
      expect(
        cycles
          .filter((circle) => circle.includes(a))
          .flat()
          .toSorted((x, y) => x - y),
      ).toEqual(mutual);
    }
  });
  fc.assert(property, { seed: 6, numRuns: 300 });
});

test("a circle longer than the call stack is found", () => {
  expect(cyclesIn([0], (node) => [(node + 1) % 100_000]).map(({ length }) => length)).toEqual([100_000]);
});
