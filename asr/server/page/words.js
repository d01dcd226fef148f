// The first step: the words, and their takes.

import { ENOUGH_TAKES, NEGATIVES, NOISE, SENTENCES, UNKNOWN, call, change, follow, nameOf, recorded, refresh, status, url, vocabulary } from "./api.js";
import { $, Trouble, ask, button, count, fill, h, icon, label, reporting, sentence, toast } from "./dom.js";
import { keepFocus } from "./gestures.js";
import { record } from "./recording.js";
import { drawWaves, remove, restore, takeView, titleOf } from "./takes.js";

const SHOWN_TAKES = 17;
const CHECK_DELAY = 1200; // ms after the last change
const expanded = new Set();
let problems = new Map(); // by take; under null, those of the labels as a whole
let checkTimer;
let checks = 0;

function upload({ id }) {
  const input = $("#files");
  input.value = "";
  input.onchange = reporting(async () => {
    const files = [...input.files];
    const faults = [];
    for (const file of files) {
      await call("POST", url`/words/${id}/takes?title=${file.name}`, file).catch(({ message }) =>
        faults.push(`${file.name}: ${sentence(message)}.`),
      );
    }
    await refresh();
    const added = `Added ${count(files.length - faults.length, "take")}`;
    if (faults.length) throw new Trouble(`${added}, but not ${count(faults.length, "file")}`, faults.join(" "));
    toast(`${added}.`);
  });
  input.click();
}

const rename = ({ id, word }) => ask($("#renaming"), { name: word }, (values) => change("PATCH", url`/words/${id}`, values));

export const removeWord = ({ id, word }) => remove(url`/words/${id}`, nameOf(word));

async function synthesize({ id, word }) {
  const menu = $("#synthesizing select");
  if (!menu.length) {
    const languages = await call("GET", "/languages");
    const byName = Object.entries(languages).sort(([, a], [, b]) => a.localeCompare(b));
    fill(menu, byName.map(([value, name]) => h("option", { value }, name)));
    const own = navigator.language.toLowerCase().replace(/^zh/, "cmn");
    const language = own.split("-")[0];
    menu.value = [language, own, `${language}-${language}`, "en"].find((code) => code in languages);
  }
  ask($("#synthesizing"), { text: word }, async (values) => {
    const { added } = await change("POST", url`/words/${id}/synthesized`, values);
    toast(added ? `Made ${count(added, "synthesized take")}.` : "It has those synthesized takes already.");
  });
}

/** Bring a word or a take into view, with the keyboard on it. */
export async function reveal(entry, take) {
  if (take) expanded.add(entry.id);
  draw(status);
  if ($("#words").hidden) {
    location.hash = "#words";
    await new Promise((resume) => addEventListener("hashchange", resume, { once: true }));
  }
  const item = $(`#words [data-key="${(take ?? entry).id}"]`);
  item.querySelector("button").focus({ preventScroll: true, focusVisible: true });
  item.scrollIntoView({ block: "center" });
  item.animate([{ outline: "3px solid currentColor" }, { outline: "3px solid transparent" }], 2500);
}

function wordView(entry) {
  const { id, word, takes } = entry;
  const flagsOf = (take) => problems.get(take.id) ?? [];
  const all = expanded.has(id) || takes.length <= SHOWN_TAKES + 1;
  const shown = takes.filter((take, at) => all || at < SHOWN_TAKES || problems.has(take.id));
  const [isWord, own] = [!NEGATIVES.has(word), recorded(entry)];
  const action = (verb, onclick, kind = "plain", content = verb) =>
    button(verb + id, () => onclick(entry), { class: `small ${kind}`, title: verb, "aria-label": `${verb} ${nameOf(word)}` }, content);
  const showAll = () => (expanded.add(id), draw(status));

  return h(
    "article",
    { class: "card", "data-key": id },
    h(
      "div",
      { class: "word-head" },
      h(
        "div",
        { class: "row" },
        h("h3", {}, label(nameOf(word))),
        h("span", { class: isWord && takes.length < ENOUGH_TAKES ? "badge few" : "badge" }, count(own, "take")),
        takes.length > own && h("span", { class: "badge" }, `${takes.length - own} synthesized`),
      ),
      h(
        "div",
        { class: "row" },
        (isWord || word === UNKNOWN) && action("Record", () => record([entry]), "tinted", [icon("microphone"), "Record"]),
        word !== SENTENCES && action("Upload", upload),
        isWord && action("Synthesize", synthesize),
      ),
      h(
        "div",
        { class: "row" },
        isWord && action("Rename", rename, "plain", icon("pencil")),
        id !== word && action("Delete", removeWord, "plain undoing", icon("trash")),
      ),
    ),
    h(
      "ul",
      { class: "takes" },
      shown.map((take) => takeView(entry, take, problems.has(take.id))),
      shown.length < takes.length && h("li", {}, action("Show all takes of", showAll, "plain", `Show all ${takes.length}`)),
    ),
    h("ul", { class: "flags" }, takes.map((take) => flagsOf(take).map(({ message }) => h("li", {}, "Check ", label(titleOf(take)), ": ", message)))),
  );
}

