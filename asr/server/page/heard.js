// The cards of what was heard. Their sound stays in this page unless the user files it.

import { UNKNOWN, change, findTake, follow, status, url, vocabulary } from "./api.js";
import { $, button, count, fill, h, icon, label, percent } from "./dom.js";
import { arrived } from "./gestures.js";

const MOST_CARDS = 300; // of words, and again of rejections, so that talk pushes no word out
const MOST_BUTTONS = 12;
let cards = []; // the latest first
let held = []; // those that wait while the pointer is on the list
let made = 0;
let pointing = false;

function play({ samples, rate }) {
  const context = new AudioContext();
  context.resume(); // for Safari
  const buffer = context.createBuffer(1, samples.length, rate);
  buffer.copyToChannel(Float32Array.from(samples, (sample) => sample / 32768), 0);
  const source = new AudioBufferSourceNode(context, { buffer });
  source.onended = () => context.close();
  source.connect(context.destination);
  source.start();
}

async function file(card, word) {
  if (card.filing) return;
  card.filing = true;
  try {
    const { samples, rate } = card.sound;
    card.filed = (await change("POST", url`/words/${word}/takes?rate=${rate}&encoding=s16le`, new Blob([samples]))).id;
  } finally {
    card.filing = false;
    draw();
  }
}

function filingView(card) {
  const note = (...content) => h("span", { class: "muted" }, content);
  const { entry, take } = findTake(card.filed) ?? {};
  if (take) {
    const undo = () => change("DELETE", url`/words/${entry.id}/takes/${take.id}`);
    return [
      note(entry.word === UNKNOWN ? "Filed as not a word." : ["Filed under ", label(entry.word), "."]),
      !status.model.up_to_date && h("a", { href: "#train" }, "Train to use it"),
      button("undo", undo, { class: "small plain undoing" }, "Undo"),
    ];
  }
  if (!card.sound) return note("The answer came too late to keep the sound, so it cannot be filed.");
  const words = vocabulary(status.folder);
  const few = words.length <= MOST_BUTTONS;
  const choice = (id, kind, text) => button(`${card.key} ${id}`, () => file(card, id), { class: `small ${kind}` }, text);
  const menu = [{ id: "", word: "Another word…" }, ...words].map(({ id, word }) => h("option", { value: id, "data-key": id }, word));
  const fileChosen = ({ currentTarget: { previousSibling: chosen } }) => (chosen.value ? file(card, chosen.value) : chosen.focus());
  return [
    note("File as"),
    words.map(({ id, word }) => (few || word === card.best) && choice(id, word === card.best ? "tinted" : "", label(word))),
    choice(UNKNOWN, "plain", "Not a word"),
    !few && [h("select", { class: "small", "aria-label": "Another word" }, menu), button(`${card.key} file`, fileChosen, {}, "File")],
  ];
}

function cardView(card) {
  const { key, answer, best, reason, confidence, sound, tags = [] } = card;
  return h(
    "li",
    { class: answer === null ? "card rejected" : "card", "data-key": key },
    button(`${key} play`, () => play(sound), { "aria-label": "Play", disabled: !sound }, icon("play")),
    h(
      "span",
      {},
      h("strong", {}, label(answer ?? "No word")),
      answer === null && h("span", { class: "muted" }, `${reason}; nearest: `, label(best)),
      tags.map((tag) => [h("span", { class: "badge" }, label(tag)), " "]),
    ),
    h("span", { class: "confidence row" }, h("meter", { value: confidence, "aria-label": "Confidence" }), percent(confidence)),
    // A sentence is no take of any one word.
    status.folder && !("text" in card) && h("div", { class: "filing row" }, filingView(card)),
  );
}

const wanted = ({ answer }) => answer !== null || $("#show-rejected").checked;

function draw() {
  const waiting = held.filter(wanted).length;
  $("#heard-head").hidden = cards.length === 0;
  $("#filing-help").hidden = !status.folder;
  fill($("#show-new"), waiting > 0 && `Show ${count(waiting, "new sound")}`);
  fill($("#heard"), cards.filter(wanted).map(cardView));
}

function latest(list) {
  const counts = { true: 0, false: 0 };
  return list.filter(({ answer }) => ++counts[answer === null] <= MOST_CARDS);
}

function release() {
  if (!held.length) return;
  if (cards.length && held.some(wanted)) arrived($("#heard"));
  [cards, held] = [latest([...held, ...cards]), []];
  draw();
}

/** `heard` is the server's message, with its `answer` and its `sound`. */
export function addCard(heard) {
  held = latest([{ best: heard.answer, ...heard, key: ++made }, ...held]);
  if (pointing || $("#heard select:focus")) draw();
  else release();
}

follow(({ folder, model }) => [folder?.words, model.up_to_date], draw);
$("#show-new").onclick = release;
$("#heard").onpointerenter = () => (pointing = true);
$("#heard").onpointerleave = ({ pointerType }) => {
  pointing = false;
  // A finger leaves before its click.
  if (pointerType === "mouse" && !$("#heard select:focus")) release();
};
$("#show-rejected").onchange = draw;
