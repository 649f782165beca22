import { LastritesError, messageOf } from "../../model/errors.ts";
import { isSecret } from "../../model/kinds.ts";
import { copyKindOf } from "../../model/mirror.ts";
import { companionId } from "../../model/mirror/marks.ts";
import { groupKind, keyOf, type Kind, type KubeObject, type Manifest } from "../../model/object.ts";
import { parsePath, type Path } from "../../model/path.ts";
import { formatSelector, isLabelValue, type LabelSelector } from "../../model/selector.ts";
import { binder, parseTemplate, placeholdersOf, render } from "../../model/template.ts";
import type { MirrorOptions } from "./options.ts";

/** Their names must fit in an annotation of the copy. */
const MAX_COMPANIONS = 500;

/** A companion that a source names. */
export interface Need extends Kind {
  namespace: string | undefined;
  name: string;
  /** Unique in the namespace. */
  id: string;
  /** Unique in the cluster. */
  term: string;
}

/** A mirror's options, checked and ready for use. */
export interface Plan {
  name: string;
  source: Kind;
  namespace: string | undefined;
  selector: LabelSelector | undefined;
  copy: Kind;
  omit: Path[];
  shape: ((source: KubeObject) => Manifest) | undefined;
  reportsStatus: boolean;
  createsNamespaces: boolean;
  companionKinds: Kind[];
  /** Throws if they cannot be told, which is not the same as none. */
  needs(source: KubeObject): Need[];
}

export function termOf(namespace: string | undefined, id: string): string {
  return keyOf({ namespace, name: id });
}

/** Throws `InvalidMirror`. */
export function planOf(options: MirrorOptions): Plan {
  try {
    return compile(options);
  } catch (cause) {
    throw new LastritesError("InvalidMirror", `mirror ${options.name}: ${messageOf(cause)}`, { cause });
  }
}

function compile({ name, source, copy, companions = [], missingNamespace }: MirrorOptions): Plan {
  if (!/^[a-z0-9.-]+$/.test(name) || !isLabelValue(name)) {
    throw new Error("its name must be 1 to 63 lower-case letters, digits, - and ., with a letter or digit at each end");
  }
  if (!source.client === !source.kubeconfigSecretRef)
    throw new Error("give source.client or source.kubeconfigSecretRef");
  formatSelector(source.selector);
  const secret = isSecret(source);
  const copyKind = copyKindOf({ source, copy });

  /** What a function throws is shown to users, and one that was given a Secret may quote it. */
  const guarded =
    <T>(what: string, run: (source: KubeObject) => T) =>
    (object: KubeObject) => {
      try {
        return run(object);
      } catch (error) {
        throw new LastritesError("InvalidSource", `cannot ${what}${secret ? "" : `: ${messageOf(error)}`}`);
      }
    };

  const kinds = new Map(
    companions.map(({ apiVersion, kind }) => [groupKind({ apiVersion, kind }), { apiVersion, kind }]),
  );
  const namers = companions.map((companion) => {
    const names = typeof companion.name === "string" ? namesFrom(companion.name, secret) : companion.name;
    return { kind: kinds.get(groupKind(companion))!, names: guarded(`name its ${companion.kind} companions`, names) };
  });
  const omit = (copy?.omit ?? []).map(parsePath);
  const element = omit.findIndex((path) => typeof path.at(-1) !== "string");
  if (element >= 0) throw new Error(`omit takes fields, and ${copy?.omit?.[element]} is an element of a list`);

  return {
    name,
    source: { apiVersion: source.apiVersion, kind: source.kind },
    namespace: source.namespace,
    selector: source.selector,
    copy: copyKind,
    omit,
    shape: copy?.shape && guarded("shape its copy", copy.shape),
    reportsStatus: !omit.some((path) => path.length === 1 && path[0] === "status"),
    createsNamespaces: missingNamespace === "Create",
    companionKinds: [...kinds.values()],
    needs(object) {
      const { namespace } = object.metadata;
      const needs = new Map<string, Need>();
      for (const { kind, names } of namers) {
        for (const one of [names(object)].flat()) {
          if (!one) continue;
          const id = companionId(kind, one);
          needs.set(id, { ...kind, namespace, name: one, id, term: termOf(namespace, id) });
        }
      }
      // That place is the copy's.
      needs.delete(companionId(copyKind, object.metadata.name));
      if (needs.size > MAX_COMPANIONS) {
        throw new LastritesError("InvalidSource", `it names more than ${MAX_COMPANIONS} companions`);
      }
      return [...needs.values()];
    },
  };
}

function namesFrom(text: string, secret: boolean): (source: KubeObject) => (string | undefined)[] {
  const template = parseTemplate(text);
  const placeholders = placeholdersOf(template);
  if (secret && placeholders.some(({ path }) => path[0] !== "metadata")) {
    throw new Error(`${text} would show a Secret's value as a name: only its metadata can name a companion`);
  }
  const bindings = binder(placeholders);
  return (source) => bindings(source).map((binding) => render(template, binding));
}
