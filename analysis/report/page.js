"use strict";
// Text from the log reaches the page only as text nodes.

const PAGE = 25;
const byId = (id) => document.getElementById(id);
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

async function unpack(id) {
  const bytes = Uint8Array.from(atob(byId(id).textContent), (each) => each.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// An outline, as analysis/outlines/nodes.py defines it.

const badge = (text, tone = "plain") => text && element("span", `badge ${tone}`, text);

function drawFields(fields) {
  const cells = fields.map(({ name, value, decisive }) => {
    const cell = element("div", decisive && "decisive", element("dt", "", name), element("dd", "", value));
    if (decisive) cell.title = "This field decided";
    return cell;
  });
  return element("dl", "key", ...cells);
}

function drawPassage({ kind, title, text }) {
  const body = element("pre", kind);
  if (kind === "diff") {
    const classes = { "+": "added", "-": "removed", "@": "hunk", "[": "hunk" };
    for (const line of text.split("\n")) body.append(element("span", classes[line[0]], line));
  } else {
    body.append(text);
  }
  const passage = element("details", "passage", element("summary", "", title), body);
  passage.open = kind !== "reply";
  return passage;
}

function drawBody({ fields, passages = [], children }) {
  const drawn = [fields && drawFields(fields), ...passages.map(drawPassage)];
  if (!children) return drawn;
  const siblings = children.every((child) => child.fields);
  return [...drawn, element("ol", siblings ? "siblings" : "branches", ...children.map(drawNode))];
}

function drawNode(node) {
  const heading = element(
    "div",
    "node-heading",
    element("b", "", node.title),
    badge(node.badge, node.tone),
    badge(node.chosen, "chosen"),
    node.detail && element("span", "detail", node.detail),
  );
  return element("li", node.chosen && "chosen", heading, ...drawBody(node));
}

// The list.

function drawRow(row, chunkSize) {
  const summary = element(
    "summary",
    "",
    element("span", "name", row.name),
    element("span", "title", row.title),
    element("span", "detail", row.detail),
    badge(row.badge, row.tone),
  );
  const drawn = element("details", "row", summary);
  const fill = async () => {
    const node = (await unpack(`chunk-${Math.floor(row.place / chunkSize)}`))[row.place % chunkSize];
    drawn.append(element("div", "tree", element("p", "note", node.detail), ...drawBody(node)));
  };
  drawn.addEventListener("toggle", fill, { once: true });
  return drawn;
}

function drawFilter(name, facet, rows) {
  const counts = new Map();
  for (const row of rows) {
    for (const value of new Set(row.facets[facet])) counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  const select = element("select", "", new Option("any"));
  const values = [...counts.keys()].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  for (const value of values) select.append(new Option(value));
  select.name = name;
  if ([...counts.values()].some((count) => count < rows.length)) {
    byId("filters").append(element("label", "", name, select));
  }
  return (row) => !select.selectedIndex || row.facets[facet].includes(values[select.selectedIndex - 1]);
}

async function startList() {
  const index = await unpack("index");
  const rows = index.rows.map(([name, title, detail, badge, tone, facets], place) => {
    const searched = `${name} ${title} ${detail} ${badge}`.toLowerCase();
    return { name, title, detail, badge, tone, facets, place, searched };
  });
  const filters = index.facets.map((name, facet) => drawFilter(name, facet, rows));
  const list = byId("rows");
  let matching = rows;

  function showMore() {
    const shown = list.childElementCount;
    const added = matching.slice(shown, shown + Math.max(shown, PAGE)).map((row) => drawRow(row, index.chunk));
    list.append(...added);
    byId("more").hidden = list.childElementCount === matching.length;
    return added;
  }

  function refilter() {
    const words = byId("search").value.toLowerCase().split(/\s+/);
    const has = (row) => words.every((word) => row.searched.includes(word));
    matching = rows.filter((row) => has(row) && filters.every((passes) => passes(row)));
    const all = counted(rows.length, byId("listing").dataset.unit);
    byId("count").textContent = matching.length === rows.length ? all : `${matching.length.toLocaleString("en")} of ${all}`;
    list.replaceChildren();
    showMore();
  }

  byId("filters").addEventListener("input", refilter);
  byId("more").addEventListener("click", () => showMore()[0].firstChild.focus());
  refilter();
}

function saveFigure({ currentTarget: button }) {
  const svg = new XMLSerializer().serializeToString(button.closest("figure").querySelector("svg"));
  const link = element("a");
  link.href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  link.download = button.dataset.file;
  link.click();
}

for (const button of document.querySelectorAll(".save")) button.addEventListener("click", saveFigure);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input")) {
    event.preventDefault();
    byId("search").focus();
  }
});
startList();
