// The list of problems, and the form that filters it.
const PAGE = 50, MAX_QUERY = 200, AROUND = 60;  // problems; characters; characters on each side of a hit
const FILTERS = ["task", "run", "outcome", "beats", "part", "q"];
const form = document.forms[0];

const typedIn = view => view.q?.trim().slice(0, MAX_QUERY);
const runsChosen = (problem, { run }) => problem.runs.filter(own => !run || own.run === +run);

function passes(problem, view) {
  const { task, outcome, beats, part } = view;
  if ((task && problem.task !== +task) || (part && !problem.parts.includes(part))) return false;
  const rival = beats && problem.runs.find(own => own.run === +beats), wanted = outcomesNamed(outcome);
  const isBetter = own => data.benchmarks[problem.task].isLowerBetter ? own.reward < rival?.reward : own.reward > rival?.reward;
  return runsChosen(problem, view).some(own =>
    (!outcome || own.outcomes.some(each => wanted.includes(each))) && (!beats || isBetter(own)));
}

let latest = {};  // the last matches, kept for paging and Back

// Gives `{ found, isAnyOrder }`, where `found` pairs each problem with its hit; or null if the search was given up.
async function matching(view, job) {
  const filters = JSON.stringify(FILTERS.map(name => view[name] || "")), query = typedIn(view);
  if (filters === latest.filters) return latest.matches;
  const candidates = problems.filter(problem => passes(problem, view));
  const matches = query ? await search(candidates, query, view.run, job) : { found: candidates.map(problem => ({ problem })) };
  if (matches) latest = { filters, matches };
  return matches;
}

function fillForm(view) {
  const runs = data.runs.map((run, at) => [`${at}`, run.name]), same = names => names.map(name => [name, name]);
  const parts = distinct(problems.filter(problem => !view.task || problem.task === +view.task).flatMap(problem => problem.parts));
  const choices = {
    task: data.benchmarks.map(({ name }, at) => [`${at}`, name]),
    run: runs, beats: runs, outcome: same([...data.outcomes, UNANSWERED]), part: same(parts.sort()),
  };
  for (const [name, options] of Object.entries(choices)) {
    const all = ["", name === "beats" ? "—" : "All"];
    form[name].replaceChildren(...[all, ...options].map(([value, text]) => html("option", { value }, text)));
    if (!options.some(([value]) => value === view[name])) delete view[name];
    form[name].value = view[name] ?? "";
  }
  if (form.q.value !== (view.q ?? "")) form.q.value = view.q ?? "";
}

function showSearching(share) {
  $("count").textContent = `Searching… ${Math.floor(100 * share)}%`;
  for (const id of ["responses", "pages", "any-order", "problems"]) $(id).replaceChildren();
}

function snippet({ text, run, query }) {
  const { start, end } = placeIn(text, query), from = Math.max(0, start - AROUND), to = end + AROUND;
  const before = text.slice(from, start), after = text.slice(end, to);  // neither may be cut inside a number
  return html("div", { class: "quiet snippet" }, run && [runName(run), ": "],
    from > 0 ? before.replace(/^[\d.,]*/, "…") : before,
    html("mark", {}, text.slice(start, end)),
    to < text.length ? after.replace(/[\d.,]*$/, "…") : after);
}

function listRow({ problem, hit }, view) {
  const title = link({ ...view, problem: problem.key }, problem.title);
  title.id = `row-${problem.key}`;
  return html("li", {}, title, ` ${problem.start}`, hit && snippet(hit), verdictsOf(problem));
}

function responsesCounted(view, found) {
  const wanted = outcomesNamed(view.outcome);
  const outcomes = found.flatMap(({ problem }) => runsChosen(problem, view).flatMap(own => own.outcomes));
  return `(${counted(outcomes.filter(each => wanted.includes(each)).length, "such response")})`;
}

