"""Find the accepted maths answers in a gold, as data sets store it."""

import re
from typing import Any

from custom_metrics.cells import literal_in
from custom_metrics.readers.boxed import boxed_candidates, boxes_in

_QUOTED_LIST = re.compile(r"""\s*\[\s*["']""")


def listed_golds(cell: Any) -> list[Any]:
    """`["15625"]` is a list of accepted answers, as in Skywork-OR1. Without quotes, `[1, 2]` is an interval."""
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    if isinstance(cell, str) and "ground_truth" in cell[:200]:
        cell = literal_in(cell.strip())
    elif isinstance(cell, str) and _QUOTED_LIST.match(cell):
        listed = literal_in(cell.strip())
        if isinstance(listed, list) and all(isinstance(each, str) for each in listed):
            cell = listed
    if isinstance(cell, dict):
        cell = cell.get("ground_truth")
    return list(cell) if isinstance(cell, list | tuple) else [cell]


def boxed_gold(text: str) -> str | None:
    """The last box of a worked solution, with those that form a list with it."""
    boxes = boxes_in(text) if "box" in text else []
    if not boxes:
        return None
    *_, last = boxed_candidates(text, boxes)
    return last.value or boxes[-1].content


def bare_gold(text: str) -> str:
    """Without the working that stands before a box, or before GSM8K's `####`."""
    return boxed_gold(text) or text.rpartition("####")[2].strip()
