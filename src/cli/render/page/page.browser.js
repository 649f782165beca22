// Joins the search, the counts, the panel and the drawing.

const data = JSON.parse(byId("data").textContent);
const { nodes } = data;
const [svg, canvas, search] = ["graph", "canvas", "search"].map(byId);
const chips = [...byId("counts").children];
const view = new View(data);
const find = searchIn(data);
const panel = new Panel(byId("panel"), nodes, goTo);
/** The smallest zoom at which the text in a box is still easy to read. */
const LEGIBLE = 0.75;

let matches = [];
let selectedKey;
let drawn;
let zoom = 1;
let tallest = 0;

function redraw() {
  const shown = view.boxes();
  drawn = draw(nodes, shown, { select, toggle });
  svg.lastElementChild.replaceWith(drawn.drawing);
  // The canvas grows with the drawing and never shrinks, so that closing a box does not move the page.
  tallest = Math.max(tallest, drawn.height);
  byId("explorer").style.setProperty("--drawing-height", `${tallest}px`);
  scale(zoom);
  highlight();
  const objects = shown.boxes.reduce((sum, box) => sum + box.members.length, 0);
  const hint = shown.partial ? ". Search to find the others" : "";
  byId("status").textContent = `${number(objects)} of ${number(nodes.length)} drawn${hint}`;
}

const shapeWith = (key) => [...drawn.shapes].find(([box]) => box.key === key)?.[1];
const firstShape = () => drawn.shapes.values().next().value;

function highlight() {
  const matched = new Set(matches);
  const tabStop = shapeWith(selectedKey) ?? firstShape();
  for (const [{ key, members }, shape] of drawn.shapes) {
    shape.classList.toggle("selected", key === selectedKey);
    shape.classList.toggle(
      "match",
      members.some((node) => matched.has(node)),
    );
    shape.tabIndex = shape === tabStop ? 0 : -1;
  }
}

function scale(factor) {
  zoom = Math.min(2, Math.max(0.05, factor));
  svg.setAttribute("viewBox", `0 0 ${drawn.width} ${drawn.height}`);
  svg.setAttribute("width", drawn.width * zoom);
  svg.setAttribute("height", drawn.height * zoom);
}

const zoomThatFits = () =>
  Math.min(1, (canvas.clientWidth - 2) / drawn.width, (canvas.clientHeight - 2) / drawn.height);

/** Scrolls the canvas alone: `scrollIntoView` would move the page too. */
function centre(shape) {
  const { x, y } = shape.dataset;
  canvas.scrollTo(x * zoom - canvas.clientWidth / 2, y * zoom - canvas.clientHeight / 2);
}

function zoomBy(factor) {
  scale(zoom * factor);
  centre(shapeWith(selectedKey) ?? firstShape());
}

function select({ key, members }) {
  selectedKey = key;
  if (members.length > 1) panel.showStack(members);
  else panel.showNode(members[0], view.incoming[members[0]], view.outgoing[members[0]]);
  highlight();
}

function toggle({ key, open }) {
  view.open.set(key, !open);
  redraw();
  centre(shapeWith(key));
  shapeWith(key).focus({ preventScroll: true });
}

function goTo(node) {
  view.reveal(node);
  redraw();
  select({ key: `${node}`, members: [node] });
  centre(shapeWith(selectedKey));
}

/** `chip` is the count that was pressed, if any. */
function showMatches(title, found, chip) {
  matches = found;
  for (const one of chips) one.setAttribute("aria-pressed", one === chip);
  panel.showList(title, found);
  highlight();
}

function showAll() {
  showMatches("", []);
  panel.showList("All objects, the most serious first", data.byGravity);
}

function start() {
  view.reset();
  selectedKey = undefined;
  search.value = "";
  redraw();
  scale(Math.max(LEGIBLE, zoomThatFits()));
  centre(firstShape());
  showAll();
}

for (const [index, chip] of chips.entries()) {
  Object.assign(chip, { disabled: false, tabIndex: index === 0 ? 0 : -1 });
  chip.addEventListener("click", () => {
    search.value = "";
    if (chip.getAttribute("aria-pressed") === "true") showAll();
    else showMatches(chip.textContent, data.counts[index], chip);
  });
}
oneTabStop(byId("counts"), "button");
oneTabStop(byId("zoom"), "button");
// Not on the SVG itself: Chromium makes an SVG element that listens for focus a stop of its own.
oneTabStop(canvas, ".box", nextShape);

search.addEventListener("input", () => {
  if (!search.value.trim()) return showAll();
  const found = find(search.value);
  showMatches(`${number(found.length)} ${found.length === 1 ? "match" : "matches"}`, found);
});
search.addEventListener("keydown", ({ key }) => {
  if (key === "Enter" && matches.length > 0) goTo(matches[0]);
});
for (const [id, action] of Object.entries({
  larger: () => zoomBy(1.25),
  smaller: () => zoomBy(0.8),
  fit: () => scale(zoomThatFits()),
  reset: start,
})) {
  byId(id).addEventListener("click", action);
}
canvas.addEventListener("mousemove", (event) => {
  if (event.buttons === 1) canvas.scrollBy(-event.movementX, -event.movementY);
});

for (const id of ["skip", "explorer"]) byId(id).hidden = false;
start();
