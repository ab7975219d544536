// What every view needs: the data, a way to build nodes, and the view's state, which lives in the address alone.
const $ = id => document.getElementById(id);
const data = JSON.parse($("data").textContent);

// Strings become text nodes, so nothing that a model wrote is ever parsed as HTML.
const builder = space => (tag, attributes, ...children) => {
  const node = document.createElementNS(`http://www.w3.org/${space}`, tag);
  for (const [name, value] of Object.entries(attributes || {})) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
};
const html = builder("1999/xhtml"), svg = builder("2000/svg"), mathml = builder("1998/Math/MathML");

const count = number => number.toLocaleString("en", { maximumFractionDigits: 0 });
const colour = run => `var(--run${run % 6})`;
const runName = run => html("span", { class: "run", style: `--colour: ${colour(run)}` }, data.runs[run].name);
const tone = outcome => ["right", "wrong"][outcome] ?? "other";

const state = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const address = view => "#" + new URLSearchParams(Object.entries(view).filter(([, value]) => (value ?? "") !== ""));
const link = (view, ...children) => html("a", { href: address(view) }, children);

// A row of `problems` is: name, start of the question, cell, place of its text, then for each run its reward and outcomes.
const problems = data.benchmarks.flatMap((benchmark, task) => benchmark.problems.map(
  ([name, start, cell, place, ...runs], number) => ({ key: `${task}-${number}`, task, name, start, cell, place, runs })));

const chunks = [];
async function unpack(script) {
  if (script.type === "application/json") return JSON.parse(script.textContent);
  const text = atob(script.textContent), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}
async function textOf({ place }) {
  return place && (await (chunks[place[0]] ??= unpack($(`chunk${place[0]}`))))[place[1]];
}
