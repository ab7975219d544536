// The overview: who leads, whether that is real, and what cost the score.
const percent = share => (100 * share).toFixed(1);
const points = gain => `${gain < 0 ? "−" : "+"}${percent(Math.abs(gain))}`;
const card = (title, ...children) => html("figure", { class: "card" }, html("h3", {}, title), children);

function table(title, head, rows) {
  return html("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": title }, html("table", {},
    html("thead", {}, html("tr", {}, head.map(cell => html("th", { scope: "col" }, cell)))),
    html("tbody", {}, rows.map(([name, ...cells]) => html("tr", {},
      html("th", { scope: "row" }, name), cells.map(cell => html("td", {}, cell)))))));
}

function score(estimate, run, hasBar = true) {
  if (!estimate) return "unknown";
  const [mean, low, high, n] = estimate;
  return html("div", { class: "value" }, `${percent(mean)}% `, html("small", {}, `${percent(low)}–${percent(high)}, n=${n}`),
    hasBar && html("div", { class: "track", style: `--colour: ${colour(run)}`, "aria-hidden": true },
      html("i", { style: `width: ${100 * mean}%` }), html("b", { style: `left: ${100 * low}%; width: ${100 * (high - low)}%` })));
}

// How run b stands to run a, with the way to the problems behind it.
function gap(found, task, a, b) {
  if (!found) return "no shared problems";
  const [mean, low, high, n] = found.estimate, list = { view: "list", task };
  return [
    html("div", {}, html("strong", {}, `${points(mean)} points, ${found.real ? "real" : "within noise"} `),
      html("small", {}, `${points(low)} to ${points(high)}, n=${n}`)),
    link({ ...list, run: b, beats: a }, `better on ${count(found.wins)}`), ", ",
    link({ ...list, run: a, beats: b }, `worse on ${count(found.losses)}`),
  ];
}

function headline({ runs, leader }) {
  const name = data.runs[leader].name, others = runs.filter(own => own.run !== leader);
  const best = runs.find(own => own.run === leader).score[0], names = some => some.map(own => data.runs[own.run].name).join(", ");
  if (!others.length) return `${name} scores ${percent(best)}%.`;
  const tied = others.filter(own => own.score[0] === best);
  if (tied.length) return `${name} ties with ${names(tied)}.`;
  const close = others.filter(own => !(own.lead?.real && own.lead.estimate[0] > 0));
  return close.length ? `${name} leads, but these problems do not show a real lead over ${names(close)}.`
    : `${name} leads, and the lead is real.`;
}

function standings(benchmark, task) {
  const { name, runs, leader, notes, problems } = benchmark, several = runs.length > 1;
  const rows = runs.map(own => [runName(own.run), score(own.score, own.run, problems.length >= 20),
    ...several ? [own.run === leader ? "—" : gap(own.lead, task, own.run, leader)] : []]);
  return card(link({ view: "list", task }, name), html("p", {}, html("strong", {}, headline(benchmark))),
    table(`Scores on ${name}`, ["Run", "Score", ...several ? [`${data.runs[leader].name} against it`] : []], rows),
    notes.map(note => html("p", { class: "note" }, note)));
}

function costs({ runs }, task) {
  const counts = data.runs.map(() => data.outcomes.map(() => 0));
  for (const problem of problems) {
    if (problem.task === task) problem.runs.forEach((own, run) => (own || []).slice(1).forEach(outcome => counts[run][outcome]++));
  }
  const rows = data.outcomes.map((name, outcome) => [name, ...runs.map(({ run }) => counts[run][outcome]
    ? link({ view: "list", task, run, outcome: name }, count(counts[run][outcome])) : "0")]);
  return card("What cost the score", table("Outcomes", ["Responses", ...runs.map(own => runName(own.run))], rows));
}

