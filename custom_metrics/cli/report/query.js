// Turn a query into one pattern for all the ways in which the source may spell what the reader sees.
// "θ ≤ 1/2" finds `\theta \le \dfrac{1}{2}`. So the texts need no preparation before a search.
const escaped = text => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const either = patterns => `(?:${patterns.join("|")})`;
const withoutTypeStyle = text => text.normalize("NFKC");  // 𝑥 is x

// What does not show, or hardly, and may stand between any two tokens of a query.
const UNSEEN_COMMANDS = [
  "left", "right", "[bB]igg?[lr]?", "text[a-z]*", "math[a-z]+", "mbox", "operatorname", "boxed", "[dtc]?frac",
  "displaystyle", "overline", "q?quad",
];
const UNSEEN = either([
  /[\s$*_`{}"“”„~]/.source,  // spaces, braces, Markdown and quotes
  /&(?=\s*[=<>\\])/.source,  // the & of `x &= 1`
  `\\\\${either(UNSEEN_COMMANDS)}(?![a-zA-Z])`,
  /\\[bp](?=mod)/.source,  // \pmod shows as "mod"
  /\\[()[\],;:!]/.source,  // delimiters and thin spaces
  /\\(?![a-zA-Z])/.source,  // the backslash of \%
]) + "{0,30}";

// Each spelling finds the others in its group.
const ALIKE = [
  ["≤", "⩽", "<="], ["≥", "⩾", ">="], ["≠", "!=", "\\not="], ["<", "\\lt"], [">", "\\gt"], ["-", "−", "–", "—"],
  ["'", "’", "‘", "′"], ["·", "⋅"], ["...", "…", "⋯"], ["√", "\\sqrt"], ["|", "∣", "\\vert", "\\lvert", "\\rvert"],
  ["⊥", "⟂"], ["\\frac", "\\dfrac", "\\tfrac"],
];
for (const [command, symbol] of Object.entries(data.symbols)) {
  const typed = withoutTypeStyle(symbol), group = ALIKE.find(each => each.includes(typed));
  if (group) group.push(command, symbol);
  else ALIKE.push([typed, command, symbol]);
}

// Signs that the source may spell with something unseen, as `\frac{1}{2}` spells "/" with braces.
// UNSEEN has passed that already, so these patterns look back.
const SIGNS = new Map(Object.entries({
  "/": /[/⁄]|(?<=\}\s*\{\s*|frac\s*\d\s*\{?|frac\{\w+\})(?<!binom\{[^{}]*\}\{)/,
  "(": /\(|(?<=\{\s*|\\p)/,
  ")": /\)|(?<=\}[\s{}$]*)/,
  "^": /\^|(?=[⁰¹²³⁴-⁻])/,
  "_": /(?<=_[\s{]*)|(?=[₀-₉])/,
  "*": /[×·⋅]|\\times|\\cdot(?!s)|(?<=\*\s*)/,
  "$": /(?<=\$\s*)/,
}));
const DEGREE = /(?:°|º|\^[\s{]*\\circ|\\(?:text)?degree)/;
const NUMBER_SETS = { ℂ: "C", ℕ: "N", ℚ: "Q", ℝ: "R", ℤ: "Z" };

// For each letter and digit, its forms: e has E and é, and 2 has ².
const FORMS = new Map();
for (let code = 0x30; code < 0x2150; code++) {
  const form = String.fromCharCode(code), base = form.normalize("NFKD").replace(/\p{Mark}/gu, "").toLowerCase();
  if (/^[a-z\d]$/.test(base)) FORMS.set(base, (FORMS.get(base) ?? "") + form);
}

const isWord = token => /^[a-z]+$/i.test(token);
const isNumber = token => /^\d+$/.test(token);
const isGreek = token => /\p{Script=Greek}/u.test(token);  // δ and Δ are different symbols

function symbolPattern(token) {
  if (token === "°") return DEGREE.source;
  if (token in NUMBER_SETS) return `(?:${token}|(?<=\\\\mathbb[\\s{]*)${NUMBER_SETS[token]})`;
  const cases = isGreek(token) ? [token] : distinct([token, token.toLowerCase(), token.toUpperCase()]);
  const spellings = ALIKE.find(group => group.includes(token)) ?? cases;
  return either(spellings.map(each => escaped(each) + (/^\\[a-z]+$/i.test(each) ? "(?![a-zA-Z])" : "")));
}

function tokenPattern(token, isFirst) {
  if (!isWord(token) && !isNumber(token)) return symbolPattern(token);
  const word = [...token.toLowerCase()].map(char => `[${FORMS.get(char)}]`).join("");
  return isFirst ? word : `\\\\?${word}`;  // "2 sin x" finds 2\sin x
}

function tokensOf(query) {
  const spelled = query.replace(/[⁰¹²³⁴-⁻]+/g, "^$&").replace(/[º∘]/g, "°");
  const typed = spelled.replace(/[^ℂℕℚℝℤ]+/g, withoutTypeStyle).replaceAll("⁄", "/");
  return typed.match(/\\not=|\\[a-zA-Z]+|[a-zA-Z]+|\d+|[<>!]=|\.\.\.|\S/gu) ?? [];
}

// A lone dollar sign is a price. A pair of them marks a formula, and does not show.
function seenOf(tokens) {
  const isPrice = tokens.filter(token => token === "$").length === 1;
  return tokens.filter(token => token === "$" ? isPrice : !/[`{}"“”„~]/.test(token));
}

// What may stand between two tokens. `name` must be unique in the whole pattern.
function gapPattern(before, after, allowed, name) {
  const needsSpace = (isWord(before) && isWord(after)) || (isNumber(before) && isNumber(after));
  const boundary = needsSpace ? "(?![a-zA-Z\\d])" : "";  // "to pic" is not in "topic"
  // The lookahead takes the whole gap and never gives any back, which keeps the search linear.
  return `${boundary}(?=(?<${name}>${allowed}))\\k<${name}>`;
}

// A query with a backslash is LaTeX, and is taken as typed, except for its spaces. So is one of signs alone.
function patternFor(query) {
  const typed = tokensOf(query), seen = seenOf(typed);
  const isLiteral = query.includes("\\") || seen.every(token => SIGNS.has(token));
  const tokens = isLiteral ? typed : seen;
  const allowedInGap = isLiteral ? "\\s*" : UNSEEN;
  let pattern = isNumber(tokens[0]) ? "(?<!\\d\\.?)" : "";  // 90 is not in 290
  for (const [at, token] of tokens.entries()) {
    if (at > 0) pattern += gapPattern(tokens[at - 1], token, allowedInGap, `gap${at}`);
    if (!isLiteral && SIGNS.has(token)) pattern += `(?:${SIGNS.get(token).source})`;
    else pattern += tokenPattern(token, at === 0);
  }
  if (isNumber(tokens.at(-1))) pattern += "(?!\\.?\\d)";  // 1/2 is not in 1/20
  return new RegExp(pattern);
}
