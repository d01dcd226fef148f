// Building the page. Text only ever becomes text nodes, so no label can become markup.

import { keepFocus } from "./gestures.js";
import { patch } from "./patch.js";

export const $ = (selector) => document.querySelector(selector);

/** An element. Attributes and children that are false or null are left out. */
export function h(tag, { onclick, ...attributes } = {}, ...children) {
  const element = ["svg", "path"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) element.setAttribute(name, value);
  }
  if (onclick) element.onclick = reporting(onclick);
  element.append(...present(children));
  return element;
}

const present = (children) =>
  children
    .flat(Infinity)
    .filter((child) => child !== false && child != null)
    .map((child) => (child instanceof Node ? child : new Text(child)));

export function fill(parent, ...children) {
  const refocus = parent.contains(document.activeElement) && keepFocus();
  patch(parent, present(children));
  if (refocus) refocus();
}

/** The button that opened a dialog may have gone by the time that it closes. */
export function open(dialog) {
  dialog.addEventListener("close", keepFocus(), { once: true });
  dialog.showModal();
}

/** A button in a list. `key` tells it from the others there, so it never turns into one of them. */
export const button = (key, onclick, attributes, ...content) =>
  h("button", { class: "small", "data-key": key, onclick, ...attributes }, content);

/** A user's word, which cannot reorder the text around it. */
export const label = (text) => h("bdi", {}, text);

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export const percent = (share) => `${Math.round(100 * share)}%`;

const ICONS = {
  play: "M7 4l13 8-13 8z",
  close: "M6 6l12 12M18 6L6 18",
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5 11a7 7 0 0 0 14 0M12 18v3",
  pencil: "M4 20l1-4L16 5l3 3L8 19z",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
};

export const icon = (name) =>
  h("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true }, h("path", { d: ICONS[name] }));

let toastTimer;
let toasts = 0;

/** A passing message, perhaps with a function that undoes what it reports. */
export function toast(message, undo) {
  const onclick = () => (fill($("#toast")), undo());
  fill($("#toast"), h("span", {}, message), undo && button(++toasts, onclick, { class: "small undoing" }, "Undo"));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill($("#toast")), undo ? 12000 : 5000);
}

/** An error that has its own heading. */
export class Trouble extends Error {
  constructor(title, message) {
    super(message);
    this.title = title;
  }
}

export function explain(error) {
  $("#trouble").cause = error;
  $("#trouble h2").textContent = error.title ?? "That did not work";
  $("#trouble p").textContent = sentence(error.message);
  open($("#trouble"));
}

/** The server's messages are written for a terminal. */
export const sentence = (text) =>
  text.replace(/^(audio data|microphone|stream): |; use `asr listen`.*/g, "").replace(/^[a-z]+ /, (start) => start[0].toUpperCase() + start.slice(1));

const busy = new WeakSet();

/** The listener, with any error of its own shown. A button does nothing more until it is done. */
export const reporting = (listener) => async (event) => {
  const { currentTarget: control, type } = event;
  if (busy.has(control)) return;
  if (type === "click") busy.add(control);
  try {
    await listener(event);
  } catch (error) {
    explain(error);
  }
  busy.delete(control);
};

/** Open a dialog with these values, until `submit` takes the form's or it is cancelled. */
export function ask(dialog, values, submit) {
  const form = dialog.querySelector("form");
  const [fault, submitter] = [".notice", ".primary"].map((selector) => form.querySelector(selector));
  for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
  fault.hidden = true;
  form.querySelector(".cancel").onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (busy.has(form)) return;
    busy.add(form);
    submitter.ariaDisabled = true; // unlike `disabled`, it keeps the focus
    try {
      await submit(Object.fromEntries(new FormData(form)));
      dialog.close();
    } catch (error) {
      Object.assign(fault, { hidden: false, textContent: sentence(error.message) });
    }
    busy.delete(form);
    submitter.ariaDisabled = null;
  };
  open(dialog);
  form.querySelector("input").select();
}
