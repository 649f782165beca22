import { cyclesIn } from "../../model/cycles.ts";

/** Something that happens in a delete, such as an object going, and the events that must not happen after it. */
export class DeleteEvent {
  /** Each earlier event, and by how many levels it has to be earlier. 0 means "no later". */
  readonly follows: [earlier: DeleteEvent, gap: number][] = [];
  /** -1 until it is assigned. */
  level = -1;

  after(earlier: DeleteEvent, gap = 0): void {
    this.follows.push([earlier, gap]);
  }
}

/**
 * Gives these events, and all that they follow, the lowest level from `floor` up that keeps every gap. Events in a
 * cycle share a level, and an event that has a level keeps it. Returns the highest level that it assigned.
 */
export function assignLevels(events: readonly DeleteEvent[], floor: number): number {
  const isUnassigned = ({ level }: DeleteEvent) => level < 0;
  // With an edge to itself, every event is in a cycle. Each cycle is found after the cycles that it follows.
  const edgesOf = (event: DeleteEvent) => [event, ...event.follows.map(([earlier]) => earlier).filter(isUnassigned)];
  let highest = floor;
  for (const cycle of cyclesIn(events.filter(isUnassigned), edgesOf)) {
    const level = cycle
      .flatMap(({ follows }) => follows)
      .reduce((least, [earlier, gap]) => (isUnassigned(earlier) ? least : Math.max(least, earlier.level + gap)), floor);
    for (const event of cycle) event.level = level;
    highest = Math.max(highest, level);
  }
  return highest;
}
