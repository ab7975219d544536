// Show the formulas that typeset.py has turned into trees. Any other formula stays as its source.
const FORMULA = new RegExp(`(${data.formula})`);
const SMALLEST = 0.75;  // the share of its size to which a wide formula may shrink
const WITH_MARGIN = 0.97;

async function formulasOf({ place }) {
  return new Map(place ? await unpack($(`formulas${place[0]}`)) : []);
}

function nodeOf(tree) {
  if (!Array.isArray(tree)) return tree;
  const [tag, attributes, ...children] = tree;
  return (tag === "b" || tag === "i" ? html : mathml)(tag, attributes, children.map(nodeOf));
}

function formula(source, trees) {
  if (!trees.has(source)) return source;
  const node = nodeOf(trees.get(source));
  node.dataset.source = source;
  return node;
}

// What the list was searched for, which the open problem marks.
let sought = null;

// A typeset formula is marked whole.
function marked(piece, trees, hit = sought && placeIn(piece, sought)) {
  if (!hit || hit.end <= 0 || hit.start >= piece.length) return formula(piece, trees);
  if (trees.has(piece)) return html("mark", {}, formula(piece, trees));
  const start = Math.max(0, hit.start);
  return [piece.slice(0, start), html("mark", {}, piece.slice(start, hit.end)), piece.slice(hit.end)];
}

function prose(text, trees) {
  const pieces = text.split(FORMULA), hit = sought && placeIn(text, sought);  // text, formula, text and so on
  const isDisplay = at => trees.get(pieces[at])?.[1].display === "block";
  let end = 0;
  return pieces.map((piece, at) => {
    end += piece.length;
    // A display already stands on a line of its own.
    if (isDisplay(at - 1)) piece = piece.trimStart();
    const start = end - piece.length;
    if (isDisplay(at + 1)) piece = piece.trimEnd();
    return marked(piece, at % 2 ? trees : new Map(), hit && { start: hit.start - start, end: hit.end - start });
  });
}

// A formula cannot wrap, so one that is too wide shrinks a little, or else gives way to its source.
function fitFormulas() {
  for (const standIn of $("problem").querySelectorAll(".stand-in")) standIn.replaceWith(standIn.formula);
  const nodes = [...$("problem").querySelectorAll("math")];
  for (const node of nodes) node.style.zoom = "";
  const shares = nodes.map(node => node.closest(".text").clientWidth / node.getBoundingClientRect().width);
  nodes.forEach((node, at) => {
    if (shares[at] < SMALLEST) node.replaceWith(standInFor(node));
    else if (shares[at] < 1) node.style.zoom = WITH_MARGIN * shares[at];
  });
}

// It keeps the formula, for when the window widens.
function standInFor(node) {
  const standIn = html(node.hasAttribute("display") ? "div" : "span", { class: "stand-in" }, node.dataset.source);
  standIn.formula = node;
  return standIn;
}

// One problem, with every run's responses side by side.
const LONG_QUESTION = 1200, LONG_LINES = 16, LONG_ANSWER = 160;  // past these, a text is folded

const block = (...children) => html("div", { class: "text" }, children);

function folded(label, whole, preview) {
  return [html("details", {}, html("summary", {}, label), whole), html("div", { class: "text preview" }, preview)];
}

// MATH's diagrams are programs, which help no reader.
const DIAGRAM = /(\[asy\][\s\S]*?\[\/asy\])/;
const DIAGRAM_OR_FORMULA = new RegExp(`${DIAGRAM.source}|${data.formula}`, "g");

function withDiagramsFolded(text, trees) {
  return text.split(DIAGRAM).map((piece, at) =>
    at % 2 ? html("details", {}, html("summary", {}, "The diagram's code"), piece) : prose(piece, trees));
}

// A diagram or a formula takes far less room than its source, so each counts as one character.
function isLong(text) {
  const seen = text.replace(DIAGRAM_OR_FORMULA, "x");
  return seen.length > LONG_QUESTION || seen.trim().split(/\n+/).length > LONG_LINES;
}

// A folded question still shows its end, where GraphWalks says what it asks for.
function question(text, trees) {
  const whole = block(withDiagramsFolded(text, trees));
  if (!isLong(text)) return whole;
  const lines = text.trimEnd().split("\n");
  const start = lines.slice(0, 2).join("\n").slice(0, 150), end = lines.slice(-6).join("\n").slice(-300);
  return folded("Unfold the question", whole, `${start.replace(/\s\S*$/, "")} …\n… ${end.replace(/^\S{0,40}\s/, "")}`);
}

