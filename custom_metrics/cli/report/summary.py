"""The numbers that the page shows for each benchmark, and for their average."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from custom_metrics.cli.report.store import ListedProblem
from custom_metrics.outcome import ANSWERED, Outcome
from custom_metrics.runs.collection import Collection
from custom_metrics.runs.finding import Run
from custom_metrics.runs.measures import average, average_difference, measure
from custom_metrics.runs.notes import notes_on
from custom_metrics.runs.pairing import Benchmark
from custom_metrics.runs.results import Result, Results, averaged_over
from custom_metrics.runs.stats import Estimate

COLUMNS = ("subject", "level", "domain", "problem_type", "length")
EDGES = (4_000, 16_000, 64_000, 300_000)
MIN_PROBLEMS, MIN_IN_CELL, MAX_CELLS = 20, 5, 60  # for a chart to say something

OUTCOMES = {
    Outcome.CORRECT: "right",
    Outcome.WRONG: "wrong",
    Outcome.CUT_OFF: "cut off",
    Outcome.THINKING: "unfinished reasoning",
    Outcome.REFUSED: "refused",
    Outcome.UNREADABLE: "unreadable",
    Outcome.UNREADABLE_GOLD: "unreadable gold",
    Outcome.MISSING: "no answer stated",
    Outcome.EMPTY: "no answer stated",
}
OUTCOME_NAMES = list(dict.fromkeys(OUTCOMES.values()))  # the page knows each by its place here
_CODES = {outcome: OUTCOME_NAMES.index(name) for outcome, name in OUTCOMES.items()}
UNANSWERED = sorted({code for outcome, code in _CODES.items() if outcome not in ANSWERED})

_SETTINGS = ("token limit", "generation settings", "option rollouts", "option use_think", "option system_prompt")


def _for_page(estimate: Estimate | None) -> dict[str, Any] | None:
    return estimate._asdict() if estimate else None


def _measured(metric: str, problems: list[Result]) -> dict[str, Any] | None:
    return _for_page(measure(metric, problems))


def _gain(a: list[Results], b: list[Results]) -> dict[str, Any] | None:
    """Of b over a, on one benchmark or on the average of several. None if they cannot be compared."""
    if [each.headline for each in a] != [each.headline for each in b]:
        return None
    found = average_difference("reward", [first.paired_with(second) for first, second in zip(a, b, strict=True)])
    if not found:
        return None
    return found.estimate._asdict() | {"isSignificant": found.excludes_zero, "wins": found.wins, "losses": found.losses}


def _standings(runs: dict[int, list[Results]]) -> dict[str, Any]:
    scores = {run: average("reward", [each.problems for each in own]) for run, own in runs.items()}
    means = {run: score.mean for run, score in scores.items() if score}
    leader = max(means, key=lambda run: means[run])
    standings = [
        {
            "run": run,
            "score": _for_page(scores[run]),
            "metric": " and ".join(dict.fromkeys(each.headline for each in own)),
            "rollouts": averaged_over(own[0].rollouts()) if len(own) == 1 else "",
            "seeds": max(1, len(own[0].seeds)),
            "leadersGain": None if run == leader else _gain(own, runs[leader]),
        }
        for run, own in runs.items()
    ]
    return {"leader": leader, "runs": standings}


def _breakdowns(benchmark: Benchmark) -> Iterator[dict[str, Any]]:
    for at, column in enumerate(COLUMNS):
        cells: dict[Any, dict[int, list[Result]]] = defaultdict(lambda: defaultdict(list))
        for run, results in benchmark.runs.items():
            for problem in results.problems:
                if label := problem.cell[at]:
                    cells[label][run].append(problem)
        if 1 < len(cells) <= min(MAX_CELLS, len(benchmark.problems) / MIN_IN_CELL):
            rows = [
                [label.text, {run: _measured("reward", own) for run, own in cells[label].items()}]
                for label in sorted(cells)
            ]
            yield {"title": f"by {column.replace('_', ' ')}", "column": at, "rows": rows}


def _pass_at(benchmark: Benchmark) -> list[Any]:
    """A run's own metrics, such as pass@8, are those of its problem with the fewest rollouts."""
    names: list[str] = []
    for results in benchmark.runs.values():
        fewest = min(results.problems, key=lambda problem: problem.draws)
        names += [name for name in fewest.trials[0].metrics if "@" in name]
    return [
        [name, {run: _measured(name, results.problems) for run, results in benchmark.runs.items()}]
        for name in dict.fromkeys(names)
    ]


