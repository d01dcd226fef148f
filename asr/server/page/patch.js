// Changing a part of the page in place. What stays keeps its node, so its focus and its choice too.

const keyOf = (node) => node.dataset?.key ?? node.nodeName;

/** Make `parent` hold the likes of `wanted`. Nodes are matched by `data-key`, or else in order. */
export function patch(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, keyOf);
  const nodes = wanted.map((node) => {
    const old = spare.get(keyOf(node))?.shift();
    return old ? copied(node, old) : node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  nodes.forEach((node, at) => parent.childNodes[at] === node || parent.insertBefore(node, parent.childNodes[at] ?? null));
}

function copied(node, old) {
  if (node instanceof Text) {
    if (old.data !== node.data) old.data = node.data;
    return old;
  }
  for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of node.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  old.onclick = node.onclick;
  patch(old, [...node.childNodes]);
  return old;
}
