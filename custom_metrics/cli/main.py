"""`final-answer`: from its arguments to a command, and from an error to an exit code."""

import argparse
import logging
import os
import signal
import sys
from pathlib import Path
from typing import Any

from custom_metrics.cli.arguments import parser
from custom_metrics.cli.compare import compare
from custom_metrics.cli.output import print_json, with_progress
from custom_metrics.cli.report import report, summary
from custom_metrics.cli.report.texts import TextStore
from custom_metrics.cli.rescore import rescore
from custom_metrics.cli.table import table
from custom_metrics.cli.tasks import list_tasks
from custom_metrics.data import graphs
from custom_metrics.data.storage import DRAFT_SUFFIX
from custom_metrics.messages import UsageError
from custom_metrics.options import Options
from custom_metrics.pack import TASKS, tasks_under
from custom_metrics.runs.breakdown import Breakdown
from custom_metrics.runs.collection import Collection, Keep, Selection, collect
from custom_metrics.runs.finding import Run, find_runs
from custom_metrics.runs.rescorer import Rescorer
from custom_metrics.runs.seeds import pool
from custom_metrics.text import one_line


def _breakdown(args: argparse.Namespace) -> Breakdown:
    if args.edges and "length" not in map(str.lower, args.by):
        raise UsageError("--edges divides by length. Add --by length.")
    return Breakdown(list(dict.fromkeys(args.by)), args.edges)


class _Warnings(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return f"final-answer: warning: {one_line(record.message, 2_000)}"


def _with_their_tasks(names: list[str]) -> dict[str, list[str]]:
    return {name: tasks_under(name) or [name] for name in names}


def _collected(
    args: argparse.Namespace, runs: list[Run], rescorer: Rescorer, by: Breakdown, keep: Keep | None = None
) -> Collection:
    selection = Selection(_with_their_tasks(args.tasks), _with_their_tasks(args.lower_is_better))
    collection = collect(runs, rescorer, by, selection, keep)
    return pool(collection) if args.pool_seeds else collection


def _metrics(args: argparse.Namespace) -> list[str]:
    """Of `table` and `compare`, which are checked before the runs are read."""
    metrics = list(dict.fromkeys(args.metric or ["reward"]))
    with_average = args.command == "table" and args.average
    if "skipped" in metrics and args.command == "compare":
        raise UsageError(
            "Skipped prompts are not in the log, so they cannot be compared. Use `final-answer table --metric skipped`."
        )
    if "skipped" in metrics and (args.by or with_average):
        raise UsageError("Skipped prompts are counted for whole tasks only. Drop --by and --average.")
    if args.by and with_average:
        raise UsageError("--average is the mean over whole tasks. Drop it, or --by.")
    return metrics


def _tell_written(args: argparse.Namespace, facts: dict[str, Any]) -> None:
    if args.json:
        print_json({"output": str(args.output)} | facts)
    else:
        print(f"Wrote {one_line(args.output)}")


def _generate(args: argparse.Namespace) -> None:
    if args.count < 1:
        raise UsageError(f"--count must be 1 or more, not {args.count}.")
    try:
        Options.of({"graph_seed": args.seed, "graph_chars": args.chars, "graph_depth": args.depth})
    except UsageError as error:
        raise UsageError(str(error).replace("The option graph_", "--")) from None
    graphs.save(graphs.Graphs(args.seed, args.chars, args.depth, args.problem_type), args.count, args.output)
    _tell_written(args, {"problems": args.count})


def _tasks(args: argparse.Namespace) -> None:
    if args.path and not args.json:
        print(TASKS)
    else:
        list_tasks(as_json=args.json)


def _on_saved_runs(args: argparse.Namespace) -> int:
    runs = find_runs(args.paths, args.output)
    rescorer = Rescorer(args.metadata, args.kind, args.response_column, runs, with_progress)
    if args.command == "rescore":
        rescore(runs, rescorer, args.output, list_changes=args.changes, as_json=args.json)
    elif args.command == "report":
        store = TextStore(include_private=args.include_private)
        by = Breakdown(summary.COLUMNS, summary.EDGES, insist=False)
        _tell_written(args, report(_collected(args, runs, rescorer, by, store.keep), store, args.output))
    else:
        metrics, by = _metrics(args), _breakdown(args)
        collection = _collected(args, runs, rescorer, by)
        if args.command == "compare":
            compare(collection, metrics, by, args.output, as_json=args.json)
        else:
            table(collection, metrics, by, "json" if args.json else args.format, with_average=args.average)
    return 3 if rescorer.judge_failed else 0


def _run(args: argparse.Namespace) -> int:
    if args.command == "generate":
        _generate(args)
        return 0
    if args.command == "tasks":
        _tasks(args)
        return 0
    return _on_saved_runs(args)


def _is_about(output: Path, error: OSError) -> bool:
    """About it, a folder above it, or its draft. A full disk names no file."""
    failed = Path(error.filename or output).absolute()
    return failed.suffix == DRAFT_SUFFIX or output.absolute().is_relative_to(failed)


def _file_fault(error: OSError, output: Path | None) -> str:
    if output and _is_about(output, error):
        return f"Cannot write {output}: {error.strerror}. Choose another path."
    return str(error)


def main() -> int:
    args = parser().parse_args()
    handler = logging.StreamHandler()
    handler.setFormatter(_Warnings())
    logging.basicConfig(handlers=[handler])
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a draft file is removed
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(args)
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except UsageError as error:
        message = str(error)
    except OSError as error:
        message = _file_fault(error, getattr(args, "output", None))
    except KeyboardInterrupt:
        return 130
    print(f"final-answer: error: {one_line(message, 2_000)}", file=sys.stderr)
    return 1
