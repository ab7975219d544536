// The overview: who leads, whether that is significant, and what cost the score.
const card = (title, ...children) => html("figure", { class: "card" }, html("h3", {}, title), children);
const capitalised = text => text[0].toUpperCase() + text.slice(1);

// As `final-answer table` prints it: a half rounds up, although 28.75 may be held as 28.7499….
function percent(share) {
  return (share < 0 ? "−" : "") + (Math.abs(100 * share) + 1e-9).toFixed(1);
}

function table(title, head, rows) {
  const labels = head.map(cell => cell.textContent ?? cell);
  const row = ([name, ...cells]) => html("tr", {},
    html("th", { scope: "row" }, name), cells.map((cell, at) => html("td", { "data-label": labels[at + 1] }, cell)));
  return html("table", { "aria-label": title },
    html("thead", {}, html("tr", {}, head.map(cell => html("th", { scope: "col" }, cell)))),
    html("tbody", {}, rows.map(row)));
}

// A table that is too wide would cut its figures off. Its cells then wrap, each under its own label.
function fitTables() {
  const tables = [...$("overview").querySelectorAll("table")];
  for (const each of tables) each.classList.remove("stacked");
  const room = each => each.closest("figure").querySelector("h3").offsetWidth;
  for (const each of tables.filter(each => each.offsetWidth > room(each))) each.classList.add("stacked");
}

function score(estimate, run, { hasBar = true, metric = "", flags = [] } = {}) {
  if (!estimate) return "unknown";
  const { mean, low, high, n } = estimate;
  const bar = html("div", { class: "track", style: `--colour: ${colour(run)}`, "aria-hidden": true },
    html("i", { style: `width: ${100 * mean}%` }),
    html("b", { style: `left: ${100 * low}%; width: ${100 * (high - low)}%` }));
  return html("div", {}, `${percent(mean)}% `, metric,
    html("small", {}, html("span", { class: "value" }, `${percent(low)}–${percent(high)},`), ` n=${n}`), hasBar && bar,
    flags.map(flag => html("small", { class: "note" }, flag)));
}

// What the scores measure, such as "accuracy, avg@32". Where the runs differ in it, each score says so itself.
const metricOf = ({ metric, rollouts }) => rollouts ? `${metric}, ${rollouts}` : metric;
const metricsDiffer = runs => distinct(runs.map(metricOf)).length > 1;
const metricHeading = runs => metricsDiffer(runs) ? "Score" : capitalised(metricOf(runs[0]));

function asInCell(runs, run) {
  const own = runs.find(each => each.run === run);
  return { metric: metricsDiffer(runs) ? metricOf(own) : "", flags: own.flags };
}

// The gain of run b over run a, turned so that it always reads from the one that is ahead.
function fromAhead({ mean, low, high, n, isSignificant, wins, losses }, a, b) {
  if (mean >= 0) return { ahead: b, behind: a, mean, low, high, n, isSignificant, wins, losses };
  return { ahead: a, behind: b, mean: -mean, low: -high, high: -low, n, isSignificant, wins: losses, losses: wins };
}

function leadInWords({ ahead, behind, mean, isSignificant }) {
  const first = data.runs[ahead].name, second = data.runs[behind].name;
  if (mean === 0) return `${first} ties with ${second}`;
  return `${first} leads ${second} by ${percent(mean)} points, which is ${isSignificant ? "" : "not "}significant`;
}

// With links to the problems behind it.
function lead(gain, task, a, b) {
  if (!gain) return "not comparable";
  const found = fromAhead(gain, a, b), { ahead, behind, low, high, n, wins, losses } = found;
  return [
    html("div", {}, leadInWords(found), html("small", {}, `${percent(low)} to ${percent(high)} points, n=${n}`)),
    `${data.runs[ahead].name} is `,
    link({ view: "list", task, run: ahead, beats: behind }, `better on ${count(wins)}`), ", ",
    link({ view: "list", task, run: behind, beats: ahead }, `worse on ${count(losses)}`),
  ];
}

