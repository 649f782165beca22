export type { AuditEntry } from "./audit.ts";
export { type ControlPlane, type ControlPlaneOptions, startControlPlane } from "./control-plane.ts";
export type { RequestMatch, ProxiedRequest } from "./proxy/request.ts";
export type { Fault } from "./proxy/faults.ts";
export { type FaultProxy, startFaultProxy } from "./proxy/proxy.ts";
export { waitFor } from "./wait-for.ts";
