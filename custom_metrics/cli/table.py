"""`final-answer table`: runs against tasks, for the terminal or a paper."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from custom_metrics.cli.output import formatted, note, print_json
from custom_metrics.messages import UsageError
from custom_metrics.runs.breakdown import Breakdown, labelled
from custom_metrics.runs.finding import Run
from custom_metrics.runs.measures import COUNTS, check_metric, measure
from custom_metrics.runs.pairing import Benchmark, collect, differences
from custom_metrics.runs.rescorer import Rescorer


def _cells(benchmark: Benchmark, runs: list[Run], metric: str) -> Iterator[dict[str, Any]]:
    problems = defaultdict(list)
    for run, results in benchmark.runs.items():
        for problem in results.problems:
            problems[problem.cell, run].append(problem)
    for cell, labels in labelled(cell for cell, _ in problems).items():
        for run, results in benchmark.runs.items():
            if own := problems.get((cell, run)):
                unknown = sum(results.skipped.values()) if metric == "skipped" else None, None, None, len(own)
                value, low, high, n = (metric != "skipped" and measure(metric, own)) or unknown
                place = {"run": runs[run].name, "task": benchmark.name, "by": labels, "metric": metric}
                yield place | {"value": value, "low": low, "high": high, "n": n}


def notes_on(benchmark: Benchmark, runs: list[Run]) -> Iterator[str]:
    (first, base), *others = benchmark.runs.items()
    for run, results in benchmark.runs.items():
        yield from (f"{runs[run].name} {caveat}." for caveat in results.caveats())
    for run, results in others:
        names = runs[first].name, runs[run].name
        yield from (f"{names[1]} against {names[0]}: {said}" for said in differences(base, results, names))


def _shown(cell: dict[str, Any] | None) -> str | None:
    if not cell:
        return None
    digits = 0 if cell["metric"] in (*COUNTS, "skipped") else 3
    value = "unknown" if cell["value"] is None else f"{cell['value']:.{digits}f}"
    span = "" if cell["low"] is None else f" ({cell['low']:.{digits}f} to {cell['high']:.{digits}f})"
    return f"{value}{span} n={cell['n']}"


def _wide(cells: list[dict[str, Any]], runs: list[Run], by: Breakdown) -> tuple[list[str], list[list[str | None]]]:
    """A row a run. With a breakdown, which has many more cells than runs, a row a cell."""
    found = {(cell["run"], cell["task"], *cell["by"]): cell for cell in cells}
    places, names = list(dict.fromkeys(key[1:] for key in found)), [run.name for run in runs]
    if by.columns:
        rows = [[*place, *(_shown(found.get((name, *place))) for name in names)] for place in places]
        return ["task", *by.columns, *names], rows
    rows = [[name, *(_shown(found.get((name, *place))) for place in places)] for name in names]
    return ["run", *(task for (task,) in places)], rows


def table(runs: list[Run], rescorer: Rescorer, metric: str, by: Breakdown, style: str) -> None:
    if metric == "skipped" and by.columns:
        raise UsageError("A skipped prompt leaves no row to break down. Drop --by.")
    benchmarks = collect(runs, rescorer, by)
    check_metric(metric, benchmarks)
    cells = [cell for benchmark in benchmarks for cell in _cells(benchmark, runs, metric)]
    tasks: dict[str, list[str]] = defaultdict(list)
    for benchmark in benchmarks:
        for said in notes_on(benchmark, runs):
            tasks[said].append(benchmark.name)
    notes = [said if len(names) == len(benchmarks) else f"{', '.join(names)}: {said}" for said, names in tasks.items()]
    if style == "json":
        print_json({"cells": [c | {"by": dict(zip(by.columns, c["by"], strict=True))} for c in cells], "notes": notes})
    elif style == "csv":
        numbers = ("metric", "value", "low", "high", "n")
        rows = [[cell["run"], cell["task"], *cell["by"], *(cell[name] for name in numbers)] for cell in cells]
        print(formatted(["run", "task", *by.columns, *numbers], rows, style))
        print(*(note(said) + "\n" for said in notes), sep="", end="", file=sys.stderr)
    else:
        print(formatted(*_wide(cells, runs, by), style), end="\n\n")
        legend = f"Cells give {metric}, its 95% interval and the number of problems."
        print("\n".join(note(said, style) for said in (legend, *notes)).rstrip())
