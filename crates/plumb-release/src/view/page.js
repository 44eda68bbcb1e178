function sectionNode(section) {
  const heading = element("summary", {}, element("strong", { className: section.tone }, section.heading));
  return element("details", { className: "card", open: !section.isFolded }, heading, linesNode(section.lines));
}

document.querySelector("main").append(
  element("h1", {}, lineNode(data.title)),
  element("p", {}, lineNode(data.verdict)),
  ...data.sections.map(sectionNode),
  ...data.notes.map((note) => element("p", { className: "faint" }, note)),
);
