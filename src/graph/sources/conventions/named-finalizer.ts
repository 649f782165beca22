import { isSameProduct } from "../../../model/conventions.ts";
import { isBuiltIn } from "../../../model/kinds.ts";
import { describe, groupOf } from "../../../model/object.ts";
import { lacks, type Hold, type Source } from "../../edges.ts";
import { waitForUsers } from "../../evidence/dependencies.ts";
import { resourceCalled } from "../../evidence/mentions.ts";

/** `KIND.NAME`, `DOMAIN/KIND.NAME`, `DOMAIN/KIND-NAME` and `KIND.DOMAIN/NAME`. A name with a dot would be a domain. */
const SPELLINGS = [
  /^(?:[^/]+\/)?([a-z\d]+)\.([a-z\d-]+)$/,
  /^[^/]+\/([a-z\d]+)-([a-z\d-]+)$/,
  /^([a-z\d]+)\.[^/]+\/([a-z\d-]+)$/,
];
/** These words describe a finalizer's work or end a domain, and name no object. */
const NOT_A_NAME = /finaliz|protect|clean|delet|in-?use|controller|operator|^(io|com|org|net|dev|sh)$/;

/**
 * Some controllers put a finalizer on an object, and name the finalizer after a user of that object. The controller
 * removes the finalizer only while it reconciles that user, so the finalizer stays for ever if the user goes first.
 */
export const namedFinalizer = {
  cleanup(graph, object, finalizer): Hold[] {
    if (isBuiltIn(object)) return [];
    return SPELLINGS.flatMap((spelling, index): Hold[] => {
      const [, word = "", name] = spelling.exec(finalizer) ?? [];
      const resource = name && !NOT_A_NAME.test(name) ? resourceCalled(graph, word, object) : undefined;
      if (!name || !resource || resource.kind === object.kind) return [];
      const { apiVersion, kind, namespaced } = resource;
      const namespace = namespaced ? object.metadata.namespace : undefined;
      if (!isSameProduct(groupOf(apiVersion), groupOf(object.apiVersion)) || (namespaced && !namespace)) return [];
      const ref = { apiVersion, kind, ...(namespace && { namespace }), name };
      const user = graph.find(ref);
      const evidence = `finalizer ${finalizer} is named after ${describe(ref)}`;
      if (user) return waitForUsers(graph, object, [user], evidence);
      // Ordinary finalizers, such as `example.com/backup-retention`, have the other spellings too.
      if (index > 0 || !graph.isComplete(ref, namespace)) return [];
      return [
        lacks({
          code: "DependencyMissing",
          confidence: "likely",
          culprit: ref,
          summary: `its finalizer stands for ${describe(ref)}, which has gone without taking it off`,
          evidence: [evidence],
          remedy: "Waiting will not help. Remove this one finalizer, since the object that it stood for is gone.",
          forcing: `probably nothing, since ${describe(ref)} is gone`,
        }),
      ];
    });
  },
} satisfies Source;
