// Showing the step in the address, and keeping up with the server.

import { Gone, refresh, status, watch } from "./api.js";
import { $, fill, h, sentence } from "./dom.js";
import "./listen.js";
import "./train.js";
import "./words.js";

const STEPS = ["words", "train", "listen"];
const gone = () => [
  h("strong", {}, "The server is not answering. "),
  ["Your takes and your model are safe on disk. Start ", h("code", {}, "asr serve"), " again, and this page will carry on by itself."],
];
const locked = () => ["The server has started again with another token. ", h("a", { href: "/" }, "Enter the new token")];

function showStep() {
  if (!status) return;
  const step = STEPS.find((name) => location.hash === `#${name}`) ?? (status.folder ? "words" : "listen");
  const shown = status.folder || step === "listen" ? step : "no-folder";
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== shown;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${step}` ? "page" : null;
}

watch((now, error) => {
  fill($("#gone"), error && (error instanceof Gone ? gone() : error.status === 401 ? locked() : sentence(error.message)));
  $("#gone").hidden = !error;
  for (const part of document.querySelectorAll("#words, #train, #heard")) part.inert = Boolean(error);
  if (!error && $("#trouble").cause instanceof Gone) $("#trouble").close();
  $("#folder-path").textContent = now?.folder?.path ?? "";
  showStep();
});

// The token has become a cookie, and should not stay in the history or a bookmark.
history.replaceState(null, "", `/${location.hash}`);
addEventListener("hashchange", showStep);

for (let waited = Infinity; ; waited += 250) {
  if (!document.hidden && (waited >= 1500 || status?.training.running)) {
    await refresh();
    waited = 0;
  }
  await new Promise((resume) => setTimeout(resume, 250));
}
