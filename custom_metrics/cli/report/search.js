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
  "º": "°", "⁄": "/", "“": '"', "”": '"', "„": '"', "≠": "≠", "Å": "Å", "ℂ": "ℂ", "ℕ": "ℕ", "ℚ": "ℚ", "ℝ": "ℝ", "ℤ": "ℤ",
};
const NUMBER_SETS = { C: "ℂ", N: "ℕ", Q: "ℚ", R: "ℝ", Z: "ℤ" };
const GREEK = Object.keys(SPELLINGS).filter(command => /[α-ωΑ-Ω]/.test(SPELLINGS[command].normalize("NFKD"))).map(command => command.slice(1));
const UNSEEN = /^\\(left|right|[bB]igg?[lr]?|text[a-z]*|math[a-z]+|mbox|operatorname|boxed|[dtc]?frac|displaystyle|overline|q?quad)$/;

const withoutStyle = sign => sign.normalize("NFKD").replace(/[\u0300-\u0337]/g, "").replace("⁄", "/");  // 𝑥 is x, é is e
const isBetween = (pattern, text, start, end) => pattern.test(text[start - 1] ?? "") && pattern.test(text[end] ?? "");

// What does not show, or hardly, goes. A space is left where two words or two numbers would run together.
function gap(unseen, start, text) {
  const end = start + unseen.length;
  const partsWords = /\s/.test(unseen) && isBetween(/[a-z]/i, text, start, end);
  return partsWords || isBetween(/\d/, text, start, end) ? " " : "";
}

// Each step is a pattern and what replaces it.
const FOLDING = [
  [/\^[ {]{0,3}\\circ\b|(?<=\d)∘/g, () => "°"],
  [/\\not ?=/g, () => "≠"],
  [/\\mathbb[ {]{0,3}([CNQRZ])\b/g, (_, letter) => NUMBER_SETS[letter]],
  [/(?<=frac ?\d) ?(?=[\d{])|(?<=frac\{\w{1,9}\})(?=\d)|(?<!binom\{[^{}]{1,20})\}\{/g, () => "/"],
  [/\\(?:begin|end)\{\w+\*?\}|\\[,;:![\]\\]|\*\*|&(?= ?[=<>\\])/g, () => "{"],
  [/\\(?:[a-zA-Z]+|\|)/g, command => UNSEEN.test(command) ? "{" : SPELLINGS[command] ?? ` ${command.slice(1)} `],
  [new RegExp(`\\b(?:${["sqrt", ...GREEK].join("|")})\\b`, "g"), name => SPELLINGS[`\\${name}`]],
  [/[⁰¹²³⁴-⁻]+/g, power => `^${power}`],
  [/[<>!]=|\*|[^\0-\x7f]/gu, sign => ALIKE[sign] ?? ALIKE[withoutStyle(sign)] ?? withoutStyle(sign)],
  [/(?! [a-zA-Z](?<=[a-zA-Z] .))[\s${}()\\_`"~]+/g, gap],
];
const fold = (text, steps) => steps.reduce((folded, [pattern, replacement]) => folded.replace(pattern, replacement), text);

// A query of signs that folding drops, or one for a box, is looked for in the source.
function queryOf(typed) {
  const steps = fold(typed, FOLDING) && !typed.includes("\\boxed") ? FOLDING : [];
  const folded = fold(typed, steps);
  const exactly = char => /[a-z]/i.test(char)  // in either case, unlike δ and Δ
    ? `[${char.toLowerCase()}${char.toUpperCase()}]` : char.replace(/[\\^$.*+?()[\]{}|]/, "\\$&");
  const before = /^\d/.test(folded) ? "(?<!\\d|\\d\\.)" : "", after = /\d$/.test(folded) ? "(?!\\.?\\d)" : "";  // 90 is not in 290
  return { steps, pattern: new RegExp(before + [...folded].map(exactly).join("") + after) };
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
function placeIn(text, { steps, pattern }) {
  const stages = [text];
  for (const step of steps) stages.push(fold(stages.at(-1), [step]));
  const match = pattern.exec(stages.at(-1));
  return match && steps.reduceRight((span, step, at) => spanBefore(stages[at], step, span), { start: match.index, end: match.index + match[0].length });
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

function holds(field, { steps, pattern }) {
  return pattern.test(steps.length ? field.folded ??= fold(field.text, steps) : field.text);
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
