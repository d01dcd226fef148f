// One take: its waveform, playing it, and deleting it.

import { change, url } from "./api.js";
import { button, h, icon, label, toast } from "./dom.js";

const BARS = 44;
const WAV_HEADER = 44; // bytes; the server sends every take as plain 16-bit mono
const shapes = new Map(); // by address
const player = new Audio();

const addressOf = (entry, take) => url`/words/${entry.id}/takes/${take.id}`;

export const titleOf = ({ title, name }) => title || name;

async function shapeOf(address) {
  const response = await fetch(address);
  const samples = new Int16Array(response.ok ? await response.arrayBuffer() : WAV_HEADER).subarray(WAV_HEADER / 2);
  const peaks = new Array(BARS).fill(0);
  samples.forEach((sample, at) => {
    const bar = Math.floor((at * BARS) / samples.length);
    peaks[bar] = Math.max(peaks[bar], Math.abs(sample));
  });
  const top = Math.max(...peaks, 1000); // so that a silent take looks silent
  return peaks.map((peak, bar) => `M${2 * bar + 1} ${(-9 * peak) / top}V${(9 * peak) / top + 0.01}`).join("");
}

// A folder may hold thousands of takes, so only those in view are fetched.
const inView = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter(({ isIntersecting }) => isIntersecting)) {
    const { address } = target.dataset;
    inView.unobserve(target);
    shapeOf(address).then(
      (shape) => (shapes.set(address, shape), target.firstChild.setAttribute("d", shape)),
      () => {}, // the banner says that the server has gone
    );
  }
});

/** After drawing the takes. */
export function drawWaves() {
  const waves = [...document.querySelectorAll(".wave")];
  const present = new Set(waves.map(({ dataset }) => dataset.address));
  for (const address of shapes.keys()) if (!present.has(address)) shapes.delete(address);
  inView.disconnect();
  for (const wave of waves) if (!shapes.has(wave.dataset.address)) inView.observe(wave);
}

export async function restore(removal) {
  await change("POST", url`/trash/${removal}/restore`);
  toast("Restored.");
}

export async function remove(address, name) {
  const { removal } = await change("DELETE", address);
  toast(["Deleted ", label(name), "."], () => restore(removal));
}

/** All of it, or only from the first of `seconds` to the second. */
export function play(entry, take, seconds) {
  player.src = addressOf(entry, take) + (seconds ? `#t=${seconds}` : "");
  player.play().catch(({ name }) => name === "AbortError" || toast("That take cannot be played."));
}

export function takeView(entry, take, problem) {
  const [address, title] = [addressOf(entry, take), titleOf(take)];
  const box = { viewBox: `0 -10 ${2 * BARS} 20`, preserveAspectRatio: "none", "aria-hidden": true };
  const wave = h("svg", { class: "wave", "data-address": address, ...box }, h("path", { d: shapes.get(address) }));
  const action = (verb, kind, onclick, ...content) =>
    button(verb + take.id, onclick, { class: `plain ${kind}`, "aria-label": `${verb} ${title}` }, content);
  return h(
    "li",
    { class: problem ? "take suspect" : "take", title, "data-key": take.id },
    action("Play", "play", () => play(entry, take), wave, h("span", {}, icon("play"), label(title.replace(/\.\w+$/, "")))),
    action("Delete", "remove undoing", () => remove(address, title), icon("close")),
  );
}
