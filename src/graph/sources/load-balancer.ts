import { groupKind } from "../../model/object.ts";
import { parsePath, valuesAt } from "../../model/path.ts";
import { textAt } from "./inventories/deployer.ts";
import type { Source } from "../edges.ts";

const ADDRESSES = ["ip", "hostname"].map((field) => parsePath(`.status.loadBalancer.ingress[*].${field}`));

/** A Service of type LoadBalancer gives up its address when it goes. The address of an Ingress is its controller's. */
export const loadBalancer: Source = {
  edges(_, object) {
    if (groupKind(object) !== "Service" || textAt(object, ".spec.type") !== "LoadBalancer") return [];
    const addresses = ADDRESSES.flatMap((path) => valuesAt(object, path)).filter((value) => typeof value === "string");
    return addresses.length > 0 ? [{ type: "givesUp", addresses }] : [];
  },
};
