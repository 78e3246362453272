// Ranking the recorded pools by a rule of the reader's own, as `refold replay` does.
// An episode is [name, pools], a pool is [round, committed j, candidates], and a candidate is its values, j first.

const ruleText = (terms) => terms.map(([field, sign]) => (sign < 0 ? "-" : "") + field).join(",");
const quoted = (word) => (/^[\w.,:=/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

// j is always among the terms, so that a pool has one winner.
function parseRule(text, fields) {
  const signs = new Map(text.split(",").map((term) => [term.replace(/^-/, ""), term[0] === "-" ? -1 : 1]));
  if (!signs.has("j")) signs.set("j", -1);
  return [...signs].filter(([field]) => fields.includes(field));
}

function replay(episodes, terms, fields) {
  const places = terms.map(([field, sign]) => [fields.indexOf(field), sign]), v = fields.indexOf("v");
  const better = (best, rival) => {
    const [place, sign] = places.find(([place]) => best[place] !== rival[place]);
    return rival[place] > best[place] === sign > 0 ? rival : best;
  };
  const found = { changes: [], choices: 0, paths: 0, outcomes: 0 };
  for (const [name, pools] of episodes) {
    const before = found.changes.length;
    let wasSolved = false, isSolved = false;
    for (const [round, committed, candidates] of pools) {
      const chosen = candidates.reduce(better);
      found.choices += candidates.length > 1;
      if (chosen[0] !== committed) found.changes.push([name, round, committed, chosen[0]]);
      wasSolved ||= candidates.some((each) => each[0] === committed && each[v] === 1);
      isSolved ||= chosen[v] === 1;
    }
    found.paths += found.changes.length > before;
    found.outcomes += wasSolved !== isSolved;
  }
  return found;
}

function drawTerm(terms, place, words, use) {
  const [field, sign] = terms[place];
  const moved = (by) => () => terms[place + by] && use(terms.with(place, terms[place + by]).with(place + by, terms[place]));
  return element(
    "li",
    "",
    element("b", "", words),
    button(sign > 0 ? "more wins" : "less wins", `flip ${field}`, () => use(terms.with(place, [field, -sign])), `Reverse ${field}: ${sign > 0 ? "more" : "less"} wins`),
    button("↑", `up ${field}`, moved(-1), `Move ${field} earlier`),
    button("↓", `down ${field}`, moved(1), `Move ${field} later`),
    field !== "j" && button("×", `toggle ${field}`, () => use(terms.toSpliced(place, 1)), `Drop ${field}`),
  );
}

function startRule(index) {
  const menu = byId("rule-controller"), pools = [];
  const use = (terms) => go({ rule: ruleText(terms), changes: "", at: "rule" });
  const unfiltered = Object.fromEntries(index.facets.map((name) => [name, ""]));
  const drawChange = ([name, round, committed, chosen]) => {
    const open = () => visit({ ...unfiltered, q: "", open: name, at: "listing" });
    return element("li", "", button(name, `${name} ${round}`, open), ` round ${round}: call ${chosen} in place of call ${committed}`);
  };
  menu.addEventListener("input", () => go({ of: index.recordings[menu.selectedIndex][0], rule: "", changes: "", at: "rule" }));
  byId("rule-reset").addEventListener("click", () => go({ rule: "", changes: "", at: "rule" }));
  byId("rule-more").addEventListener("click", () => go({ changes: 2 * shownOf(address(), "changes"), at: "rule" }));

  watch(["of", "rule", "changes"], async (state) => {
    const number = (menu.selectedIndex = Math.max(index.recordings.findIndex(([name]) => name === state.get("of")), 0));
    const [controller, recorded, named] = index.recordings[number];
    const words = new Map(named), fields = [...words.keys()];
    const terms = parseRule(state.get("rule") ?? recorded, fields), rule = ruleText(terms);
    const add = (field) => () => use(terms.toSpliced(terms.findIndex(([each]) => each === "j"), 0, [field, 1]));
    const unused = fields.filter((field) => !terms.some(([each]) => each === field));
    const key = byId("rule").contains(document.activeElement) && document.activeElement.dataset.key;
    byId("rule-fields").replaceChildren(...terms.map(([field], place) => drawTerm(terms, place, words.get(field), use)));
    byId("rule-unused").replaceChildren(...unused.map((field) => button(`Add ${words.get(field)}`, `toggle ${field}`, add(field))));
    if (key) byId("rule").querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus();
    byId("rule-command").textContent = ["refold", "replay", `--run=${index.run}`, `--controller=${controller}`, `--rule=${rule}`].map(quoted).join(" ");

    // The pools are unpacked only once a rule is tried.
    let said = "", changes = [];
    if (state.has("rule")) {
      const episodes = (pools[number] ??= await unpack(`pools-${number}`));
      const found = replay(episodes, terms, fields);
      changes = found.changes;
      said = `This rule changes ${share(changes.length, found.choices, "selection")}, in ${share(found.paths, episodes.length, "episode")}, and ${counted(found.outcomes, "recorded outcome")}. `;
      said += /^v,i,/.test(rule)
        ? "It is gated: v and i come first, so it commits a verified candidate whenever there is one."
        : "It is ungated, so it can prefer an unverified candidate or a cheat.";
      if (changes.length) said += " Only a fork shows how an episode would have gone on.";
    }
    const most = shownOf(state, "changes");
    byId("rule-result").textContent = said;
    redraw(byId("rule-changes"), changes.slice(0, most).map(drawChange));
    byId("rule-more").hidden = changes.length <= most;
  });
}
