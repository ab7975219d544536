"""The flags of `final-answer`, and its --help."""

import argparse
import json
import re
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import Any

from custom_metrics.data import graphs
from custom_metrics.kinds import KINDS
from custom_metrics.options import PROBLEM_TYPES, Options
from custom_metrics.runs.entries import LOGGED
from custom_metrics.runs.graders import RESCORABLE
from custom_metrics.version import __version__

# Characters. GraphWalks' longest prompts have 1.75 million for a million tokens, so this lies between 128k and 256k.
DEFAULT_EDGES = (300_000,)

EXIT_CODES = """exit codes:
  0  done
  1  the input or an option cannot be used; nothing was written
  2  the command line is wrong"""
JUDGE_EXIT_CODE = "  3  done, but the judge failed on some responses"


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


def _add_saved_runs(command: ArgumentParser) -> None:
    add = command.add_argument
    add(
        "paths",
        nargs="+",
        type=Path,
        metavar="PATH",
        help="lm_eval's --output_path folder, a samples log, or your own file of responses and gold answers",
    )
    add(
        "--metadata",
        type=_object,
        default={},
        metavar="JSON",
        help=f"read the responses with other options: {RESCORABLE}",
    )
    add(
        "--kind",
        choices=[*sorted(KINDS), LOGGED],
        help="of the answers in your own file or another task's log: math, letters or nodes, or `logged` to keep "
        "the log's scores (default: found from its content)",
        metavar="KIND",
    )
    add("--response-column", metavar="NAME", help="the column of your own file that holds the responses")


