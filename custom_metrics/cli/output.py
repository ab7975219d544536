"""Print tables and JSON."""

import csv
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from custom_metrics.text import one_line


def _cell(value: object, style: str) -> object:
    if isinstance(value, str):
        text = one_line(value, 4_000 if style == "csv" else 400)
        is_formula = style == "csv" and text.lstrip().startswith(tuple("=+-@"))  # which a spreadsheet would run
        return f"'{text}" if is_formula else text
    if style == "csv":
        return value
    if value is None:
        return "-"
    return f"{value:.4f}" if isinstance(value, float) else value


def formatted(header: Sequence[str], rows: Sequence[Sequence[object]], style: str = "text") -> str:
    """A table as text or CSV, in which every string stays text. None is unknown."""
    from tabulate import tabulate

    head, *body = ([_cell(value, style) for value in row] for row in (header, *rows))
    if style == "text":
        return tabulate(body, list(map(str, head)), "simple", disable_numparse=True)
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows([head, *body])
    return file.getvalue().rstrip("\n")


def note(text: str, mark: str = "") -> str:
    """A line under a table. `mark` is the letter that stands beside the scores which it qualifies."""
    label = f"Note [{mark}]" if mark else "Note"
    return f"{label}: {one_line(text, 2_000)}"


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def tell_written(output: Path, facts: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        print_json({"output": str(output)} | facts)
    else:
        print(f"Wrote {one_line(output)}")
