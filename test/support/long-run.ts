// What the scripts for long seeded runs share: their arguments, and running the seeds in batches.
import { cleanup } from "./cli.ts";

export function exitWithUsage(usage: string): never {
  console.error(`usage: ${usage}`);
  process.exit(1);
}

/** The seeds that the arguments `[count] [first seed]` ask for. */
export function seedsFrom(words: string[], defaultCount: number, usage: string): number[] {
  const [count = defaultCount, first = 1] = words.map(Number);
  if (![count, first].every((number) => Number.isSafeInteger(number) && number > 0)) exitWithUsage(usage);
  return Array.from({ length: count }, (_, n) => first + n);
}

interface Batches<Trial> {
  size: number;
  run(seeds: number[]): Promise<Trial[]>;
  /** An account of each trial that failed. */
  failures(trials: Trial[]): string[];
}

/** Prints failures and progress after each batch, and sets the exit code to 1 if a trial failed. */
export async function runInBatches<Trial>(seeds: number[], batches: Batches<Trial>): Promise<Trial[]> {
  const trials: Trial[] = [];
  try {
    for (let start = 0; start < seeds.length; start += batches.size) {
      const batch = await batches.run(seeds.slice(start, start + batches.size));
      for (const failure of batches.failures(batch)) {
        console.log(failure);
        process.exitCode = 1;
      }
      trials.push(...batch);
      console.error(`${trials.length} of ${seeds.length} seeds`);
    }
  } finally {
    await cleanup();
  }
  return trials;
}
