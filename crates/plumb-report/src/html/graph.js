
const nodes = data.nodes;
nodes.forEach((node, index) => Object.assign(node, { index, users: [], children: [] }));
for (const node of nodes) {
  for (const used of node.uses) nodes[used].users.push(node.index);
  if (node.parent !== undefined) nodes[node.parent].children.push(node.index);
}

/** The most boxes that are drawn. Past this, the graph shows what is nearest to the selection. */
const MOST_BOXES = 150;
const BOX = { width: 184, height: 38, across: 232, down: 48, margin: 14 };

/** Every node that `starts` lead to along `direction` ("users" or "uses"), nearest first. */
function reach(starts, direction) {
  const found = new Set(starts);
  for (const index of found) for (const next of nodes[index][direction]) found.add(next);
  return found;
}

function shortType(node) {
  return node.type.slice(node.type.lastIndexOf(":") + 1);
}

/** A Terraform address without the module that it is drawn in. */
function localName(node) {
  const prefix = `${nodes[node.parent]?.name}.`;
  return node.type === "" && node.name.startsWith(prefix) ? node.name.slice(prefix.length) : node.name;
}

/** A box's two lines. An address is split into its name and its type. */
function labels(node) {
  const parts = node.type === "" && /^(?:module\.[^.[]+(?:\[.*?\])?\.)*((?:data\.)?[^.]+)\.(.+)$/.exec(node.name);
  return parts ? [parts[2], parts[1]] : [node.name, shortType(node)];
}

/** Columns in which each node stands to the right of all that it uses, and near them. */
function layOut(shown) {
  const inside = (indexes) => indexes.filter((index) => shown.has(index));
  const places = new Map();
  function columnOf(index) {
    if (!places.has(index)) {
      // Entering it first ends a cycle.
      const place = { column: 0, row: 0 };
      places.set(index, place);
      place.column = Math.max(-1, ...inside(nodes[index].uses).map(columnOf)) + 1;
    }
    return places.get(index).column;
  }
  const columns = [];
  for (const index of [...shown].sort((a, b) => a - b)) (columns[columnOf(index)] ??= []).push(index);
  const meanRow = (indexes) => indexes.reduce((sum, index) => sum + places.get(index).row, 0) / (indexes.length || 1);
  for (const direction of ["uses", "users", "uses"]) {
    for (const column of columns.filter(Boolean)) {
      const wanted = new Map(column.map((index) => [index, meanRow(inside(nodes[index][direction]))]));
      column.sort((a, b) => wanted.get(a) - wanted.get(b)).forEach((index, row) => (places.get(index).row = row));
    }
  }
  for (const place of places.values()) {
    Object.assign(place, { x: BOX.margin + place.column * BOX.across, y: BOX.margin + place.row * BOX.down });
  }
  return places;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function boxShape(node, { x, y }, state) {
  const fitted = (text) => (text.length > 25 ? `${text.slice(0, 9)}…${text.slice(-15)}` : text);
  const [name, kind] = labels(node);
  const caption = [node.change?.action, kind].filter(Boolean).join(" · ");
  const box = shape(
    "g",
    { class: `is-${node.change?.tone ?? "same"} ${state}`, transform: `translate(${x} ${y})`, "data-name": node.name },
    shape("title", {}, `${node.name}\n${node.type}`),
    shape("rect", { width: BOX.width, height: BOX.height, rx: 6 }),
    shape("text", { x: 9, y: caption ? 16 : 23 }, fitted(name)),
    shape("text", { x: 9, y: 30, class: "faint" }, caption.length > 30 ? `${caption.slice(0, 29)}…` : caption),
  );
  if (!node.hub) box.addEventListener("click", () => select(node.index));
  return box;
}

function edgeShape(from, to, state) {
  const [x1, y1, x2, y2] = [from.x + BOX.width, from.y + BOX.height / 2, to.x, to.y + BOX.height / 2];
  const bend = (BOX.across - BOX.width) * 0.7;
  return shape("path", { class: state, d: `M${x1} ${y1}C${x1 + bend} ${y1} ${x2 - bend} ${y2} ${x2} ${y2}` });
}

/** With a selection: what it reaches and what it uses. With none: every resource that has an edge. */
function graphNode(selected) {
  const starts = selected === null ? data.changes : [selected];
  const reached = reach(starts, "users");
  const needed = selected === null ? new Set() : reach(starts, "uses");
  const linked = nodes.filter((node) => node.uses.length + node.users.length > 0).map((node) => node.index);
  const candidates = selected === null
    ? new Set([...linked.filter((index) => reached.has(index)), ...linked])
    : new Set([selected, ...nodes[selected].uses.slice(0, 20), ...reached, ...needed]);
  const shown = new Set([...candidates].slice(0, MOST_BOXES));
  const count = [...reached].filter((index) => !nodes[index].hub).length - starts.length;
  const notes = [
    starts.length > 0 && `${selected === null ? "The changes reach" : "A change here reaches"} ${count || "no"} other resource${count > 1 ? "s" : ""}.`,
    shown.size > 1 && "Each box uses those to its left.",
    shown.size < candidates.size && `${shown.size} of ${candidates.size} are drawn; select one to see its own.`,
    data.inferred && "This log names no dependencies, so these are inferred from IDs.",
    linked.length === 0 && "No dependencies are on record.",
  ];
  const card = element("section", { className: "card", id: "graph" }, element("header", { className: "faint" }, notes.filter(Boolean).join(" ")));
  if (shown.size < 2) return card;

  const places = layOut(shown);
  const stateOf = (index) => (reached.has(index) ? "reached" : count === 0 || needed.has(index) ? "" : "apart");
  const edges = [...shown].flatMap((user) =>
    nodes[user].uses.filter((used) => shown.has(used)).map((used) => edgeShape(places.get(used), places.get(user), stateOf(used))),
  );
  const boxes = [...shown].map((index) => boxShape(nodes[index], places.get(index), index === selected ? "selected" : stateOf(index)));
  const extent = (axis, size) => Math.max(...[...places.values()].map((place) => place[axis])) + size + BOX.margin;
  const [width, height] = [extent("x", BOX.width), extent("y", BOX.height)];
  const svg = shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Dependency graph" }, ...edges, ...boxes);
  // It shrinks a little to fit, and scrolls beyond that.
  svg.style.width = `clamp(${width * 0.75}px, 100%, ${width}px)`;
  card.append(element("div", { className: "drawing", tabIndex: 0 }, svg));
  return card;
}