function headline({ runs, ranking }) {
  const [best, second] = ranking.map(run => runs.find(own => own.run === run)), name = data.runs[best.run].name;
  const isPartialAhead = best.competes && second && !second.competes && second.leadersGain?.mean < 0;
  if (!second || isPartialAhead) return `${name} scores ${percent(best.score.mean)}% (${metricOf(best)}).`;
  const metrics = distinct(runs.map(own => own.metric));
  if (metrics.length > 1) return `The runs are scored by different metrics: ${metrics.join("; ")}.`;
  const gain = second.leadersGain;
  if (!gain) return `${name} ran on other problems than ${data.runs[second.run].name}.`;
  const haveOtherProblems = gain.n < Math.max(best.score.n, second.score.n);
  const scope = haveOtherProblems ? `On the ${counted(gain.n, "problem")} that both have, ` : "";
  return `${scope}${leadInWords(fromAhead(gain, second.run, best.run))}.`;
}

// `task` is left out for the average.
function standings(benchmark, task) {
  const { name, runs, ranking: [first], best, isLowerBetter, hasCharts } = benchmark;
  const head = ["Run", metricHeading(runs) + (isLowerBetter ? ", lower is better" : "")];
  const rows = runs.map(own => [
    [runName(own.run), own.seeds > 1 && html("small", {}, `${own.seeds} seeds`)],
    score(own.score, own.run, { ...asInCell(runs, own.run), hasBar: hasCharts }),
  ]);
  const standing = ({ run, leadersGain }) => {
    if (best.includes(run)) return isLowerBetter ? "lowest score" : "highest score";
    return run === first ? "—" : lead(leadersGain, task, run, first);
  };
  if (runs.length > 1) {
    head.push("Lead");
    runs.forEach((own, at) => rows[at].push(standing(own)));
  }
  return card(link({ view: "list", task }, name), html("p", {}, html("strong", {}, headline(benchmark))),
    table(`Scores on ${name}`, head, rows), notes(benchmark.notes));
}

function costs({ runs }, task) {
  const tally = data.runs.map(() => data.outcomes.map(() => 0));
  for (const problem of problems.filter(each => each.task === task)) {
    for (const { run, outcomes } of problem.runs) for (const outcome of outcomes) tally[run][outcome]++;
  }
  const cell = (run, outcome) => {
    const total = outcomesNamed(outcome).reduce((sum, each) => sum + tally[run][each], 0);
    return total ? link({ view: "list", task, run, outcome }, count(total)) : "0";
  };
  const rows = [...data.outcomes, UNANSWERED].map(outcome => [outcome, ...runs.map(({ run }) => cell(run, outcome))]);
  return card("What cost the score", table("Outcomes", ["Responses", ...runs.map(own => runName(own.run))], rows));
}

function settings({ runs, setups }) {
  const names = distinct(Object.values(setups).flatMap(setup => Object.keys(setup.settings)));
  const row = (name, value) => [name, ...runs.map(({ run }) => value(setups[run], run) || "unknown")];
  const behindClick = text => text?.length > 60 ? html("details", {}, html("summary", {}, "show"), text) : text;
  return card("Settings and tokens", table("Settings", ["Setting", ...runs.map(own => runName(own.run))], [
    row("model", (_, run) => data.runs[run].model),
    row("mean tokens per response", ({ tokens }) => tokens && count(tokens.mean)),
    row("hit the token limit", ({ truncated }) => truncated && `${percent(truncated.mean)}%`),
    ...names.map(name => row(name.replaceAll("_", " "), setup => behindClick(setup.settings[name]))),
  ]));
}

const PLOT = { left: 46, right: 400, top: 10, bottom: 150, firstStep: 64, lastStep: 374, tickGap: 60 };  // in the viewBox

function chart(series, scoreOf) {
  const steps = distinct(series.flat().map(point => point.step)).sort(ascending);
  const x = step => PLOT.firstStep + (PLOT.lastStep - PLOT.firstStep) * (step - steps[0]) / (steps.at(-1) - steps[0]);
  const y = share => PLOT.bottom - (PLOT.bottom - PLOT.top) * share;
  const line = (x1, y1, x2, y2, stroke) => svg("line", { x1, y1, x2, y2, stroke });
  const label = (x, y, text, anchor) => svg("text", { x, y, "text-anchor": anchor }, text);
  const ticks = [];
  for (const step of steps) if (!ticks.length || x(step) > x(ticks.at(-1)) + PLOT.tickGap) ticks.push(step);
  const gridLine = share => [
    line(PLOT.left, y(share), PLOT.right, y(share), "var(--line)"), label(PLOT.left - 6, y(share) + 4, `${100 * share}%`, "end"),
  ];
  const path = points => svg("polyline", {
    points: points.map(({ step, run }) => `${x(step)},${y(scoreOf(run).mean)}`).join(" "),
    fill: "none", stroke: "var(--quiet)", "stroke-width": 1.5,
  });
  const dot = ({ step, run }) => {
    const { mean, low, high } = scoreOf(run);
    return [line(x(step), y(low), x(step), y(high), colour(run)), svg("circle", { cx: x(step), cy: y(mean), r: 4.5, fill: colour(run) })];
  };
  return svg("svg", { viewBox: "0 0 410 190", role: "img", "aria-label": "Score against step; the table below has the values" },
    [0, 0.25, 0.5, 0.75, 1].map(gridLine), ticks.map(step => label(x(step), PLOT.bottom + 18, step.toLocaleString("en"), "middle")),
    label((PLOT.left + PLOT.right) / 2, PLOT.bottom + 36, "step", "middle"), series.map(path), series.flat().map(dot));
}

