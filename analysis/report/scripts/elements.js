"use strict";
// The scripts of this folder are joined into one, in the order that page.py gives.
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
  const text = atob(byId(id).textContent), bytes = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const badge = (text, tone = "plain") => text && element("span", `badge ${tone}`, text);
const withCode = (text) => text.split(/`([^`\n]+)`/).map((piece, place) => (place % 2 ? element("code", "", piece) : piece));
const share = (n, all, noun) => `${n.toLocaleString("en")} of ${counted(all, noun)}`;
const hasWords = (text, words) => words.every((word) => text.includes(word));
const wordsOf = (text) => (text ?? "").toLowerCase().split(/\s+/);

// `key` names the button across redraws, so that it keeps the focus.
function button(text, key, act, label) {
  const made = element("button", "", text);
  made.dataset.key = key;
  if (label) made.ariaLabel = label;
  made.addEventListener("click", act);
  return made;
}

function redraw(parent, children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...children);
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}
