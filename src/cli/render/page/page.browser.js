const data = JSON.parse(document.getElementById("data").textContent);
const { nodes } = data;
const [svg, canvas, side, search, status] = ["graph", "canvas", "side", "search", "status"].map((id) =>
  document.getElementById(id),
);
const view = new View(data);
const texts = nodes.map(({ kind, name, state, notes }) => `${kind}/${name} ${state} ${notes.join(" ")}`.toLowerCase());
const LISTED = 100;
const UNSTACKED_AT_ONCE = 20;
const number = (n) => n.toLocaleString("en");

let matches = new Set();
let selected;
let size = { width: 0, height: 0 };
let zoom = 1;

function redraw(focusKey) {
  if (nodes.length === 0) return void (status.textContent = "Nothing to draw.");
  const shown = view.boxes();
  const { drawing, ...measured } = draw(nodes, shown, {
    classesOf: ({ key, members }) =>
      [
        nodes[members[0]].tone,
        key === selected ? "selected" : "",
        members.some((node) => matches.has(node)) ? "match" : "",
      ].join(" "),
    select(box) {
      selected = box.key;
      if (box.members.length > 1) showStack(box);
      else showNode(box.members[0]);
      redraw(box.key);
    },
    toggle(box) {
      view.open.set(box.key, !box.open);
      redraw(`+${box.key}`);
    },
  });
  size = measured;
  svg.lastElementChild.replaceWith(drawing);
  scale(zoom);
  const drawn = shown.boxes.reduce((sum, box) => sum + box.members.length, 0);
  status.textContent = `${number(drawn)} of ${number(nodes.length)} objects drawn${shown.partial ? ". This is a part: search for any other, or reset" : ""}`;
  const target = [...svg.querySelectorAll("[data-key]")].find((shape) => shape.dataset.key === focusKey);
  target?.focus({ preventScroll: true });
  target?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function scale(factor) {
  zoom = Math.min(2, Math.max(0.1, factor));
  svg.setAttribute("viewBox", `0 0 ${size.width} ${size.height}`);
  svg.setAttribute("width", size.width * zoom);
  svg.setAttribute("height", size.height * zoom);
}

function goTo(node) {
  selected = `${node}`;
  view.reveal(node);
  showNode(node);
  redraw(selected);
}

function listOf(entries) {
  const items = entries.slice(0, LISTED).map(({ node, label }) => {
    const { kind, name, state, tone } = nodes[node];
    const about = element("small", {}, [label, kind, state].filter(Boolean).join(" · "));
    return element("li", {}, element("button", { class: tone, click: () => goTo(node) }, about, name));
  });
  if (entries.length > LISTED)
    items.push(element("li", {}, `and ${number(entries.length - LISTED)} more: search to narrow`));
  return element("ul", {}, ...items);
}

function showNode(node) {
  const { kind, name, state, notes } = nodes[node];
  const section = (title, edges) => (edges.length > 0 ? [element("h3", {}, title), listOf(edges)] : []);
  side.replaceChildren(
    element("small", {}, [kind, state].filter(Boolean).join(" · ")),
    element("h2", {}, name),
    ...notes.slice(0, LISTED).map((note) => element("p", {}, note)),
    ...section("Comes from", view.incoming[node]),
    ...section("Leads to", view.outgoing[node]),
  );
}

function showStack({ members }) {
  const some = members.slice(0, UNSTACKED_AT_ONCE);
  const unstack = () => {
    for (const node of some) view.unstacked.add(node);
    goTo(some[0]);
  };
  side.replaceChildren(
    element("h2", {}, `${number(members.length)} × ${nodes[members[0]].kind}`),
    element("button", { click: unstack }, `Draw ${some.length} of them`),
    listOf(members.map((node) => ({ node }))),
  );
}

function showMatches(found, title) {
  matches = new Set(found);
  side.replaceChildren(element("h2", {}, title), listOf(found.map((node) => ({ node }))));
  redraw();
}

function showStart() {
  const grave = ["bad", "warn"].flatMap((tone) => [...nodes.keys()].filter((node) => nodes[node].tone === tone));
  matches = new Set();
  side.replaceChildren(element("p", {}, "Select a box for its details. + and − open and close what is below it."));
  if (grave.length > 0) side.append(element("h3", {}, "Needs attention"), listOf(grave.map((node) => ({ node }))));
  redraw();
}

function start() {
  view.reset();
  selected = undefined;
  search.value = "";
  zoom = 1;
  showStart();
  if (nodes.length > 0) scale(Math.min(1, Math.max(0.7, canvas.clientWidth / size.width)));
}

search.addEventListener("input", () => {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return showStart();
  const found = [...nodes.keys()].filter((node) => words.every((word) => texts[node].includes(word)));
  showMatches(found, `${number(found.length)} ${found.length === 1 ? "match" : "matches"}`);
});
search.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && matches.size > 0) goTo(matches.values().next().value);
});
for (const [id, action] of Object.entries({
  larger: () => scale(zoom * 1.25),
  smaller: () => scale(zoom / 1.25),
  fit: () => scale(Math.min(1, canvas.clientWidth / size.width, canvas.clientHeight / size.height) * 0.99),
  reset: start,
})) {
  document.getElementById(id).addEventListener("click", action);
}
canvas.addEventListener("mousemove", (event) => {
  if (event.buttons === 1) canvas.scrollBy(-event.movementX, -event.movementY);
});

for (const state of new Set(nodes.map((node) => node.state).filter(Boolean))) {
  const found = [...nodes.keys()].filter((node) => nodes[node].state === state);
  const label = `${number(found.length)} ${state}`;
  document
    .getElementById("states")
    .append(element("button", { class: nodes[found[0]].tone, click: () => showMatches(found, label) }, label));
}
start();
