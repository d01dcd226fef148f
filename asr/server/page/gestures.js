// A click acts once, and only on what the user could have seen when they began it.

const REACTION = 400; // ms that a person needs to see a change, and hold their hand
const CONTROLS = "a[href], button, select";
const FOCUSABLE = `${CONTROLS}, input, textarea, summary`;
const arrivals = new WeakMap(); // when each element last came into the way
let pointer = null;
let under = null;

/** For a moment, clicks on it or in it are taken to be meant for what was there before. */
export const arrived = (element) => element && arrivals.set(element, performance.now());

const pointedAt = () => pointer && document.elementFromPoint(pointer.x, pointer.y)?.closest(CONTROLS);

for (const type of ["pointermove", "pointerdown", "scroll"]) {
  const look = (event) => {
    if (type !== "scroll") pointer = event;
    under = pointedAt();
  };
  addEventListener(type, look, true);
}

new MutationObserver(() => {
  const before = under;
  if ((under = pointedAt()) !== before) arrived(under);
}).observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden", "open"] });

function refuse(event) {
  event.preventDefault();
  event.stopPropagation();
}

function onClick(event) {
  const recent = (node) => performance.now() - arrivals.get(node) < REACTION;
  // `detail` counts the clicks in a row, and is 0 for a key.
  if (event.target.closest(CONTROLS) && (event.detail > 1 || (event.detail && event.composedPath().some(recent)))) refuse(event);
}

addEventListener("click", onClick, true);
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && refuse(event), true);

/** Returns a function that puts the keyboard back near where it is now, if its control has gone. */
export function keepFocus() {
  const active = document.activeElement;
  if (active === document.body) return () => {};
  const { parentElement: parent, dataset } = active;
  const all = (within) => [...within.querySelectorAll(FOCUSABLE)];
  const before = all(document);
  const at = before.indexOf(active);
  return () => {
    if (active.checkVisibility()) return;
    const successors = dataset.key ? all(document).filter((one) => one.dataset.key === dataset.key) : [];
    const near = [...successors, ...all(parent), ...before.slice(at), ...before.slice(0, at).reverse()];
    // Never on a Delete or an Undo, where a second press of the key would do harm.
    const safe = near.find((one) => one.checkVisibility() && !one.matches(".undoing"));
    safe?.focus({ preventScroll: true });
  };
}
