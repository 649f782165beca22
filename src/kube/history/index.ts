// Reads the cluster's past, with GET requests only. The API server has two records of it:
// its watch cache replays the latest changes of each kind (replay.ts), and etcd serves any list as it was at a revision
// that has not been compacted (revisions.ts). `History` joins the two into a timeline for each object that changed.
export { History } from "./history.ts";
export { readObjects } from "./objects.ts";
