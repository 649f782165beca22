// A DeletionProfile says what someone else's controller does when one of its objects is deleted. `spec.ts` has its
// fields, `schema.ts` checks their shape, and `profile.ts` parses them. src/graph/profiles applies them to a cluster.
export { ProfileFault } from "./fault.ts";
export {
  describesKind,
  finalizersDescribedBy,
  parseProfile,
  type ProfileEntry,
  type Pause,
  type Profile,
} from "./profile.ts";
export { groupPattern, type Related } from "./related.ts";
export { checkProfile } from "./schema.ts";
export { PROFILE_ANNOTATION, type DeletionProfile, type ProfileSpec } from "./spec.ts";
export { fitsWildcard } from "./wildcard.ts";
