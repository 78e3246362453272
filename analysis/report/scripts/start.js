function saveFigure({ currentTarget: button }) {
  const svg = new XMLSerializer().serializeToString(button.closest("figure").querySelector("svg"));
  const link = element("a");
  link.href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  link.download = button.dataset.file;
  link.click();
}

async function start() {
  for (const save of document.querySelectorAll(".save")) save.addEventListener("click", saveFigure);
  for (const link of document.querySelectorAll("nav a")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      visit({ at: new URLSearchParams(link.hash.slice(1)).get("at") });
    });
  }
  for (const details of document.querySelectorAll(".numbers")) {
    bindOpen(details, "numbers", details.dataset.name, details.closest("section").id);
    watch(["numbers"], (state) => (details.open = state.getAll("numbers").includes(details.dataset.name)));
  }
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !event.target.matches("[type=search]") && byId("search")) {
      event.preventDefault();
      byId("search").focus();
    }
  });

  const index = await unpack("index");
  index.rows = index.rows.map(([name, title, detail, badge, tone, facets], place) => ({ name, title, detail, badge, tone, facets, place }));
  fieldMeanings = new Map(Object.entries(index.fields));
  if (byId("grid")) await startGrid(index);
  if (byId("rule")) startRule(index);
  if (byId("listing")) startList(index);
  const follow = () => drawViews().then(reveal);
  addEventListener("hashchange", follow);
  await follow();
}

start();
