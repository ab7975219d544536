"""`final-answer table`: runs against tasks, for the terminal or a paper."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from custom_metrics.cli import paper
from custom_metrics.cli.output import fixed, formatted, note, print_json
from custom_metrics.runs.breakdown import Breakdown
from custom_metrics.runs.collection import Collection
from custom_metrics.runs.grid import Figure, Grid, grid_of
from custom_metrics.runs.notes import notes_on
from custom_metrics.scoring.metrics import is_count


def _notes(collection: Collection, with_average: bool) -> list[str]:
    """One that holds for some tasks names them."""
    tasks: dict[str, list[str]] = defaultdict(list)
    for benchmark in collection.benchmarks:
        for said in notes_on(benchmark, collection.runs):
            tasks[said].append(benchmark.name)
    notes = list(collection.notes)
    for said, names in tasks.items():
        notes.append(said if len(names) == len(collection.benchmarks) else f"{', '.join(names)}: {said}")
    return notes + collection.why_no_average() if with_average else notes


def _cells(grid: Grid) -> Iterator[dict[str, Any]]:
    for part in grid.parts:
        for run, figure in part.figures.items():
            place = {"run": grid.runs[run], "task": part.task, "by": dict(zip(grid.columns, part.labels, strict=True))}
            numbers = {"value": figure.value, "low": figure.low, "high": figure.high, "n": figure.n}
            yield place | {"metric": grid.metric} | numbers


def _shown(figure: Figure | None, metric: str) -> str | None:
    if not figure:
        return None
    digits = 0 if is_count(metric) else 3
    value = "unknown" if figure.value is None else fixed(figure.value, digits)
    if figure.low is None or figure.high is None:
        return f"{value} n={figure.n}"
    return f"{value} ({fixed(figure.low, digits)} to {fixed(figure.high, digits)}) n={figure.n}"


def _as_text(grid: Grid) -> str:
    """A row a run. With a breakdown, which has many more parts than runs, a row a part."""
    shown = [[_shown(part.figures.get(run), grid.metric) for run in range(len(grid.runs))] for part in grid.parts]
    if grid.columns:
        rows = [[part.task, *part.labels, *cells] for part, cells in zip(grid.parts, shown, strict=True)]
        return formatted(["task", *grid.columns, *grid.runs], rows)
    return formatted(["run", *(part.task for part in grid.parts)], list(zip(grid.runs, *shown, strict=True)))


def table(collection: Collection, metric: str, by: Breakdown, style: str, *, with_average: bool) -> None:
    grid = grid_of(collection, metric, by.columns, with_average=with_average)
    notes = _notes(collection, with_average)
    if style == "json":
        print_json({"cells": list(_cells(grid)), "notes": notes})
    elif style == "csv":
        numbers = ("metric", "value", "low", "high", "n")
        rows = [[cell["run"], cell["task"], *cell["by"].values(), *map(cell.get, numbers)] for cell in _cells(grid)]
        print(formatted(["run", "task", *by.columns, *numbers], rows, style))
        for said in notes:
            print(note(said), file=sys.stderr)
    elif style == "text":
        interval = "" if metric == "skipped" else ", its 95% interval"
        legend = f"Cells give {metric}{interval} and the number of problems."
        print(_as_text(grid), "", *map(note, [legend, *notes]), sep="\n")
    else:
        print(paper.table(grid, notes, paper.STYLES[style]))
