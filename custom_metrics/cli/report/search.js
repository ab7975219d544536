// Search for what the reader sees. Texts and queries are folded alike, so "θ ≤ 1/2" finds `\theta \le \dfrac{1}{2}`.
const PAUSE_EVERY = 40;  // milliseconds, so that the page stays responsive

const SPELLINGS = {
  ...data.symbols,
  "\\sqrt": "√", "\\lt": "<", "\\gt": ">", "\\|": "||", "\\degree": "°", "\\pmod": " mod ", "\\bmod": " mod ",
  "\\dots": "…", "\\ldots": "…", "\\dotsb": "…", "\\dotsc": "…", "\\cdots": "…", "\\vert": "|", "\\lvert": "|", "\\rvert": "|",
};
const ALIKE = {
  "<=": "≤", "⩽": "≤", ">=": "≥", "⩾": "≥", "!=": "≠", "−": "-", "–": "-", "—": "-", "’": "'", "‘": "'", "′": "'",
  "*": "·", "⋅": "·", "×": "·", "⋯": "...", "∣": "|", "‖": "||", "∥": "||", "⟂": "⊥", "∛": "√[3]", "∜": "√[4]",
  "º": "°", "“": '"', "”": '"', "„": '"',
};
const KEEP_THEIR_STYLE = "≠Åℂℕℚℝℤ";
const GONE = "{";  // stands for something unseen, until the last step drops it
const LOWERED = "\x1f";  // stands before a subscript letter
const NUMBER_SETS = { C: "ℂ", N: "ℕ", Q: "ℚ", R: "ℝ", Z: "ℤ" };
const GREEK = Object.keys(SPELLINGS).filter(command => /[α-ωΑ-Ω]/.test(SPELLINGS[command].normalize("NFKD"))).map(command => command.slice(1));
const UNSEEN = /^\\(left|right|[bB]igg?[lr]?|text[a-z]*|math[a-z]+|mbox|operatorname|boxed|[dtc]?frac|displaystyle|overline|q?quad)$/;

function plainSign(sign) {
  const plain = KEEP_THEIR_STYLE.includes(sign) ? sign : sign.normalize("NFKD").replace(/[\u0300-\u0337]/g, "").replace("⁄", "/");
  return ALIKE[sign] ?? ALIKE[plain] ?? plain;
}

const isBetween = (pattern, text, start, end) => pattern.test(text[start - 1] ?? "") && pattern.test(text[end] ?? "");

