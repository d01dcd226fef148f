// Talking to the server. Its status is the page's only state, so the command line can be mixed in.

import { Trouble } from "./dom.js";

export const UNKNOWN = "_unknown_";
export const NOISE = "_background_noise_";
export const SENTENCES = "_sentences_";
/** The folders that are no word, each with what it is called. */
export const NEGATIVES = new Map([
  [SENTENCES, "Sentences of a grammar"],
  [UNKNOWN, "Other speech"],
  [NOISE, "Background noise"],
  ["_silence_", "Silence"],
]);
export const ENOUGH_TAKES = 5;

export const nameOf = (word) => NEGATIVES.get(word) ?? word;

export const vocabulary = (folder) => folder?.words.filter(({ word }) => !NEGATIVES.has(word)) ?? [];

export const recorded = ({ takes }) => takes.filter(({ synthesized }) => !synthesized).length;

/** The word and the take with that id, if the folder still has it. */
export function findTake(id) {
  for (const entry of status.folder?.words ?? []) {
    const take = entry.takes.find((one) => one.id === id);
    if (take) return { entry, take };
  }
  return null;
}

export class Gone extends Trouble {
  constructor() {
    super("The server is not answering", "Start asr serve again. Whatever it had saved is safe.");
  }
}

/** A template tag: each value stays one part of the address, whatever it holds. */
export const url = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** Gives the answer's JSON, or else the response. `body` is a Blob, or else is sent as JSON. */
export async function call(method, address, body, signal) {
  const json = body !== undefined && !(body instanceof Blob);
  const response = await fetch(address, {
    method,
    signal,
    body: json ? JSON.stringify(body) : body,
    headers: json ? { "content-type": "application/json" } : {},
  }).catch(() => Promise.reject(new Gone()));
  const answer = await response.json().catch(() => null);
  if (response.ok) return answer ?? response;
  throw Object.assign(new Error(answer?.error ?? response.statusText), { status: response.status });
}

/** Call, and then show what has changed. */
export async function change(method, address, body) {
  try {
    return await call(method, address, body);
  } finally {
    await refresh(); // a refusal may mean that the page was out of date
  }
}

export let status = null;
const watchers = [];
let asked = 0;
let shown = 0;

/** `watcher(status, error)` is called after each look at the server. */
export const watch = (watcher) => watchers.push(watcher);

export async function refresh() {
  const turn = ++asked;
  const answer = await call("GET", "/status", undefined, AbortSignal.timeout(15000)).catch((error) => error);
  if (turn < shown) return;
  shown = turn;
  const error = answer instanceof Error ? answer : null;
  status = error ? status : answer;
  for (const watcher of watchers) {
    try {
      watcher(status, error);
    } catch (fault) {
      reportError(fault); // the rest of the page goes on
    }
  }
}

/** Call `draw(status)` whenever what `pick` takes from the status changes. */
export function follow(pick, draw) {
  let last;
  watch((now) => {
    const picked = now && JSON.stringify(pick(now));
    if (now && picked !== last) draw(now);
    last = picked;
  });
}
