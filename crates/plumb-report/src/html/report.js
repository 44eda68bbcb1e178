
const [main, search, unchanged] = ["main", "search", "unchanged"].map((id) => document.getElementById(id));
const state = { selected: null, tallies: new Set(), changes: [] };

function searchText(node) {
  const lines = node.change ? [...node.change.why, ...node.change.rows.map((row) => row.line)] : [];
  const texts = lines.map((line) => line.map(([, text]) => text).join(""));
  return (node.searchText ??= [node.name, node.type, ...node.facts.map(([, fact]) => fact), ...texts].join("\n").toLowerCase());
}

function applyFilter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const isChosen = (node) =>
    node.change ? state.tallies.size === 0 || state.tallies.has(node.change.tally) : unchanged.checked && !node.hub && !node.quiet;
  const matches = (node) => isChosen(node) && words.every((word) => (node.searchText ?? searchText(node)).includes(word));
  const found = nodes.filter(matches).map((node) => node.index);
  state.changes = data.changes.filter((index) => matches(nodes[index]));
  document.getElementById("matches").textContent = `${found.length} shown`;
  tree.show(found);
  select(null);
}

function select(index) {
  const hadFocus = main.contains(document.activeElement);
  state.selected = index;
  main.replaceChildren(...(index === null ? overview() : resourceView(nodes[index])));
  main.scrollTop = 0;
  const [drawing, box] = [main.querySelector(".drawing"), main.querySelector(".selected")];
  if (box) drawing.scrollLeft = box.getBoundingClientRect().left - drawing.getBoundingClientRect().left - drawing.clientWidth / 2;
  if (hadFocus) main.focus();
  tree.scrollToSelection();
}

function link(node, className = "link strong") {
  return element("button", { className, onclick: () => select(node.index) }, node.name);
}

function resourceCard(node, rowsAtFirst) {
  const { change } = node;
  const action = change ? `${change.sign} ${change.action}` : !data.standing && "unchanged";
  const badge = action && element("span", { className: `badge ${change?.tone ?? "faint"}` }, action);
  return element(
    "section",
    { className: "card resource" },
    element("header", {}, badge, link(node), element("span", { className: "type faint" }, node.type)),
    change?.why.length > 0 && proseNode(change.why),
    change?.rows.length > 0 && rowsNode(change.rows, rowsAtFirst),
  );
}

/** From the first cause to this change. */
function chainNode(node) {
  const chain = new Set();
  for (let index = node.index; index !== null && index !== undefined && !chain.has(index); index = nodes[index].change?.cause) chain.add(index);
  if (chain.size < 2) return "";
  const step = (index) => element("span", {}, link(nodes[index], `link ${nodes[index].change?.tone}`), index !== node.index && " →");
  return paged(element("div", { className: "chain" }, element("span", { className: "faint" }, "Cause chain")), [...chain].reverse(), 30, step);
}

function resourceView(node) {
  const card = resourceCard(node, 200);
  const facts = node.facts.flatMap(([name, fact]) => [element("dt", { className: "faint" }, name), element("dd", {}, fact)]);
  card.append(chainNode(node), facts.length > 0 ? element("dl", { className: "facts" }, ...facts) : "");
  const back = element("button", { className: "link back", onclick: () => select(null) }, "← Overview (Esc)");
  return [back, card, element("h2", {}, "Dependencies"), graphNode(node.index)];
}

function overview() {
  const card = (content) => element("section", { className: "card" }, content);
  const cards = (items, draw) => items.length > 0 && paged(element("div", {}), items, 30, draw);
  const nothing = data.changes.length > 0 ? "No change matches." : "No resource changes.";
  const changes = cards(state.changes, (index) => resourceCard(nodes[index], 14)) || element("p", { className: "faint" }, nothing);
  const sections = [
    ["Problems", cards(data.problems, (lines) => card(linesNode(lines)))],
    ["Changes", !data.standing && changes],
    ["Likely renames", cards(data.renames, (lines) => card(linesNode(lines)))],
    ["Outputs", data.outputs.length > 0 && card(rowsNode(data.outputs))],
    ["Messages", data.messages.length > 0 && card(linesNode(data.messages))],
    ["Dependencies", (state.wholeGraph ??= graphNode(null))],
  ];
  return sections.flatMap(([title, content]) => (content ? [element("h2", {}, title), content] : []));
}

function tallyButton([tone, count, words]) {
  const button = element("button", { className: tone, ariaPressed: false }, `${count} ${words}`);
  button.disabled = data.standing;
  const isRest = tone === "plain";
  button.onclick = () => {
    if (isRest) return unchanged.click();
    button.ariaPressed = !state.tallies.delete(words) && Boolean(state.tallies.add(words));
    applyFilter();
  };
  if (isRest) unchanged.addEventListener("change", () => (button.ariaPressed = unchanged.checked));
  return button;
}

function stepThroughChanges(by) {
  const next = state.changes[state.changes.indexOf(state.selected) + by];
  if (next !== undefined) select(next);
}

addEventListener("keydown", (event) => {
  const actions = {
    "/": () => search.focus(),
    j: () => stepThroughChanges(1),
    k: () => stepThroughChanges(-1),
    Escape: () => select(null),
  };
  if (event.target === search && ["ArrowDown", "Enter"].includes(event.key)) tree.view.focus();
  if (event.target === search || event.ctrlKey || event.metaKey || event.altKey || !(event.key in actions)) return;
  event.preventDefault();
  actions[event.key]();
});

document.getElementById("title").append(data.title, data.trouble ? element("span", { className: "danger" }, `: ${data.trouble}`) : "");
document.getElementById("tallies").append(...data.tallies.map(tallyButton));
document.getElementById("alerts").append(...data.alerts.map(lineNode));
document.getElementById("theme").onclick = switchTheme;
search.addEventListener("input", applyFilter);
unchanged.addEventListener("change", applyFilter);
unchanged.checked = data.changes.length === 0;
unchanged.parentNode.hidden = data.standing;
applyFilter();
