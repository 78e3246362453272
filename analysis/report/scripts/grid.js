// Tasks by controllers, and two episodes of one task side by side.

// Controllers list a candidate's fields in their own orders.
const candidatesOf = (round) =>
  JSON.stringify(
    round.children?.map(({ title, badge, fields = [], passages }) => [title, badge, passages, fields.map(({ name, value }) => [name, value]).sort()]),
  );
const committedIn = (round) => round.children?.find((call) => call.chosen)?.title.toLowerCase() ?? "nothing";

// Why two rounds differ, if they do.
function parting(left, right) {
  if (!left || !right) return "only one of them goes on";
  if (candidatesOf(left) !== candidatesOf(right)) return "they have different candidates";
  const [ours, theirs] = [left, right].map(committedIn);
  return ours !== theirs && `of the same candidates, one commits ${ours} and the other ${theirs}`;
}

function drawPair(rows, nodes) {
  const isRound = (node) => node.title.startsWith("Round ");
  const rounds = nodes.map(({ children = [] }) => new Map(children.filter(isRound).map((each) => [each.title, each])));
  const titles = [...new Set(rounds.flatMap((each) => [...each.keys()]))].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const reasonAt = (title) => parting(...rounds.map((each) => each.get(title)));
  const parted = titles.find(reasonAt);
  let said = titles.length ? "They never part: every round has the same candidates and commits the same one." : "No rounds are recorded.";
  if (parted) said = `They part at ${parted.toLowerCase()}: ${reasonAt(parted)}.`;

  const heading = (row, side) =>
    element("div", "", element("div", "node-heading", element("b", "", row.name), badge(row.badge, row.tone)), element("p", "detail", nodes[side].detail));
  const side = (title, own, place) =>
    element("div", "side", element("p", "whose", `${rows[place].name} · ${rows[place].detail.split(" · ")[0]}`), own.has(title) ? element("ol", "", drawNode(own.get(title))) : element("p", "detail", `No ${title.toLowerCase()}.`));
  const line = (title) =>
    element("div", `sides${title === parted ? " parted" : ""}`, title === parted && element("p", "parting", said), ...rounds.map((own, place) => side(title, own, place)));
  const task = nodes[0].children?.find((node) => !isRound(node));
  return [
    element("div", "heading", element("h2", "", `Side by side: ${rows[0].title}`), button("Close", "close", () => visit({ pair: "", at: "grid" }))),
    element("p", "lead", said),
    ...(byId("legend") ? [element("p", "note legend", byId("legend").textContent)] : []),
    element("div", "card", element("div", "sides", ...rows.map(heading)), task && element("ol", "", drawNode(task)), ...titles.map(line)),
  ];
}

async function startGrid(index) {
  const { columns, lines } = await unpack("grid-lines");
  const rows = new Map(index.rows.map((row) => [row.name, row]));
  const differs = (names) => names.find((name) => rows.get(name).badge !== rows.get(names[0]).badge);

  function pick(name) {
    const picked = address().getAll("pair");
    const first = picked.length === 1 && rows.get(picked[0]);
    if (picked.includes(name)) go({ pair: picked.filter((each) => each !== name), at: "grid" });
    else if (first?.title === rows.get(name).title) visit({ pair: [first.name, name], at: "pair" });
    else go({ pair: name, at: "grid" });
  }

  function drawLine([task, detail, cells], picked) {
    const names = cells.flat();
    const drawEpisode = (name, column) => {
      const { badge, tone } = rows.get(name);
      const made = button(badge, `${detail} ${name}`, () => pick(name), `${task}, ${column}: ${badge}`);
      made.className = `badge ${tone}`;
      made.ariaPressed = picked.includes(name);
      return made;
    };
    const drawCell = (column, place) => {
      const cell = element("td", "", ...cells[place].map((name) => drawEpisode(name, column)));
      cell.dataset.column = column; // a phone shows it in place of the table's head
      return cell;
    };
    const compare = () => visit({ pair: [names[0], differs(names) ?? names[1]], at: "pair" });
    const head = element("th", "", task, element("div", "detail", detail));
    head.scope = "row";
    return element(
      "tr",
      "",
      head,
      ...columns.map(drawCell),
      element("td", "", names.length > 1 && button("Compare", `compare ${detail} ${names[0]}`, compare, `Compare ${task}`)),
    );
  }

  bindSearch(byId("grid-search"), "task", { lines: "", at: "grid" });
  byId("grid-differ").addEventListener("input", ({ target }) => go({ differ: target.checked && "1", lines: "", at: "grid" }));
  byId("grid-more").addEventListener("click", () => go({ lines: 2 * shownOf(address(), "lines"), at: "grid" }));
  watch(["task", "differ", "lines", "pair"], (state) => {
    const words = wordsOf(state.get("task")), most = shownOf(state, "lines");
    const only = (byId("grid-differ").checked = state.has("differ"));
    const matching = lines.filter(([task, detail, cells]) => hasWords(`${task} ${detail}`.toLowerCase(), words) && (!only || differs(cells.flat())));
    const heads = element("tr", "", ...["task", ...columns].map((name) => element("th", "", name)), element("td"));
    const body = matching.slice(0, most).map((line) => drawLine(line, state.getAll("pair")));
    redraw(byId("grid-table"), [element("thead", "", heads), element("tbody", "", ...body)]);
    byId("grid-count").textContent = matching.length === lines.length ? counted(lines.length, "row") : share(matching.length, lines.length, "row");
    byId("grid-more").hidden = matching.length <= most;
  });
  watch(["pair"], async (state) => {
    const pair = state.getAll("pair").map((name) => rows.get(name)).filter(Boolean);
    const drawn = pair.length === 2 ? drawPair(pair, await Promise.all(pair.map((row) => outlineOf(row, index)))) : [];
    byId("pair").replaceChildren(...drawn);
    byId("pair").hidden = !drawn.length;
  });
}
