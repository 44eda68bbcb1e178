const data = JSON.parse(document.getElementById("data").textContent);

/** Children that are strings become text, never markup. */
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child !== null && child !== undefined && child !== false));
  return node;
}

/** A line is a list of [tone, text]. */
function lineNode(line) {
  return element("div", {}, ...line.map(([tone, text]) => element("span", { className: tone }, text)));
}

/** Appends `size` items now, and the rest as the reader asks, so that no list can stall the page. */
function paged(container, items, size, draw) {
  let shown = 0;
  const more = element("button", { className: "more", onclick: () => show(size * 4) });
  function show(count) {
    more.before(...items.slice(shown, shown + count).map(draw));
    shown += count;
    more.textContent = `Show more (${items.length - shown} left)`;
    if (shown >= items.length) more.remove();
  }
  container.append(more);
  show(size);
  return container;
}

function linesNode(lines) {
  return paged(element("div", { className: "lines code" }), lines, 200, lineNode);
}

/** Lines that are sentences, in which `backticks` mark code. */
function proseNode(lines) {
  const pieces = (text) => text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? element("code", {}, piece) : piece));
  const sentence = (line) => element("div", {}, ...line.map(([tone, text]) => element("span", { className: tone }, ...pieces(text))));
  return element("div", { className: "lines" }, ...lines.map(sentence));
}

/** A row is {depth, sign, line}. */
function rowsNode(rows, size = 200) {
  return paged(element("div", { className: "rows" }), rows, size, (row) => {
    const node = element("div", { className: `row ${row.sign}` }, lineNode(row.line));
    node.style.setProperty("--depth", row.depth);
    return node;
  });
}

/** The page follows the system's theme until this is called. */
function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
}
