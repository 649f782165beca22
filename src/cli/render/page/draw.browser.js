// Lays the boxes out from left to right, as SVG.

const LINE = 16;
const PADDING = 10;
/** The same fonts as page.css gives these classes. */
const FONTS = {
  kind: "11px system-ui",
  name: "12px ui-monospace, monospace",
  details: "11px system-ui",
  states: "bold 11px system-ui",
};
const ruler = document.createElement("canvas").getContext("2d");

function widthOf(text, font) {
  ruler.font = font;
  return ruler.measureText(text).width;
}

const shorten = (text, most) => (text.length > most ? `${text.slice(0, most / 2)}…${text.slice(1 - most / 2)}` : text);

/** The lines of text in a box, each with its class. */
function linesOf({ kind, name, details = "", caption }, size) {
  return [
    ["kind", shorten(size > 1 ? `${number(size)} × ${kind}` : kind, 44)],
    ["name", size > 1 ? `${shorten(name, 28)}, …` : shorten(name, 32)],
    ["details", size > 1 ? "" : shorten(details, 56)],
    ["states", caption],
  ].filter(([, text]) => text);
}

function curve({ points, text, x = 0, y = 0 }) {
  const bends = points.slice(1, -1).map((point, index) => {
    const next = points[index + 2];
    return `Q${point.x},${point.y} ${(point.x + next.x) / 2},${(point.y + next.y) / 2}`;
  });
  const d = `M${points[0].x},${points[0].y} ${bends.join(" ")} L${points.at(-1).x},${points.at(-1).y}`;
  return element("g", { class: "edge", "aria-hidden": true }, element("path", { d }), element("text", { x, y }, text));
}

function shapeOf(box, { kind, name, caption, tone }, { lines, x, y, width, height }, { select, toggle }) {
  const isStack = box.members.length > 1;
  const outline = (offset) => element("rect", { x: offset, y: offset, width, height, rx: 6 });
  const keydown = (event) => {
    if (event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter" || event.key === " ") select(box);
    else if (box.below > 0 && event.key === (box.open ? "-" : "+")) toggle(box);
    else return;
    event.preventDefault();
  };
  const shape = element(
    "g",
    {
      class: `box ${tone}`,
      transform: `translate(${x - width / 2},${y - height / 2})`,
      role: "button",
      tabindex: -1,
      "aria-label": [isStack ? `${box.members.length} × ${kind}` : `${kind} ${name}`, caption].join(", "),
      "aria-expanded": box.below > 0 ? box.open : undefined,
      "data-x": x,
      "data-y": y,
      click: ({ target }) => (target.closest(".toggle") ? toggle(box) : select(box)),
      keydown,
    },
    element("title", {}, name),
    ...(isStack ? [outline(4)] : []),
    outline(0),
    ...lines.map(([role, text], index) =>
      element("text", { x: PADDING, y: 2 + LINE * (index + 1), class: role }, text),
    ),
  );
  if (box.below === 0) return shape;
  const mark = box.open ? "−" : `+${number(box.below)}`;
  const size = Math.max(24, 12 + widthOf(mark, FONTS.kind));
  const pill = element("rect", { x: width - 12, y: height / 2 - 12, width: size, height: 24, rx: 12 });
  const label = element("text", { x: width - 12 + size / 2, y: height / 2 + 4 }, mark);
  shape.append(element("g", { class: "toggle" }, pill, label));
  return shape;
}

/** Gives the drawing, its size, and the shape of each box. */
globalThis.draw = function draw(nodes, { boxes, links }, actions) {
  const spacing = { nodesep: 14, edgesep: 8, ranksep: 44, marginx: 20, marginy: 20 };
  const graph = new dagre.graphlib.Graph().setGraph({ rankdir: "LR", ...spacing });
  const ids = new Map(boxes.map((box, index) => [box, `n${index}`]));
  for (const box of boxes) {
    const lines = linesOf(nodes[box.members[0]], box.members.length);
    const widest = Math.max(...lines.map(([role, text]) => widthOf(text, FONTS[role])));
    const width = widest + 2 * PADDING + (box.below > 0 ? 8 : 0);
    graph.setNode(ids.get(box), { lines, width, height: lines.length * LINE + PADDING });
  }
  for (const { from, to, labels } of links) {
    const text = shorten([...labels].slice(0, 2).join(", "), 22);
    graph.setEdge(ids.get(from), ids.get(to), { text, width: widthOf(text, FONTS.kind), height: 14, labelpos: "c" });
  }
  dagre.layout(graph);
  const shapes = new Map(
    boxes.map((box) => [box, shapeOf(box, nodes[box.members[0]], graph.node(ids.get(box)), actions)]),
  );
  const curves = graph.edges().map((edge) => curve(graph.edge(edge)));
  const { width, height } = graph.graph();
  return { drawing: element("g", {}, ...curves, ...shapes.values()), shapes, width: width + 30, height };
};

/** The shape that an arrow key leads to: the next in the same column, or the nearest in the next column. */
globalThis.nextShape = function nextShape(key, from, shapes) {
  const [across, down] = { ArrowRight: [1, 0], ArrowLeft: [-1, 0], ArrowDown: [0, 1], ArrowUp: [0, -1] }[key] ?? [];
  const offsets = shapes.map((shape) => {
    const [dx, dy] = ["x", "y"].map((axis) => Math.round(shape.dataset[axis] - from.dataset[axis]));
    return { shape, dx, dy };
  });
  return offsets
    .filter(({ dx, dy }) => (across ? dx * across > 0 : dx === 0 && dy * down > 0))
    .sort((a, b) => Math.abs(a.dx) - Math.abs(b.dx) || Math.abs(a.dy) - Math.abs(b.dy))[0]?.shape;
};
