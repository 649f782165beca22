import { LastritesError, messageOf } from "../../model/errors.ts";
import { isSecret } from "../../model/kinds.ts";
import { copyKindOf } from "../../model/mirror.ts";
import { groupKind, identify, type Kind, type KubeObject, type Ref } from "../../model/object.ts";
import { parsePath } from "../../model/path.ts";
import { parseCondition } from "../../model/rules/condition.ts";
import { isUsableFinalizer } from "../../model/rules/rule.ts";
import { formatSelector, isLabelValue } from "../../model/selector.ts";
import { binder, parseTemplate, placeholdersOf, render } from "../../model/template.ts";
import type { MirrorOptions } from "./options.ts";
import type { SessionVersions } from "./versions.ts";

/** The companions' names must fit in an annotation of the copy. */
const MAX_COMPANIONS = 500;
/** Leaves room for repeated and empty values, and refuses an oversized source before it costs the others time. */
const MAX_PLACEHOLDER_VALUES = 2 * MAX_COMPANIONS;
/** A longer name is no object's, and must reach neither a URL nor the status that all sources share. */
const MAX_NAME = 253;

/** A mirror's options, checked and parsed. */
export type MirrorConfig = ReturnType<typeof parse>;

/** Throws `InvalidMirror`. Without `served`, the kinds keep the versions that the options name. */
export function configOf(options: MirrorOptions, served?: SessionVersions): MirrorConfig {
  try {
    return parse(options, served);
  } catch (cause) {
    throw new LastritesError("InvalidMirror", `mirror ${options.name}: ${messageOf(cause)}`, { cause });
  }
}

const invalid = (problem: string) => new LastritesError("InvalidSource", problem);
const kindOf = ({ apiVersion, kind }: Kind): Kind => ({ apiVersion, kind });

/** Throws `InvalidMirror` for a finalizer that no mirror may remove. */
export function retiredFinalizersOf({
  retiredFinalizers = [],
}: Pick<MirrorOptions, "retiredFinalizers">): readonly string[] {
  const bad = retiredFinalizers.find((name) => !isUsableFinalizer(name));
  if (bad === undefined) return retiredFinalizers;
  const message = `retiredFinalizers: ${JSON.stringify(bad)} is not a valid name, or is Kubernetes' own or ours`;
  throw new LastritesError("InvalidMirror", message);
}

function parse(options: MirrorOptions, served?: SessionVersions) {
  const { name, source, copy, companions = [], missingNamespace } = options;
  if (!/^[a-z0-9.-]+$/.test(name) || !isLabelValue(name)) {
    throw new Error("its name must be 1 to 63 lower-case letters, digits, - and ., with a letter or digit at each end");
  }
  if (!source.client === !source.kubeconfigSecretRef)
    throw new Error("give source.client or source.kubeconfigSecretRef");
  for (const selector of [source.selector, options.adopt]) formatSelector(selector);
  const secret = isSecret(source);
  const copyKind = served?.copy ?? copyKindOf({ source, copy });

  /** Users see what a function throws. If the function was given a Secret, its message may quote a value. */
  const guarded =
    <T>(what: string, run: (source: KubeObject) => T) =>
    (object: KubeObject) => {
      try {
        return run(object);
      } catch (error) {
        throw invalid(`cannot ${what}${secret ? "" : `: ${messageOf(error)}`}`);
      }
    };

  const entries = companions.map((companion, index) => {
    const names = typeof companion.name === "string" ? namesFrom(companion.name, secret) : companion.name;
    const kind = served?.companions.get(groupKind(companion)) ?? kindOf(companion);
    const [required, excluded] = (["if", "ifNot"] as const).map((key) => {
      try {
        return companion[key] && parseCondition(companion[key]);
      } catch (cause) {
        throw new Error(`companions[${index}].${key}: ${messageOf(cause)}`, { cause });
      }
    });
    const applies = (object: KubeObject) => (required?.holds(object) ?? true) && !excluded?.holds(object);
    return { kind, applies, names: guarded(`name its ${companion.kind} companions`, names) };
  });
  const omit = (copy?.omit ?? []).map(parsePath);
  const element = omit.findIndex((path) => typeof path.at(-1) !== "string");
  if (element >= 0) throw new Error(`omit takes fields, and ${copy?.omit?.[element]} is an element of a list`);

  return {
    source: served?.source ?? kindOf(source),
    namespace: source.namespace,
    selector: source.selector,
    copy: copyKind,
    omit,
    retiredFinalizers: retiredFinalizersOf(options),
    shape: copy?.shape && guarded("shape its copy", copy.shape),
    reportsStatus: !omit.some((path) => path.length === 1 && path[0] === "status"),
    createsNamespaces: missingNamespace === "Create",
    /** As `groupKind` names them. */
    companionKinds: new Set(companions.map(groupKind)),
    /** The companions that a source names. Throws if they cannot be worked out, which is not the same as none. */
    companionsOf(object: KubeObject): Ref[] {
      const { namespace } = object.metadata;
      const refs = new Map<string, Ref>();
      // The copy has this kind and name, so no companion can.
      const copyId = identify({ ...object, ...copyKind });
      for (const { kind, names } of entries.filter(({ applies }) => applies(object))) {
        for (const companion of [names(object)].flat()) {
          if (!companion) continue;
          if (companion.length > MAX_NAME)
            throw invalid(`it gives a ${kind.kind} a name of over ${MAX_NAME} characters`);
          const ref = { ...kind, ...(namespace && { namespace }), name: companion };
          if (identify(ref) !== copyId) refs.set(identify(ref), ref);
          if (refs.size > MAX_COMPANIONS) throw invalid(`it names more than ${MAX_COMPANIONS} companions`);
        }
      }
      return [...refs.values()];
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
  return (source) => bindings(source, MAX_PLACEHOLDER_VALUES).map((binding) => render(template, binding));
}
