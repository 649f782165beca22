// oxlint-disable-next-line no-restricted-imports -- Address arithmetic only: no I/O.
import { BlockList, isIP, isIPv6 } from "node:net";
import { SERVICE } from "../../model/admission.ts";
import { defineKind, groupKind, type Stored } from "../../model/object.ts";
import type { Source } from "../edges.ts";
import { guardedFor } from "../guards.ts";

interface RangeShape {
  spec?: { cidrs?: string[] };
}
const SERVICE_CIDR = defineKind<RangeShape>("networking.k8s.io/v1", "ServiceCIDR");
const IP_ADDRESS = defineKind<{ spec?: { parentRef?: { resource?: string; namespace?: string; name?: string } } }>(
  "networking.k8s.io/v1",
  "IPAddress",
);

/** A ServiceCIDR stays while a Service has an address in it that no other ServiceCIDR contains. */
export const serviceCidr: Source = {
  reads: {
    [groupKind(SERVICE_CIDR)]: [".spec.cidrs[*]"],
    [groupKind(IP_ADDRESS)]: ["resource", "namespace", "name"].map((key) => `.spec.parentRef.${key}`),
  },

  finalizer(graph, range, finalizer) {
    if (finalizer !== "networking.k8s.io/service-cidr-finalizer") return [];
    const isInside = containedIn([range]);
    const isCovered = containedIn(graph.ofKind(SERVICE_CIDR).filter((other) => other !== range));
    const users = graph.ofKind(IP_ADDRESS).flatMap((address) => {
      const { name, labels } = address.metadata;
      const allocated = labels?.["ipaddress.kubernetes.io/managed-by"] === "ipallocator.k8s.io";
      if (!allocated || !isInside(name) || isCovered(name)) return [];
      // The API server releases the address when the Service goes.
      const parent = address.spec?.parentRef;
      const service = parent?.resource === "services" && {
        ...SERVICE,
        namespace: parent.namespace,
        name: parent.name ?? "",
      };
      return (service && graph.find(service)) || address;
    });
    return guardedFor(graph, range, [...new Set(users)], "has an address that only this range contains");
  },
};

function containedIn(ranges: readonly Stored<RangeShape>[]): (address: string) => boolean {
  const familyOf = (address: string) => (isIPv6(address) ? "ipv6" : "ipv4");
  const subnets = new BlockList();
  for (const cidr of ranges.flatMap(({ spec }) => spec?.cidrs ?? [])) {
    const [address = "", prefix] = cidr.split("/");
    const bits = Number(prefix);
    // A manifest has passed no validation.
    if (isIP(address) && Number.isInteger(bits) && bits >= 0 && bits <= (isIPv6(address) ? 128 : 32)) {
      subnets.addSubnet(address, bits, familyOf(address));
    }
  }
  return (address) => subnets.check(address, familyOf(address));
}
