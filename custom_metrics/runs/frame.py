"""`load_runs`: the table of saved responses with their texts, for analyses of one's own."""

import os
from pathlib import Path
from typing import Any

import pandas

from custom_metrics.messages import UsageError, log
from custom_metrics.runs.collection import collect
from custom_metrics.runs.finding import find_runs
from custom_metrics.runs.graders import Graders
from custom_metrics.runs.reading import read_runs
from custom_metrics.runs.rows import Wants, shown_texts
from custom_metrics.verdict import Outcome


def load_runs(
    *paths: str | os.PathLike[str], kind: str | None = None, response_column: str | None = None, **options: Any
) -> pandas.DataFrame:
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
    if not paths:
        raise UsageError("load_runs needs at least one folder or file.")
    if any(isinstance(path, list | tuple) for path in paths):
        raise UsageError("load_runs takes each path as an argument of its own. For a list, write load_runs(*paths).")
    runs = find_runs([Path(path).expanduser() for path in paths])
    texts: list[Any] = []
    saved = read_runs(runs, Graders(options, kind, response_column, runs), Wants(data=True, texts=texts))
    collection = collect(saved, {}, {})
    for remark in collection.remarks:
        log.warning(remark)
    rows = collection.responses.sort_values("run", kind="stable")
    tasks = [saved.tasks[number] for number in rows.task]
    notes = {
        (number, run): " ".join(facts.all_notes(collection.rows[name, run])) or None
        for number, (name, of_runs) in enumerate(collection.benchmarks.items())
        for run, facts in of_runs.items()
    }
    columns = {
        "run": [collection.runs[run].name for run in rows.run],
        "task": [facts.task if facts.kind else facts.titles()[-1] for facts in tasks],
        **{name: rows[name].tolist() for name in ("problem", "draw", "gold", "answer")},
        "outcome": [Outcome(outcome).logged for outcome in rows.outcome],
        "reason": rows.reason.tolist(),
        "reward": rows["score.reward"].tolist(),
        "tokens": rows["score.response_tokens"].astype("Int64").array,
        "finish_reason": rows.finish_reason.tolist(),
        "group": [facts.groups[0] if facts.groups else None for facts in tasks],
        "notes": [notes[place] for place in zip(rows.benchmark, rows.run, strict=True)],
    }
    shown = pandas.DataFrame([shown_texts(texts[place]) for place in rows.text])
    data = {name: rows[name].tolist() for name in rows if name.startswith("data.")}
    return pandas.DataFrame(columns | dict(shown.items()) | data)
