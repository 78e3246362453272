// Code and diffs, with line numbers, colours, and the verifier's messages under their lines.

const syntax = (comment, keywords, holes) =>
  new RegExp(
    `(?<comment>${comment})|(?<string>"(?:\\\\.|[^"\\\\\\n])*")|(?<![\\p{L}\\p{N}_.'])` +
      `(?:(?<hole>${holes})|(?<keyword>${keywords.replaceAll(" ", "|")})|(?<numeral>\\d+))(?![\\p{L}\\p{N}_'])`,
    "gu",
  );
const SYNTAX = new Map([
  ["lean", syntax(
    "--.*|/-[^]*?(?:-/|$)",
    "abbrev at attribute by calc class def deriving do else end example from fun have if import in inductive " +
      "instance lemma let match mutual namespace noncomputable obtain open private protected section " +
      "set_option show structure suffices termination_by then theorem universe variable where with",
    "sorry|admit|axiom",
  )],
  ["dafny", syntax(
    "//.*|/\\*[^]*?(?:\\*/|$)",
    "assert by calc case class const constructor datatype decreases else ensures exists false for forall " +
      "function ghost if import in include invariant lemma match method modifies module new old predicate " +
      "reads requires return returns reveal then trait true type var while",
    "assume",
  )],
]);
const CUT = "[… cut here";

// For each line, its pieces. A comment may span lines.
function highlight(text, language) {
  const lines = [[]];
  const add = (piece, kind) =>
    piece.split("\n").forEach((part, number) => {
      if (number) lines.push([]);
      if (part) lines.at(-1).push(kind ? element("span", kind, part) : part);
    });
  let done = 0;
  for (const found of SYNTAX.has(language) ? text.matchAll(SYNTAX.get(language)) : []) {
    add(text.slice(done, found.index));
    add(found[0], Object.keys(found.groups).find((kind) => found.groups[kind]));
    done = found.index + found[0].length;
  }
  add(text.slice(done));
  return lines;
}

function codeLines({ text, lines: [first, last] }) {
  const all = text.split("\n"), cut = all.length === last - first + 1 ? -1 : all.findIndex((line) => line.startsWith(CUT));
  return all.map((line, place) => {
    if (place === cut) return { sign: line, code: "", kind: "hunk" };
    return { code: line, number: cut >= 0 && place > cut ? last - (all.length - 1 - place) : first + place };
  });
}

// Numbered as in the new file. After a cut, the numbers are unknown until the next hunk.
function diffLines({ text }) {
  let next = NaN;
  return text.split("\n").map((line) => {
    const kind = { "+": "added", "-": "removed", " ": "kept" }[line[0]];
    if (kind) return { sign: line[0], code: line.slice(1), kind, number: kind === "removed" ? NaN : next++ };
    if (line[0] !== "\\") next = Number(/^@@ \S+ \+(\d+)/.exec(line)?.[1]);
    return { sign: line, code: "", kind: "hunk" };
  });
}

function drawCode(passage) {
  const lines = passage.kind === "diff" ? diffLines(passage) : codeLines(passage);
  const coloured = highlight(lines.map((line) => line.code).join("\n"), passage.language);
  const body = element("pre", `${passage.kind} numbered`);
  lines.forEach(({ sign, kind = "", number }, place) => {
    const line = element("span", `line ${kind}`, sign, ...coloured[place]);
    if (number) line.dataset.line = number;
    body.append(line);
    for (const [at, severity, text] of passage.marks ?? []) {
      if (at === number) body.append(element("span", `mark ${severity}`, `${severity}: ${text}`));
    }
  });
  return body;
}
