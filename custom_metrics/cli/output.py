"""Print tables and JSON."""

import csv
import io
import json
import re
import sys
from collections.abc import Sequence
from typing import Any

from custom_metrics.runs.rescorer import Stream
from custom_metrics.text import one_line

STYLES = {"text": "simple", "markdown": "github", "latex": "latex_booktabs", "csv": ""}


def _escaped(text: str, style: str) -> str:
    if style == "markdown":
        return re.sub(r"[\\|*`<>\[\]&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    # A spreadsheet would run it as a formula.
    return f"'{text}" if style == "csv" and text.lstrip().startswith(tuple("=+-@")) else text


def formatted(header: Sequence[str], rows: Sequence[Sequence[object]], style: str = "text") -> str:
    """A table in which every string stays text. None is unknown."""
    from tabulate import tabulate

    def cell(value: object) -> object:
        if isinstance(value, str):
            return _escaped(one_line(value, 4_000 if style == "csv" else 400), style)
        return (
            value if style == "csv" else "-" if value is None else f"{value:.4f}" if isinstance(value, float) else value
        )

    head, *body = ([cell(value) for value in row] for row in (header, *rows))
    if style == "csv":
        csv.writer(file := io.StringIO(), lineterminator="\n").writerows([head, *body])
        return file.getvalue().rstrip("\n")
    text = tabulate(body, list(map(str, head)), STYLES[style], disable_numparse=True)
    if style != "latex":
        return text
    # tabulate leaves these: the first would print as a dash, the others pass for an argument of the line before.
    return re.sub(r"(?m)^( *)([\[*])", r"\1{}\2", text.replace("|", r"\textbar{}"))


def note(text: str, style: str = "text") -> str:
    return f"{'% ' * (style == 'latex')}Note: {_escaped(one_line(text, 2_000), style)}" + "\n" * (style == "markdown")


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def with_progress(name: str, scored: Stream) -> Stream:
    from tqdm import tqdm

    pause = 0.2 if sys.stderr.isatty() else 5
    with tqdm(desc=one_line(name, 40), unit=" responses", delay=2, mininterval=pause, leave=False) as progress:
        for entry, result in scored:
            progress.update(len(result.readings))
            yield entry, result
