// Which boxes to draw. A layout of thousands is slow and unreadable, so siblings that are alike share one box.

/** More siblings than this share a box, if they have the same kind, states and group. */
const ALIKE = 4;
const MOST_ROOTS = 60;
/** Past this many boxes below one parent, its children share boxes across groups. */
const WIDEST = 30;
/** Boxes open by themselves until there are this many, or twice as many on the way to a problem. */
const COMFORTABLE = 40;
const MOST = 300;
const DEEPEST = 30;

globalThis.View = class View {
  constructor({ nodes, edges }) {
    this.nodes = nodes;
    this.outgoing = nodes.map(() => []);
    this.incoming = nodes.map(() => []);
    for (const [from, to, label] of edges) {
      this.outgoing[from].push({ node: to, label });
      this.incoming[to].push({ node: from, label });
    }
    // Whatever no source reaches is on a cycle or below one, and needs a root of its own.
    const all = [...nodes.keys()];
    this.parents = new Map();
    this.sources = [];
    this.#reach(all.filter((node) => this.incoming[node].length === 0));
    for (const node of all) if (!this.parents.has(node)) this.#reach([node]);
    this.leadsToProblem = new Set(all.filter((node) => nodes[node].tone === "bad"));
    for (const node of this.leadsToProblem) this.leadsToProblem.add(this.parents.get(node) ?? node);
    this.reset();
  }

  #reach(queue) {
    for (const node of queue) {
      this.sources.push(node);
      this.parents.set(node, undefined);
    }
    for (const from of queue) {
      for (const { node } of this.outgoing[from]) {
        if (this.parents.has(node)) continue;
        this.parents.set(node, from);
        queue.push(node);
      }
    }
  }

  reset() {
    this.roots = this.sources;
    this.open = new Map();
    this.unstacked = new Set();
  }

  /** Makes sure that this node gets a box. Far down a chain, the view starts a little above it. */
  reveal(node) {
    const path = [];
    for (let at = node; at !== undefined && path.length < DEEPEST; at = this.parents.get(at)) path.push(at);
    const force = () => {
      for (const at of path) this.unstacked.add(at);
      for (const at of path.slice(1)) this.open.set(`${at}`, true);
      return this.boxes().boxes.some((box) => box.key === `${node}`);
    };
    this.roots = this.parents.get(path.at(-1)) === undefined ? this.sources : [path.at(-1)];
    if (force()) return;
    this.reset();
    this.roots = [path.at(-1)];
    if (!force()) this.roots = [node];
  }

  /** Sorts siblings into the boxes that they get, with the problems first. */
  #stack(parentKey, siblings, byGroup) {
    const buckets = new Map();
    for (const node of siblings) {
      const { type, caption, group } = this.nodes[node];
      const like = this.unstacked.has(node) ? node : JSON.stringify([type, caption, byGroup && group]);
      if (!buckets.has(like)) buckets.set(like, []);
      buckets.get(like).push(node);
    }
    const boxes = [...buckets].flatMap(([like, members]) =>
      members.length > ALIKE
        ? { key: `${parentKey}>${like}`, members }
        : members.map((node) => ({ key: `${node}`, members: [node] })),
    );
    for (const box of boxes) box.isProblem = box.members.some((node) => this.leadsToProblem.has(node));
    return boxes.sort((a, b) => b.isProblem - a.isProblem);
  }

  boxes() {
    const boxes = [];
    const homes = new Map();
    let clipped = false;
    const place = (more) => {
      for (const box of more) {
        if (boxes.length >= MOST) return void (clipped = true);
        boxes.push(box);
        for (const node of box.members) homes.set(node, box);
      }
    };
    const roots = this.#stack("", this.roots, true);
    place(roots.slice(0, MOST_ROOTS));
    clipped = roots.length > MOST_ROOTS;
    const links = new Map();
    for (const box of boxes) {
      const edges = box.members.flatMap((node) => this.outgoing[node]);
      const children = new Set(edges.map(({ node }) => node));
      box.below = children.size;
      if (!this.open.has(box.key)) this.open.set(box.key, boxes.length < COMFORTABLE * (box.isProblem ? 2 : 1));
      box.open = this.open.get(box.key);
      if (!box.open) continue;
      const unplaced = [...children].filter((node) => !homes.has(node));
      const byGroup = this.#stack(box.key, unplaced, true);
      place(byGroup.length > WIDEST ? this.#stack(box.key, unplaced, false) : byGroup);
      for (const { node, label } of edges) {
        const to = homes.get(node);
        if (!to) continue;
        const pair = `${box.key}\n${to.key}`;
        if (!links.has(pair)) links.set(pair, { from: box, to, labels: new Set() });
        links.get(pair).labels.add(label);
      }
    }
    return { boxes, links: [...links.values()], partial: clipped || this.roots !== this.sources };
  }
};
