// Children are the objects that a controller creates for an owner. A near child gets an ownerReference, and the garbage
// collector deletes it. A far child, in another namespace or in none, is labelled and deleted under the owner's finalizer.
// `sync.ts` applies and prunes children, `delete.ts` deletes far ones, and both check the owner through a `ChildrenPass`.
// A manager's controller finds children in a `ChildCache`; the functions of `standalone.ts` list them from the server.
export { ChildCache } from "./cache.ts";
export { recordOf } from "./child-kinds.ts";
export { deleteFar, recordOrphaning } from "./delete.ts";
export { controllerId } from "./marks.ts";
export { ChildrenPass } from "./pass.ts";
export { RetiredChildWatcher, type RetiredChildren } from "./retired.ts";
export { checkSync, sync, type ChildList, type Children, type SyncChildrenOptions } from "./sync.ts";
