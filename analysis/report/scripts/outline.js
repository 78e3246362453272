// An outline, as analysis/outlines/nodes.py defines it.

const FOLDED_LINES = 14, FOLDED_CHARS = 900;
let fieldMeanings = new Map();

function drawFields(fields) {
  const cells = fields.map(({ name, value, decisive }) => {
    const cell = element("div", decisive && "decisive", element("dt", "", name), element("dd", "", value));
    cell.title = [fieldMeanings.get(name), decisive && "this field decided"].filter(Boolean).join(": ");
    return cell;
  });
  return element("dl", "key", ...cells);
}

// A piece of what mathematics.py typesets.
function drawMath(piece) {
  if (typeof piece === "string") return piece;
  const [tag, attributes, children] = piece;
  const made = document.createElementNS("http://www.w3.org/1998/Math/MathML", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.map(drawMath));
  return made;
}

// Messages start closed when errors stand at their lines, unless they say why a proof was rejected.
function drawPassage(passage, placed) {
  const { kind, title, text, typeset = [text], marks = [] } = passage;
  const body = kind === "code" || kind === "diff" ? drawCode(passage) : element("pre", kind, ...typeset.map(drawMath));
  const drawn = element("details", "passage", element("summary", "", title), body);
  drawn.open = kind !== "reply" && !(kind === "messages" && placed);
  const whole = [text, ...marks.map((mark) => mark[2])].join("\n");
  if (kind !== "prose" && (whole.length > FOLDED_CHARS || whole.split("\n").length > FOLDED_LINES)) {
    const fold = (folded) => {
      body.classList.toggle("folded", folded);
      expander.textContent = folded ? "Show in full" : "Show less";
      expander.ariaExpanded = !folded;
    };
    const expander = button("", "", () => fold(!body.classList.contains("folded")));
    drawn.append(expander);
    fold(true);
    // A long file opens at its first message.
    requestAnimationFrame(() => (body.scrollTop = (body.querySelector(".mark")?.offsetTop ?? 0) - 90));
  }
  return drawn;
}

function drawBody({ badge, fields, passages = [], children }) {
  const drawn = [fields && drawFields(fields)];
  for (const passage of passages) {
    const placed = drawn.some((each) => each?.querySelector(".mark.error"));
    drawn.push(drawPassage(passage, placed && badge !== "rejected"));
  }
  if (!children) return drawn;
  const siblings = children.every((child) => child.fields);
  return [...drawn, element("ol", siblings ? "siblings" : "branches", ...children.map(drawNode))];
}

function drawNode(node) {
  const heading = element(
    "div",
    "node-heading",
    element("b", "", ...(node.typeset ?? [node.title]).map(drawMath)),
    badge(node.badge, node.tone),
    badge(node.chosen, "chosen"),
    node.detail && element("span", "detail", ...withCode(node.detail)),
  );
  return element("li", node.chosen && "chosen", heading, ...drawBody(node));
}

// The last chunk is kept, as neighbouring rows share it.
let unpacked = {};
async function outlineOf(row, index) {
  const id = `chunk-${Math.floor(row.place / index.chunk)}`;
  if (unpacked.id !== id) unpacked = { id, outlines: unpack(id) };
  return (await unpacked.outlines)[row.place % index.chunk];
}
