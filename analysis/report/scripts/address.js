// All that the reader has chosen is in the address, after the #. Views are drawn from it and from nothing else.

const address = () => new URLSearchParams(location.hash.slice(1));
const views = [];

// Draw a view now, and again whenever one of its keys changes. A slow draw never overtakes a later one.
function watch(keys, draw) {
  let seen, drawing = Promise.resolve();
  views.push(() => {
    const state = address(), now = JSON.stringify(keys.map((key) => state.getAll(key)));
    if (now !== seen) drawing = drawing.then(() => draw(state)).catch(reportError);
    seen = now;
    return drawing;
  });
}

const drawViews = () => Promise.all(views.map((view) => view()));

// A value may be a list. An empty one removes its key.
function linkTo(changes) {
  const state = address();
  for (const [key, values] of Object.entries(changes)) {
    state.delete(key);
    for (const value of [values].flat()) if (value) state.append(key, value);
  }
  return `#${state}`;
}

function go(changes, { replace = false } = {}) {
  const link = linkTo(changes);
  if (link !== (location.hash || "#")) history[replace ? "replaceState" : "pushState"](null, "", link);
  return drawViews();
}

// Go, and bring the section `at` into view.
async function visit(changes) {
  await go(changes);
  reveal();
}

function reveal() {
  const state = address(), section = byId(state.get("at"));
  if (!section) return;
  const opened = section.id === "listing" && [...section.querySelectorAll(".row[open]")].find((row) => row.dataset.name === state.getAll("open").at(-1));
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  (opened || section).scrollIntoView();
}

// Typing a search is one step of the history.
function bindSearch(input, key, changes) {
  let typing = false;
  input.addEventListener("input", () => {
    go({ [key]: input.value, ...changes }, { replace: typing });
    typing = true;
  });
  input.addEventListener("blur", () => (typing = false));
  addEventListener("popstate", () => (typing = false));
  watch([key], () => {
    const wanted = address().get(key) ?? "";
    if (input.value !== wanted) input.value = wanted;
  });
}

// Keep in the address, under `key`, whether this <details> is open.
function bindOpen(details, key, name, at) {
  details.firstElementChild.addEventListener("click", (event) => {
    event.preventDefault();
    const others = address().getAll(key).filter((each) => each !== name);
    go({ [key]: details.open ? others : [...others, name], at });
  });
}

const shownOf = (state, key) => Math.max(Number(state.get(key)) || 0, PAGE);
