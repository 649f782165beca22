// Archives: whole copies of what a deletion takes, Secret values included, in files that only the user can read.
// `undo` writes one from the cluster's history, and the executor writes one before a command deletes anything.
export { Archiver, type Deletion } from "./archiver.ts";
export { clusterOf, isSameCluster } from "./cluster.ts";
export { archivedEntries } from "./entries.ts";
export { ArchiveFolder, type ListedArchive } from "./folder.ts";
export { readArchive, type Archive, type ArchiveEntry } from "./format.ts";
