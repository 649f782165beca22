/** Something that happens in a delete, and what must not happen after it. */
export class Moment {
  /** Each with how many levels earlier it has to be: 0 is "no later". */
  readonly follows: [earlier: Moment, gap: number][] = [];
  level = -1;
  index = -1;
  low = -1;

  after(earlier: Moment, gap = 0): void {
    this.follows.push([earlier, gap]);
  }
}

/**
 * Gives each of these moments, and all that they follow, the lowest level from `floor` up that keeps every gap.
 * Moments in a cycle share a level, and one that has a level keeps it. Gives the highest level that it set.
 * This is Tarjan's search for strongly connected components, with a stack of its own since chains can be long.
 */
export function assignLevels(moments: Iterable<Moment>, floor: number): number {
  let highest = floor;
  let next = 0;
  const open: Moment[] = [];
  const path: { moment: Moment; edge: number }[] = [];
  const enter = (moment: Moment) => {
    moment.index = moment.low = next++;
    open.push(moment);
    path.push({ moment, edge: 0 });
  };
  for (const start of moments) {
    if (start.index < 0) enter(start);
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const { moment } = top;
      const [earlier] = moment.follows[top.edge] ?? [];
      if (earlier && earlier.index < 0) enter(earlier);
      else if (earlier) {
        if (earlier.level < 0) moment.low = Math.min(moment.low, earlier.low);
        top.edge++;
      } else {
        path.pop();
        if (moment.low < moment.index) continue;
        const cycle = open.splice(open.lastIndexOf(moment));
        const level = cycle
          .flatMap(({ follows }) => follows)
          .reduce((least, [other, gap]) => (other.level < 0 ? least : Math.max(least, other.level + gap)), floor);
        for (const member of cycle) member.level = level;
        highest = Math.max(highest, level);
      }
    }
  }
  return highest;
}
