import { argumentsFor, kubectlCommand } from "../../graph/commands.ts";
import type { Graph } from "../../model/graph.ts";
import { groupOf, type Ref } from "../../model/object.ts";
import { shellCommand } from "../../model/words.ts";
import type { RepairWrite, RepairStep, RepairWait } from "./step.ts";

/** Spells out steps for a POSIX shell. */
export function commandsFor(graph: Graph) {
  const kubectl = (...words: string[]) => kubectlCommand(graph, ...words);

  function named(ref: Ref): string[] {
    const resource = graph.resource(ref);
    if (!resource || resource.apiVersion === ref.apiVersion) return argumentsFor(graph, ref);
    const type = [resource.plural, ref.apiVersion.split("/").at(-1), groupOf(ref.apiVersion)].join(".");
    return [`${type}/${ref.name}`, ...argumentsFor(graph, ref).slice(1)];
  }

  function ofChange(change: RepairWrite): string {
    const { object } = change;
    switch (change.verb) {
      case "create":
        return `${shellCommand("printf", "%s", JSON.stringify(change.manifest))} | ${kubectl("create", "-f", "-")}`;
      case "delete":
        return kubectl("delete", ...named(object), `--cascade=${change.propagation.toLowerCase()}`, "--wait=false");
      case "patch": {
        const [type, body] = Object.entries(change.patch)[0]!;
        return kubectl("patch", ...named(object), `--type=${type}`, "-p", JSON.stringify(body));
      }
      case "finalize": {
        // The subresource takes only a whole object, so kubectl makes one by patching its own copy.
        const patch = JSON.stringify({ metadata: { uid: object.uid }, spec: { finalizers: change.finalizers } });
        const edited = kubectl(
          "patch",
          ...named(object),
          "--type=merge",
          "-p",
          patch,
          "--dry-run=client",
          "-o",
          "json",
        );
        return `${edited} | ${kubectl("replace", "--raw", `/api/v1/namespaces/${object.name}/finalize`, "-f", "-")}`;
      }
    }
  }

  const ofWait = ({ object }: RepairWait) => kubectl("wait", "--for=delete", ...named(object), "--timeout=1m");

  function ofStep({ changes, waits = [], afterwards = [] }: RepairStep): string[] {
    // A wait is worth a command only where another must not run before it has ended.
    const pause = afterwards.length > 0 ? new Set(waits.map(ofWait)) : [];
    return [...changes.map(ofChange), ...pause, ...afterwards.map(ofChange)];
  }

  return { ofChange, ofStep };
}
