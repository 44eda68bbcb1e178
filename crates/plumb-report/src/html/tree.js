
const ROW_HEIGHT = 28;

/** The resource tree. Only the rows in view exist in the page. */
const tree = {
  view: document.getElementById("tree"),
  rows: [],
  closed: new Set(),
  kept: new Set(),

  /** Shows these nodes and their ancestors. */
  show(indexes) {
    this.kept = new Set();
    for (let index of indexes) {
      for (; index !== undefined && !this.kept.has(index); index = nodes[index].parent) this.kept.add(index);
    }
    this.flatten();
  },

  flatten() {
    const kept = (indexes) => indexes.filter((index) => this.kept.has(index));
    const tops = kept(nodes.filter((node) => node.parent === undefined).map((node) => node.index));
    const pending = tops.reverse().map((index) => ({ index, level: 1 }));
    this.rows = [];
    for (let row; (row = pending.pop()); ) {
      const children = kept(nodes[row.index].children);
      this.rows.push({ ...row, isParent: children.length > 0 });
      if (this.closed.has(row.index)) continue;
      for (const index of children.reverse()) pending.push({ index, level: row.level + 1 });
    }
    this.view.firstChild.style.height = `${this.rows.length * ROW_HEIGHT}px`;
    this.draw();
  },

  draw() {
    const first = Math.max(0, Math.floor(this.view.scrollTop / ROW_HEIGHT) - 10);
    const rows = this.rows.slice(first, first + Math.ceil(this.view.clientHeight / ROW_HEIGHT) + 20);
    this.view.firstChild.replaceChildren(...rows.map((row, offset) => this.rowNode(row, first + offset)));
    this.view.setAttribute("aria-activedescendant", state.selected === null ? "" : `branch-${state.selected}`);
  },

  rowNode({ index, level, isParent }, position) {
    const node = nodes[index];
    const isOpen = !this.closed.has(index);
    const toggle = (event) => {
      event.stopPropagation();
      this.setOpen(index, !isOpen);
    };
    const row = element(
      "div",
      { className: "branch", id: `branch-${index}`, role: "treeitem", ariaLevel: level, ariaSelected: index === state.selected },
      (isParent || !node.change) &&
        element("span", { className: "fold faint", ariaHidden: true, onclick: isParent ? toggle : null }, isParent && (isOpen ? "▾" : "▸")),
      node.change && element("span", { className: `sign ${node.change.tone}`, role: "img", ariaLabel: node.change.action }, node.change.sign),
      element("span", { className: node.change ? "name strong" : "name" }, localName(node)),
      element("span", { className: "kind faint" }, shortType(node)),
    );
    if (isParent) row.ariaExpanded = isOpen;
    Object.assign(row, { title: `${node.name}\n${node.type}`, onclick: () => select(index) });
    Object.assign(row.style, { top: `${position * ROW_HEIGHT}px`, paddingLeft: `${Math.min(level, 12) * 17 - 5}px` });
    return row;
  },

  setOpen(index, isOpen) {
    this.closed[isOpen ? "delete" : "add"](index);
    this.flatten();
  },

  position() {
    return this.rows.findIndex((row) => row.index === state.selected);
  },

  scrollToSelection() {
    const top = this.position() * ROW_HEIGHT;
    if (top >= 0) this.view.scrollTop = Math.min(top, Math.max(this.view.scrollTop, top + ROW_HEIGHT - this.view.clientHeight));
    this.draw();
  },

  onKey(event) {
    const at = this.position();
    const row = this.rows[at];
    const go = (position) => this.rows.length > 0 && select(this.rows[Math.max(0, Math.min(this.rows.length - 1, position))].index);
    const page = Math.floor(this.view.clientHeight / ROW_HEIGHT);
    const isOpen = row?.isParent && !this.closed.has(row.index);
    const actions = {
      ArrowDown: () => go(at + 1),
      ArrowUp: () => go(at - 1),
      PageDown: () => go(at + page),
      PageUp: () => go(at - page),
      Home: () => go(0),
      End: () => go(Infinity),
      ArrowRight: () => (row?.isParent && !isOpen ? this.setOpen(row.index, true) : go(at + 1)),
      ArrowLeft: () => (isOpen ? this.setOpen(row.index, false) : row && select(nodes[row.index].parent ?? row.index)),
      Enter: () => main.focus(),
    };
    if (!(event.key in actions)) return;
    event.preventDefault();
    actions[event.key]();
  },
};

tree.view.addEventListener("scroll", () => tree.draw());
tree.view.addEventListener("keydown", (event) => tree.onKey(event));
addEventListener("resize", () => tree.draw());
