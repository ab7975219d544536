// Search for what the reader sees. The query becomes one pattern for all the ways in which the source may spell it,
// so the texts need no preparation. "θ ≤ 1/2" finds `\theta \le \dfrac{1}{2}`.
const escaped = text => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const either = patterns => `(?:${patterns.join("|")})`;

// Without accents and type styles: é is e, and 𝑥 is x. The stroke of ≠ stays.
const plain = text => text.normalize("NFKD").replace(/[\u0300-\u0337]/g, "").normalize("NFC");

// What does not show, or hardly, and may stand between any two tokens of a query.
const UNSEEN = either([
  /[\s$*_`{}"“”„~]|&(?=\s*[=<>\\])/,
  /\\(?:left|right|[bB]igg?[lr]?|text\w*|math\w+|mbox|operatorname|boxed|[dtc]?frac|displaystyle|overline|q?quad)(?![a-z])/,
  /\\[()[\],;:!]|\\(?![a-z])/,
].map(part => part.source)) + "{0,30}";

const ALIKE = [
  ["≤", "⩽", "<="], ["≥", "⩾", ">="], ["≠", "!=", "\\not="], ["<", "\\lt"], [">", "\\gt"], ["-", "−", "–", "—"],
  ["'", "’", "‘", "′"], ["·", "⋅"], ["...", "…", "⋯"], ["√", "\\sqrt"], ["|", "∣", "\\vert", "\\lvert", "\\rvert"],
  ["\\frac", "\\dfrac", "\\tfrac"],
];
for (const [command, symbol] of Object.entries(data.symbols)) {
  const group = ALIKE.find(each => each.includes(plain(symbol)));
  if (group) group.push(command, symbol);
  else ALIKE.push([plain(symbol), command, symbol]);
}

// Signs that the source may spell with braces alone. UNSEEN has passed those already, so these patterns look back.
const SIGNS = new Map(Object.entries({
  "/": /[/⁄]|(?<=\}\s*\{\s*|frac\s*\d\s*\{?|frac\{\w+\})(?<!binom\{[^{}]*\}\{)/,
  "(": /\(|(?<=\{\s*)/,
  ")": /\)|(?<=\}[\s{}$]*)/,
  "^": /\^|(?=[⁰¹²³⁴-⁻])/,
  "*": /[×·⋅]|\\times|\\cdot(?!s)|(?<=\*\s*)/,
  "°": /°|º|\^[\s{]*\\circ|\\(?:text)?degree/,
}));

// For each letter and digit, its forms with an accent or raised: e has é, and 2 has ².
const FORMS = new Map();
for (let code = 0xa0; code < 0x2150; code++) {
  const form = String.fromCharCode(code), base = plain(form).toLowerCase();
  if (/^[a-z\d]$/.test(base)) FORMS.set(base, (FORMS.get(base) ?? base) + form);
}

function spellings(token) {
  const group = ALIKE.find(each => each.includes(token)) ?? [token];
  return group.map(each => escaped(each) + (/^\\[a-z]+$/i.test(each) ? "(?![a-z])" : ""));
}

function tokenPattern(token, isFirst) {
  if (!/^[a-z\d]+$/i.test(token)) return either(spellings(token));
  const word = [...token.toLowerCase()].map(char => `[${FORMS.get(char)}]`).join("");
  return isFirst ? word : `\\\\?${word}`;  // "2 sin x" finds 2\sin x
}

function tokensOf(query) {
  const raised = query.replace(/[⁰¹²³⁴-⁻]+/g, "^$&").replace(/[º∘]/g, "°");
  return plain(raised).replaceAll("⁄", "/").match(/\\not=|\\[a-z]+|[a-z]+|\d+|[<>!]=|\.\.\.|\S/giu) ?? [];
}

// A query with a backslash is LaTeX, and is taken as typed, except for its spaces.
function patternFor(query) {
  const typed = tokensOf(query), seen = typed.filter(token => !/[$_`{}"“”„~]/.test(token));
  const isSource = query.includes("\\") || !seen.some(token => !SIGNS.has(token) || token === "°");
  const tokens = isSource ? typed : seen;
  const parts = tokens.map((token, at) => {
    const own = !isSource && SIGNS.has(token) ? either([SIGNS.get(token).source]) : tokenPattern(token, at === 0);
    if (at === 0) return own;
    const areTwoWords = /^[a-z]+ [a-z]+$|^\d+ \d+$/i.test(`${tokens[at - 1]} ${token}`);
    // The lookahead takes the whole gap and never gives any back, which keeps the search linear.
    const gap = `(?=(?<gap${at}>${isSource ? "\\s*" : UNSEEN}))\\k<gap${at}>`;
    return (areTwoWords ? "(?![a-z\\d])" : "") + gap + own;
  });
  return new RegExp(parts.join(""), "i");
}

// Each text of a problem, with the run that wrote it.
function* fieldsOf(problem, texts) {
  yield [texts?.question ?? problem.start];
  for (const text of [problem.name, texts?.id, ...texts?.golds ?? []]) yield [text];
  for (const [run, rollouts] of Object.entries(texts?.runs ?? {})) {
    for (const { question, golds, text, reasoning, answer, reason } of rollouts) {
      for (const each of [text, reasoning, answer, reason, question, ...golds ?? []]) yield [each, run];
    }
  }
}

function firstHit(pattern, problem, texts) {
  for (const [text, run] of fieldsOf(problem, texts)) {
    const match = text && pattern.exec(text);
    if (match) return { text, run, start: match.index, end: match.index + match[0].length };
  }
  return null;
}

// The problems in which every pattern is found, each with the first pattern's hit. It pauses often, so that the page
// stays responsive, and gives null once `goesOn` returns false.
async function scan(candidates, patterns, goesOn) {
  const found = [];
  let pausedAt = performance.now();
  for (const [at, problem] of candidates.entries()) {
    const texts = await textsOf(problem), hit = firstHit(patterns[0], problem, texts);
    if (hit && patterns.slice(1).every(pattern => firstHit(pattern, problem, texts))) found.push({ problem, hit });
    if (performance.now() - pausedAt > 40) {
      await new Promise(resume => setTimeout(resume));
      if (!goesOn(at / candidates.length)) return null;
      pausedAt = performance.now();
    }
  }
  return found;
}

// The query as a phrase. If no problem has that, and it is not in quotes, all its words in any order.
async function search(candidates, query, goesOn) {
  const quoted = /^["“„‘'](.+)["”“’']$/.exec(query), words = query.split(/\s+/);
  const found = await scan(candidates, [patternFor(quoted ? quoted[1] : query)], goesOn);
  if (!found || found.length || quoted || words.length === 1) return found;
  return scan(candidates, words.map(patternFor), goesOn);
}
