// How the takes did when each was tested: the mistakes first, then the whole matrix.

import { findTake } from "./api.js";
import { button, count, h, icon, label, percent } from "./dom.js";
import { play, titleOf } from "./takes.js";
import { reveal } from "./words.js";

const NO_WORD = "(no word)";
const MOST_MISTAKES = 200;
const MOST_COLUMNS = 60;
const LONGEST_HEAD = 6; // characters; with longer names, the columns are numbered

export function scoreView({ accuracy, total, by }) {
  const right = `${Math.round(accuracy * total)} of ${count(total, "take")} were right`;
  const without = by === "speaker" ? "without its speaker" : "without it";
  return h(
    "div",
    { class: "card", "data-key": "score" },
    h("p", { class: "score" }, accuracy < 1 ? percent(Math.min(accuracy, 0.99)) : "100%"),
    h("p", { class: "muted" }, `${right}, each heard by a model trained ${without}.`),
  );
}

function mistakeView({ take: id, seconds, said, heard, nearest }) {
  const { entry, take } = findTake(id) ?? {};
  const word = (text) => h("strong", {}, label(text));
  const what = heard === null ? [" was rejected", nearest !== said && ["; the nearest word was ", word(nearest)]] : [" was heard as ", word(heard)];
  return h(
    "li",
    { class: "row", "data-key": [id, seconds] },
    take && button("play", () => play(entry, take, seconds), { "aria-label": `Play ${titleOf(take)}` }, icon("play")),
    h(
      "span",
      {},
      [said === NO_WORD ? "Other speech" : word(said), what, ".", h("br")],
      take
        ? button("show", () => reveal(entry, take), { class: "link" }, "Show ", label(titleOf(take)))
        : h("span", { class: "muted" }, "This take has since been deleted or changed."),
    ),
  );
}

export function mistakesView(mistakes) {
  // A wrong word does more harm than none.
  const shown = mistakes.toSorted((a, b) => (a.heard === null) - (b.heard === null)).slice(0, MOST_MISTAKES);
  const rest = `These are the first ${shown.length}. The command asr crossval can list them all.`;
  return h(
    "div",
    { class: "card", "data-key": "mistakes" },
    h("h2", {}, count(mistakes.length, "mistake")),
    h("ul", { class: "advice mistakes" }, shown.map(mistakeView)),
    shown.length < mistakes.length && h("p", { class: "muted" }, rest),
  );
}

export function matrixView({ labels, confusion }) {
  const mistaken = (i) => labels.some((_, j) => j !== i && (confusion[i][j] || confusion[j][i]));
  const columns = [...labels.keys()].filter((i) => labels.length <= MOST_COLUMNS || mistaken(i)).slice(0, 2 * MOST_COLUMNS);
  const numbered = labels.some((name) => name !== NO_WORD && name.length > LONGEST_HEAD);
  const number = (i) => numbered && labels[i] !== NO_WORD && columns.indexOf(i) + 1;
  const cell = (i, j) => h("td", { class: confusion[i][j] > 0 && (i === j ? "right" : "wrong") }, confusion[i][j] || "·");
  const head = (j) => h("th", { scope: "col", title: labels[j] }, number(j) || label(labels[j]));
  const side = (i) => h("th", { scope: "row" }, h("span", {}, label(labels[i]), number(i) && h("small", { class: "muted" }, ` (${number(i)})`)));
  const rows = columns.filter((i) => labels[i] !== NO_WORD || confusion[i].some(Boolean));
  const part = `It shows ${columns.length} of the ${labels.length} words, chosen for being in a mistake. `;
  return h(
    "div",
    { class: "card", "data-key": "matrix" },
    h("h2", {}, "Confusion matrix"),
    h("p", { class: "muted" }, columns.length < labels.length && part, "Each row is what was said, and each column what was heard."),
    h(
      "div",
      { class: "scroll", tabindex: 0, role: "region", "aria-label": "Confusion matrix" },
      h(
        "table",
        {},
        h("thead", {}, h("tr", {}, h("td"), columns.map(head))),
        h("tbody", {}, rows.map((i) => h("tr", {}, side(i), columns.map((j) => cell(i, j))))),
      ),
    ),
  );
}
