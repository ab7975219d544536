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
