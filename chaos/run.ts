import { setTimeout } from "node:timers/promises";
import { FAULTS, type FaultKind } from "./faults.ts";
import { Random } from "./random.ts";
import type { Rig } from "./rig.ts";
import { TEARDOWN, Workload } from "./workload.ts";

export interface RunOptions {
  seed: string;
  /** Writes by users that the server accepts. */
  operations: number;
  /** Faults that strike. The first ones are one of each kind. */
  faults: number;
  /** Aborts when no more operations and faults are to start. */
  signal: AbortSignal;
  /** Reset half-open connections before a rest, which saves the minute that an operator takes to notice them. */
  hurry?: boolean;
  onRest?(tally: Tally): void;
}

export interface Tally {
  operations: number;
  faults: Record<string, number>;
  /** How long each rest took. */
  restsMs: number[];
}

const USERS = 8;
const FAULTS_AT_ONCE = 2;
/** For each user. Ahead of the faults they slow down, and do not stop: a fault needs traffic to strike. */
const PACE_MS = { normal: 50, ahead: 400 };
const OPERATIONS_A_ROUND = 10_000;
/** A half-open connection takes up to a minute to notice, and a retry up to half as long again to come round. */
const REST_MS = 120_000;

export const totalOf = (counts: Record<string, number>) => Object.values(counts).reduce((sum, one) => sum + one, 0);

/** Rounds of operations under faults, each followed by a rest, and then the deletion of everything. It ends early if something is stuck. */
export async function run(rig: Rig, options: RunOptions): Promise<Tally> {
  const { seed, signal } = options;
  const workload = new Workload(rig, new Random(`${seed} users`));
  const schedule = new Random(`${seed} faults`);
  const tally: Tally = { operations: 0, faults: {}, restsMs: [] };
  const active = new Set<FaultKind>();
  let started = 0;

  async function strike(): Promise<void> {
    const needs = (fault: FaultKind) => fault.needs ?? fault.name;
    const free = FAULTS.filter((fault) => ![...active].some((other) => needs(other) === needs(fault)));
    const untried = FAULTS.filter(({ name }) => !tally.faults[name]);
    const early = untried.filter((fault) => fault.early && free.includes(fault));
    const choices =
      early.length > 0 ? early : untried.length > 0 ? untried.filter((fault) => free.includes(fault)) : free;
    if (choices.length === 0) return setTimeout(50);
    const fault = schedule.weighted(choices);
    active.add(fault);
    const struck = await fault.strike({ rig, workload, random: new Random(`${seed} fault ${started++}`) });
    active.delete(fault);
    if (struck) tally.faults[fault.name] = (tally.faults[fault.name] ?? 0) + 1;
  }

  /** Goes on until this share of both the operations and the faults is done. */
  async function round(share: number): Promise<void> {
    const wantsFaults = () =>
      totalOf(tally.faults) + active.size < Math.round(options.faults * share) && !signal.aborted;
    const wantsOperations = () => tally.operations < options.operations * share && !signal.aborted;
    const lead = () => tally.operations / options.operations - totalOf(tally.faults) / options.faults;
    const user = async () => {
      while (wantsOperations() || wantsFaults() || active.size > 0) {
        const pace = setTimeout(
          lead() * options.operations > 1000 || !wantsOperations() ? PACE_MS.ahead : PACE_MS.normal,
        );
        const accepted = await workload.step();
        tally.operations += Number(accepted);
        await (accepted ? pace : setTimeout(PACE_MS.normal));
      }
    };
    const saboteur = async () => {
      while (wantsFaults() || active.size > 0) await (wantsFaults() && lead() >= 0 ? strike() : setTimeout(50));
    };
    await Promise.all([...Array.from({ length: USERS }, user), ...Array.from({ length: FAULTS_AT_ONCE }, saboteur)]);
  }

  async function rest(): Promise<boolean> {
    const began = performance.now();
    const reset = () => [rig.member, rig.hub].forEach(({ proxy }) => proxy.reset());
    if (options.hurry) reset();
    await workload.removeRivals();
    // First the operators do all that they can alone. Then users decide what the rules hold for a person.
    const finished = (await rig.rest(REST_MS)) && (await workload.decide(), await rig.rest(REST_MS));
    reset();
    tally.restsMs.push(Math.round(performance.now() - began));
    options.onRest?.(tally);
    return finished;
  }

  await workload.begin();
  if (!(await rest())) return tally;
  const rounds = Math.ceil(options.operations / OPERATIONS_A_ROUND);
  for (let done = 1; done <= rounds && !signal.aborted; done++) {
    await round(done / rounds);
    if (!(await rest())) return tally;
  }
  for (const resources of TEARDOWN) {
    await workload.clear(rig.member, resources);
    if (!(await rest())) return tally;
  }
  return tally;
}