function removalView({ name, word, takes, whole, time }) {
  const what = whole || takes.length > 1 ? count(takes.length, "take") : takes[0];
  const when = new Date(1000 * time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const action = button(`Restore${name}`, () => restore(name), { class: "small undoing" }, "Restore");
  return h("li", { class: "row", "data-key": name }, action, h("strong", {}, label(nameOf(word))), label(what), `· ${when}`);
}

async function drawTrash() {
  const removals = await call("GET", "/trash").catch(() => []);
  $("#trash").hidden = removals.length === 0;
  fill($("#trash ul"), removals.map(removalView));
}

const lacking = (folder) => vocabulary(folder).filter(({ takes }) => takes.length < ENOUGH_TAKES);

function draw({ folder }) {
  if (!folder) return;
  const words = vocabulary(folder);
  const negatives = [...NEGATIVES.keys()].flatMap((name) => {
    const found = folder.words.find(({ word }) => word === name);
    // Until it has a folder, only its name can stand for it.
    return found ?? ([UNKNOWN, NOISE].includes(name) ? { id: name, word: name, takes: [] } : []);
  });
  const refocus = keepFocus();
  $("#no-words").hidden = words.length > 0;
  $("#others").hidden = folder.words.length === 0;
  $("#record-missing").hidden = lacking(folder).length === 0;
  $("#go-train").hidden = words.length === 0 || lacking(folder).length > 0;
  $("#add-voice").hidden = words.length === 0 || lacking(folder).length > 0;
  $("#loose").hidden = folder.loose === 0;
  $("#loose").textContent = `Not used here: ${count(folder.loose, "recording")} outside the words' folders.`;
  fill($("#misfits"), problems.get(null)?.map(({ message }) => h("p", { class: "notice" }, sentence(message))));
  fill($("#word-list"), words.map(wordView));
  fill($("#negative-list"), negatives.map(wordView));
  drawWaves();
  refocus();
}

/** The server trains to find mislabelled takes, so it is not asked while takes are coming in. */
function checkSoon() {
  const turn = ++checks;
  clearTimeout(checkTimer);
  checkTimer = setTimeout(async () => {
    if ($("#recording").open || status.training.running) return checkSoon();
    const found = await call("GET", "/problems").catch(() => []);
    if (turn !== checks) return;
    problems = Map.groupBy(found, ({ take }) => take);
    draw(status);
  }, CHECK_DELAY);
}

follow(
  ({ folder }) => folder,
  (now) => {
    problems.delete(null);
    draw(now);
    if (!now.folder) return;
    drawTrash();
    checkSoon();
  },
);

$("#record-missing").onclick = reporting(() => record(lacking(status.folder)));
$("#add-voice").onclick = reporting(() => record(vocabulary(status.folder), true));
$("#add-word").onsubmit = reporting(async (event) => {
  event.preventDefault();
  const input = event.target.elements.word;
  const word = input.value.trim();
  if (/^\.*$|\//.test(word)) throw new Error("A word names a folder, so it cannot be blank, be only dots, or hold a /.");
  input.value = "";
  const known = status.folder.words;
  const { headers } = await change("PUT", url`/words/${word}`).catch((error) => {
    input.value ||= word;
    throw error;
  });
  const entry = known.find(({ id }) => headers.get("content-location").endsWith(id));
  if (!entry) return;
  toast([label(nameOf(entry.word)), " is here already. You can add takes to it."]);
  await reveal(entry);
});
