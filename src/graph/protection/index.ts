// What a Protection with `onDelete: Refuse` covers. takers.ts follows "takes" one step backward, cover.ts walks from the
// targets to the top, and listing.ts turns the result into the list of the admission policy. The operator writes that
// list, and sources/protections.ts tells the analyses of it.
export { coverIn, coverOf, type Cover } from "./cover.ts";
export { isTarget, protectionsIn } from "./in-graph.ts";
export { entriesOf, nextListing, weakens } from "./listing.ts";
export { fieldsReadOf } from "./takers.ts";