function showList(view, { found, isAnyOrder }) {
  const lastPage = Math.ceil(found.length / PAGE) - 1, page = Math.max(0, Math.min(Math.floor(+view.page) || 0, lastPage));
  const start = page * PAGE, shown = found.slice(start, start + PAGE);
  $("count").textContent = shown.length
    ? `${count(start + 1)}–${count(start + shown.length)} of ${counted(found.length, "problem")}` : "No problem matches";
  $("responses").textContent = view.outcome && shown.length ? responsesCounted(view, found) : "";
  $("any-order").textContent = isAnyOrder && shown.length ? "No problem has this phrase. These have all its words, in any order." : "";
  $("pages").replaceChildren(
    page > 0 ? link({ ...view, page: page - 1 }, "Previous") : "", page < lastPage ? link({ ...view, page: page + 1 }, "Next") : "");
  $("problems").replaceChildren(...shown.map(each => listRow(each, view)));
}

// Show what the address says, and come back to where the reader was.
const scrolled = new Map();  // by view
let turn = 0, shownView = null, shownProblem = null;

const scrollKey = view => JSON.stringify([view.view, +view.page || 0, ...FILTERS.map(name => view[name] || "")]);

function reveal(shown) {
  for (const id of ["overview", "list", "problem"]) $(id).hidden = id !== shown;
  for (const id of ["overview", "list"]) $(`to-${id}`).setAttribute("aria-current", id === shown ? "page" : "false");
}

function moveTo(id, top) {
  $(id).focus({ preventScroll: true });
  scrollTo(0, top ?? 0);
}

async function routeToList(view, movesFocus, isCurrent) {
  reveal("list");
  if (movesFocus) moveTo("list");
  const matches = await matching(view, { isWanted: isCurrent, onProgress: showSearching });
  if (!isCurrent()) return;
  showList(view, matches);
  const row = shownProblem && $(`row-${shownProblem.key}`);
  if (row) {
    moveTo(row.id, scrolled.get(scrollKey(view)));
    if (!isInSight(row)) row.scrollIntoView({ block: "center" });
  }
  shownProblem = null;
}

function isInSight(node) {
  const { top, bottom } = node.getBoundingClientRect();
  return top >= 0 && bottom <= innerHeight;
}

async function routeToProblem(view, problem, movesFocus, isCurrent) {
  const [texts, trees] = await Promise.all([textsOf(problem), formulasOf(problem)]);
  if (!isCurrent()) return;
  const shownBefore = shownProblem === problem;
  showProblem(view, problem, texts, trees);
  shownProblem = problem;
  reveal("problem");
  fitFormulas();
  if (movesFocus) moveTo("problem");
  if (!shownBefore) revealHit();
  const matches = await matching(view, { isWanted: isCurrent, onProgress() {} });
  if (isCurrent()) showNeighbours(view, problem, matches.found);
}

function route(movesFocus) {
  const { view, unknown } = state(), mine = ++turn, isCurrent = () => mine === turn;
  const problem = problems.find(each => each.key === view.problem);
  if (shownView) scrolled.set(scrollKey(shownView), scrollY);
  shownView = problem ? null : view;
  fillForm(view);
  $("unknown").textContent = unknown.length ? `This report lacks ${unknown.join(" and ")}, which the link names.` : "";
  if (problem) return routeToProblem({ ...view, view: "list" }, problem, movesFocus, isCurrent);
  if (view.view === "list") return routeToList(view, movesFocus, isCurrent);
  shownProblem = null;
  reveal("overview");
  fitTables();
  if (movesFocus) moveTo("overview", scrolled.get(scrollKey(view)));
}

form.onsubmit = event => event.preventDefault();
form.oninput = ({ target }) => {
  // One step of Back undoes a whole search, and not one letter of it.
  const isTyping = target === form.q && state().view.q;
  history[isTyping ? "replaceState" : "pushState"](null, "", address({ view: "list", ...Object.fromEntries(new FormData(form)) }));
  route(false);
};
$("to-unanswered").href = address({ view: "list", outcome: UNANSWERED });
history.scrollRestoration = "manual";
addEventListener("hashchange", () => route(true));
addEventListener("pageshow", ({ persisted }) => persisted && route(false));
for (const change of ["resize", "toggle"]) {
  addEventListener(change, () => $("problem").hidden ? fitTables() : fitFormulas(), { capture: true });
}
route(false);
