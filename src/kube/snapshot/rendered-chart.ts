// `helm template` prints a chart without the marks that Helm adds on install. Its comments say which template each object is from.
import { HOOK, INSTANCE, MANAGED_BY, RELEASE_NAME, RELEASE_NAMESPACE } from "../../model/helm.ts";
import type { LoadedManifest } from "../manifests/read.ts";

const SOURCE = /^# Source: ([^/\s]+)\/(?:charts\/[^/]+\/)*(templates|crds)\//;

/** Marks the objects that would be part of the release, as `helm install` does. `loaded` are the objects of `text`. */
export function markRenderedChart(text: string, loaded: readonly LoadedManifest[], namespace: string): void {
  if (!text.includes("# Source: ")) return;
  let source: RegExpExecArray | undefined;
  const sources = text.split(/\r\n?|\n/).map((line) => (source = SOURCE.exec(line) ?? source));
  const instance = loaded.map(({ manifest }) => manifest.metadata.labels?.[INSTANCE]).find(Boolean);
  for (const { manifest, line } of loaded) {
    const [, chart, folder] = sources[line - 1] ?? [];
    const { metadata } = manifest;
    if (!chart || folder !== "templates" || metadata.annotations?.[HOOK] !== undefined) continue;
    metadata.labels = { ...metadata.labels, [MANAGED_BY]: "Helm" };
    metadata.annotations = {
      [RELEASE_NAME]: instance ?? chart,
      [RELEASE_NAMESPACE]: namespace,
      ...metadata.annotations,
    };
  }
}
