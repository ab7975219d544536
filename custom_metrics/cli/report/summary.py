"""The numbers that the page shows for each benchmark, and for their average."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from custom_metrics.cli.report.texts import ListedProblem
from custom_metrics.runs.collection import Benchmark, Collection, Note
from custom_metrics.runs.finding import Run
from custom_metrics.runs.grid import Part, Problems, average_difference, mean_over_tasks, measure, whole
from custom_metrics.runs.scores import ProblemScore, Scores, averaged_over, rollouts_in
from custom_metrics.runs.stats import Estimate
from custom_metrics.verdict import ANSWERED, Outcome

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


def _measured(metric: str, problems: Problems) -> dict[str, Any] | None:
    return _for_page(measure(metric, problems))


def _gain(a: list[Scores], b: list[Scores], *, is_lower_better: bool) -> dict[str, Any] | None:
    """By how much b is better, on one benchmark or on the average of several. None if they cannot be compared."""
    if [each.headline for each in a] != [each.headline for each in b]:
        return None
    if is_lower_better:
        a, b = b, a
    found = average_difference("reward", [first.paired_with(second) for first, second in zip(a, b, strict=True)])
    if not found:
        return None
    return found.estimate._asdict() | {"isSignificant": found.excludes_zero, "wins": found.wins, "losses": found.losses}


def _standings(part: Part, runs: dict[int, list[Scores]]) -> dict[str, Any]:
    """The ranking is that of `final-answer table`. The others are set against its first."""
    ranking, is_lower_better = part.ranking(), not part.higher_is_better
    standings = []
    for run, own in runs.items():
        figure = part.figures[run]
        standings.append(
            {
                "run": run,
                "score": {"mean": figure.value, "low": figure.low, "high": figure.high, "n": figure.n},
                "flags": figure.flags,
                "metric": " and ".join(dict.fromkeys(each.headline for each in own)),
                "rollouts": averaged_over(figure.rollouts),
                "seeds": max(1, len(own[0].seeds)),
                "leadersGain": _gain(own, runs[ranking[0]], is_lower_better=is_lower_better),
            }
        )
    return {"ranking": ranking, "best": part.best(), "isLowerBetter": is_lower_better, "runs": standings}


def _breakdowns(benchmark: Benchmark) -> Iterator[dict[str, Any]]:
    """One that would say nothing has no rows, and says why."""
    size = len(benchmark.keys())
    for at, column in enumerate(COLUMNS):
        cells: dict[Any, dict[int, list[ProblemScore]]] = defaultdict(lambda: defaultdict(list))
        for run, scores in benchmark.runs.items():
            for problem in scores.problems.values():
                if label := problem.cell[at]:
                    cells[label][run].append(problem)
        if len(cells) < 2:
            continue
        breakdown = {"title": f"by {column.replace('_', ' ')}", "column": at}
        if size < MIN_PROBLEMS or len(cells) > min(MAX_CELLS, size / MIN_IN_CELL):
            why = "many" if len(cells) > MAX_CELLS else "small"
            yield breakdown | {"whyNot": f"its {len(cells):,} groups of {size:,} problems in all are too {why}"}
            continue
        rows = [
            [label.text, {run: _measured("reward", own) for run, own in cells[label].items()}]
            for label in sorted(cells)
        ]
        yield breakdown | {"rows": rows}


def _pass_at(benchmark: Benchmark) -> list[Any]:
    """A run's own metrics, such as pass@8, are those of its problem with the fewest rollouts."""
    names: list[str] = []
    for scores in benchmark.runs.values():
        fewest = min(scores.problems.values(), key=lambda problem: problem.rollouts)
        names += filter(rollouts_in, fewest.seeds[0].metrics)
    return [
        [name, {run: _measured(name, scores.problems.values()) for run, scores in benchmark.runs.items()}]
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
            old, new = benchmark.runs[before["run"]], benchmark.runs[point["run"]]
            point["gain"] = _gain([old], [new], is_lower_better=benchmark.is_lower_better)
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


def _setup(scores: Scores) -> dict[str, Any]:
    settings = {
        name.removeprefix("option "): " and ".join(sorted(scores.settings[name]))[:1_000]
        for name in _SETTINGS
        if name in scores.settings
    }
    return {
        "tokens": _measured("response_tokens", scores.problems.values()),
        "truncated": _measured("truncated", scores.problems.values()),
        "settings": settings,
    }


def _listed(row: ListedProblem, *, with_cell: bool) -> list[Any]:
    """As page.js unpacks it. It is a list, because a page may hold 100,000."""
    verdicts = {
        run: [round(row.rewards[run], 6), *(_CODES[outcome] for kept in seeds for outcome in kept.outcomes)]
        for run, seeds in row.kept.items()
    }
    start = "" if row.is_hidden else row.first.start
    return [row.key, row.first.name, start, row.cell if with_cell else [], row.place, verdicts]


def of_benchmark(benchmark: Benchmark, runs: list[Run], notes: list[Note], rows: list[ListedProblem]) -> dict[str, Any]:
    has_charts = len(rows) >= MIN_PROBLEMS
    breakdowns = list(_breakdowns(benchmark))
    return _standings(whole(benchmark), {run: [scores] for run, scores in benchmark.runs.items()}) | {
        "name": benchmark.name,
        "notes": [note.text for note in notes if benchmark.name in note.benchmarks],
        "setups": {run: _setup(scores) for run, scores in benchmark.runs.items()},
        "hasCharts": has_charts,
        "breakdowns": breakdowns,
        "passAt": _pass_at(benchmark) if has_charts else [],
        "series": list(_series(benchmark, runs)) if has_charts else [],
        "letters": _letters(rows) if has_charts else {},
        "problems": [_listed(row, with_cell=bool(breakdowns)) for row in rows],
    }


def of_average(collection: Collection) -> dict[str, Any] | None:
    complete = {run: own for run in range(len(collection.runs)) if (own := collection.complete(run))}
    directions = {benchmark.is_lower_better for benchmark in collection.benchmarks}
    if len(collection.benchmarks) < 2 or not complete or len(directions) > 1:
        return None
    about = {"name": f"average of {len(collection.benchmarks)} benchmarks", "notes": collection.why_no_average()}
    return _standings(mean_over_tasks(collection), complete) | about | {"hasCharts": True}