// A label, and then one answer or several accepted ones.
function answers(label, values, trees) {
  const whole = block(label, values.map((value, at) => [at > 0 && " or ", marked(value, trees)])), text = values.join(" or ");
  if (text.length <= LONG_ANSWER) return whole;
  const start = text.slice(0, LONG_ANSWER / 2).replace(/\s\S*$/, "");
  return html("div", { class: "long" }, folded("Show all", whole, [label.cloneNode(true), `${start} …`]));
}

const gold = (golds, trees) => golds.length > 0 && answers(html("strong", {}, "Gold: "), golds, trees);

function response(rollout, outcome, name, { trees, answerTrees }) {
  const { seed, answer, reason, tokens, finishReason, reasoning, text } = rollout;
  const verdict = html("strong", { class: tone(outcome) }, data.outcomes[outcome], answer && ": ");
  const facts = [
    name, seed, reason, tokens !== undefined && counted(tokens, "token"),
    finishReason && finishReason !== "stop" && `finish_reason: ${finishReason}`,
  ];
  return html("article", {},
    rollout.question && question(rollout.question, trees),
    rollout.golds && gold(rollout.golds, answerTrees),
    answers(verdict, answer ? [answer] : [], answerTrees),
    html("p", { class: "quiet" }, facts.filter(Boolean).join(" · ")),
    reasoning && html("details", {},
      html("summary", {}, `Reasoning, ${counted(reasoning.length, "character")}`), block(prose(reasoning, trees))),
    text && block(prose(text, trees)));
}

// The responses with the outcome that the list is filtered by come first.
function responses(rollouts, outcomes, view, formulas) {
  const wanted = outcomesNamed(view.outcome), isWanted = at => wanted.includes(outcomes[at]), order = [...outcomes.keys()];
  return [...order.filter(isWanted), ...order.filter(at => !isWanted(at))]
    .map(at => response(rollouts[at], outcomes[at], order.length > 1 && `rollout ${at + 1}`, formulas));
}

// `found` is the list that the problem was opened from.
function showNeighbours(view, problem, found) {
  const at = found.findIndex(each => each.problem === problem);
  const to = (step, text) => at >= 0 && found[at + step] ? link({ ...view, problem: found[at + step].problem.key }, text) : "";
  $("back").href = address({ ...view, problem: "", page: at < PAGE ? "" : Math.floor(at / PAGE) });
  $("neighbours").replaceChildren(to(-1, "Previous"), to(1, "Next"));
}

// The phrase if the problem has it, and otherwise its first word.
function soughtIn(problem, texts, typed) {
  const { phrase, words } = queriesOf(typed);
  return fieldsOf(problem, texts).some(field => holds(field, phrase)) ? phrase : words[0];
}

function revealHit() {
  const hit = $("problem").querySelector("mark");
  for (let node = hit; node; node = node.parentElement) if (node.matches("details")) node.open = true;
  hit?.scrollIntoView({ block: "center" });
}

// The two runs that the list compares stand first, side by side.
function inOrder(runs, view) {
  const compared = [view.run, view.beats].filter(isSet).map(Number);
  return distinct([...compared.flatMap(run => runs.filter(own => own.run === run)), ...runs]);
}

function showProblem(view, problem, texts, allTrees) {
  sought = typedIn(view) && soughtIn(problem, texts, typedIn(view));
  const trees = view.source ? new Map() : allTrees, answerTrees = texts?.isMaths ? trees : new Map();
  const back = link({ ...view, problem: "" }, "Back to the list");
  back.id = "back";
  $("problem").className = view.source ? "source" : "";
  $("problem").replaceChildren(
    html("p", { class: "pager" }, back, html("span", { id: "neighbours" }),
      link({ ...view, source: view.source ? "" : 1 }, view.source ? "Typeset the maths" : "Show the source")),
    html("h2", {}, problem.title, texts?.id && html("small", {}, ` id: ${texts.id}`)),
    html("div", { class: "card", id: "verdicts" }, texts && gold(texts.golds, answerTrees), verdictsOf(problem)),
    html("div", { class: "card", id: "question" },
      texts?.question ? question(texts.question, trees) : ["The question is not in this report.", notes(data.leftOut)]),
    html("div", { class: "responses" }, texts && inOrder(problem.runs, view).map(({ run, outcomes }) =>
      html("section", { class: "card" }, html("h3", {}, runName(run)), responses(texts.runs[run], outcomes, view, { trees, answerTrees })))));
}
