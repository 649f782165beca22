// Random graphs, as plain data. The same seed gives the same graph.
import type { Propagation } from "../../src/model/marks.ts";

export type KindName = "ConfigMap" | "Widget" | "Gadget" | "Pod" | "Job" | "Namespace";
/** Whose finalizer an object has: a controller that runs, one scaled to zero, or one of which there is no trace. */
export type Keeper = "running" | "stopped" | "unknown";
export const RULES = ["wait", "cascade", "refuse", "ordered", "await"] as const;

export interface Member {
  name: string;
  kind: KindName;
  /** In the graph's first namespace, or in the other. */
  away: boolean;
  owners: { member: number; blocks: boolean; flaw?: "stale-uid" | "unserved-version" }[];
  keeper?: Keeper;
  carries?: "orphan" | "foregroundDeletion";
  labels: Record<string, string>;
  annotations: Record<string, string>;
  /** Deleted before the plan is made. */
  deletedEarlier?: Propagation;
}

export interface Scenario {
  seed: number;
  members: Member[];
  targets: number[];
  cascade: Propagation;
  /** Whether the controller of which there is no trace does its work. */
  unknownRuns: boolean;
}

export const isNamespaced = (kind: KindName) => kind !== "Gadget" && kind !== "Namespace";

function generator(seed: number) {
  let state = seed;
  const next = () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
  };
  const below = (limit: number) => Math.floor(next() * limit);
  return { below, chance: (p: number) => next() < p, pick: <T>(...items: T[]) => items[below(items.length)]! };
}

export function scenarioOf(seed: number): Scenario {
  const { below, chance, pick } = generator(seed);
  const policy = () => pick<Propagation>("Background", "Background", "Foreground", "Foreground", "Orphan");
  const ownNamespace = chance(0.15);
  const ruled = chance(0.4);
  const size = 4 + below(7);
  const members = Array.from({ length: size }, (_, index): Member => {
    const kind = pick<KindName>("ConfigMap", "ConfigMap", "ConfigMap", "Widget", "Widget", "Widget", "Pod", "Job");
    return {
      name: `g${seed}-${index}`,
      kind: ownNamespace && index === 0 ? "Namespace" : chance(index < 2 ? 0.3 : 0.06) ? "Gadget" : kind,
      away: chance(0.05),
      owners: [],
      keeper: chance(0.22) ? pick<Keeper>("running", "running", "stopped", "stopped", "unknown") : undefined,
      carries: chance(0.1) ? pick("orphan", "foregroundDeletion") : undefined,
      labels: {},
      annotations: {},
      deletedEarlier: index > 0 && chance(0.04) ? policy() : undefined,
    };
  });

  for (const [index, member] of members.entries()) {
    const wanted = member.kind === "Namespace" ? 0 : index === 0 ? Number(chance(0.12)) : pick(0, 1, 1, 1, 1, 1, 2, 2);
    for (let n = 0; n < wanted; n++) {
      const owner = index === 0 || chance(0.07) ? below(size) : below(index);
      const crossesScopes = !isNamespaced(member.kind) && isNamespaced(members[owner]!.kind);
      if (member.owners.some((one) => one.member === owner) || (crossesScopes && chance(0.6))) continue;
      const flaw = chance(0.04) ? pick("stale-uid" as const, "unserved-version" as const) : undefined;
      member.owners.push({ member: owner, blocks: chance(0.75), flaw });
    }
    if (!ruled || !(member.kind === "Widget" || member.kind === "Gadget") || !chance(0.65)) continue;
    const rule = pick(...RULES, "cascade");
    const others = members.filter((other) => other !== member);
    member.labels[`rule.test/${rule}`] = "on";
    if (chance(0.1)) member.annotations["lastrites.dev/orphan"] = "true";
    if (rule === "await") member.labels.awaits = pick(...others).name;
    for (const other of others) {
      if (chance(0.3)) other.labels[`${rule}.test/${member.name}`] = "on";
      if (chance(0.02)) other.labels["lastrites.dev/keep"] = "true";
    }
  }

  const first = chance(0.8) ? 0 : below(size);
  const targets = [...new Set([first, ...Array.from({ length: pick(0, 0, 0, 1, 2) }, () => below(size))])];
  return { seed, members, targets, cascade: policy(), unknownRuns: chance(0.5) };
}
