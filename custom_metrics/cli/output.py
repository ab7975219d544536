"""Print tables and JSON."""

import json
from collections.abc import Sequence
from typing import Any

from custom_metrics.readers.text import shorten


def one_line(text: object, limit: int = 400) -> str:
    """Model text may hold escape codes that a terminal would obey."""
    return "".join(char if char.isprintable() else " " for char in shorten(str(text), limit))


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    def cell(value: object) -> str:
        return "-" if value is None else f"{value:.4f}" if isinstance(value, float) else one_line(value)

    cells = [list(header), *([cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(text.ljust(width) for text, width in zip(row, widths, strict=True)).rstrip())


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))
