"""Saved runs as a table of responses, for analyses of one's own."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from custom_metrics.data.columns import Row, plain_name
from custom_metrics.messages import UsageError, log
from custom_metrics.runs.breakdown import Breakdown
from custom_metrics.runs.collection import Selection, collect
from custom_metrics.runs.entries import Entry
from custom_metrics.runs.finding import Run, find_runs
from custom_metrics.runs.rescorer import Rescorer
from custom_metrics.scoring.scorer import Scored

if TYPE_CHECKING:
    import pandas


def _data_columns(doc: Row) -> Row:
    """Without the copies that we add under plain names, such as `problem` beside `Problem`."""
    copies = {plain_name(name) for name in doc if plain_name(name) != name}
    return {f"data.{name}": cell for name, cell in doc.items() if name not in copies}


def _responses(run: Run, entry: Entry, scored: Scored) -> list[dict[str, Any]]:
    kind, rows = entry.attempt.kind, []
    for draw, (response, reading) in enumerate(zip(entry.attempt.responses, scored.readings, strict=True)):
        row = {
            "run": run.name,
            "task": entry.task,
            "problem": None,  # known once the runs are paired
            "draw": draw,
            "gold": kind.shown_gold(kind.for_draw(entry.attempt.problem, draw)),
            "answer": reading.answer,
            "outcome": reading.outcome.logged,
            "reason": reading.reason,
            "reward": reading.reward,
            "tokens": response.tokens,
            "finish_reason": response.finish_reason,
        }
        rows.append(row | _data_columns(entry.rows[draw] if entry.rows else entry.doc))
    return rows


def load_runs(*paths: str | os.PathLike[str]) -> "pandas.DataFrame":
    """A row for each response in these folders or files, which are read and scored as `final-answer table` does it.

    `problem` is a number that the same problem has in every run. The data's own columns begin with "data.".
    What is unknown is missing, never 0.

    Args:
        *paths: Folders that `--output_path` filled, samples logs, or files of your own responses.

    >>> _ = Path("run.csv").write_text("question,answer,response\\nHalve 8.,4,\\\\boxed{4}")
    >>> load_runs("run.csv")["reward"].tolist()
    [1.0]
    """
    import pandas

    if not paths:
        raise UsageError("load_runs needs at least one folder or file.")
    if any(isinstance(path, list | tuple) for path in paths):
        raise UsageError("load_runs takes each path as an argument of its own. For a list, write load_runs(*paths).")
    runs = find_runs([Path(path).expanduser() for path in paths])
    collection = collect(runs, Rescorer({}), Breakdown(), Selection(), _responses)
    for run in collection.runs:
        for note in run.notes:
            log.warning(note)
    rows = []
    for number in range(len(collection.runs)):
        for benchmark in collection.benchmarks:
            problems = benchmark.runs[number].by_number() if number in benchmark.runs else {}
            for problem, result in problems.items():
                rows += [row | {"problem": problem} for row in result.trials[0].extra]
    return pandas.DataFrame(rows).astype({"tokens": "Int64"})
