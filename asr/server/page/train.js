// The second step: training, the state of the model, and what to do next.

import { SENTENCES, call, follow, refresh, status, vocabulary } from "./api.js";
import { $, button, count, fill, h, icon, label, reporting, sentence } from "./dom.js";
import { record } from "./recording.js";
import { matrixView, mistakesView, scoreView } from "./results.js";
import { removeWord, reveal } from "./words.js";

const sentences = (folder) => folder?.words.filter(({ word }) => word === SENTENCES) ?? [];
const trainable = (folder) => [...vocabulary(folder), ...sentences(folder)].filter(({ takes }) => takes.length);
const notice = (key, kind, ...content) => h("p", { class: `notice ${kind}`, "data-key": key }, content);
const card = (title, ...content) => h("div", { class: "card", "data-key": title }, h("h2", {}, title), content);

/** Whether there are takes to train on, and they are not those that the model was trained on. */
export const isStale = ({ folder, model }) => model.saved_at !== null && model.up_to_date === false && trainable(folder).length > 0;

function recordView(entry, text, more, ...actions) {
  const start = button(`Record${entry.id}`, () => record([entry], more), { class: "small tinted" }, icon("microphone"), "Record more");
  const about = h("span", {}, h("strong", {}, label(entry.word)), h("br"), h("span", { class: "muted" }, text), actions);
  return h("li", { class: "row", "data-key": entry.id }, about, start);
}

function adviceView({ advice }, folder) {
  const words = vocabulary(folder).filter(({ word }) => Object.hasOwn(advice, word));
  const items = words.map((entry) => recordView(entry, sentence(advice[entry.word])));
  return words.length > 0 && card("Words that need more takes", h("ul", { class: "advice" }, items));
}

function errorView({ error, unusable }, folder) {
  const words = vocabulary(folder).filter(({ word }) => unusable.includes(word));
  const link = (text, entry, act) => button(text + entry.id, () => act(entry), { class: "link undoing" }, text);
  const item = (entry) =>
    recordView(entry, "Record it again, ", true, link("look at its takes", entry, reveal), " or ", link("delete the word", entry, removeWord), ".");
  return [
    notice("error", "bad", h("strong", {}, "Training stopped. "), sentence(error)),
    words.length > 0 && card("Words with only silent or unreadable takes", h("ul", { class: "advice" }, words.map(item))),
  ];
}

function modelView(now) {
  const { folder, model, training } = now;
  const empty = (title, ...content) => h("div", { class: "card empty", "data-key": title }, h("h2", {}, title), content);
  const what = h("p", { class: "muted" }, "Training takes a few seconds. Each take is then tested, to show which words get confused.");
  if (model.fault) {
    const until = model.saved_at !== null && " The model in use is only in memory, until the server stops. Download it, or train again.";
    return notice("fault", "bad", h("strong", {}, "The model's file cannot be read. "), label(model.fault), ".", until);
  }
  if (training.running && !training.saved) return null;
  if (isStale(now)) {
    const old = training.evaluation && " The results below are those of the earlier takes.";
    return notice("stale", "", "The takes have changed since the model was trained. Train again to use them.", old);
  }
  if (!trainable(folder).length) return empty("Nothing to train on yet", h("a", { class: "button", href: "#words" }, "Add words and record them"));
  if (training.error) return null;
  if (training.saved) return notice("saved", "good", "Saved as ", label(model.path), ", and in use. ", h("a", { href: "#listen" }, "Try it"));
  if (model.saved_at === null) return empty("Ready to train", what);
  if (model.up_to_date) return empty("The model is up to date", what);
  const unknown = "It was adapted, or made by an earlier release, so it does not say which takes it was trained on.";
  return empty("The model has these words", h("p", { class: "muted" }, unknown), what);
}

const loneWordView = () =>
  notice(
    "lone",
    "",
    "With only one word, the model can only tell that word from everything else, as for a wake word. ",
    h("a", { href: "#words" }, "Add a second word"),
    ", or record some other speech there, so that the test also shows what it takes for this one.",
  );

function drawResults(now) {
  const { folder, model, training } = now;
  if (!folder) return;
  const words = trainable(folder);
  const takes = words.reduce((sum, { takes }) => sum + takes.length, 0);
  const typed = words.some(({ word }) => word === SENTENCES);
  const { evaluation, mistakes, notes } = training;
  $("#train-summary").textContent = `${count(words.length - typed, "word")}${typed ? " and a grammar's sentences" : ""}, ${count(takes, "take")}.`;
  $("#start-training").ariaDisabled = training.running || words.length === 0; // it keeps the focus
  $("#download").hidden = model.saved_at === null;
  $("#download").textContent = `Download model (${(model.bytes / 1e6).toFixed(1)} MB)`;
  fill(
    $("#results"),
    training.error && errorView(training, folder),
    modelView(now),
    words.length === 1 && !typed && loneWordView(),
    evaluation && scoreView(evaluation),
    mistakes.length > 0 && mistakesView(mistakes),
    adviceView(training, folder),
    evaluation && matrixView(evaluation),
    notes.length > 0 && card("Notes", h("ul", { class: "notes" }, notes.map((note) => h("li", {}, sentence(note))))),
  );
}

function drawProgress({ training: { running, stage, done } }) {
  $("#progress").hidden = !running;
  $("#progress label").textContent = `${stage}…`;
  $("#progress-bar").value = done;
}

follow(({ folder, model, training }) => [folder, model, { ...training, stage: 0, done: 0 }], drawResults);
follow(({ training }) => training, drawProgress);

$("#start-training").onclick = reporting(async () => {
  if (status.training.running || !trainable(status.folder).length) return;
  // If another tab has just started one, that is what was asked for.
  await call("POST", "/train").catch((error) => error.status === 409 || Promise.reject(error));
  await refresh();
});
