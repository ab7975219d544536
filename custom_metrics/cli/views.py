"""The commands on saved runs. Each reads them into one table, and shows a view of that."""

import re
import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace

from tqdm import tqdm

from custom_metrics.cli.arguments import DEFAULT_EDGES
from custom_metrics.cli.compare import compare
from custom_metrics.cli.output import note, tell_written
from custom_metrics.cli.plot import check_output, plot, qualifiers
from custom_metrics.cli.report import report, summary
from custom_metrics.cli.rescore import rescore
from custom_metrics.cli.table import table
from custom_metrics.data.storage import JsonLines
from custom_metrics.messages import UsageError, some
from custom_metrics.pack import tasks_under
from custom_metrics.runs.breakdown import with_labels
from custom_metrics.runs.collection import Collection, collect
from custom_metrics.runs.curves import points_of
from custom_metrics.runs.finding import Run, find_runs
from custom_metrics.runs.graders import Graders
from custom_metrics.runs.notes import notes_on
from custom_metrics.runs.reading import Saved, read_runs
from custom_metrics.runs.rows import Wants
from custom_metrics.runs.seeds import pool


def _read(runs: list[Run], graders: Graders, wants: Wants) -> Saved:
    pause = 0.2 if sys.stderr.isatty() else 5
    with tqdm(desc="Grading", unit=" responses", delay=2, mininterval=pause, leave=False) as bar:
        return read_runs(runs, graders, wants._replace(progress=bar.update))


def _with_their_tasks(names: list[str]) -> dict[str, list[str]]:
    return {name: tasks_under(name) or [name] for name in names}


def _collected(saved: Saved, args: Namespace, by: Sequence[str], edges: Sequence[int]) -> Collection:
    collection = collect(saved, _with_their_tasks(args.tasks), _with_their_tasks(args.lower_is_better))
    if args.pool_seeds:
        collection = pool(collection)
    return replace(collection, responses=with_labels(collection.responses, by, edges, insist=args.command != "report"))


def _metrics(args: Namespace) -> list[str]:
    """The metrics to show. Flags that do not go together are refused here, before the runs are read."""
    metrics = list(dict.fromkeys(args.metric or ["reward"]))
    with_average = args.command != "compare" and args.average
    if "skipped" in metrics and args.command == "compare":
        raise UsageError(
            "Skipped prompts are not in the log, so they cannot be compared. Use `final-answer table --metric skipped`."
        )
    if "skipped" in metrics and (args.by or with_average):
        raise UsageError("Skipped prompts are counted for whole tasks only. Drop --by and --average.")
    if args.by and with_average:
        raise UsageError("--average is the mean over whole tasks. Drop it, or --by.")
    if args.edges and "length" not in [*map(str.lower, args.by), getattr(args, "x", None)]:
        raise UsageError("--edges divides by length. Add --by length.")
    return metrics


def _scored(args: Namespace, runs: list[Run], graders: Graders, metrics: list[str]) -> tuple[Saved, Collection]:
    by = args.by = list(dict.fromkeys(args.by))
    saved = _read(runs, graders, Wants(by, votes=any(metric.startswith("maj@") for metric in metrics)))
    collection = _collected(saved, args, by, args.edges or DEFAULT_EDGES)
    for column in by:
        if collection.responses[f"by.{column}"].isna().all():
            if column.lower() == "length":
                raise UsageError("These runs have no questions, whose length --by could measure.")
            names = list(dict.fromkeys(name for facts in saved.tasks for name in facts.columns))
            raise UsageError(f"No task has a column {column!r}. Choose one of: length, {some(names, 30)}.")
    return saved, collection


def _table_or_compare(args: Namespace, runs: list[Run], graders: Graders) -> Saved:
    metrics = _metrics(args)
    saved, collection = _scored(args, runs, graders, metrics)
    if args.command == "compare":
        compare(collection, metrics, args.by, args.output, as_json=args.json)
    else:
        table(collection, metrics, args.by, "json" if args.json else args.format, with_average=args.average)
    return saved


def _plot(args: Namespace, runs: list[Run], graders: Graders) -> Saved:
    check_output(args.output)
    metric, *more = _metrics(args)
    if more:
        raise UsageError("A figure shows one metric. Draw one figure for each.")
    if args.x == "k":  # pass@8 stands for pass@k
        metric = re.sub(r"(?<=[@^])\d+$", "k", metric) if args.metric else "pass@k"
    saved, collection = _scored(args, runs, graders, [metric])
    points, left_out = points_of(collection, args.x, metric, args.by, args.edges, with_average=args.average)
    plot(points, args.x, args.output)
    notes = [*left_out, *qualifiers(points, args.x), *collection.remarks, *(said.text for said in notes_on(collection))]
    tell_written(args.output, {"points": len(points), "notes": notes}, as_json=args.json)
    if not args.json:
        for said in notes:
            print(note(said))
    return saved


def _report(args: Namespace, runs: list[Run], graders: Graders) -> Saved:
    texts = JsonLines()
    saved = _read(runs, graders, Wants(summary.COLUMNS, votes=True, texts=texts))
    collection = _collected(saved, args, summary.COLUMNS, summary.EDGES)
    report(saved, collection, texts, args.output, include_private=args.include_private)
    tell_written(args.output, {"runs": len(collection.runs), "responses": len(collection.responses)}, as_json=args.json)
    return saved


def _rescore(args: Namespace, runs: list[Run], graders: Graders) -> Saved:
    texts = JsonLines()
    saved = _read(runs, graders, Wants(votes=True, texts=texts if args.output or args.changes else None))
    rescore(saved, texts, args.output, list_changes=args.changes, as_json=args.json)
    return saved


def show(args: Namespace) -> int:
    """Run one of these commands, and return its exit code."""
    runs = find_runs(args.paths, args.output)
    graders = Graders(
        args.metadata, args.kind, args.response_column, runs, pools_seeds=getattr(args, "pool_seeds", False)
    )
    view = {"plot": _plot, "report": _report, "rescore": _rescore}.get(args.command, _table_or_compare)
    saved = view(args, runs, graders)
    return 3 if graders.has_judge and any(facts.counts["judge failed"] for facts in saved.tasks) else 0
