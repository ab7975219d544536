// What every view needs: the data, a way to build nodes, and the view's state, which lives in the address alone.
const $ = id => document.getElementById(id);
const data = JSON.parse($("data").textContent);

// Strings become text nodes, so nothing that a model wrote is ever parsed as HTML.
const builder = space => (tag, attributes, ...children) => {
  const node = document.createElementNS(`http://www.w3.org/${space}`, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
};
const html = builder("1999/xhtml"), svg = builder("2000/svg"), mathml = builder("1998/Math/MathML");

const count = number => number.toLocaleString("en", { maximumFractionDigits: 0 });
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const distinct = values => [...new Set(values)];
const ascending = (a, b) => a - b;
const colour = run => `var(--run${run % 6})`;
const runName = run => html("span", { class: "run", style: `--colour: ${colour(run)}` }, data.runs[run].name);
const notes = texts => texts.map(text => html("p", { class: "note" }, text));

// Numbers and names change once the report is built with more runs. So the address has "name~id", and the id decides.
const NAMED = { task: data.benchmarks, run: data.runs, beats: data.runs };
const isSet = value => (value ?? "") !== "";
const inAddress = ({ name, ids }) => `${name}~${ids[0]}`;
const nameIn = text => text.replace(/~\w{8}$/, "");

function placeOf(items, text) {
  const at = items.findIndex(({ ids }) => ids.some(id => text.endsWith(`~${id}`)));
  return at < 0 ? items.findIndex(({ name }) => name === nameIn(text)) : at;
}

function state() {
  const view = Object.fromEntries(new URLSearchParams(location.hash.slice(1))), unknown = [];
  for (const [key, items] of Object.entries(NAMED)) {
    const at = placeOf(items, view[key] ?? "");
    if (at < 0 && view[key]) unknown.push(nameIn(view[key]));
    view[key] = at < 0 ? "" : `${at}`;
  }
  if (view.problem) {
    const [, task = "", hash] = /^(.*)-(\w+)$/s.exec(view.problem) ?? [];
    const benchmark = data.benchmarks[placeOf(data.benchmarks, task)];
    if (benchmark) view.problem = `${inAddress(benchmark)}-${hash}`;
    if (!problems.some(({ key }) => key === view.problem)) unknown.push("that problem");
  }
  return { view, unknown };
}

function address(view) {
  const named = ([key, value]) => [key, key in NAMED ? inAddress(NAMED[key][value]) : value];
  return "#" + new URLSearchParams(Object.entries(view).filter(([, value]) => isSet(value)).map(named));
}

const link = (view, ...children) => html("a", { href: address(view) }, children);

// An outcome is its place in data.outcomes. The filter also offers all those without an answer at once.
const UNANSWERED = "without an answer, for any cause";
const outcomesNamed = name => name === UNANSWERED ? data.unanswered : [data.outcomes.indexOf(name)];

// The class that gives an outcome its colour.
function tone(outcome) {
  const name = data.outcomes[outcome];
  return name === "right" || name === "wrong" ? name : "other";
}

// Such as "3 right, 1 cut off".
function marks(outcomes) {
  return distinct(outcomes).sort(ascending).map((outcome, at) => {
    const times = outcomes.length > 1 ? `${outcomes.filter(each => each === outcome).length} ` : "";
    return [at > 0 && ", ", html("span", { class: tone(outcome) }, times, data.outcomes[outcome])];
  });
}

// Each run's verdicts on a problem. Under F1 a wrong answer earns part of the credit, so that is shown too.
function verdictsOf({ task, runs }) {
  const hasF1 = run => data.benchmarks[task].runs.some(own => own.run === run && own.metric === "F1");
  return html("div", { class: "marks" }, runs.map(({ run, reward, outcomes }) =>
    html("span", {}, runName(run), ": ", marks(outcomes), hasF1(run) && ` (F1 ${reward.toFixed(2)})`)));
}

const problems = data.benchmarks.flatMap((benchmark, task) => benchmark.problems.map(row => {
  const [key, name, start, cell, place, verdicts] = row;
  const runs = Object.entries(verdicts).map(([run, [reward, ...outcomes]]) => ({ run: +run, reward, outcomes }));
  const parts = cell.flatMap((label, at) => label ? [`${data.columns[at]}: ${label}`] : []);
  return { key: `${inAddress(benchmark)}-${key}`, task, title: `${benchmark.name} ${name}`, name, start, parts, place, runs };
}));

async function unpack(script) {
  if (script.type === "application/json") return JSON.parse(script.textContent);
  const text = atob(script.textContent), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// A problem's question, golds and rollouts; null if the page had no room for them.
const chunks = [];
async function textsOf({ place }) {
  if (!place) return null;
  const [chunk, at] = place;
  chunks[chunk] ??= unpack($(`chunk${chunk}`));
  return (await chunks[chunk])[at];
}