function curve({ series, runs }, task) {
  const scoreOf = run => runs.find(own => own.run === run).score, title = `${metricHeading(runs)} by step`;
  const rows = series.flatMap(points => points.map(({ run, step, gain }, at) => [
    runName(run), step.toLocaleString("en"), score(scoreOf(run), run, { ...asInCell(runs, run), hasBar: false }),
    at ? lead(gain, task, points[at - 1].run, run) : "—",
  ]));
  return card(title, chart(series, scoreOf), table(title, ["Run", "Step", metricHeading(runs), "Against the step before"], rows));
}

function breakdown({ title, column, rows, whyNot }, { runs }, task) {
  if (whyNot) return html("p", { class: "quiet" }, `No scores ${title}: ${whyNot}.`);
  const row = ([label, scores, flags]) => [
    link({ view: "list", task, part: `${data.columns[column]}: ${label}` }, label),
    ...runs.map(({ run }) => score(scores[run], run, { ...asInCell(runs, run), flags: flags[run] })),
  ];
  return card(`${metricHeading(runs)} ${title}`, table(title, ["Subset", ...runs.map(own => runName(own.run))], rows.map(row)));
}

function passAtCard({ passAt, runs }) {
  const rows = passAt.map(([metric, scores, flags]) => [metric, ...runs.map(({ run }) => score(scores[run], run, { flags: flags[run] }))]);
  return card("With several rollouts", table("pass@k", ["Metric", ...runs.map(own => runName(own.run))], rows));
}

function lettersCard({ letters }) {
  const names = distinct(Object.values(letters).flatMap(({ gold, chosen }) => Object.keys({ ...gold, ...chosen }))).sort();
  const cell = ({ gold, chosen }, name) => html("div", { class: "value" },
    `chosen ${count(chosen[name] ?? 0)}`, name !== "none" && html("small", {}, `gold ${count(gold[name] ?? 0)}`));
  const rows = Object.entries(letters).map(([run, counts]) => [runName(run), ...names.map(name => cell(counts, name))]);
  return card("Letters chosen, and how often each is the gold", table("Letters", ["Run", ...names], rows));
}

function details(benchmark, task) {
  return html("section", {}, html("h2", {}, benchmark.name), html("div", { class: "cards" },
    costs(benchmark, task),
    settings(benchmark),
    benchmark.series.length > 0 && curve(benchmark, task),
    benchmark.breakdowns.map(each => breakdown(each, benchmark, task)),
    benchmark.passAt.length > 0 && passAtCard(benchmark),
    Object.keys(benchmark.letters).length > 0 && lettersCard(benchmark)));
}

const hasSeeds = data.benchmarks.some(({ runs }) => runs.some(own => own.seeds > 1));
$("overview").replaceChildren(
  html("h2", {}, "Who leads"),
  html("div", { class: "cards" }, data.average && standings(data.average), data.benchmarks.map(standings)),
  html("p", { class: "quiet" },
    "Ranges are 95% intervals over n problems. A lead is significant if its paired interval excludes 0; ",
    "among many, about one in twenty does so by chance. ",
    hasSeeds ? "Where a run has several training seeds, its intervals cover those too."
      : "A lead holds for these checkpoints; another training seed may differ."),
  ...notes([...data.notes, ...data.leftOut]),
  ...data.benchmarks.map(details));
$("about").append(`Scored by final-answer ${data.version}. `,
  ...data.runs.filter(run => run.name !== run.path).map(run => `${run.name} is ${run.path}. `));
