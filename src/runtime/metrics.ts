// Import this file only when metrics are wanted: prom-client takes time and memory to load.
import { collectDefaultMetrics, Counter, exponentialBuckets, Gauge, Histogram, Registry } from "prom-client";
import { VERSION } from "../version.ts";
import type { Observer } from "./observer.ts";

const RESULTS = ["success", "requeue_after", "error"] as const;

type Definition = [name: string, help: string, ...labelNames: string[]];

/**
 * Prometheus metrics of a manager. Names and labels are controller-runtime's and client-go's wherever the meaning is
 * the same, so that their dashboards work.
 */
export class Metrics implements Observer {
  readonly #registry = new Registry();
  readonly #lease: string | undefined;
  readonly #requests = this.#counter("rest_client_requests_total", "Requests to API servers", "code", "host", "method");
  readonly #leader = this.gauge("leader_election_master_status", "1 while this copy holds the Lease", "name");
  readonly #reconciles = this.#counter("controller_runtime_reconcile_total", "Reconciliations", "controller", "result");
  readonly #work = {
    errors: this.#counter("controller_runtime_reconcile_errors_total", "Reconciliations that failed", "controller"),
    time: this.#histogram("controller_runtime_reconcile_time_seconds", "Time for one reconciliation", "controller"),
    active: this.gauge("controller_runtime_active_workers", "Reconciliations under way", "controller"),
  };
  readonly #queue = {
    depth: this.gauge("workqueue_depth", "Keys that wait", "name", "controller"),
    adds: this.#counter("workqueue_adds_total", "Keys added", "name", "controller"),
    retries: this.#counter("workqueue_retries_total", "Keys put back for later", "name", "controller"),
    waited: this.#histogram("workqueue_queue_duration_seconds", "Time that a key waited", "name", "controller"),
    worked: this.#histogram("workqueue_work_duration_seconds", "Time that a key was worked on", "name", "controller"),
  };
  /** Reconciliations under way, for each controller that has series. */
  readonly #active = new Map<string, number>();

  /** `lease` is the name of the Lease, with leader election. */
  constructor(lease: string | undefined) {
    this.#lease = lease;
    // The default precision would wake an idle process a hundred times a second.
    collectDefaultMetrics({ register: this.#registry, eventLoopMonitoringPrecision: 250 });
    this.gauge("lastrites_build_info", "Always 1", "version").set({ version: VERSION }, 1);
    this.leading(false);
  }

  queued(controller: string, depth: number): void {
    this.#track(controller, 0);
    this.#queue.adds.inc({ name: controller, controller });
    this.#queue.depth.set({ name: controller, controller }, depth);
  }

  started(controller: string, depth: number, waitedSeconds: number): void {
    this.#track(controller, 1);
    this.#queue.depth.set({ name: controller, controller }, depth);
    this.#queue.waited.observe({ name: controller, controller }, waitedSeconds);
  }

  finished(controller: string, result: (typeof RESULTS)[number], seconds: number): void {
    this.#track(controller, -1);
    this.#reconciles.inc({ controller, result });
    this.#work.time.observe({ controller }, seconds);
    this.#queue.worked.observe({ name: controller, controller }, seconds);
    if (result === "error") this.#work.errors.inc({ controller });
    if (result !== "success") this.#queue.retries.inc({ name: controller, controller });
  }

  requested(server: string, method: string, status: number): void {
    this.#requests.inc({ code: status === 0 ? "<error>" : String(status), host: new URL(server).host, method });
  }

  leading(leading: boolean): void {
    if (this.#lease) this.#leader.set({ name: this.#lease }, Number(leading));
  }

  /** Removes the series of the idle controllers for which `isGone` is true. */
  dropControllers(isGone: (controller: string) => boolean): void {
    for (const [controller, workers] of this.#active) {
      if (workers > 0 || !isGone(controller)) continue;
      this.#active.delete(controller);
      for (const result of RESULTS) this.#reconciles.remove({ controller, result });
      for (const metric of Object.values(this.#work)) metric.remove({ controller });
      for (const metric of Object.values(this.#queue)) metric.remove({ name: controller, controller });
    }
  }

  /** All metrics, in Prometheus' text format. */
  scrape(): Promise<string> {
    for (const [controller, workers] of this.#active) this.#work.active.set({ controller }, workers);
    return this.#registry.metrics();
  }

  gauge(...[name, help, ...labelNames]: Definition): Gauge {
    return new Gauge({ name, help, labelNames, registers: [this.#registry] });
  }

  #counter(...[name, help, ...labelNames]: Definition): Counter {
    return new Counter({ name, help, labelNames, registers: [this.#registry] });
  }

  #histogram(...[name, help, ...labelNames]: Definition): Histogram {
    const buckets = exponentialBuckets(0.001, 2, 17);
    return new Histogram({ name, help, labelNames, buckets, registers: [this.#registry] });
  }

  #track(controller: string, change: number): void {
    if (!this.#active.has(controller)) {
      // Counters start at 0, or `rate` would miss the first failure.
      for (const result of RESULTS) this.#reconciles.inc({ controller, result }, 0);
      this.#work.errors.inc({ controller }, 0);
      this.#queue.retries.inc({ name: controller, controller }, 0);
    }
    this.#active.set(controller, (this.#active.get(controller) ?? 0) + change);
  }
}
