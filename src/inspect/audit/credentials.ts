import type { Graph } from "../../model/graph.ts";
import { isSecret } from "../../model/kinds.ts";
import { perGraph } from "../../model/memo.ts";
import { groupOf, isRecord, type KubeObject, type Ref } from "../../model/object.ts";
import { childAt } from "../../model/path.ts";
import { isBuiltIn } from "../controllers/names.ts";
import { referencesOf } from "../why/mentions.ts";
import { finalizedIn, isGuard } from "./finalized.ts";

/** A Secret with which an object's controller reaches the place that it has to clean up. */
export interface Credentials {
  object: KubeObject;
  secret: Ref;
  /** The field that names it. */
  path: string;
}

const SIGNS_IN = /credential|auth(?!or)|kubeconfig|token|(api|access)key|connection|^\.spec\.secret(Key)?(Ref|Name)/i;
/** Secrets that the controller writes, and those that only the pods that it starts read. */
const OTHERWISE = /write|publish|output|target|template|\.env|volumes|pull/i;
/** These fetch or send with their Secrets, and clean up without them. */
const CLEAN_UP_LOCALLY = /^(source|image|notification)\.toolkit\.fluxcd\.io$/;

export const credentialsIn = perGraph((graph): Credentials[] => {
  const cleaned = finalizedIn(graph).filter(
    ({ object, finalizer }) =>
      !isBuiltIn(object) && !isGuard(finalizer) && !CLEAN_UP_LOCALLY.test(groupOf(object.apiVersion)),
  );
  return [...new Set(cleaned.map(({ object }) => object))].flatMap((object) => credentialsOf(graph, object));
});

function credentialsOf(graph: Graph, object: KubeObject): Credentials[] {
  const secrets = new Map(
    referencesOf(graph, object)
      .filter(isSecret)
      .map((ref) => [ref.name, ref]),
  );
  if (secrets.size === 0) return [];
  const found = new Map<Ref, Credentials>();
  for (const [path, name] of textsIn(childAt(object, "spec"), ".spec")) {
    const secret = secrets.get(name);
    const fits = /(\.name|Name|Ref)$/.test(path) && SIGNS_IN.test(path) && !OTHERWISE.test(path);
    if (secret && fits) found.set(secret, { object, secret, path });
  }
  return [...found.values()];
}

function* textsIn(value: unknown, path: string): Generator<[path: string, text: string]> {
  if (typeof value === "string") yield [path, value];
  else if (Array.isArray(value)) for (const element of value) yield* textsIn(element, `${path}[*]`);
  else if (isRecord(value)) {
    for (const [field, child] of Object.entries(value))
      if (/^\w+$/.test(field)) yield* textsIn(child, `${path}.${field}`);
  }
}
