import { conditionOf } from "../../model/conditions.ts";
import { Metrics } from "../../runtime/metrics.ts";
import type { Statuses } from "./statuses.ts";

const secondsSince = (time: string | undefined) => (time ? Math.max(0, (Date.now() - Date.parse(time)) / 1000) : 0);

type Gauges<T> = [name: string, help: string, value: (subject: T) => number][];
type ValueOf<M> = M extends Map<string, infer T> ? T : never;

const MIRROR_GAUGES: Gauges<ValueOf<Statuses["mirrors"]>> = [
  ["ready", "1 if the Mirror is ready", (mirror) => Number(conditionOf(mirror, "Ready")?.status === "True")],
  ["sources", "Objects on the hub that it mirrors", ({ status }) => status?.sources ?? 0],
  ["held_sources", "Sources whose teardown is waiting", ({ status }) => status?.heldSources ?? 0],
  ["failing_sources", "Sources that are not mirrored in full", ({ status }) => status?.failingSources ?? 0],
];

const PROTECTION_GAUGES: Gauges<ValueOf<Statuses["protections"]>> = [
  ["ready", "1 if the Protection is ready", (one) => Number(conditionOf(one, "Ready")?.status === "True")],
  ["targets", "Objects that it protects", ({ status }) => status?.targets ?? 0],
  [
    "released_volumes",
    "Volumes that it keeps after their claims have gone",
    ({ status }) => status?.releasedVolumes ?? 0,
  ],
];

const RULE_GAUGES: Gauges<ValueOf<Statuses["rules"]>> = [
  ["ready", "1 if the rule's Ready condition is true", ({ ready }) => Number(ready)],
  ["targets", "Objects that carry the rule's finalizer", ({ targets }) => targets],
  ["held_objects", "Objects that are being deleted, and that the rule holds", ({ heldTargets }) => heldTargets],
  [
    "oldest_hold_seconds",
    "How long the oldest held object has been terminating",
    ({ held }) => secondsSince(held[0]?.since),
  ],
  ["overdue_objects", "Held objects that are past the rule's deadline", ({ overdueTargets }) => overdueTargets ?? 0],
  ["deadline_releases", "Objects that the rule's deadline has ever released", ({ released }) => released?.count ?? 0],
];

/** The library's metrics, with gauges for each rule, Mirror and Protection. Call `update` before each scrape. */
export function createMetrics(lease: string | undefined): { metrics: Metrics; update(statuses: Statuses): void } {
  const metrics = new Metrics(lease);

  /** Returns a function that sets these gauges for the subjects that exist, and for no others. */
  function perSubject<T>(label: string, table: Gauges<T>): (subjects: Map<string, T>) => void {
    const gauges = table.map(
      ([name, help, value]) => [metrics.gauge(`lastrites_${label}_${name}`, help, label), value] as const,
    );
    return (subjects) => {
      for (const [metric, value] of gauges) {
        metric.reset();
        for (const [name, subject] of subjects) metric.set({ [label]: name }, value(subject));
      }
    };
  }
  const showRules = perSubject("rule", RULE_GAUGES);
  const showMirrors = perSubject("mirror", MIRROR_GAUGES);
  const showProtections = perSubject("protection", PROTECTION_GAUGES);

  function update({ rules, mirrors, protections }: Statuses): void {
    showRules(rules);
    showMirrors(mirrors);
    showProtections(protections);
    metrics.dropControllers((controller) => {
      const [type, name] = controller.split("/");
      return name !== undefined && !(type === "rule" ? rules : mirrors).has(name);
    });
  }

  return { metrics, update };
}
