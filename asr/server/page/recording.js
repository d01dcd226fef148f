// The dialog that prompts for takes. The server cuts and saves them, as `asr record` does.

import { ENOUGH_TAKES, NOISE, UNKNOWN, recorded, refresh, status } from "./api.js";
import { $, count, open, toast } from "./dom.js";
import { stream } from "./microphone.js";

export const MORE_TAKES = 3;
const HINTS = {
  nothing: "Nothing was heard. Again, please, and watch the meter.",
  clipped: "That was too loud. Again, more softly or from further away.",
};

function show(step, word, hint) {
  $("#recording-step").textContent = step;
  $("#recording-word").textContent = word;
  $("#recording-hint").textContent = hint;
}

/** Enough takes of each of these words, round by round; or, if all have enough, a few more. */
export async function record(words, more = words.every((entry) => recorded(entry) >= ENOUGH_TAKES)) {
  const takes = more ? MORE_TAKES : ENOUGH_TAKES;
  const made = () => status.folder?.words.filter(({ word }) => word !== NOISE).reduce((sum, entry) => sum + recorded(entry), 0);
  const before = made();
  const dialog = $("#recording");
  const stop = new AbortController();
  let hint = null;

  function onMessage({ kind, word, take }) {
    if (stop.signal.aborted) return;
    if (kind === "room") show("Recording the room", "Stay quiet", "It takes three seconds, and only happens once.");
    if (kind === "say") {
      const usual = "Say it once, and then pause. Each take is saved as you go.";
      show(`Take ${take} of ${takes}`, word === UNKNOWN ? "Any other word" : word, hint ?? usual);
    }
    hint = HINTS[kind];
  }

  show("Starting", "…", "If the browser asks, allow the microphone.");
  const onclose = (dialog.onclose = () => stop.abort());
  open(dialog);
  try {
    const query = [...words.map(({ id }) => ["word", id]), ["takes", takes], ["more", more]];
    await stream("/record", query, { meter: $("#recording meter"), signal: stop.signal, onMessage });
  } finally {
    await refresh();
    if (dialog.onclose === onclose) dialog.close(); // another recording may have begun since Stop
  }
  if (made() > before) toast(`Recorded ${count(made() - before, "take")}.`);
}
