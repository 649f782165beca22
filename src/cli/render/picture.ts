import { identify, keyOf, type Ref } from "../../model/object.ts";

/** A report as a graph, from which `-o html` and `-o dot` are drawn. */
export interface Picture {
  title: string;
  /** `state` is a word or two, shown on the node. Those in `TONES` have a colour. */
  nodes: { ref: Ref; state: string; notes?: readonly string[] }[];
  /** From the object asked about, outward. An end that is not among the nodes is drawn without a state. */
  edges: { from: Ref; to: Ref; label: string }[];
}

export type Tone = "bad" | "warn" | "going" | "plain";

const TONES: Record<string, Tone> = {
  culprit: "bad",
  stuck: "bad",
  refused: "bad",
  error: "bad",
  "data loss": "bad",
  broken: "warn",
  missing: "warn",
  orphaned: "warn",
  warning: "warn",
  waiting: "going",
  terminating: "going",
  deleted: "going",
};

/** A picture with each object and edge once, and edges by position in `nodes`. */
interface Drawing {
  nodes: { kind: string; name: string; state: string; tone: Tone; notes: string[] }[];
  edges: [from: number, to: number, label: string][];
}

export function drawingOf(picture: Picture): Drawing {
  const nodes: Drawing["nodes"] = [];
  const positions = new Map<string, number>();
  const place = (ref: Ref) => {
    const key = identify(ref);
    if (!positions.has(key)) {
      positions.set(key, nodes.push({ kind: ref.kind, name: keyOf(ref), state: "", tone: "plain", notes: [] }) - 1);
    }
    return positions.get(key)!;
  };
  const order: Tone[] = ["plain", "going", "warn", "bad"];
  for (const { ref, state, notes = [] } of picture.nodes) {
    const node = nodes[place(ref)]!;
    const tone = Object.hasOwn(TONES, state) ? TONES[state]! : "plain";
    // Of an object's several states, the most serious is shown.
    if (!node.state || order.indexOf(tone) > order.indexOf(node.tone)) Object.assign(node, { state, tone });
    node.notes = [...new Set([...node.notes, ...notes])];
  }
  const edges = new Map<string, Drawing["edges"][number]>();
  for (const { from, to, label } of picture.edges) {
    const edge: Drawing["edges"][number] = [place(from), place(to), label];
    edges.set(edge.join(), edge);
  }
  return { nodes, edges: [...edges.values()] };
}
