// The field names that operators commonly use. Snapshots keep these fields, and the sources of edges read them.
import { groupOf, isRecord, type KubeObject } from "./object.ts";
import { childAt, elementsOf, textOf } from "./path.ts";

/** Fields of a spec that say whether the cleanup destroys what the object stands for. */
export const POLICY_FIELDS = ["deletionPolicy", "deletePolicy", "reclaimPolicy", "terminationPolicy", "prune"];

/** Fields of a spec that tell the controller to leave the object alone. */
export const PAUSE_FIELDS = ["suspend", "suspended", "paused", "pause"];
export const PAUSE_ANNOTATION = /\/(reconcil(e|iation)-)?(paused?|suspend(ed)?)$/;

/** Fields of a status that list the objects which the controller has applied. */
export const INVENTORY_FIELDS = ["inventory", "resources", "managedResources", "appliedResources", "children"];

interface InventoryEntry {
  /** The field of the status that holds the entry. */
  field: string;
  /** Undefined if the entry does not say. */
  group: string | undefined;
  kind: string;
  namespace: string | undefined;
  name: string;
}

/** The objects that the status lists, each as a map with `kind` and `name`, or with an `id` of `namespace_name_group_kind`. */
export function inventoryEntries(object: KubeObject): InventoryEntry[] {
  const status = childAt(object, "status");
  return INVENTORY_FIELDS.flatMap((field) => {
    const list = childAt(status, field);
    return elementsOf(childAt(list, "entries") ?? list).flatMap((entry) => {
      const text = (key: string) => textOf(childAt(entry, key)) || undefined;
      const id = /^([^_]*)_(.+)_([^_]*)_([A-Z][^_]*)$/.exec(text("id") ?? "");
      const apiVersion = text("apiVersion");
      const group = id?.[3] ?? text("group") ?? text("apiGroup") ?? (apiVersion && groupOf(apiVersion));
      // An id spells the colon of an RBAC name as two underscores.
      const [kind, name] = id ? [id[4], id[2]!.replaceAll("__", ":")] : [text("kind"), text("name")];
      return kind && name ? { field, group, kind, namespace: (id?.[1] ?? text("namespace")) || undefined, name } : [];
    });
  });
}

/** Words that show what a controller's message is about. */
export const ABOUT_DELETION = /delet|terminat|finaliz|clean|destroy|uninstall|remov|detach|kill|drain/i;
export const ABOUT_WAITING =
  /\b(a?wait(s|ing|ed)?|pending|in progress|draining|not (ready )?yet|in ?use|used by|still being)\b/i;
export const ABOUT_FAILURE =
  /err|fail|cannot|can't|could not|couldn't|unable|denied|forbidden|refused|not ?found|missing|unauthori|timed? ?out|invalid|stalled|does not exist|unreachable|unavailable|expired|exceeded|no such|conflict|rejected|not allowed|(status|code|http)[ :=]*[45]\d\d/i;
export const ABOUT_OBSTACLE = /in ?use|not ?empty|protect|depend|locked|still (has|contains|holds|exists?)/i;

const MESSAGE_FIELD = /(^m|M)essages?$|(^e|E)rrors?$|(^r|R)eason$|(^w|W)arnings?$/;
/** Parts of a status that hold credentials, a program's output, a copy of other state, or the past. */
const NOT_A_REPORT =
  /passw|token|secret|key$|credential|cert|config|script|values|manifest|output|atProvider|history|^last(Applied|Handled)/i;
const MAX_DEPTH = 4;
const MAX_ELEMENTS = 10;

/**
 * A copy of a status with only the controller's messages, each passed through `clean`. A message is the text of a field
 * such as `errorMessage`, or one sentence under any other name that speaks of a deletion, a wait or a failure.
 */
export function messagesIn(value: unknown, clean: (text: string) => string, field = "", depth = 0): unknown {
  if (typeof value === "string") return isMessage(field, value) ? clean(value) : undefined;
  if (depth > MAX_DEPTH) return undefined;
  if (Array.isArray(value)) {
    const elements = value.map((one, i) => (i < MAX_ELEMENTS ? messagesIn(one, clean, field, depth + 1) : undefined));
    return elements.some(Boolean) ? elements.map((element) => element ?? {}) : undefined;
  }
  const kept = Object.entries(isRecord(value) ? value : {}).flatMap(([key, child]) => {
    const readElsewhere = depth === 0 && (key === "conditions" || INVENTORY_FIELDS.includes(key));
    const found = !readElsewhere && !NOT_A_REPORT.test(key) && messagesIn(child, clean, key, depth + 1);
    return found ? [[key, found] as const] : [];
  });
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

function isMessage(field: string, text: string): boolean {
  if (MESSAGE_FIELD.test(field)) return true;
  const isSentence = text.length <= 500 && /^[A-Za-z\d]\S* \S+ .+$/.test(text);
  return isSentence && [ABOUT_DELETION, ABOUT_WAITING, ABOUT_FAILURE, ABOUT_OBSTACLE].some((words) => words.test(text));
}

/** The API groups and label keys of one product end alike: `gateway.example.com` and `routes.example.com`. */
export function isSameProduct(domain: string, other: string): boolean {
  const productOf = (name: string) => name.split(".").slice(-2).join(".");
  return productOf(domain) === productOf(other);
}
