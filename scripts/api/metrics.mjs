import { Registry } from "prom-client";
import { sortedSet } from "./sources.mjs";

/** Each metric with its type and labels. A scrape would not do: it shows no labels for a metric that has no series yet. */
export function metrics(createMetrics) {
  const registered = [];
  Registry.prototype.registerMetric = (metric) => registered.push(metric);
  createMetrics("lease");
  const ours = registered.filter(({ name }) => !/^(process|nodejs)_/.test(name));
  return sortedSet(ours.map(({ name, type, labelNames }) => `${name}{${sortedSet(labelNames).join(",")}} ${type}`));
}