function settings({ runs }) {
  const names = [...new Set(runs.flatMap(own => Object.keys(own.settings)))];
  const row = (name, value) => [name, ...runs.map(own => value(own) || "unknown")];
  return card("Settings and tokens", table("Settings", ["Setting", ...runs.map(own => runName(own.run))], [
    row("model", own => data.runs[own.run].model),
    row("tokens a response", own => own.tokens && count(own.tokens[0])),
    row("ended by the budget", own => own.truncated && `${percent(own.truncated[0])}%`),
    ...names.map(name => row(name.replaceAll("_", " "), ({ settings: { [name]: text } }) =>
      text?.length > 60 ? html("details", {}, html("summary", {}, "show"), text) : text)),
  ]));
}

function curve({ series, runs }, task) {
  const estimate = run => runs.find(own => own.run === run).score, steps = [...new Set(series.flat().map(point => point.step))].sort((a, b) => a - b);
  const x = step => 64 + 310 * (step - steps[0]) / (steps.at(-1) - steps[0]), y = share => 150 - 140 * share;
  const line = (x1, y1, x2, y2, stroke) => svg("line", { x1, y1, x2, y2, stroke });
  const label = (x, y, text, anchor) => svg("text", { x, y, "text-anchor": anchor }, text);
  let free = -Infinity;
  const chart = svg("svg", { viewBox: "0 0 410 190", role: "img", "aria-label": "Score against step; the table below has the values" },
    [0, 0.25, 0.5, 0.75, 1].map(share => [line(46, y(share), 400, y(share), "var(--line)"), label(40, y(share) + 4, `${100 * share}%`, "end")]),
    steps.map(step => x(step) > free && (free = x(step) + 50) && label(x(step), 168, step.toLocaleString("en"), "middle")),
    label(220, 186, "step", "middle"),
    series.map(own => [
      svg("polyline", { points: own.map(({ step, run }) => `${x(step)},${y(estimate(run)[0])}`).join(" "), fill: "none", stroke: "var(--quiet)", "stroke-width": 1.5 }),
      own.map(({ step, run }) => [line(x(step), y(estimate(run)[1]), x(step), y(estimate(run)[2]), colour(run)),
        svg("circle", { cx: x(step), cy: y(estimate(run)[0]), r: 4.5, fill: colour(run) })]),
    ]));
  return card("Score by step", chart, table("Score by step", ["Run", "Step", "Score", "Against the step before"],
    series.flatMap(own => own.map(({ run, step, gain }, at) => [runName(run), step.toLocaleString("en"),
      score(estimate(run), run, false), at ? gap(gain, task, own[at - 1].run, run) : "—"]))));
}

function breakdown({ title, column, rows }, { runs }, task) {
  const name = label => column === undefined ? label : link({ view: "list", task, part: `${data.columns[column]}: ${label}` }, label);
  return card(title, table(title, ["Part", ...runs.map(own => runName(own.run))],
    rows.map(([label, scores]) => [name(label), ...runs.map(({ run }) => score(scores[run], run))])));
}

function letters({ letters }) {
  const names = [...new Set(Object.values(letters).flat().flatMap(Object.keys))].sort();
  return card("Letters chosen, and how often each is right", table("Letters", ["Run", ...names],
    Object.entries(letters).map(([run, [right, chosen]]) => [runName(run),
      ...names.map(name => html("div", { class: "value" }, count(chosen[name] ?? 0), name !== "none" && html("small", {}, `right: ${count(right[name] ?? 0)}`)))])));
}

$("overview").replaceChildren(
  html("h2", {}, "Who leads"),
  html("div", { class: "cards" }, data.benchmarks.map(standings)),
  html("p", { class: "quiet" }, "Ranges are 95% intervals over n problems. A difference is real if its paired interval leaves out 0; among many, about one in twenty does so by chance."),
  html("div", {}, data.leftOut.map(note => html("p", { class: "note" }, note))),
  ...data.benchmarks.map((benchmark, task) => html("section", {}, html("h2", {}, benchmark.name), html("div", { class: "cards" },
    costs(benchmark, task), settings(benchmark), benchmark.series.length > 0 && curve(benchmark, task),
    benchmark.tables.map(each => breakdown(each, benchmark, task)), Object.keys(benchmark.letters).length > 0 && letters(benchmark)))));
$("about").append(`Scored by final-answer ${data.version}. `, data.runs.map(run => run.name === run.path ? "" : `${run.name} is ${run.path}. `).join(""));