def _add_selection(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--pool-seeds", action="store_true", help="treat tuned/seed-0, tuned/seed-1 and so on as one run")
    add("--tasks", type=_names, action="extend", default=[], metavar="A,B", help="only these, in this order")
    add("--lower-is-better", type=_names, action="extend", default=[], metavar="A,B", help="tasks to be unlearned")


def _add_metric(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--metric", type=_names, action="extend", metavar="A,B", help="such as pass@8 or refused (default: reward)")
    add(
        "--by",
        type=_names,
        action="extend",
        default=[],
        metavar="COLUMN",
        help="break scores down by a column of the data, such as `level`; by a group's `task`; or by `length`",
    )
    add(
        "--edges",
        type=_edges,
        default=(),
        metavar="N,N",
        help=f"for --by length: the characters at which groups start, such as 10k,100k (default: {DEFAULT_EDGES[0]})",
    )


def _add_table(command: ArgumentParser) -> None:
    command.add_argument(
        "--format",
        choices=["text", "markdown", "latex", "csv"],
        default="text",
        help="markdown and latex are laid out for a paper (default: %(default)s)",
    )
    command.add_argument("--average", action="store_true", help="add the mean over tasks, for runs that have them all")
    command.set_defaults(output=None)


def _add_plot(command: ArgumentParser) -> None:
    add = command.add_argument
    add(
        "--x",
        required=True,
        choices=["step", "k", "tokens", "length"],
        help="the step in the runs' names, the k of pass@k or maj@k, the token limit, or the prompt's length",
    )
    add(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="a .pdf, .png or .svg, or a .csv of the points"
    )
    add("--average", action="store_true", help="add a panel with the mean over tasks")


def _add_rescore(command: ArgumentParser) -> None:
    command.add_argument("--changes", action="store_true", help="list the verdicts that changed")
    command.add_argument("-o", "--output", type=Path, metavar="FILE", help="write every verdict as JSONL")


def _add_compare(command: ArgumentParser) -> None:
    command.add_argument("--csv", dest="output", type=Path, metavar="FILE", help="write the comparisons as CSV")


def _add_report(command: ArgumentParser) -> None:
    add = command.add_argument
    add("-o", "--output", type=Path, default="report.html", metavar="FILE", help="default: %(default)s")
    add("--include-private", action="store_true", help="show the text of WMDP, GPQA and the like")


def _add_generate(command: ArgumentParser) -> None:
    add = command.add_argument
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the .jsonl or .parquet file to write")
    add("-n", "--count", type=int, default=graphs.DEFAULT_COUNT, help="the number of problems (default: %(default)s)")
    add(
        "--chars",
        type=int,
        nargs="+",
        default=Options.graph_chars,
        help="the prompts' lengths in characters, used in turn (default: %(default)s)",
    )
    add("--seed", type=int, default=0, help="the same seed gives the same problems (default: %(default)s)")
    add("--depth", type=int, help="the depth of each breadth-first search (default: 1 to 4)")
    add("--problem-type", choices=PROBLEM_TYPES, help="default: both in turn")


def _add_tasks(command: ArgumentParser) -> None:
    command.add_argument("--path", action="store_true", help="print only the folder to give to --include_path")


# Each command's summary, what adds its flags, and examples.
_COMMANDS: dict[str, tuple[str, list[Callable[[ArgumentParser], None]], list[str]]] = {
    "table": (
        "print each run's score on each task, with a 95 percent interval",
        [_add_saved_runs, _add_selection, _add_metric, _add_table],
        [
            "checkpoints/",
            "runs/ --pool-seeds --average --format latex",
            "base/ tuned/ --metric pass@8 --by level",
            "checkpoints/ --tasks wmdp_bio,mmlu --lower-is-better wmdp_bio",
        ],
    ),
    "plot": (
        "draw the scores against the step, k, the token limit or the prompt's length",
        [_add_saved_runs, _add_selection, _add_metric, _add_plot],
        ["checkpoints/ --x step -o curve.pdf", "base/ tuned/ --x k --metric maj@k -o votes.png"],
    ),
    "rescore": (
        "score saved responses again, without the model",
        [_add_saved_runs, _add_rescore],
        ["results/ --changes", """results/ --metadata '{"require_box": false}'""", "responses.csv -o verdicts.jsonl"],
    ),
    "compare": (
        "test whether each run is better than the first",
        [_add_saved_runs, _add_selection, _add_metric, _add_compare],
        ["base/ tuned/", "checkpoints/ --csv curve.csv"],
    ),
    "report": (
        "write an HTML page of the scores, problems and responses",
        [_add_saved_runs, _add_selection, _add_report],
        ["base/ tuned/ -o report.html"],
    ),
    "generate": (
        "write synthetic GraphWalks problems",
        [_add_generate],
        ["-n 200 --chars 10000 100000 --seed 7 -o graphs.parquet"],
    ),
    "tasks": ("list the tasks with their options and defaults", [_add_tasks], ["", "--path"]),
}


def _epilog(examples: list[str], *, may_judge: bool) -> dict[str, Any]:
    lines = ["examples:", *(f"  final-answer {example}".rstrip() for example in examples), "", EXIT_CODES]
    if may_judge:
        lines.append(JUDGE_EXIT_CODE)
    return {"epilog": "\n".join(lines), "formatter_class": argparse.RawDescriptionHelpFormatter}


def parser() -> ArgumentParser:
    firsts = [f"{name} {examples[0]}" for name, (_, _, examples) in _COMMANDS.items()]
    description = "Tables, comparisons and reports from runs that lm_eval saved with --log_samples."
    main = ArgumentParser("final-answer", description=description, **_epilog(firsts, may_judge=True))
    main.add_argument("--version", action="version", version=__version__)
    commands = main.add_subparsers(dest="command", required=True)
    for name, (summary, flags, examples) in _COMMANDS.items():
        scores_responses = _add_saved_runs in flags
        epilog = _epilog([f"{name} {example}" for example in examples], may_judge=scores_responses)
        command = commands.add_parser(name, help=summary, description=summary, **epilog)
        for add_flags in flags:
            add_flags(command)
        command.add_argument("--json", action="store_true", help="print JSON in place of any other format")
    return main
