"""`final-answer`: from its arguments to a command, and from an error to an exit code."""

import argparse
import gc
import logging
import os
import signal
import sys
from pathlib import Path

from custom_metrics.cli.arguments import parser
from custom_metrics.cli.output import tell_written
from custom_metrics.cli.tasks import list_tasks
from custom_metrics.data import graphs
from custom_metrics.data.storage import DRAFT_SUFFIX
from custom_metrics.messages import UsageError
from custom_metrics.options import Options
from custom_metrics.pack import TASKS
from custom_metrics.text import one_line


class _Warnings(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return f"final-answer: warning: {one_line(record.message, 2_000)}"


def _generate(args: argparse.Namespace) -> None:
    if args.count < 1:
        raise UsageError(f"--count must be 1 or more, not {args.count}.")
    try:
        Options.of({"graph_seed": args.seed, "graph_chars": args.chars, "graph_depth": args.depth})
    except UsageError as error:
        raise UsageError(str(error).replace("The option graph_", "--")) from None
    graphs.save(graphs.Graphs(args.seed, args.chars, args.depth, args.problem_type), args.count, args.output)
    tell_written(args.output, {"problems": args.count}, as_json=args.json)


def _tasks(args: argparse.Namespace) -> None:
    if args.path and not args.json:
        print(TASKS)
    else:
        list_tasks(as_json=args.json)


def _run(args: argparse.Namespace) -> int:
    if args.command == "generate":
        _generate(args)
        return 0
    if args.command == "tasks":
        _tasks(args)
        return 0
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # we multiply no matrices, and its idle threads spin
    gc.set_threshold(100_000)  # rows form no cycles, so looking for some is a waste
    from custom_metrics.cli.views import show  # only these commands wait for pandas to load

    return show(args)


def _is_about(output: Path, error: OSError) -> bool:
    """Whether the error is about the output, a folder above it, or its draft. A full disk names no file."""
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
