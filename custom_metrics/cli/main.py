"""The command line of `final-answer`."""

import argparse
import json
import logging
import os
import re
import signal
import sys
from pathlib import Path
from typing import Any

from custom_metrics import options
from custom_metrics.cli.compare import compare
from custom_metrics.cli.generate import generate
from custom_metrics.cli.listing import list_tasks, tasks_under
from custom_metrics.cli.output import print_json, with_progress
from custom_metrics.cli.report import report
from custom_metrics.cli.rescore import rescore
from custom_metrics.cli.table import table
from custom_metrics.data import graphs
from custom_metrics.kinds import EVERY_OPTION, KINDS
from custom_metrics.kinds.synthetic import SyntheticOptions
from custom_metrics.messages import UsageError
from custom_metrics.runs.breakdown import DEFAULT_EDGES, Breakdown
from custom_metrics.runs.collection import Selection, collect
from custom_metrics.runs.finding import find_runs
from custom_metrics.runs.rescorer import RESCORABLE, Rescorer
from custom_metrics.storage import TASKS
from custom_metrics.text import one_line
from custom_metrics.version import __version__

EXIT_CODES = """exit codes:
  0  done
  1  the input or an option cannot be used; nothing was written
  2  the command line is wrong
  3  done, but the judge failed on some responses"""
COMMANDS = {
    "table": (
        "set runs against tasks, with n and a 95 percent interval",
        [
            "checkpoints/",
            "runs/ --pool-seeds --average --format latex",
            "base/ tuned/ --metric pass@8 --by level",
            "results/ --by problem_type,length",
        ],
    ),
    "rescore": (
        "score saved responses again",
        ["results/ --changes", """results/ --metadata '{"require_box": false}'""", "responses.csv -o verdicts.jsonl"],
    ),
    "compare": ("set runs against the first, problem by problem", ["base/ tuned/", "checkpoints/ --csv curve.csv"]),
    "report": ("write one HTML page that works offline", ["base/ tuned/ -o report.html"]),
    "generate": ("write synthetic GraphWalks problems", ["-n 200 --chars 10000 100000 --seed 7 -o graphs.parquet"]),
    "tasks": ("list the tasks with their options and defaults", ["", "--path"]),
}


def _object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise argparse.ArgumentTypeError("""must be a JSON object, such as '{"use_think": true}'""")
    return value


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _edges(text: str) -> list[int]:
    found = [re.fullmatch(r"([1-9]\d*)([km]?)", edge.lower()) for edge in _names(text)]
    if not found or not all(found):
        raise argparse.ArgumentTypeError("must be numbers of characters, as in 10000,128k,1m")
    return [int(edge[1]) * {"": 1, "k": 10**3, "m": 10**6}[edge[2]] for edge in found if edge]


def _breakdown(args: argparse.Namespace) -> Breakdown:
    if args.edges and "length" not in map(str.lower, args.by):
        raise UsageError("--edges divides by length. Add --by length.")
    return Breakdown(list(dict.fromkeys(args.by)), args.edges)


