// What may be typed next in a handler: a member of `ticket` or `ops`, or a name in quotes.

/** A comment, a string that may be unclosed, a dotted name, or any other sign. */
const TOKEN =
  /#.*|"""[\s\S]*?(?:"""|$)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|[\w.]+|[=!]=|\n|\S/g;
const CLOSED = /^(["'])[\s\S]*\1$/;

/**
 * @typedef {object} Bracket One that is open.
 * @property {string} sign
 * @property {string} after The token before it, such as the name of what is called.
 * @property {string[][]} items The tokens of each item so far, without those in inner brackets.
 */

/**
 * @param {Vocabulary} vocabulary
 * @param {string} before The text up to the cursor.
 * @returns {import("./code.js").Completion[]}
 */
export function completions(vocabulary, before) {
  const tokens = before.match(TOKEN) ?? [];
  const last = tokens.pop() ?? "";
  if (!before.endsWith(last) || last.startsWith("#")) return [];
  if (!/^["']/.test(last)) return members(vocabulary, last, tokens.at(-1) === "await");
  if (CLOSED.test(last) || last.startsWith('"""')) return [];
  // A choice replaces only the last word, and a name such as "order.price" has two.
  const head = last.slice(1).replace(/[\w-]*$/, "");
  return quoted(vocabulary, tokens)
    .filter(({ value }) => value.startsWith(head))
    .map((each) => ({ ...each, value: each.value.slice(head.length) }));
}

/**
 * @param {Vocabulary} vocabulary
 * @param {string} typed
 * @param {boolean} followsAwait
 */
function members(vocabulary, typed, followsAwait) {
  const owner = typed.slice(0, typed.lastIndexOf(".") + 1);
  if (!owner) return [];
  const own = vocabulary.members.filter(
    ({ name, awaited }) => name.startsWith(owner) && (awaited || !followsAwait),
  );
  return own.map(({ name, signature, help, awaited }) => ({
    value: name.slice(owner.length),
    kind: awaited ? "await" : "",
    help: `${signature}\n\n${help}`,
  }));
}

/**
 * The texts that may stand in a string that opens after these tokens.
 * @param {Vocabulary} vocabulary
 * @param {string[]} tokens
 */
function quoted({ members, names }, tokens) {
  const member = (name = "") => members.find((each) => each.name === name);
  const listed = (/** @type {string | null | undefined} */ source, values = names[source ?? ""]) =>
    (values ?? []).map((value) => ({ value, kind: source ?? "" }));
  const [inner, outer] = openBrackets(tokens).reverse();
  const item = inner.items.at(-1) ?? [];
  if (/^[=!]=$/.test(item.at(-1) ?? "")) {
    const compared = item.findLast((token) => /^\w/.test(token));
    return listed(member(compared)?.one_of);
  }
  const isKey = inner.sign === "{" && !item.length;
  const call = isKey ? outer : inner;
  const [keyword, sign] = call.items.at(-1) ?? [];
  const parameters = member(call.after)?.parameters ?? [];
  const parameter =
    sign === "="
      ? parameters.find((each) => each.name === keyword)
      : parameters[call.items.length - 1];
  if (!parameter || isKey !== (parameter.picks === "arguments")) return [];
  const { picks, options } = parameter;
  if (!picks) return listed(parameter.name, options);
  if (picks !== "payloads" && picks !== "results") return listed(picks);
  // Those lists have "owner.field", and the owner is the call's first argument.
  const owner = `${call.items[0].at(-1)?.slice(1, -1)}.`;
  const fields = names[picks].filter((each) => each.startsWith(owner));
  return listed(
    picks,
    fields.map((each) => each.slice(owner.length)),
  );
}

/**
 * From the outermost, which stands for the file.
 * @param {string[]} tokens
 */
function openBrackets(tokens) {
  /** @type {Bracket[]} */
  const open = [{ sign: "", after: "", items: [[]] }];
  for (const [n, token] of tokens.entries()) {
    const { items } = open[open.length - 1];
    if (token === "\n" || token.startsWith("#")) continue;
    if ("([{".includes(token)) open.push({ sign: token, after: tokens[n - 1], items: [[]] });
    else if (")]}".includes(token)) open.length = Math.max(open.length - 1, 1);
    else if (token === ",") items.push([]);
    else items.at(-1)?.push(token);
  }
  return open;
}
