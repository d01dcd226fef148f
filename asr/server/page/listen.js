// The third step: listening live.

import { Gone, follow, status, vocabulary, watch } from "./api.js";
import { $, explain, fill, h, label, percent, reporting } from "./dom.js";
import { addCard } from "./heard.js";
import { stream } from "./microphone.js";
import { record } from "./recording.js";
import { isStale } from "./train.js";

const KEPT_BLOCKS = 2000; // 80 s: the longest sentence, and the wait after it
const MARGIN = 0.2; // seconds of pause kept on each side of a word
const MOST_NAMED = 12;
let wanted = false; // by the user; the stream follows that, whenever the server is there
let connection = null;
let thresholdChosen = false;
let wakeChosen = false;
let grammar = null; // until one is typed, the server's own is used

const hasGrammar = () => Boolean(grammar ?? status?.defaults.grammar);

/** The stream's last seconds. */
class Recent {
  blocks = [];
  dropped = 0; // blocks

  add(block, rate) {
    this.rate = rate;
    this.blocks.push(block);
    if (this.blocks.length > KEPT_BLOCKS) this.dropped += this.blocks.splice(0, 1).length;
  }

  /** Null if a part of it is no longer kept. */
  between(start, end) {
    const size = this.blocks[0].length;
    const [from, to] = [Math.max(start, 0), end].map((time) => Math.round(time * this.rate) - this.dropped * size);
    if (from < 0) return null;
    const blocks = this.blocks.slice(Math.floor(from / size), Math.ceil(to / size));
    const samples = new Int16Array(size * blocks.length);
    blocks.forEach((block, at) => samples.set(block, at * size));
    return { samples: samples.subarray(from % size, (from % size) + to - from), rate: this.rate };
  }
}

function headline(text, idle) {
  $("#latest").textContent = text;
  $("#latest").classList.toggle("idle", idle);
}

function drawState() {
  const advice = `Say ${$("#wake").value ? "the wake word, then " : ""}${hasGrammar() ? "a sentence" : "a word"}, and pause.`;
  $("#toggle-listening").textContent = wanted ? "Stop listening" : "Start listening";
  $("#listen-hint").textContent = connection ? advice : "The microphone is off.";
  headline(connection ? "Listening…" : wanted ? "Waiting for the server…" : "Not listening", true);
}

function query() {
  const options = {
    rejected: true,
    anywhere: $("#anywhere").checked && !hasGrammar(),
    threshold: thresholdChosen && $("#threshold").value,
    wake: wakeChosen && $("#wake").value,
    grammar,
  };
  return Object.entries(options).filter(([, value]) => value || value === "");
}

async function connect() {
  const [own, recent] = [(connection = new AbortController()), new Recent()];
  function onMessage(heard) {
    const answer = heard.word ?? heard.text ?? null;
    addCard({ ...heard, answer, sound: recent.between(heard.start - MARGIN, heard.end + MARGIN) });
    if (connection === own) headline(answer ?? "No word", answer === null);
  }
  drawState();
  try {
    await stream("/listen", query(), { meter: $("#listen-level"), signal: own.signal, onBlock: recent.add.bind(recent), onMessage });
  } catch (error) {
    if (connection === own && !(error instanceof Gone)) {
      wanted = false;
      explain(error);
    }
  }
  if (connection !== own) return;
  connection = null;
  drawState();
}

function listen(on) {
  connection?.abort();
  [wanted, connection] = [on, null];
  if (on) connect();
  drawState();
}

watch((_, error) => {
  if (error) connection?.abort(new Gone());
  else if (wanted && !connection) connect();
});

function noticeView(now) {
  const train = (text) => h("a", { href: "#train" }, text);
  if (now.folder && now.model.saved_at === null) return ["These are the built-in English digits. ", train("Train your own words")];
  return isStale(now) && ["The model has not learned the latest changes to the takes. ", train("Train again")];
}

function drawGrammar() {
  const own = grammar === null && status.defaults.grammar;
  $("#anywhere").disabled = hasGrammar();
  $("#sentences summary").textContent = own ? `The grammar ${own} is in use` : grammar ? "A grammar is in use" : "Try a grammar";
}

const drawThreshold = () => ($("#listen output").value = percent($("#threshold").value));

follow(
  (now) => [now.model, now.defaults, isStale(now), Boolean(now.folder)],
  (now) => {
    const { words, threshold } = now.model;
    const named = words.slice(0, MOST_NAMED).flatMap((word, at) => [at > 0 && ", ", label(word)]);
    const option = (value, text) => h("option", { value, "data-key": value }, text);
    const wake = $("#wake").value;
    fill($("#vocabulary"), "For ", named, words.length > MOST_NAMED && ` and ${words.length - MOST_NAMED} more`, ".");
    fill($("#wake"), option("", "None"), words.length > 1 && words.map((word) => option(word, word)));
    if (!wakeChosen) $("#wake").value = words.find((word) => now.defaults.wake.includes(word)) ?? "";
    drawGrammar();
    fill($("#listen-notice"), noticeView(now));
    $("#listen-notice").hidden = !noticeView(now);
    $("#grammar textarea").placeholder = `public <command> = (${words.slice(0, 2).join(" | ")})+;`;
    if (!thresholdChosen) $("#threshold").value = threshold;
    drawThreshold();
    if (wake !== $("#wake").value) listen(wanted);
  },
);

$("#toggle-listening").onclick = () => listen(!wanted);
$("#threshold").oninput = () => ((thresholdChosen = true), drawThreshold());
$("#threshold").onchange = $("#anywhere").onchange = () => listen(wanted);
$("#wake").onchange = () => ((wakeChosen = true), listen(wanted));
$("#grammar").onsubmit = (event) => {
  event.preventDefault();
  grammar = event.target.elements.grammar.value.trim();
  drawGrammar();
  listen(true);
};
$("#add-voice-here").onclick = reporting(async () => {
  listen(false);
  if (vocabulary(status.folder).length) await record(vocabulary(status.folder), true);
  location.hash = "#train";
});
// The microphone is never on out of sight.
addEventListener("hashchange", () => listen(false));
drawState();
