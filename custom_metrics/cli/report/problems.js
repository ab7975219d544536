// The list of problems, one problem with every run's responses, and the router that shows what the address says.
const PAGE = 50, form = document.forms[0];

// Without spacing and markup, so that "1/2" finds \dfrac{1}{2} and "x^2+1" finds x^{2} + 1.
const squeezed = text => text.replace(/²/g, "^2").replace(/³/g, "^3").normalize("NFKD").toLowerCase()
  .replace(/\\[dt]?frac\s*(?:\{([^{}]*)\}|(\d))\s*(?:\{([^{}]*)\}|(\d))/g, "$1$2/$3$4")
  .replace(/\\(?:left|right|text\w*|math\w\w|boxed|displaystyle|q?quad|cdot|times)(?![a-z])|\\[,;!()[\]]/g, "")
  .replace(/[−–]/g, "-").replace(/[’‘]/g, "'").replace(/π/g, "pi").replace(/√/g, "sqrt").replace(/[\s$*_`{}()\\×·\u0300-\u036f]+/g, "");
const sourceOf = value => Array.isArray(value) ? value.map(piece => Array.isArray(piece) ? piece[0] : piece).join("") : value ?? "";

async function searchable(problem) {
  const draws = Object.values(await textOf(problem) ?? {}).flat();
  const texts = draws.flatMap(draw => ["question", "gold", "answer", "reason", "text", "reasoning"].map(name => sourceOf(draw[name])));
  return problem.searchable ??= squeezed([problem.name, problem.start, ...texts].join("\0"));
}

const partsOf = problem => (problem.cell || []).flatMap((label, at) => label ? [`${data.columns[at]}: ${label}`] : []);

async function matching({ task, run, outcome, beats, part, q }) {
  const code = data.outcomes.indexOf(outcome);
  const found = problems.filter(problem => (!task || problem.task === +task) && (!part || partsOf(problem).includes(part))
    && problem.runs.some((own, at) => own && (!run || at === +run) && (!outcome || own.includes(code, 1))
      && (!beats || (problem.runs[beats] && own[0] > problem.runs[beats][0]))));
  if (!q?.trim()) return found;
  for (const [at, problem] of found.entries()) {
    if (problem.searchable !== undefined) continue;
    if (at % 200 === 0) $("count").textContent = `Searching… ${Math.floor(100 * at / found.length)}%`;
    await searchable(problem);
  }
  const phrase = squeezed(q), words = q.split(/\s+/).map(squeezed);
  const exactly = found.filter(problem => problem.searchable.includes(phrase));
  return exactly.length ? exactly : found.filter(problem => words.every(word => problem.searchable.includes(word)));
}

function marks(outcomes) {
  return [...new Set(outcomes)].sort().map((outcome, at) => [at > 0 && ", ", html("span", { class: tone(outcome) },
    outcomes.length > 1 && `${outcomes.filter(each => each === outcome).length} `, data.outcomes[outcome])]);
}

function fillForm(view) {
  const runs = data.runs.map((run, at) => [at, run.name]), same = names => names.map(name => [name, name]);
  const parts = [...new Set(problems.filter(problem => !view.task || problem.task === +view.task).flatMap(partsOf))];
  const choices = { task: data.benchmarks.map(({ name }, at) => [at, name]), run: runs, beats: runs, outcome: same(data.outcomes), part: same(parts.sort()) };
  for (const [name, options] of Object.entries(choices)) {
    form[name].replaceChildren(html("option", { value: "" }, name === "beats" ? "—" : "All"), ...options.map(([value, text]) => html("option", { value }, text)));
    // A link from another report may name what this one lacks.
    if (!options.some(([value]) => `${value}` === view[name])) delete view[name];
    form[name].value = view[name] ?? "";
  }
  if (form.q.value !== (view.q ?? "")) form.q.value = view.q ?? "";
}

function showList(view, found) {
  const page = Math.max(0, Math.min(Math.floor(+view.page) || 0, Math.ceil(found.length / PAGE) - 1)), start = page * PAGE, shown = found.slice(start, start + PAGE);
  $("count").textContent = shown.length ? `${count(start + 1)}–${count(start + shown.length)} of ${count(found.length)} problems` : "No problem matches";
  $("pages").replaceChildren(page ? link({ ...view, page: page - 1 }, "Previous") : "", start + PAGE < found.length ? link({ ...view, page: page + 1 }, "Next") : "");
  $("problems").replaceChildren(...shown.map(problem => html("li", {},
    link({ ...view, problem: problem.key }, `${data.benchmarks[problem.task].name} ${problem.name}`), ` ${problem.start}`,
    html("div", { class: "marks" }, problem.runs.map((own, run) => own && html("span", {}, runName(run), ": ", marks(own.slice(1))))))));
}

const formula = node => Array.isArray(node) ? mathml(node[0], node[1], node.slice(2).map(formula)) : node;
function typeset(value, asSource) {
  if (asSource || !Array.isArray(value)) return sourceOf(value);
  return value.map((piece, at) => {
    // A display already stands on a line of its own.
    if (!Array.isArray(piece)) return piece.replace(value[at - 1]?.[2] === 1 ? /^\s+/ : "", "").replace(value[at + 1]?.[2] === 1 ? /\s+$/ : "", "");
    const node = formula(piece[1]);
    if (piece[2]) node.setAttribute("display", "block");
    return node;
  });
}

function showProblem(view, found, problem, runs) {
  const text = (value, tag = "div") => html(tag, { class: "text" }, typeset(value, view.source));
  const first = Object.values(runs ?? {})[0]?.[0], at = found.indexOf(problem);
  const asked = draw => [draw.question && text(draw.question), draw.gold && html("p", {}, html("strong", {}, "Gold: "), text(draw.gold, "span"))];
  const response = (draw, outcome) => html("article", {},
    draw !== first && asked(draw),
    html("p", {}, html("strong", { class: tone(outcome) }, data.outcomes[outcome]), draw.answer && [": ", text(draw.answer, "span")]),
    html("p", { class: "quiet" }, draw.reason, draw.tokens !== undefined && ` · ${count(draw.tokens)} tokens`, draw.ended && draw.ended !== "stop" && ` · ended by ${draw.ended}`),
    draw.reasoning?.length > 0 && html("details", {}, html("summary", {}, `Reasoning, ${count(sourceOf(draw.reasoning).length)} characters`), text(draw.reasoning)),
    draw.text && text(draw.text));
  $("problem").className = view.source ? "source" : "";
  $("problem").replaceChildren(
    html("p", { class: "pager" }, link({ ...view, problem: "", page: at < PAGE ? "" : Math.floor(at / PAGE) }, "Back to the list"),
      at > 0 && link({ ...view, problem: found[at - 1].key }, "Previous"), at >= 0 && found[at + 1] && link({ ...view, problem: found[at + 1].key }, "Next"),
      link({ ...view, source: view.source ? "" : 1 }, view.source ? "Typeset the maths" : "Show the source")),
    html("div", { class: "card" }, html("h2", { style: "margin-top: 0" }, `${data.benchmarks[problem.task].name} ${problem.name}`),
      first && asked(first), !first?.question && data.leftOut.map(note => html("p", { class: "note" }, note))),
    html("div", { class: "responses" }, problem.runs.map((own, run) => own && html("section", { class: "card" }, html("h3", {}, runName(run)),
      runs ? runs[run].map((draw, number) => response(draw, own[number + 1])) : marks(own.slice(1))))));
}

let turn = 0;
async function route(moveFocus) {
  const view = state(), mine = ++turn, problem = problems.find(each => each.key === view.problem);
  const shown = problem ? "problem" : view.view === "list" ? "list" : "overview";
  if (shown !== "overview") {
    fillForm(view);
    const found = await matching(view), runs = problem && await textOf(problem);
    if (mine !== turn) return;
    problem ? showProblem({ ...view, view: "list" }, found, problem, runs) : showList(view, found);
  }
  for (const id of ["overview", "list", "problem"]) $(id).hidden = id !== shown;
  for (const id of ["overview", "list"]) id === shown ? $(`to-${id}`).setAttribute("aria-current", "page") : $(`to-${id}`).removeAttribute("aria-current");
  if (moveFocus) $(shown).focus({ preventScroll: true });
  if (moveFocus && shown !== "overview") scrollTo(0, 0);
}

form.onsubmit = event => event.preventDefault();
form.oninput = ({ target }) => {
  // One step of Back undoes a whole search, and not one letter of it.
  const isTyping = target === form.q && state().q;
  history[isTyping ? "replaceState" : "pushState"](null, "", address({ view: "list", ...Object.fromEntries(new FormData(form)) }));
  route(false);
};
addEventListener("hashchange", () => route(true));
addEventListener("pageshow", ({ persisted }) => persisted && route(false));
route(false);