def _series(benchmark: Benchmark, runs: list[Run]) -> Iterator[list[dict[str, Any]]]:
    """The checkpoints of each model, in order, with each one's gain on the one before."""
    models: dict[str, list[tuple[float, int]]] = defaultdict(list)
    for run in benchmark.runs:
        if checkpoint := runs[run].checkpoint:
            model, step = checkpoint
            models[model].append((step, run))
    for checkpoints in map(sorted, models.values()):
        points: list[dict[str, Any]] = [{"run": run, "step": step} for step, run in checkpoints]
        for before, point in itertools.pairwise(points):
            point["gain"] = _gain([benchmark.runs[before["run"]]], [benchmark.runs[point["run"]]])
        if points[0]["step"] != points[-1]["step"]:
            yield points


def _letters(rows: list[ListedProblem]) -> dict[int, dict[str, Counter[str]]]:
    counts: dict[int, dict[str, Counter[str]]] = defaultdict(lambda: {"gold": Counter(), "chosen": Counter()})
    for row in rows:
        for run, seeds in row.kept.items():
            for gold, chosen in (pair for kept in seeds for pair in kept.letters):
                counts[run]["gold"][gold] += 1
                counts[run]["chosen"][chosen] += 1
    return counts


def _setup(results: Results) -> dict[str, Any]:
    settings = {
        name.removeprefix("option "): " and ".join(sorted(results.settings[name]))[:1_000]
        for name in _SETTINGS
        if name in results.settings
    }
    return {
        "tokens": _measured("response_tokens", results.problems),
        "truncated": _measured("truncated", results.problems),
        "settings": settings,
    }


def _listed(row: ListedProblem, *, with_cell: bool) -> list[Any]:
    """As page.js unpacks it. It is a list, because a page may hold 100,000."""
    verdicts = {
        run: [round(row.rewards[run], 6), *(_CODES[outcome] for kept in seeds for outcome in kept.outcomes)]
        for run, seeds in row.kept.items()
    }
    return [row.first.name, row.first.start, row.cell if with_cell else [], row.place, verdicts]


def of_benchmark(benchmark: Benchmark, runs: list[Run], rows: list[ListedProblem]) -> dict[str, Any]:
    has_charts = len(benchmark.problems) >= MIN_PROBLEMS
    breakdowns = list(_breakdowns(benchmark)) if has_charts else []
    return _standings({run: [results] for run, results in benchmark.runs.items()}) | {
        "name": benchmark.name,
        "notes": list(notes_on(benchmark, runs)),
        "setups": {run: _setup(results) for run, results in benchmark.runs.items()},
        "hasCharts": has_charts,
        "breakdowns": breakdowns,
        "passAt": _pass_at(benchmark) if has_charts else [],
        "series": list(_series(benchmark, runs)) if has_charts else [],
        "letters": _letters(rows) if has_charts else {},
        "problems": [_listed(row, with_cell=bool(breakdowns)) for row in rows],
    }


def of_average(collection: Collection) -> dict[str, Any] | None:
    complete = {run: own for run in range(len(collection.runs)) if (own := collection.complete(run))}
    if len(collection.benchmarks) < 2 or not complete:
        return None
    name = f"average of {len(collection.benchmarks)} benchmarks"
    return _standings(complete) | {"name": name, "notes": collection.why_no_average(), "hasCharts": True}
