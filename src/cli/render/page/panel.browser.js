// The panel beside the graph. It shows a list of objects, or the details of one object.

/** How many entries a list shows at first, and adds at each press of its last button. */
const AT_ONCE = 100;

globalThis.Panel = class Panel {
  /** `goTo` is called with the node of an entry that was pressed. */
  constructor(container, nodes, goTo) {
    Object.assign(this, { container, nodes, goTo });
    container.addEventListener("keydown", ({ key }) => key === "Escape" && this.#back?.());
  }

  /** Returns to the list, while details cover it. */
  #back;
  #title = element("h3", { "aria-live": "polite" });

  /** `entries` are `{ node, label }`, where `label` names the edge that leads to the node. */
  #list(entries) {
    const list = oneTabStop(element("ul"), "button");
    const item = (attributes, ...content) =>
      element("li", {}, element("button", { tabindex: -1, ...attributes }, ...content));
    const addFrom = (start) => {
      const items = entries.slice(start, start + AT_ONCE).map(({ node, label }) => {
        const { kind, name, caption, tone, details = "" } = this.nodes[node];
        const about = element("small", {}, [label, kind, caption].filter(Boolean).join(" · "));
        return item(
          { class: tone, click: () => this.goTo(node) },
          about,
          element("span", {}, name),
          element("small", {}, details),
        );
      });
      const left = entries.length - start - items.length;
      const showMore = () => {
        list.lastChild.remove();
        addFrom(start + AT_ONCE).focus();
      };
      list.append(...items, ...(left > 0 ? [item({ click: showMore }, `Show more (${number(left)} left)`)] : []));
      return items[0]?.firstChild;
    };
    addFrom(0)?.setAttribute("tabindex", 0);
    return list;
  }

  #show(...content) {
    this.container.replaceChildren(...content);
    this.container.scrollTop = 0;
  }

  showList(title, found) {
    this.#back = undefined;
    // A screen reader announces the number of matches only if the title stays in the page while it changes.
    if (!this.#title.isConnected) this.#show(this.#title, element("ul"));
    this.#title.textContent = title;
    this.#title.nextSibling.replaceWith(this.#list(found.map((node) => ({ node }))));
    this.container.scrollTop = 0;
  }

  /** Covers the list, which keeps its scroll and its focus for the way back. */
  #cover(title, ...content) {
    const { container } = this;
    const focused = container.contains(document.activeElement) ? document.activeElement : undefined;
    const [list, scroll] = [[...container.children], container.scrollTop];
    this.#back ??= () => {
      this.#back = undefined;
      this.#show(...list);
      container.scrollTop = scroll;
      (focused ?? container.querySelector("[tabindex='0']"))?.focus({ preventScroll: true });
    };
    const heading = element("h3", { tabindex: -1 }, ...title);
    this.#show(element("button", { class: "back", click: this.#back }, "← Back to the list"), heading, ...content);
    // The pressed entry has left the page, and the focus would be lost with it.
    if (focused) heading.focus({ preventScroll: true });
  }

  showNode(node, incoming, outgoing) {
    const { kind, name, states, details = "", notes } = this.nodes[node];
    const section = (title, edges) => (edges.length > 0 ? [element("h4", {}, title), this.#list(edges)] : []);
    this.#cover(
      [element("small", {}, kind), element("span", {}, name), element("small", {}, details)],
      element("div", { class: "tags" }, ...states.map(({ label, tone }) => element("span", { class: tone }, label))),
      element("div", { class: "notes" }, ...notes.map((note) => element("p", {}, note))),
      ...section("Comes from", incoming),
      ...section("Leads to", outgoing),
    );
  }

  showStack(members) {
    const title = `${number(members.length)} × ${this.nodes[members[0]].kind}`;
    this.#cover([title], this.#list(members.map((node) => ({ node }))));
  }
};
