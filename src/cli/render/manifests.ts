import { groupKind, type Kind } from "../../model/object.ts";
import { renderYaml } from "./yaml.ts";

/** An object as kubectl reports on it: `deployment.apps/lastrites`. */
export function kubectlName(object: Kind & { metadata: { name: string } }): string {
  return `${groupKind(object).toLowerCase()}/${object.metadata.name}`;
}

/** Writes objects to standard output, in a form that `kubectl apply -f -` takes. */
export function printManifests(items: readonly object[], format: string): void {
  process.stdout.write(
    format === "json"
      ? `${JSON.stringify({ apiVersion: "v1", kind: "List", items }, null, 2)}\n`
      : items.map(renderYaml).join("---\n"),
  );
}
