import { setTimeout } from "node:timers/promises";
import { spawnProgram, type Running } from "../test/support/cli.ts";

const LEASE_SECONDS = { least: 4, most: 30 };

/** Operators that are started again whenever they end, as a Deployment's would be. */
export class Operators {
  readonly crashes: string[] = [];
  /** The output of those that have ended. */
  readonly logs: string[] = [];
  /** How many have ended of their own accord, having lost the Lease. */
  deposed = 0;
  /**
   * Short, so that a standby takes over soon. A busy machine cannot renew such a Lease in time, so it grows whenever
   * one is lost for no fault of the run's, and shrinks again with each kill.
   */
  leaseSeconds = LEASE_SECONDS.least;
  /** Until when the loss of a Lease can be put down to a fault. */
  #excusedUntil = 0;
  #disturbances = 0;
  readonly #running = new Set<Running>();
  readonly #killed = new WeakSet<Running>();
  #supervisors: Promise<void>[] = [];
  #wanted = false;
  /** Faults that keep every operator down. */
  #outages = 0;

  start(program: string, kubeconfigs: string[], flags: string[] = []): void {
    this.#wanted = true;
    this.#supervisors = kubeconfigs.map((kubeconfig) => this.#supervise([program, "operator", ...flags], kubeconfig));
  }

  /** The one that was last to say that it leads, if it is still running. */
  get leader(): Running | undefined {
    const since = ({ output }: Running) => /"time":"?([^,"]+)[^\n]*"msg":"started"/.exec(output)?.[1] ?? "";
    return [...this.#running].filter(since).sort((a, b) => since(b).localeCompare(since(a)))[0];
  }

  async kill(operator: Running): Promise<void> {
    if (!this.#killed.has(operator)) this.leaseSeconds = Math.max(this.leaseSeconds - 1, LEASE_SECONDS.least);
    this.#killed.add(operator);
    await operator.kill("SIGKILL");
  }

  /** Runs a fault that may well cost the leader its Lease. */
  async disturb<T>(fault: () => Promise<T>): Promise<T> {
    this.#disturbances++;
    const result = await fault();
    this.#disturbances--;
    this.#excusedUntil = performance.now() + 1000 * this.leaseSeconds;
    return result;
  }

  /** Kills every operator, and starts none until the fault is over. */
  async whileDown<T>(fault: () => Promise<T>): Promise<T> {
    this.#outages++;
    try {
      await Promise.all([...this.#running].map((one) => this.kill(one)));
      return await fault();
    } finally {
      this.#outages--;
    }
  }

  async stop(): Promise<void> {
    this.#wanted = false;
    await Promise.all([...[...this.#running].map((one) => this.kill(one)), ...this.#supervisors]);
  }

  #onDeposed(): void {
    this.deposed++;
    if (this.#disturbances > 0 || performance.now() < this.#excusedUntil) return;
    this.leaseSeconds = Math.min(this.leaseSeconds * 2, LEASE_SECONDS.most);
  }

  async #supervise(args: string[], kubeconfig: string): Promise<void> {
    while (this.#wanted) {
      const operator = spawnProgram(process.execPath, [...args, `--lease-duration=${this.leaseSeconds}`], {
        kubeconfig,
      });
      this.#running.add(operator);
      const { code } = await operator.exited;
      this.#running.delete(operator);
      this.logs.push(operator.output);
      if (code !== null && operator.output.includes('"code":"LeadershipLost"')) this.#onDeposed();
      else if (code !== null || !this.#killed.has(operator))
        this.crashes.push(`an operator ended by itself: ${operator.output.slice(-2000)}`);
      do await setTimeout(100);
      while (this.#outages > 0 && this.#wanted);
    }
  }
}
