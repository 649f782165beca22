// The control planes of one vitest worker. Test files borrow them in turn, and they end with the worker's process.
import { type ControlPlane, startControlPlane } from "../../src/testing/index.ts";
import { recordCleanState } from "./reset.ts";

interface PooledPlane {
  plane: ControlPlane;
  reset(): Promise<void>;
}

const idle: PooledPlane[] = [];

/**
 * A control plane in the state of a new one, for the caller alone until `stop()` gives it back.
 * etcd and the API server are reused. The controller manager is always new, since it remembers kinds and back-offs.
 */
export async function borrowControlPlane(controllerManager = true): Promise<ControlPlane> {
  const pooled = (await takeIdle()) ?? (await startPooled());
  const { plane } = pooled;
  const borrowedAt = Date.now();
  if (controllerManager) await plane.restartControllerManager();
  let returned: Promise<unknown> | undefined;
  return {
    ...plane,
    // An earlier borrower's watch is logged again when it ends, which can be after the reset.
    auditLog: async () =>
      (await plane.auditLog()).filter((entry) => Date.parse(entry.requestReceivedTimestamp) > borrowedAt),
    async stop() {
      await (returned ??= plane.stopControllerManager().then(() => idle.push(pooled)));
    },
  };
}

/** Resets on borrowing and not on return, so that a run of a single file never pays for a reset. */
async function takeIdle(): Promise<PooledPlane | undefined> {
  const pooled = idle.pop();
  try {
    await pooled?.reset();
    return pooled;
  } catch (error) {
    console.warn("A used control plane could not be reset, so a new one replaces it.", error);
    await pooled?.plane.stop();
    return undefined;
  }
}

async function startPooled(): Promise<PooledPlane> {
  // The workers already keep every core busy, and on one thread these programs use a fifth less CPU.
  const plane = await startControlPlane({ controllerManager: false, env: { GOMAXPROCS: "1" } });
  return { plane, reset: await recordCleanState(plane) };
}
