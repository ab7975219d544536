"""The numbers that the page shows for each benchmark, and for their average."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas

from custom_metrics.cli.report.texts import ListedProblem
from custom_metrics.kinds import KINDS
from custom_metrics.runs.collection import Collection
from custom_metrics.runs.entries import digest
from custom_metrics.runs.estimates import average, difference
from custom_metrics.runs.facts import Facts
from custom_metrics.runs.finding import Run
from custom_metrics.runs.grid import Part, averaged_over, figures_of, mean_over_tasks, rollouts_of
from custom_metrics.runs.notes import Note
from custom_metrics.scoring.metrics import metric_names, rollouts_in
from custom_metrics.text import text_in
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
_CODES = {outcome.value: OUTCOME_NAMES.index(name) for outcome, name in OUTCOMES.items()}
UNANSWERED = sorted({code for outcome, code in _CODES.items() if Outcome(outcome) not in ANSWERED})

_SETTINGS = ("token limit", "generation settings", "option rollouts", "option use_think", "option system_prompt")


def _measured(metric: str, rows: pandas.DataFrame) -> dict[str, Any] | None:
    estimate = average(metric, [rows])
    return estimate._asdict() if estimate else None


def _of_each_run(metric: str, rows: pandas.DataFrame) -> dict[int, Any]:
    return {int(run): _measured(metric, own) for run, own in rows.groupby("run")}


def _flags(runs: dict[int, Facts], metric: str, rows: pandas.DataFrame) -> dict[int, list[str]]:
    return {int(run): list(runs[run].flags([own], metric)) for run, own in rows.groupby("run")}


def _gain(collection: Collection, benchmarks: list[str], a: int, b: int) -> dict[str, Any] | None:
    """By how much run b is better, on one benchmark or on the average of several. None if they cannot be compared."""
    if any(collection.benchmarks[name][a].headline != collection.benchmarks[name][b].headline for name in benchmarks):
        return None
    if benchmarks[0] in collection.lower_is_better:
        a, b = b, a
    found = difference("reward", [(collection.rows[name, a], collection.rows[name, b]) for name in benchmarks])
    if not found:
        return None
    return found.estimate._asdict() | {"isSignificant": found.excludes_zero, "wins": found.wins, "losses": found.losses}


def _standings(collection: Collection, benchmarks: list[str], part: Part) -> dict[str, Any]:
    """The ranking is that of `final-answer table`, with the full runs first. The others are set against its first."""
    ranking = sorted(part.ranking(), key=lambda run: not part.figures[run].competes)
    standings = []
    for run, figure in part.figures.items():
        own = [collection.benchmarks[name][run] for name in benchmarks]
        standings.append(
            {
                "run": run,
                "score": {"mean": figure.value, "low": figure.low, "high": figure.high, "n": figure.n},
                "flags": figure.flags,
                "competes": figure.competes,
                "metric": " and ".join(dict.fromkeys(facts.headline for facts in own)),
                "rollouts": averaged_over(figure.rollouts),
                "seeds": max(1, len(own[0].seeds)),
                "leadersGain": _gain(collection, benchmarks, run, ranking[0]),
            }
        )
    return {"ranking": ranking, "best": part.best(), "isLowerBetter": not part.higher_is_better, "runs": standings}


def _breakdowns(runs: dict[int, Facts], rows: pandas.DataFrame) -> Iterator[dict[str, Any]]:
    """One that would say nothing has no rows, and says why."""
    size = rows.problem.nunique()
    for at, column in enumerate(COLUMNS):
        count = rows[f"by.{column}"].nunique()
        if count < 2:
            continue
        breakdown = {"title": f"by {column.replace('_', ' ')}", "column": at}
        if size < MIN_PROBLEMS or count > min(MAX_CELLS, size / MIN_IN_CELL):
            why = "many" if count > MAX_CELLS else "small"
            yield breakdown | {"whyNot": f"its {count:,} groups of {size:,} problems in all are too {why}"}
        else:
            cells = rows.groupby(f"by.{column}", observed=True)
            subsets = [[label, _of_each_run("reward", own), _flags(runs, "reward", own)] for label, own in cells]
            yield breakdown | {"rows": subsets}


def _pass_at(collection: Collection, benchmark: str) -> list[Any]:
    """A run's own metrics, such as pass@8, are those of its problem with the fewest rollouts."""
    names: list[str] = []
    for run, facts in collection.benchmarks[benchmark].items():
        if facts.kind:
            names += filter(rollouts_in, metric_names(facts.kind, rollouts_of(collection.rows[benchmark, run])[0]))
    rows = collection.rows_of(benchmark)
    flags = _flags(collection.benchmarks[benchmark], "pass@1", rows)
    return [[name, _of_each_run(name, rows), flags] for name in dict.fromkeys(names)]


