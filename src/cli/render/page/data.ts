import { groupBy } from "../../../model/graph.ts";
import { guessPlural } from "../../../model/kinds.ts";
import { groupKind, groupOf, keyOf } from "../../../model/object.ts";
import { rankOf } from "../../summary/names.ts";
import { printable } from "../../terminal.ts";
import { drawingOf, TONES_BY_GRAVITY, type Picture } from "../picture.ts";

/** What the page's scripts read, as JSON that is safe inside a `<script>` element. A number is a position in `nodes`. */
export function pageData(picture: Picture): string {
  const { summary, resources = [] } = picture;
  const { nodes, edges, positionOf } = drawingOf(picture);
  const served = groupBy(resources, groupKind);
  const oneOfEachKind = new Map(nodes.map(({ ref }) => [groupKind(ref), ref]));
  const types = new Map([...oneOfEachKind.keys()].map((key, at) => [key, at]));
  const lost = new Set(summary.dataLoss.map(({ object }) => positionOf(object)));
  const gravity = nodes.map(({ tone }, at) => (lost.has(at) ? -1 : TONES_BY_GRAVITY.indexOf(tone)));
  const ranks = nodes.map(({ ref }) => rankOf(ref));
  const data = {
    nodes: nodes.map(({ ref, ...rest }) => ({
      kind: ref.kind,
      name: keyOf(ref),
      type: types.get(groupKind(ref)),
      ...rest,
    })),
    edges,
    /** By a node's `type`: the words that kubectl takes for its kind. */
    kinds: [...oneOfEachKind].map(([key, { apiVersion, kind }]) => {
      const { plural = guessPlural(kind), shortNames = [], categories = [] } = served.get(key)?.[0] ?? {};
      const names = [kind.toLowerCase(), plural, ...shortNames, ...categories];
      return { names, group: groupOf(apiVersion), version: apiVersion.split("/").at(-1) };
    }),
    /** The nodes of each of the summary's counts. */
    counts: summary.counts.map(({ objects }) => objects.map(positionOf)),
    byGravity: [...nodes.keys()].sort((a, b) => gravity[a]! - gravity[b]! || ranks[a]! - ranks[b]!),
  };
  const json = JSON.stringify(data, (_, value: unknown) => (typeof value === "string" ? printable(value) : value));
  return json.replaceAll("<", "\\u003c");
}
