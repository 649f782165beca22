import { collectDefaultMetrics, Counter, exponentialBuckets, Gauge, Histogram, Registry } from "prom-client";
import { conditionOf } from "../../model/conditions.ts";
import type { Observer } from "../../runtime/observer.ts";
import { VERSION } from "../../version.ts";
import type { Reply } from "./serve.ts";
import type { Standing } from "./standing.ts";

export interface Metrics {
  observer: Observer;
  scrape(standing: Standing): Promise<Reply>;
}

const RESULTS = ["success", "requeue_after", "error"] as const;

const secondsSince = (time: string | undefined) => (time ? Math.max(0, (Date.now() - Date.parse(time)) / 1000) : 0);

type Gauges<T> = [name: string, help: string, value: (subject: T) => number][];
type ValueOf<M> = M extends Map<string, infer T> ? T : never;

const MIRROR_GAUGES: Gauges<ValueOf<Standing["mirrors"]>> = [
  ["ready", "1 if the Mirror is ready", (mirror) => Number(conditionOf(mirror, "Ready")?.status === "True")],
  ["sources", "Objects on the hub that it mirrors", ({ status }) => status?.sources ?? 0],
  ["held_sources", "Sources whose teardown is waiting", ({ status }) => status?.heldSources ?? 0],
  ["failing_sources", "Sources that are not mirrored in full", ({ status }) => status?.failingSources ?? 0],
];

const RULE_GAUGES: Gauges<ValueOf<Standing["rules"]>> = [
  ["ready", "1 if the rule's Ready condition is true", ({ ready }) => Number(ready)],
  ["targets", "Objects that carry the rule's finalizer", ({ targets }) => targets],
  ["held_objects", "Objects that are being deleted, and that the rule holds", ({ heldTargets }) => heldTargets],
  [
    "oldest_hold_seconds",
    "How long the oldest held object has been terminating",
    ({ held }) => secondsSince(held[0]?.since),
  ],
];

/** Names and labels are controller-runtime's and client-go's wherever the meaning is, so that their dashboards work. */
export function createMetrics(lease: string | undefined): Metrics {
  const registry = new Registry();
  const define = (name: string, help: string, ...labelNames: string[]) => ({
    name,
    help,
    labelNames,
    registers: [registry],
  });
  const counter = (...words: Parameters<typeof define>) => new Counter(define(...words));
  const gauge = (...words: Parameters<typeof define>) => new Gauge(define(...words));
  const histogram = (...words: Parameters<typeof define>) =>
    new Histogram({ ...define(...words), buckets: exponentialBuckets(0.001, 2, 17) });

  // The default would wake an idle process a hundred times a second.
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 250 });
  gauge("lastrites_build_info", "Always 1", "version").set({ version: VERSION }, 1);
  const requests = counter("rest_client_requests_total", "Requests to API servers", "code", "host", "method");
  const leader = gauge("leader_election_master_status", "1 while this copy holds the Lease", "name");
  const reconciles = counter("controller_runtime_reconcile_total", "Reconciliations", "controller", "result");
  const work = {
    errors: counter("controller_runtime_reconcile_errors_total", "Reconciliations that failed", "controller"),
    time: histogram("controller_runtime_reconcile_time_seconds", "Time for one reconciliation", "controller"),
    active: gauge("controller_runtime_active_workers", "Reconciliations under way", "controller"),
  };
  const queue = {
    depth: gauge("workqueue_depth", "Keys that wait", "name", "controller"),
    adds: counter("workqueue_adds_total", "Keys added", "name", "controller"),
    retries: counter("workqueue_retries_total", "Keys put back for later", "name", "controller"),
    waited: histogram("workqueue_queue_duration_seconds", "Time that a key waited", "name", "controller"),
    worked: histogram("workqueue_work_duration_seconds", "Time that a key was worked on", "name", "controller"),
  };

  /** Gives a function that sets these gauges for the subjects that exist, and for no others. */
  function perSubject<T>(label: string, table: Gauges<T>): (subjects: Map<string, T>) => void {
    const gauges = table.map(
      ([name, help, value]) => [gauge(`lastrites_${label}_${name}`, help, label), value] as const,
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

  /** Reconciliations under way, for each controller that has series. */
  const active = new Map<string, number>();

  /** Counters start at 0, or `rate` would miss the first failure. */
  function track(controller: string, change: number): void {
    if (!active.has(controller)) {
      for (const result of RESULTS) reconciles.inc({ controller, result }, 0);
      work.errors.inc({ controller }, 0);
      queue.retries.inc({ name: controller, controller }, 0);
    }
    active.set(controller, (active.get(controller) ?? 0) + change);
  }

  function forget(controller: string): void {
    active.delete(controller);
    for (const result of RESULTS) reconciles.remove({ controller, result });
    for (const metric of Object.values(work)) metric.remove({ controller });
    for (const metric of Object.values(queue)) metric.remove({ name: controller, controller });
  }

  const observer = {
    queued(controller, depth) {
      track(controller, 0);
      queue.adds.inc({ name: controller, controller });
      queue.depth.set({ name: controller, controller }, depth);
    },
    started(controller, depth, waitedSeconds) {
      track(controller, 1);
      queue.depth.set({ name: controller, controller }, depth);
      queue.waited.observe({ name: controller, controller }, waitedSeconds);
    },
    finished(controller, result, seconds) {
      track(controller, -1);
      reconciles.inc({ controller, result });
      work.time.observe({ controller }, seconds);
      queue.worked.observe({ name: controller, controller }, seconds);
      if (result === "error") work.errors.inc({ controller });
      if (result !== "success") queue.retries.inc({ name: controller, controller });
    },
    requested(server, method, status) {
      requests.inc({ code: status === 0 ? "<error>" : String(status), host: new URL(server).host, method });
    },
    leading(leading) {
      if (lease) leader.set({ name: lease }, Number(leading));
    },
  } satisfies Observer;
  observer.leading(false);

  async function scrape({ rules, mirrors }: Standing): Promise<Reply> {
    showRules(rules);
    showMirrors(mirrors);
    for (const [controller, workers] of active) {
      const [type, name] = controller.split("/");
      const gone = name !== undefined && !(type === "rule" ? rules : mirrors).has(name);
      if (gone && workers === 0) forget(controller);
      else work.active.set({ controller }, workers);
    }
    return { status: 200, text: await registry.metrics(), type: registry.contentType };
  }

  return { observer, scrape };
}
