import { Registry } from "prom-client";
import { sortedSet } from "./sources.mjs";

/** Our own metrics. A scrape would not do: it shows no labels for a metric that has no series yet. */
export function registeredMetrics({ createMetrics, createMonitorMetrics }) {
  const registered = new Map();
  Registry.prototype.registerMetric = (metric) => registered.set(metric.name, metric);
  createMetrics("lease");
  createMonitorMetrics();
  return [...registered.values()].filter(({ name }) => !/^(process|nodejs)_/.test(name));
}

export function metrics(ours) {
  return sortedSet(ours.map(({ name, type, labelNames }) => `${name}{${sortedSet(labelNames).join(",")}} ${type}`));
}
