"""The command line of `final-answer`."""

import argparse
import json
import logging
import os
import signal
import sys
from pathlib import Path
from typing import Any

import custom_metrics
from custom_metrics import options
from custom_metrics.cli.compare import compare
from custom_metrics.cli.generate import generate
from custom_metrics.cli.listing import list_tasks
from custom_metrics.cli.output import one_line, print_json
from custom_metrics.cli.report import report
from custom_metrics.cli.rescore import rescore
from custom_metrics.cli.runs import Rescorer, find_runs
from custom_metrics.data import graphs
from custom_metrics.messages import UsageError
from custom_metrics.tasks import FOLDER

EXIT_CODES = """exit codes:
  0  done
  1  the input or an option cannot be used; nothing was written
  2  the command line is wrong
  3  done, but the judge failed on some responses"""
COMMANDS = {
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


def _parser() -> argparse.ArgumentParser:
    def epilog(examples: list[str]) -> dict[str, Any]:
        lines = "".join(f"  final-answer {example}".rstrip() + "\n" for example in examples)
        return {"epilog": f"examples:\n{lines}\n{EXIT_CODES}", "formatter_class": argparse.RawDescriptionHelpFormatter}

    firsts = [f"{name} {examples[0]}" for name, (_, examples) in COMMANDS.items()]
    parser = argparse.ArgumentParser("final-answer", description="Work with saved lm-eval runs.", **epilog(firsts))
    parser.add_argument("--version", action="version", version=custom_metrics.__version__)
    commands, sub = parser.add_subparsers(dest="command", required=True), {}
    for name, (summary, examples) in COMMANDS.items():
        sub[name] = commands.add_parser(
            name, help=summary, description=summary, **epilog([f"{name} {e}" for e in examples])
        )
        sub[name].add_argument("--json", action="store_true", help="print JSON, for scripts")
    for name in ("rescore", "compare", "report"):
        add = sub[name].add_argument
        add(
            "paths",
            nargs="+",
            type=Path,
            metavar="PATH",
            help="a samples log, an --output_path folder or a plain table",
        )
        add(
            "--metadata",
            type=_object,
            default={},
            metavar="JSON",
            help=f"other options: {', '.join(options.SCORING_OPTIONS)}",
        )
        add("--kind", choices=("math", "letters", "nodes"), help="what a plain table holds (default: by its columns)")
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
        default=options.OPTIONS["graph_chars"].default,
        help="prompt lengths (default: %(default)s)",
    )
    add("--seed", type=int, default=0, help="default: %(default)s")
    add("--depth", type=int, help="of each BFS (default: 1 to 4)")
    add("--problem-type", choices=graphs.PROBLEM_TYPES, help="default: both in turn")
    sub["tasks"].add_argument("--path", action="store_true", help="print only the folder to give to --include_path")
    return parser


def _run(args: argparse.Namespace) -> int:
    if args.command == "tasks":
        if args.path and not args.json:
            print(FOLDER)
        else:
            list_tasks(as_json=args.json)
        return 0
    written, judge_failed = None, False
    if args.command == "generate":
        if args.count < 1:
            raise UsageError(f"--count must be 1 or more, not {args.count}.")
        for name, value in {"graph_seed": args.seed, "graph_chars": args.chars, "graph_depth": args.depth}.items():
            options.check(name, value, shown_as=f"--{name.removeprefix('graph_')}")
        generate(graphs.Graphs(args.seed, args.chars, args.depth, args.problem_type), args.count, args.output)
        written = {"output": str(args.output), "problems": args.count}
    else:
        runs, rescorer = find_runs(args.paths, args.output), Rescorer(args.metadata, args.kind)
        if args.command == "rescore":
            rescore(runs, rescorer, args.output, list_changes=args.changes, as_json=args.json)
        elif args.command == "compare":
            compare(runs, rescorer, args.output, as_json=args.json)
        else:
            written = report(runs, rescorer, args.output, include_wmdp=args.include_wmdp)
        judge_failed = rescorer.judge_failed
    if written and args.json:
        print_json(written)
    elif written:
        print(f"Wrote {args.output}")
    return 3 if judge_failed else 0


def main() -> int:
    args = _parser().parse_args()
    logging.basicConfig(format="final-answer: warning: %(message)s")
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
