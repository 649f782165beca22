import { isSecret, type Unread } from "../../model/kinds.ts";
import { groupKind, groupOf, type Kind, type KubeObject } from "../../model/object.ts";
import { FIELDS } from "./fields.ts";
import type { ProfileNeeds } from "./profile-needs.ts";
import type { ListRequest } from "./reader.ts";
import { needsDetail, redact } from "./redact.ts";
import { ruleNeeds, type RuleNeeds } from "./rule-fields.ts";

/** How much of each kind a snapshot has to read and keep. That grows as rules, profiles and guarded objects are found. */
export class SnapshotNeeds {
  needs: RuleNeeds = ruleNeeds([]);
  /** API groups whose objects are all read with their references. */
  readonly users = new Set<string>();
  readonly profiles: ProfileNeeds;

  constructor(profiles: ProfileNeeds) {
    this.profiles = profiles;
  }

  /** Fields that rules and profiles read, and that no snapshot may hold. */
  get withheld(): Unread[] {
    return [...this.needs.withheld, ...this.profiles.withheld];
  }

  /** How much to read of every object of the kind. With `metadata`, `needsBody` can ask for more of single objects. */
  detailOf(kind: Kind): ListRequest["detail"] {
    if (isSecret(kind)) return "typed";
    const hasFields = Object.hasOwn(FIELDS, groupKind(kind)) || this.needs.fields.has(groupKind(kind));
    return hasFields || this.users.has(groupOf(kind.apiVersion)) || this.profiles.readsBodies(kind)
      ? "full"
      : "metadata";
  }

  needsBody(object: KubeObject): boolean {
    return needsDetail(object) || this.profiles.readsBody(object);
  }

  /** The copy of an object that the snapshot keeps. */
  redact(object: KubeObject): KubeObject {
    const extra = [this.needs.fields.get(groupKind(object)), this.profiles.shapeFor(object)];
    return redact(object, extra, this.users.has(groupOf(object.apiVersion)));
  }
}
