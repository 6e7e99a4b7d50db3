// A workspace laid out as codegen/canonical.py does it, byte for byte, for export with no server.

const FIRST = ["languageVersion", "type", "name", "id", "x", "y", "blocks"];
const LAST = ["extraState", "icons", "fields", "inputs", "shadow", "block", "ELSE", "next"];
const MAX_INDENT = 40;

/** @typedef {string | [value: Json[string], depth: number]} Piece Text, or a value to open. */

/** @param {string} text */
export function canonical(text) {
  const out = [];
  /** @type {Piece[]} A long stack nests too deeply for recursion. */
  const todo = ["\n", [JSON.parse(text.replace(/^\ufeff/, "")), 0]];
  for (let piece = todo.pop(); piece !== undefined; piece = todo.pop()) {
    if (typeof piece === "string") out.push(piece);
    else for (const inner of [...pieces(...piece)].reverse()) todo.push(inner);
  }
  return out.join("");
}

/**
 * @param {Json[string]} value
 * @param {number} depth
 * @returns {Generator<Piece>}
 */
function* pieces(value, depth) {
  const isList = Array.isArray(value);
  const keys = isList || isObject(value) ? Object.keys(value) : [];
  if (!keys.length) return yield typeof value === "number" ? number(value) : JSON.stringify(value);
  const [opening, closing] = isList ? "[]" : "{}";
  yield opening;
  let closed = false;
  for (const [n, key] of (isList ? keys : keys.sort(inOrder)).entries()) {
    const member = value[key];
    const comma = n ? "," : "";
    const start = `${comma}${line(depth + 1)}${isList ? "" : `${JSON.stringify(key)}: `}`;
    const isConnection = isObject(member) && Object.keys(member).length === 1 && "block" in member;
    if (isConnection && key === "next" && isObject(member.block)) {
      yield* [`${comma}${line(depth)}"next": {"block": `, [member.block, depth], "}"];
      closed = true;
    } else if (isConnection) {
      yield* [`${start}{"block": `, [member.block, depth + 1], "}"];
    } else {
      yield* [start, [member, depth + 1]];
    }
  }
  yield closed ? closing : line(depth) + closing;
}

/** @param {unknown} value */
function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** @param {number} depth */
function line(depth) {
  return `\n${"  ".repeat(Math.min(depth, MAX_INDENT))}`;
}

/**
 * @param {string} one
 * @param {string} other
 */
function inOrder(one, other) {
  const [a, b] = [one, other].map(sortKey);
  const at = a.findIndex((part, n) => part !== b[n]);
  return at < 0 || at >= b.length ? a.length - b.length : a[at] - b[at];
}

/** @param {string} key */
function sortKey(key) {
  const digits = key.match(/[0-9]*$/)?.[0] ?? "";
  const rank = FIRST.includes(key) ? FIRST.indexOf(key) - FIRST.length : LAST.indexOf(key) + 1;
  // Python compares code points, where JavaScript would compare UTF-16 units.
  const points = (/** @type {string} */ text) => [...text].map((c) => c.codePointAt(0) ?? 0);
  return [rank, digits.length, ...points(digits), Number(key === `DO${digits}`), ...points(key)];
}

/**
 * As Python writes a float, which turns to an exponent sooner, and gives it two digits.
 * @param {number} value
 */
function number(value) {
  const size = Math.abs(value);
  if (size === Infinity) return value > 0 ? "1e999" : "-1e999";
  if (size >= 1e16 || (size && size < 1e-4)) {
    return value.toExponential().replace(/e([+-])(\d)$/, (_, sign, digit) => `e${sign}0${digit}`);
  }
  return size > 2 ** 53 ? `${value}.0` : String(value);
}
