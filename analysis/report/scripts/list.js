// The list of episodes, problems, proofs or files.

function drawRow(row) {
  const summary = element(
    "summary",
    "",
    element("span", "name", row.name),
    element("span", "title", row.title),
    element("span", "detail", ...withCode(row.detail)),
    badge(row.badge, row.tone),
  );
  const drawn = element("details", "row", summary);
  drawn.dataset.name = row.name;
  bindOpen(drawn, "open", row.name, "listing");
  return drawn;
}

// A menu that could narrow nothing is left out.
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
  select.addEventListener("input", () => go({ [name]: values[select.selectedIndex - 1], shown: "", at: "listing" }));
  watch([name], (state) => (select.selectedIndex = values.indexOf(state.get(name)) + 1));
}

function startList(index) {
  const rows = index.rows.slice(0, index.listed), list = byId("rows");
  const searched = (row) => (row.searched ??= `${row.name} ${row.title} ${row.detail} ${row.badge}`.toLowerCase());
  let drawn = new Map();
  index.facets.forEach((name, facet) => drawFilter(name, facet, rows));
  bindSearch(byId("search"), "q", { shown: "", at: "listing" });

  watch(["q", "shown", "open", ...index.facets], async (state) => {
    let matching = rows;
    const words = wordsOf(state.get("q")), open = new Set(state.getAll("open"));
    if (state.get("q")) matching = matching.filter((row) => hasWords(searched(row), words));
    index.facets.forEach((name, facet) => {
      const wanted = state.get(name);
      if (wanted) matching = matching.filter((row) => row.facets[facet].includes(wanted));
    });
    const most = shownOf(state, "shown"), unit = byId("listing").dataset.unit;
    const shown = matching.filter((row, place) => place < most || open.has(row.name));
    byId("count").textContent = matching.length === rows.length ? counted(rows.length, unit) : share(matching.length, rows.length, unit);
    byId("more").hidden = shown.length === matching.length;

    // Rows that stay are not drawn again, so they keep the focus and what is expanded in them.
    const before = drawn;
    drawn = new Map(shown.map((row) => [row, before.get(row) ?? drawRow(row)]));
    for (const [row, details] of before) if (!drawn.has(row)) details.remove();
    let next = list.firstChild;
    for (const [row, details] of drawn) {
      if (details === next) next = next.nextSibling;
      else list.insertBefore(details, next);
      details.open = open.has(row.name);
    }
    for (const [row, details] of drawn) {
      if (!details.open || details.childElementCount > 1) continue;
      const node = await outlineOf(row, index);
      details.append(element("div", "tree", element("p", "note", node.detail), ...drawBody(node)));
    }
    for (const [row, details] of index.typeset ? drawn : []) {
      if (before.has(row)) continue;
      const { typeset } = (await outlineOf(row, index)).passages[0];
      if (typeset) details.querySelector(".title").replaceChildren(...typeset.map(drawMath));
    }
  });

  byId("more").addEventListener("click", async () => {
    const shown = shownOf(address(), "shown");
    await go({ shown: 2 * shown, at: "listing" });
    list.children[shown]?.firstChild.focus();
  });
}
