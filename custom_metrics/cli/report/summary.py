"""The numbers that the page shows for one benchmark."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from custom_metrics.outcome import Outcome
from custom_metrics.runs.finding import Run
from custom_metrics.runs.measures import difference, measure
from custom_metrics.runs.notes import notes_on
from custom_metrics.runs.pairing import Benchmark
from custom_metrics.runs.results import Result, Results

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
    Outcome.MISSING: "no answer",
    Outcome.EMPTY: "no answer",
}
OUTCOME_NAMES = list(dict.fromkeys(OUTCOMES.values()))  # the page knows each by its place here
_SETTINGS = ("token budget", "generation settings", "option rollouts", "option use_think", "option system_prompt")


@dataclass
class Row:
    """One problem across the runs."""

    name: str
    start: str  # of its question
    cell: list[str | None]
    rewards: dict[int, float] = field(default_factory=dict)
    outcomes: dict[int, list[int]] = field(default_factory=dict)
    letters: dict[int, list[tuple[str, str]]] = field(default_factory=dict)  # the right one, and the chosen
    spooled: dict[int, list[int]] = field(default_factory=dict)
    place: tuple[int, int] | None = None  # of its text in the page: the chunk, and within it


def _paired(a: Results, b: Results) -> dict[str, Any] | None:
    found = difference("reward", a.paired_with(b))
    return found and {"estimate": found.estimate, "real": found.is_real, "wins": found.wins, "losses": found.losses}


def _breakdowns(benchmark: Benchmark) -> Iterator[dict[str, Any]]:
    for at, column in enumerate(COLUMNS):
        cells: dict[Any, dict[int, list[Result]]] = defaultdict(lambda: defaultdict(list))
        for run, results in benchmark.runs.items():
            for problem in results.problems:
                if part := problem.cell[at]:
                    cells[part][run].append(problem)
        if 1 < len(cells) <= min(MAX_CELLS, len(benchmark.problems) / MIN_IN_CELL):
            rows = [
                [part.label, {run: measure("reward", own) for run, own in cells[part].items()}]
                for part in sorted(cells)
            ]
            yield {"title": f"By {column.replace('_', ' ')}", "column": at, "rows": rows}


def _pass_at(benchmark: Benchmark) -> Iterator[dict[str, Any]]:
    names = dict.fromkeys(
        name for run in benchmark.runs.values() for name in run.problems[0].trials[0].metrics if "@" in name
    )
    rows = [[name, {run: measure(name, own.problems) for run, own in benchmark.runs.items()}] for name in names]
    if rows:
        yield {"title": "With several draws", "rows": rows}


def _series(benchmark: Benchmark, runs: list[Run]) -> list[list[dict[str, Any]]]:
    """The checkpoints of each model, in order, with each one's gain on the one before."""
    steps: dict[str, list[tuple[float, int]]] = defaultdict(list)
    for run in benchmark.runs:
        if checkpoint := runs[run].checkpoint:
            steps[checkpoint[0]].append((checkpoint[1], run))
    return [
        [
            {"run": run, "step": step, "gain": at and _paired(benchmark.runs[own[at - 1][1]], benchmark.runs[run])}
            for at, (step, run) in enumerate(own)
        ]
        for own in map(sorted, steps.values())
        if len({step for step, _ in own}) > 1
    ]


def _letters(rows: list[Row]) -> dict[int, Any]:
    pairs: dict[int, list[tuple[str, str]]] = defaultdict(list)
    for row in rows:
        for run, own in row.letters.items():
            pairs[run] += own
    return {run: list(map(Counter, zip(*own, strict=True))) for run, own in pairs.items()}


def summary(benchmark: Benchmark, runs: list[Run], rows: list[Row]) -> dict[str, Any]:
    scores = {run: estimate for run, own in benchmark.runs.items() if (estimate := measure("reward", own.problems))}
    leader = max(scores, key=lambda run: scores[run].mean)
    has_charts = len(benchmark.problems) >= MIN_PROBLEMS
    tables = [*_breakdowns(benchmark), *_pass_at(benchmark)] if has_charts else []
    return {
        "name": benchmark.name,
        "leader": leader,
        "runs": [
            {
                "run": run,
                "score": scores[run],
                "lead": None if run == leader else _paired(own, benchmark.runs[leader]),
                "tokens": measure("response_tokens", own.problems),
                "truncated": measure("truncated", own.problems),
                "settings": {
                    name.removeprefix("option "): " and ".join(sorted(own.settings[name]))[:1_000]
                    for name in _SETTINGS
                    if name in own.settings
                },
            }
            for run, own in benchmark.runs.items()
        ],
        "notes": list(notes_on(benchmark, runs)),
        "tables": tables,
        "series": _series(benchmark, runs) if has_charts else [],
        "letters": _letters(rows) if has_charts else {},
        "problems": [
            [
                row.name,
                row.start,
                row.cell if any(table.get("column") is not None for table in tables) else 0,
                row.place,
            ]
            + [
                [round(row.rewards[run], 6), *row.outcomes[run]] if run in row.rewards else 0
                for run in range(len(runs))
            ]
            for row in rows
        ],
    }
