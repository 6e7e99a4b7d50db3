// Makes part of the page like its new copy, and keeps each node that is in both. What a person has
// typed, selected, opened or scrolled lives in those nodes.

/** Attributes that the person or a script has set, and the server knows nothing of. */
const NOT_THE_SERVERS = ["open", "style"];

/**
 * @callback Special
 * @param {Element} shown
 * @param {Element | null} fresh Null if the new copy lacks the element.
 * @returns {boolean} Whether it has dealt with this element and all that is in it.
 */

/**
 * @param {Element} shown
 * @param {Element} fresh
 * @param {Special} [special]
 */
export function morph(shown, fresh, special = () => false) {
  if (special(shown, fresh)) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (NOT_THE_SERVERS.includes(name) || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  morphChildren(shown, fresh, special);
}

/**
 * @param {Element} shown
 * @param {Element} fresh
 * @param {Special} [special]
 */
export function morphChildren(shown, fresh, special) {
  const { twins, unpaired } = pair(shown, fresh);
  /** @type {Set<Node>} */
  const kept = new Set(unpaired.filter((each) => special?.(each, null)));
  for (const each of unpaired) if (!kept.has(each)) each.remove();
  /** @param {ChildNode} node */
  const drop = (node) => {
    const after = node.nextSibling;
    if (!kept.has(node)) node.remove();
    return after;
  };
  let next = shown.firstChild;
  for (const wanted of fresh.childNodes) {
    const twin = twins.get(wanted);
    if (wanted instanceof Text && next instanceof Text) {
      rewrite(next, wanted.data);
      next = next.nextSibling;
    } else if (twin && wanted instanceof Element) {
      // Text makes way, since an element that is moved loses the focus.
      while (next && (kept.has(next) || !(next instanceof Element))) next = drop(next);
      if (next === twin) next = twin.nextSibling;
      else shown.insertBefore(twin, next);
      morph(twin, wanted, special);
    } else {
      shown.insertBefore(document.importNode(wanted, true), next);
    }
  }
  while (next) next = drop(next);
}

/**
 * Finds each new child's twin among those that are shown.
 * @param {Element} shown
 * @param {Element} fresh
 */
function pair(shown, fresh) {
  /** @type {Map<string, Element[]>} */
  const byKey = new Map();
  for (const each of shown.children)
    byKey.set(keyOf(each), [...(byKey.get(keyOf(each)) ?? []), each]);
  /** @type {Map<Node, Element | undefined>} */
  const twins = new Map([...fresh.children].map((each) => [each, byKey.get(keyOf(each))?.shift()]));
  return { twins, unpaired: [...byKey.values()].flat() };
}

/** @param {Element} element */
function keyOf(element) {
  const names = ["data-usher-key", "id", "aria-label", "name"];
  // A button is never rewritten as another.
  if (element.matches("button")) names.push("value");
  return JSON.stringify([element.tagName, ...names.map((name) => element.getAttribute(name))]);
}

/**
 * Replaces only the part that differs, so that a selection in the rest stays.
 * @param {Text} node
 * @param {string} text
 */
function rewrite(node, text) {
  const old = node.data;
  if (old === text) return;
  const most = Math.min(old.length, text.length);
  let start = 0;
  let end = 0;
  while (start < most && old[start] === text[start]) start++;
  while (start + end < most && old.at(-1 - end) === text.at(-1 - end)) end++;
  node.replaceData(start, old.length - start - end, text.slice(start, text.length - end));
}