class _Warnings(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return f"final-answer: warning: {one_line(record.message, 2_000)}"


def _parser() -> argparse.ArgumentParser:
    def epilog(examples: list[str]) -> dict[str, Any]:
        lines = "".join(f"  final-answer {example}".rstrip() + "\n" for example in examples)
        return {"epilog": f"examples:\n{lines}\n{EXIT_CODES}", "formatter_class": argparse.RawDescriptionHelpFormatter}

    firsts = [f"{name} {examples[0]}" for name, (_, examples) in COMMANDS.items()]
    parser = argparse.ArgumentParser("final-answer", description="Work with saved lm-eval runs.", **epilog(firsts))
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    sub = {}
    for name, (summary, examples) in COMMANDS.items():
        sub[name] = commands.add_parser(
            name, help=summary, description=summary, **epilog([f"{name} {e}" for e in examples])
        )
        sub[name].add_argument("--json", action="store_true", help="print JSON, for scripts")
    for name in ("table", "rescore", "compare", "report"):
        add = sub[name].add_argument
        add(
            "paths",
            nargs="+",
            type=Path,
            metavar="PATH",
            help="a samples log, an --output_path folder or a plain table",
        )
        add("--metadata", type=_object, default={}, metavar="JSON", help=f"other options: {RESCORABLE}")
        add("--kind", choices=sorted(KINDS), help="what a plain table holds (default: by its columns)")
        add("--response-column", metavar="NAME", help="where a plain table has the response")
    for name in ("table", "compare", "report"):
        add = sub[name].add_argument
        add("--pool-seeds", action="store_true", help="treat tuned/seed-0, tuned/seed-1 and so on as one run")
        add("--tasks", type=_names, action="extend", default=[], metavar="A,B", help="only these tasks, in this order")
    for name in ("table", "compare"):
        add = sub[name].add_argument
        add("--metric", default="reward", metavar="NAME", help="such as pass@8 or truncated (default: %(default)s)")
        add(
            "--by",
            type=_names,
            action="extend",
            default=[],
            metavar="COLUMN",
            help="a column, domain or length; or several",
        )
        add(
            "--edges",
            type=_edges,
            default=(),
            metavar="N,N",
            help=f"of length, in characters (default: {DEFAULT_EDGES[0]})",
        )
    sub["table"].add_argument(
        "--format",
        choices=["text", "markdown", "latex", "csv"],
        default="text",
        help="markdown and latex are laid out for a paper (default: %(default)s)",
    )
    sub["table"].add_argument("--average", action="store_true", help="add the mean over tasks, for runs that have all")
    sub["table"].set_defaults(output=None)
    sub["rescore"].add_argument("--changes", action="store_true", help="list the verdicts that changed")
    sub["rescore"].add_argument("-o", "--output", type=Path, metavar="FILE", help="write every verdict as JSONL")
    sub["compare"].add_argument("--csv", dest="output", type=Path, metavar="FILE", help="write the comparisons as CSV")
    sub["report"].add_argument(
        "-o", "--output", type=Path, default="report.html", metavar="FILE", help="default: %(default)s"
    )
    sub["report"].add_argument("--include-wmdp", action="store_true", help="show WMDP's questions and responses")
    add = sub["generate"].add_argument
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="ends in .jsonl or .parquet")
    add("-n", "--count", type=int, default=graphs.DEFAULT_COUNT, help="problems (default: %(default)s)")
    add(
        "--chars",
        type=int,
        nargs="+",
        default=SyntheticOptions.graph_chars,
        help="prompt lengths (default: %(default)s)",
    )
    add("--seed", type=int, default=0, help="default: %(default)s")
    add("--depth", type=int, help="of each BFS (default: 1 to 4)")
    add("--problem-type", choices=graphs.PROBLEM_TYPES, help="default: both in turn")
    sub["tasks"].add_argument("--path", action="store_true", help="print only the folder to give to --include_path")
    return parser


def _selection(args: argparse.Namespace) -> Selection:
    return Selection({name: tasks_under(name) or [name] for name in args.tasks}, args.pool_seeds)


def _check_flags(args: argparse.Namespace) -> None:
    """Of `table` and `compare`, before the runs are read."""
    with_average = args.command == "table" and args.average
    if args.metric == "skipped" and args.command == "compare":
        raise UsageError("A skipped prompt leaves no row to pair. Use `final-answer table --metric skipped`.")
    if args.metric == "skipped" and (args.by or with_average):
        raise UsageError("A skipped prompt leaves no row to break down or average. Drop --by and --average.")
    if args.by and with_average:
        raise UsageError("--average is the mean over whole tasks. Drop it, or --by.")


def _tell_written(args: argparse.Namespace, facts: dict[str, Any]) -> None:
    if args.json:
        print_json({"output": str(args.output)} | facts)
    else:
        print(f"Wrote {one_line(args.output)}")


def _generate(args: argparse.Namespace) -> None:
    if args.count < 1:
        raise UsageError(f"--count must be 1 or more, not {args.count}.")
    for name, value in {"graph_seed": args.seed, "graph_chars": args.chars, "graph_depth": args.depth}.items():
        options.check(f"--{name.removeprefix('graph_')}", value, EVERY_OPTION[name])
    generate(graphs.Graphs(args.seed, args.chars, args.depth, args.problem_type), args.count, args.output)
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
        _tell_written(args, report(runs, rescorer, _selection(args), args.output, include_wmdp=args.include_wmdp))
    else:
        _check_flags(args)
        by = _breakdown(args)
        collection = collect(runs, rescorer, by, _selection(args))
        if args.command == "compare":
            compare(collection, args.metric, by, args.output, as_json=args.json)
        else:
            table(collection, args.metric, by, "json" if args.json else args.format, with_average=args.average)
    return 3 if rescorer.judge_failed else 0


def _run(args: argparse.Namespace) -> int:
    if args.command == "generate":
        _generate(args)
        return 0
    if args.command == "tasks":
        _tasks(args)
        return 0
    return _on_saved_runs(args)


def main() -> int:
    args = _parser().parse_args()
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
        path = getattr(args, "output", None) or error.filename
        message = f"Cannot write {path}: {error.strerror}. Choose another path."
    except KeyboardInterrupt:
        return 130
    print(f"final-answer: error: {one_line(message, 2_000)}", file=sys.stderr)
    return 1
