// `lastrites/testing`: a real control plane on loopback, a proxy that injects faults in front of it, and `waitFor`.
// programs/ finds or installs etcd and the Kubernetes servers, and proxy/ holds the fault proxy.
export type { AuditEntry } from "./audit.ts";
export type { KeyPair } from "./certificates.ts";
export { type ControlPlane, type ControlPlaneOptions, startControlPlane } from "./control-plane.ts";
export type { KubeconfigOptions } from "./kubeconfig.ts";
export type { ProgramOptions } from "./programs/find.ts";
export type { Fault, FaultSchedule } from "./proxy/faults.ts";
export { type FaultProxy, type FaultProxyOptions, type RequestHook, startFaultProxy } from "./proxy/proxy.ts";
export type { ProxiedRequest, RequestMatch } from "./proxy/request.ts";
export type { FailureReply } from "./proxy/status.ts";
export type { WatchEvent, WatchPause } from "./proxy/watches.ts";
export { type Truthy, waitFor, type WaitOptions } from "./wait-for.ts";
