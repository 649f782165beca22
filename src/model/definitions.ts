import type { ServiceReference } from "./admission.ts";
import { conditionOf } from "./conditions.ts";
import type { Graph } from "./graph.ts";
import { CRD, resourceName } from "./kinds.ts";
import type { Kind, KubeObject, Stored } from "./object.ts";

export interface DefinitionShape {
  spec?: {
    group?: string;
    names?: { kind?: string };
    versions?: { name?: string; served?: boolean; storage?: boolean }[];
    conversion?: { strategy?: string; webhook?: { clientConfig?: { service?: ServiceReference } } };
  };
}
export type Definition = Stored<DefinitionShape>;

/** The CustomResourceDefinition of a kind, if the snapshot has it. */
export function definitionOf(graph: Graph, kind: Kind): KubeObject | undefined {
  const resource = graph.ofKind(CRD).length > 0 ? graph.resource(kind) : undefined;
  return resource && graph.find({ ...CRD, name: resourceName(resource) });
}

/** The kind that a CRD defines, in its storage version. */
export function kindDefinedBy({ spec }: Definition): Kind {
  const version = spec?.versions?.find(({ storage }) => storage)?.name;
  return { apiVersion: `${spec?.group}/${version}`, kind: spec?.names?.kind ?? "" };
}

/** Whether the server rejected this CRD's names. The CRD then has no instances: the objects of its kind are another CRD's. */
export function isRejected(definition: KubeObject): boolean {
  const established = conditionOf(definition, "Established")?.status;
  return established !== "True" && conditionOf(definition, "NamesAccepted")?.status === "False";
}

export function instancesOf(graph: Graph, definition: KubeObject): readonly KubeObject[] {
  return isRejected(definition) ? [] : graph.ofKind(kindDefinedBy(definition));
}