// What does not show, or hardly, goes. A space is left where two words or two numbers would run together.
function gap(unseen, start, text) {
  const end = start + unseen.length;
  const partsWords = /[\s(]/.test(unseen) && isBetween(/[a-z]/i, text, start, end);
  return partsWords || isBetween(/\d/, text, start, end) ? " " : "";
}

// Each step is a pattern and what replaces it. None starts with a lookbehind, which would be tried at every character.
const FOLDING = [
  [/\^[ {]{0,3}\\circ\b|∘(?<=\d∘)/g, () => "°"],  // 90^\circ → 90°
  [/\\not ?=/g, () => "≠"],
  [/\\mathbb[ {]{0,3}([CNQRZ])\b/g, (_, letter) => NUMBER_SETS[letter]],
  [/\d(?<=frac ?\d) ?(?=[\d{])|\}(?<=frac\{\w{1,9}\})(?=\d)/g, top => `${top[0]}/`],  // \frac12 → \frac1/2
  [/\}\{(?<!binom\{[^{}]{1,20}\}\{)/g, () => "/"],  // \frac{a}{b} → \frac{a/b}
  [/\\,(?<=\d\\,)(?=\d{3})/g, () => ""],  // 1\,000 → 1000
  [/\\(?:begin|end)\{\w+\*?\}|\\[,;:![\]\\]|\*\*|&(?= ?[=<>\\])/g, () => GONE],  // layout
  [/\\(?:[a-zA-Z]+|\|)/g, command => UNSEEN.test(command) ? GONE : SPELLINGS[command] ?? ` ${command.slice(1)} `],  // \le → ≤
  [new RegExp(`(${["sqrt", ...GREEK].join("|")})(?![a-zA-Z])(?<![a-zA-Z]\\1)`, "g"), name => SPELLINGS[`\\${name}`]],  // 45pi → 45π
  [/[⁰¹²³⁴-⁻]+/g, power => `^${power}`],  // x² → x^²
  [/[ₐ-ₜᵢ-ᵪⱼ]+/g, index => `_${index}`],
  [/_(?<=\S_)(?=[{ ]{0,3}\p{L})/gu, () => LOWERED],  // a_n is not "an"
  [/[<>!]=|\*|[^\0-\x7f]/gu, plainSign],  // 𝑥 → x, é → e, <= → ≤
  [/(?! [a-zA-Z](?<=[a-zA-Z] .))[\s${}()\\_`"~]+/g, gap],  // but a lone space between two words needs no look
];
const fold = (text, steps) => steps.reduce((folded, [pattern, replacement]) => folded.replace(pattern, replacement), text);

function patternFor(text) {
  const exactly = char => /[a-z]/i.test(char)  // in either case, unlike δ and Δ
    ? `[${char.toLowerCase()}${char.toUpperCase()}]` : char.replace(/[\\^$.*+?()[\]{}|]/, "\\$&");
  const before = /^\d/.test(text) ? "(?<!\\d|\\d\\.)" : "(?<!\\\\)";  // 90 is not in 290, nor "left" in \left
  const after = /\d$/.test(text) ? "(?!\\.?\\d)" : "";
  return new RegExp(before + [...text].map(exactly).join("") + after);
}

// A query is also looked for as it was typed, since folding drops some signs, and boxes.
function queryOf(typed) {
  const folded = typed.includes("\\boxed") ? "" : fold(typed, FOLDING);
  return { asTyped: patternFor(typed), asFolded: folded && patternFor(folded) };
}

// Where a span of a folded text stood before one step.
function spanBefore(text, [pattern, replacement], { start, end }) {
  const span = { start, end };
  let shift = 0;  // by how much the text has grown so far
  for (const match of text.matchAll(pattern)) {
    const from = match.index + shift, length = replacement(...match, match.index, text).length;
    if (from >= end) break;
    shift += length - match[0].length;
    if (from + length <= start) span.start = start - shift;
    else if (from < start) span.start = match.index;
    span.end = Math.max(end - shift, match.index + match[0].length);
  }
  return span;
}

// The first hit in a text, as a span of its source; or null.
function placeIn(text, { asTyped, asFolded }) {
  const spanOf = match => match && { start: match.index, end: match.index + match[0].length };
  if (asTyped.test(text) || !asFolded) return spanOf(asTyped.exec(text));
  const stages = [text];
  for (const step of FOLDING) stages.push(fold(stages.at(-1), [step]));
  const hit = spanOf(asFolded.exec(stages.at(-1)));
  return hit && FOLDING.reduceRight((span, step, at) => spanBefore(stages[at], step, span), hit);
}

// Each text of a problem, with the run that wrote it.
function fieldsOf(problem, texts) {
  const fields = [texts?.question ?? problem.start, problem.name, texts?.id, ...texts?.golds ?? []].map(text => ({ text }));
  for (const [run, rollouts] of Object.entries(texts?.runs ?? {})) {
    for (const { question, golds, text, reasoning, answer, reason } of rollouts) {
      for (const each of [text, reasoning, answer, reason, question, ...golds ?? []]) fields.push({ text: each, run });
    }
  }
  return fields.filter(field => field.text);
}

function holds(field, { asTyped, asFolded }) {
  return asTyped.test(field.text) || (asFolded && asFolded.test(field.folded ??= fold(field.text, FOLDING)));
}

// The problems that hold every query, each with the first one's hit. `onlyRun` may be left out. A `job` has
// `onProgress(share)`, and `isWanted()`, which turns false once the reader has moved on; the result is then null.
async function scan(candidates, [first, ...others], onlyRun, job) {
  const found = [];
  let pausedAt = performance.now();
  for (const [at, problem] of candidates.entries()) {
    problem.fields ??= fieldsOf(problem, await textsOf(problem));
    const fields = problem.fields.filter(({ run }) => !onlyRun || !run || run === onlyRun);
    const hit = fields.find(field => holds(field, first));
    if (hit && others.every(query => fields.some(field => holds(field, query)))) found.push({ problem, hit: { ...hit, query: first } });
    if (performance.now() - pausedAt > PAUSE_EVERY) {
      await new Promise(resume => setTimeout(resume));
      if (!job.isWanted()) return null;
      job.onProgress(at / candidates.length);
      pausedAt = performance.now();
    }
  }
  return found;
}

// The phrase, and its words unless it stands in quotes.
function queriesOf(typed) {
  const quoted = /^["“„‘'](.+)["”“’']$/.exec(typed), words = typed.split(/\s+/);
  return { phrase: queryOf(quoted ? quoted[1] : typed), words: quoted || words.length === 1 ? [] : words.map(queryOf) };
}

// If no problem has the phrase, those with all its words in any order.
async function search(candidates, typed, onlyRun, job) {
  const { phrase, words } = queriesOf(typed);
  job.onProgress(0);
  const asPhrase = await scan(candidates, [phrase], onlyRun, job);
  if (!asPhrase) return null;
  if (asPhrase.length || !words.length) return { found: asPhrase };
  const found = await scan(candidates, words, onlyRun, job);
  return found && { found, isAnyOrder: true };
}
