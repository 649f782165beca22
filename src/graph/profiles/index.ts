// Applies DeletionProfiles to a cluster. `profile-set.ts` finds the profile for an object and a finalizer, `select.ts`
// finds the objects that an entry names, and `behaviour.ts` puts these together for one object.
export { behavioursOf, behaviourUnder, type Behaviour } from "./behaviour.ts";
export { profilesIn, ProfileSet, withCatalog } from "./profile-set.ts";
