// Text from the cluster reaches the page only through `append` and `textContent`, never as markup.

globalThis.element = function element(tag, attributes = {}, ...children) {
  const svg = /^(g|rect|text|path|title)$/.test(tag);
  const made = svg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else made.setAttribute(name, value);
  }
  made.append(...children);
  return made;
};

const shorten = (text, most) => (text.length > most ? `${text.slice(0, most / 2)}…${text.slice(1 - most / 2)}` : text);
const CHARACTER = 7.3;
const HEIGHT = 46;

/** An SVG group does not answer the keyboard as a button would. */
function pressable(label, press) {
  const keydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    press();
  };
  return { role: "button", tabindex: 0, "aria-label": label, click: press, keydown };
}

/** Lays the boxes out from left to right. Gives the drawing, and its size. */
globalThis.draw = function draw(nodes, { boxes, links }, { classesOf, select, toggle }) {
  const graph = new dagre.graphlib.Graph().setGraph({
    rankdir: "LR",
    nodesep: 14,
    ranksep: 56,
    marginx: 28,
    marginy: 24,
  });
  const ids = new Map(boxes.map((box, index) => [box, `n${index}`]));
  for (const box of boxes) {
    const { kind, name, state } = nodes[box.members[0]];
    const others = box.members.length - 1;
    const heading = shorten(
      [others ? `${box.members.length.toLocaleString("en")} × ${kind}` : kind, state].filter(Boolean).join(" · "),
      52,
    );
    const body = others ? `${shorten(name, 30)}, …` : shorten(name, 44);
    const width = Math.max(heading.length * 6.6, body.length * CHARACTER) + 38;
    graph.setNode(ids.get(box), { heading, body, name, width, height: HEIGHT });
  }
  for (const { from, to, labels } of links) {
    const text = shorten([...labels].slice(0, 2).join(", "), 36);
    graph.setEdge(ids.get(from), ids.get(to), { text, width: text.length * 6, height: 14, labelpos: "c" });
  }
  dagre.layout(graph);

  const lines = graph.edges().map((edge) => {
    const { points, text, x, y } = graph.edge(edge);
    const bends = points.slice(1, -1).map((point, index) => {
      const next = points[index + 2];
      return `Q${point.x},${point.y} ${(point.x + next.x) / 2},${(point.y + next.y) / 2}`;
    });
    const d = `M${points[0].x},${points[0].y} ${bends.join(" ")} L${points.at(-1).x},${points.at(-1).y}`;
    return element("g", { class: "edge" }, element("path", { d }), element("text", { x: x ?? 0, y: y ?? 0 }, text));
  });
  const shapes = boxes.map((box) => {
    const { heading, body, name, x, y, width } = graph.node(ids.get(box));
    const outline = (offset) => element("rect", { x: offset, y: offset, width, height: HEIGHT, rx: 6 });
    const shape = element(
      "g",
      { class: `box ${classesOf(box)}`, transform: `translate(${x - width / 2},${y - HEIGHT / 2})` },
      element(
        "g",
        { ...pressable(`${heading} ${name}`, () => select(box)), "data-key": box.key },
        element("title", {}, name),
        ...(box.members.length > 1 ? [outline(4)] : []),
        outline(0),
        element("text", { x: 10, y: 18, class: "heading" }, heading),
        element("text", { x: 10, y: 36, class: "name" }, body),
      ),
    );
    if (box.below === 0) return shape;
    const mark = box.open ? "−" : `+${box.below}`;
    const size = 12 + mark.length * 7;
    const button = pressable(`${box.open ? "Collapse" : "Expand"} ${name}`, () => toggle(box));
    shape.append(
      element(
        "g",
        { ...button, class: "toggle", "aria-expanded": box.open, "data-key": `+${box.key}` },
        element("rect", { x: width - 10, y: 14, width: size, height: 18, rx: 9 }),
        element("text", { x: width - 10 + size / 2, y: 27 }, mark),
      ),
    );
    return shape;
  });
  const { width, height } = graph.graph();
  return { drawing: element("g", {}, ...lines, ...shapes), width: width + 40, height };
};
