import type { Graph } from "../../model/graph.ts";
import { isBuiltIn, isSecret } from "../../model/kinds.ts";
import { perGraph } from "../../model/memo.ts";
import { groupOf, keyOf, type KubeObject, type Ref } from "../../model/object.ts";
import { inputsOf } from "../why/mentions.ts";
import { finalizedIn, isGuard } from "./finalized.ts";

/** A Secret with which an object's controller reaches the place that it has to clean up. */
export interface Credentials {
  object: KubeObject;
  secret: Ref;
  /** The field that names it. */
  path: string;
}

const SIGNS_IN = /credential|auth(?!or)|kubeconfig|token|(api|access)key|connection|^\.spec\.secret(Key)?(Ref|Name)/i;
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
  const named = inputsOf(graph, object).filter(
    ({ ref, path }) => isSecret(ref) && SIGNS_IN.test(path) && /^[\w.[\]*]+$/.test(path),
  );
  return [...new Map(named.map(({ ref, path }) => [keyOf(ref), { object, secret: ref, path }])).values()];
}
