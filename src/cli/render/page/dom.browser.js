// Text from the cluster reaches the page only through `append` and `textContent`, never as markup.

globalThis.element = function element(tag, attributes = {}, ...children) {
  const svg = /^(g|rect|text|path|title)$/.test(tag);
  const made = svg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (value !== undefined) made.setAttribute(name, value);
  }
  made.append(...children);
  return made;
};

globalThis.byId = (id) => document.getElementById(id);
globalThis.number = (n) => n.toLocaleString("en");

/**
 * Makes the items in a container one stop for the Tab key, at the item that had the focus last. `next` gives the item
 * to which a key moves the focus. By default the arrow keys, Home and End move along the items.
 */
globalThis.oneTabStop = function oneTabStop(container, selector, next = nextInLine) {
  const items = () => [...container.querySelectorAll(selector)];
  container.addEventListener("focusin", ({ target }) => {
    if (target.matches(selector)) for (const item of items()) item.tabIndex = item === target ? 0 : -1;
  });
  container.addEventListener("keydown", (event) => {
    const item = !event.altKey && !event.metaKey && next(event.key, event.target, items());
    if (!item) return;
    event.preventDefault();
    item.focus();
  });
  return container;
};

function nextInLine(key, from, items) {
  const at = items.indexOf(from);
  const to = {
    ArrowDown: at + 1,
    ArrowRight: at + 1,
    ArrowUp: at - 1,
    ArrowLeft: at - 1,
    Home: 0,
    End: items.length - 1,
  };
  return items[to[key]];
}
