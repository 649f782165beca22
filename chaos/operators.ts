import { setTimeout } from "node:timers/promises";
import { spawnProgram, type Running } from "../test/support/cli.ts";

export const LEASE_SECONDS = 4;

/** Operators that are started again whenever they end, as a Deployment's would be. */
export class Operators {
  readonly crashes: string[] = [];
  /** The output of those that have ended. */
  readonly logs: string[] = [];
  /** How many have ended of their own accord, having lost the Lease. */
  deposed = 0;
  readonly #running = new Set<Running>();
  readonly #killed = new WeakSet<Running>();
  #supervisors: Promise<void>[] = [];
  #wanted = false;

  start(program: string, kubeconfigs: string[], flags = [`--lease-duration=${LEASE_SECONDS}`]): void {
    this.#wanted = true;
    this.#supervisors = kubeconfigs.map((kubeconfig) => this.#supervise([program, "operator", ...flags], kubeconfig));
  }

  /** The one that was last to say that it leads, if it is still running. */
  get leader(): Running | undefined {
    const since = ({ output }: Running) => /"time":"?([^,"]+)[^\n]*"msg":"started"/.exec(output)?.[1] ?? "";
    return [...this.#running].filter(since).sort((a, b) => since(b).localeCompare(since(a)))[0];
  }

  async kill(operator: Running): Promise<void> {
    this.#killed.add(operator);
    await operator.kill("SIGKILL");
  }

  async stop(): Promise<void> {
    this.#wanted = false;
    await Promise.all([...[...this.#running].map((one) => this.kill(one)), ...this.#supervisors]);
  }

  async #supervise(args: string[], kubeconfig: string): Promise<void> {
    while (this.#wanted) {
      const operator = spawnProgram(process.execPath, args, { kubeconfig });
      this.#running.add(operator);
      const { code } = await operator.exited;
      this.#running.delete(operator);
      this.logs.push(operator.output);
      if (code !== null && operator.output.includes('"code":"LeadershipLost"')) this.deposed++;
      else if (code !== null || !this.#killed.has(operator))
        this.crashes.push(`an operator ended by itself: ${operator.output.slice(-2000)}`);
      await setTimeout(100);
    }
  }
}
