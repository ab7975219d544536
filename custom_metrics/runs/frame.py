"""Saved runs as a table of responses, for analyses of one's own."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from custom_metrics.data.columns import Row, plain_name
from custom_metrics.messages import UsageError, log
from custom_metrics.runs.breakdown import Breakdown
from custom_metrics.runs.collection import Selection, collect
from custom_metrics.runs.entries import Entry, Rollout
from custom_metrics.runs.finding import Run, find_runs
from custom_metrics.runs.merging import SavedTask
from custom_metrics.runs.rescorer import Rescorer
from custom_metrics.scoring.scorer import Scored

if TYPE_CHECKING:
    import pandas


def texts_of(rollout: Rollout) -> dict[str, Any]:
    """What it takes to check a verdict."""
    question, _, choices = rollout.problem
    return {
        "question": question or None,
        "choices": choices if any(choices) else None,
        "response": rollout.response.text,
        "reasoning": rollout.response.reasoning,
    }


def _data_columns(doc: Row) -> Row:
    """Without the copies that we add under plain names, such as `problem` beside `Problem`."""
    copies = {plain_name(name) for name in doc if plain_name(name) != name}
    return {f"data.{name}": cell for name, cell in doc.items() if name not in copies}


def _responses(run: Run, task: SavedTask, entry: Entry, scored: Scored) -> list[dict[str, Any]]:
    rows = []
    for number, (rollout, verdict) in enumerate(zip(entry.rollouts, scored.verdicts, strict=True)):
        row = {
            "run": run.name,
            "task": task.titles()[-1],
            "problem": None,  # known once the runs are paired, and so are the notes
            "draw": number,
            "gold": entry.shown_gold(rollout),
            "answer": verdict.answer,
            "outcome": verdict.outcome.logged,
            "reason": verdict.reason,
            "reward": verdict.reward,
            "tokens": rollout.response.tokens,
            "finish_reason": rollout.response.finish_reason,
            "group": task.groups[0] if task.groups else None,
            "notes": None,
        }
        rows.append(row | texts_of(rollout) | _data_columns(rollout.row))
    return rows


def load_runs(
    *paths: str | os.PathLike[str], kind: str | None = None, response_column: str | None = None, **options: Any
) -> "pandas.DataFrame":
    """A row for each response in these folders or files, which are read and scored as `final-answer table` does it.

    `problem` is a number that the same problem has in every run. The data's own columns begin with "data.".
    `notes` says what qualifies the run's score on that task. What is unknown is missing, never 0.

    Args:
        *paths: Folders that `--output_path` filled, samples logs, or files of your own responses.
        kind: As `--kind`.
        response_column: As `--response-column`.
        **options: Those of `--metadata`, such as `require_box=False`.

    >>> _ = Path("run.csv").write_text("question,answer,response\\nHalve 8.,4,The answer is 4.")
    >>> load_runs("run.csv", require_box=False)["reward"].tolist()
    [1.0]
    """
    import pandas

    if not paths:
        raise UsageError("load_runs needs at least one folder or file.")
    if any(isinstance(path, list | tuple) for path in paths):
        raise UsageError("load_runs takes each path as an argument of its own. For a list, write load_runs(*paths).")
    runs = find_runs([Path(path).expanduser() for path in paths])
    rescorer = Rescorer(options, kind, response_column, runs)
    collection = collect(runs, rescorer, Breakdown(), Selection(), _responses)
    for remark in collection.remarks:
        log.warning(remark)
    rows = []
    for run in range(len(collection.runs)):
        for benchmark in collection.benchmarks:
            if not (scores := benchmark.runs.get(run)):
                continue
            numbers = {key: number for number, key in enumerate(benchmark.keys())}
            notes = " ".join(scores.all_notes()) or None
            for key, problem in scores.problems.items():
                rows += [row | {"problem": numbers[key], "notes": notes} for row in problem.seeds[0].extra]
    return pandas.DataFrame(rows).astype({"tokens": "Int64"})
