// Which boxes to draw. A layout of thousands is slow and unreadable, so siblings that are alike share one box.

/** Siblings of one kind and state beyond this many are stacked. */
const ALIKE = 4;
/** Boxes open by themselves until there are this many. */
const COMFORTABLE = 40;
const MOST = 400;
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

  boxes() {
    const boxes = [];
    const homes = new Map();
    let clipped = false;
    const place = (key, candidates) => {
      const buckets = new Map();
      for (const node of new Set(candidates)) {
        if (homes.has(node)) continue;
        const { kind, state } = this.nodes[node];
        const like = this.unstacked.has(node) ? node : JSON.stringify([kind, state]);
        if (!buckets.has(like)) buckets.set(like, []);
        buckets.get(like).push(node);
      }
      for (const [like, alike] of buckets) {
        for (const members of alike.length > ALIKE ? [alike] : alike.map((node) => [node])) {
          if ((clipped ||= boxes.length >= MOST)) return;
          const box = { key: members.length > 1 ? `${key}>${like}` : `${members[0]}`, members };
          boxes.push(box);
          for (const node of members) homes.set(node, box);
        }
      }
    };
    place("", this.roots);
    const links = new Map();
    for (const box of boxes) {
      const edges = box.members.flatMap((node) => this.outgoing[node]);
      box.below = new Set(edges.map(({ node }) => node)).size;
      if (!this.open.has(box.key)) this.open.set(box.key, boxes.length < COMFORTABLE);
      box.open = this.open.get(box.key);
      if (!box.open) continue;
      place(
        box.key,
        edges.map(({ node }) => node),
      );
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
