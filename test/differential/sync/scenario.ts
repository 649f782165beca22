// Random bundles: what a release ships and drops, and what else in the namespace is tied to those objects.
import { Random } from "../../../chaos/random.ts";

export const KINDS = ["ConfigMap", "ServiceAccount", "PersistentVolumeClaim"] as const;

export interface Thing {
  name: string;
  kind: (typeof KINDS)[number];
  /** Whether both releases ship it, only the first does, another bundle does, or none. */
  role: "shipped" | "dropped" | "other bundle" | "foreign";
  kept: boolean;
  owners: string[];
  /** For a ConfigMap: the rule covers it, and with `in use` it has to wait until after the sync. */
  rule?: "unused" | "in use";
  /** The ConfigMap whose deletion the rule cascades to it. */
  cascadesFrom?: string;
  /** It is created while the sync asks its question. */
  late: boolean;
}

export interface Scenario {
  things: Thing[];
  retainVolumes: boolean;
}

export function scenarioFor(seed: number): Scenario {
  const random = new Random(`sync ${seed}`);
  const things: Thing[] = [];
  const size = 6 + random.below(7);
  for (let n = 0; n < size; n++) {
    const late = n === size - 1 && random.percent(25);
    const kind = random.pick(["ConfigMap", ...KINDS] as const);
    const roles = [
      "shipped",
      "dropped",
      "dropped",
      "dropped",
      "dropped",
      "other bundle",
      "foreign",
      "foreign",
    ] as const;
    const ownerCount = n === 0 ? 0 : random.pick([0, 0, 1, 1, 1, 2]);
    const targets = things.filter(({ rule }) => rule);
    things.push({
      name: `thing-${n}`,
      kind,
      role: late ? "foreign" : random.pick(roles),
      kept: random.percent(12),
      owners: [...new Set(Array.from({ length: ownerCount }, () => random.pick(things).name))],
      rule: kind === "ConfigMap" && !late ? random.pick([undefined, "unused", "in use"] as const) : undefined,
      cascadesFrom:
        kind !== "ConfigMap" && targets.length > 0 && random.percent(40) ? random.pick(targets).name : undefined,
      late,
    });
  }
  return { things, retainVolumes: random.percent(25) };
}