def _series(collection: Collection, benchmark: str) -> Iterator[list[dict[str, Any]]]:
    """The checkpoints of each model, in order, with each one's gain on the one before."""
    models: dict[str, list[tuple[float, int]]] = defaultdict(list)
    for run in collection.benchmarks[benchmark]:
        if checkpoint := collection.runs[run].checkpoint:
            series, step = checkpoint
            models[f"{series} {collection.runs[run].model_family}"].append((step, run))
    for checkpoints in map(sorted, models.values()):
        points: list[dict[str, Any]] = [{"run": run, "step": step} for step, run in checkpoints]
        for before, point in itertools.pairwise(points):
            point["gain"] = _gain(collection, [benchmark], before["run"], point["run"])
        if points[0]["step"] != points[-1]["step"]:
            yield points


def _letters(rows: pandas.DataFrame) -> dict[int, dict[str, Counter[str]]]:
    lettered = rows[rows.kind.isin([name for name, kind in KINDS.items() if kind.has_choices])]
    return {
        int(run): {"gold": Counter(own.gold), "chosen": Counter(answer or "none" for answer in own.answer)}
        for run, own in lettered.groupby("run")
    }


def _setup(collection: Collection, benchmark: str, run: int) -> dict[str, Any]:
    given, rows = collection.benchmarks[benchmark][run].settings, collection.rows[benchmark, run]
    settings = {
        name.removeprefix("option "): " and ".join(sorted(given[name]))[:1_000] for name in _SETTINGS if name in given
    }
    return {
        "tokens": _measured("response_tokens", rows),
        "truncated": _measured("truncated", rows),
        "settings": settings,
    }


def _listed(problem: ListedProblem, *, with_labels: bool) -> list[Any]:
    """One problem in the page's list, as page.js unpacks it. No object, because a page may hold 100,000."""
    verdicts = {
        run: [round(problem.reward(run), 6), *(_CODES[row["outcome"]] for row in rows)]
        for run, rows in problem.runs.items()
    }
    first = problem.first
    labels = [text_in(first[f"by.{column}"]) or None for column in COLUMNS] if with_labels else []
    return [first["key"][:12], problem.name, problem.start, labels, problem.place, verdicts]


def _link_id(*parts: object) -> str:
    return digest(list(map(str, parts))).hex()[:8]


def of_run(run: Run) -> dict[str, Any]:
    """A link knows it by any of its files, since its name depends on the other runs."""
    places = [file.path for file in run.files if not file.is_absent] or [Path(run.label)]  # pooled seeds have none
    ids = [_link_id(place.resolve(), run.part) for place in places]
    return {"name": run.name, "ids": ids, "path": run.label, "model": run.model}


def of_benchmark(collection: Collection, name: str, notes: list[Note], problems: list[ListedProblem]) -> dict[str, Any]:
    rows, has_charts = collection.rows_of(name), len(problems) >= MIN_PROBLEMS
    breakdowns = list(_breakdowns(collection.benchmarks[name], rows))
    [whole] = figures_of(collection, name, "reward")
    return _standings(collection, [name], whole) | {
        "name": name,
        "ids": [_link_id(facts.files[0].path.resolve(), facts.task) for facts in collection.benchmarks[name].values()],
        "notes": [note.text for note in notes if name in note.benchmarks],
        "setups": {run: _setup(collection, name, run) for run in collection.benchmarks[name]},
        "hasCharts": has_charts,
        "breakdowns": breakdowns,
        "passAt": _pass_at(collection, name) if has_charts else [],
        "series": list(_series(collection, name)) if has_charts else [],
        "letters": _letters(rows) if has_charts else {},
        "problems": [_listed(problem, with_labels=bool(breakdowns)) for problem in problems],
    }


def of_average(collection: Collection) -> dict[str, Any] | None:
    names = list(collection.benchmarks)
    directions = {name in collection.lower_is_better for name in names}
    if len(names) < 2 or len(directions) > 1 or not any(map(collection.is_complete, range(len(collection.runs)))):
        return None
    about = {"name": f"average of {len(names)} benchmarks", "notes": collection.why_no_average()}
    return _standings(collection, names, mean_over_tasks(collection, "reward")) | about | {"hasCharts": True}
