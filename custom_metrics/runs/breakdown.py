"""Divide a task's problems by columns of its data."""

import bisect
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from custom_metrics.data.columns import Row
from custom_metrics.messages import UsageError, some
from custom_metrics.runs.entries import Entry, cell_in
from custom_metrics.runs.finding import naturally
from custom_metrics.text import shorten, text_in

# Characters. GraphWalks' longest prompts have 1.75 million for a million tokens, so this lies between 128k and 256k.
DEFAULT_EDGES = (300_000,)

_ALSO = {"subject": ("type", "category", "High-level domain")}  # as MATH, MMLU-Pro and GPQA call it


class Label(NamedTuple):
    order: tuple[str, ...]
    text: str


Cell = tuple[Label | None, ...]  # None where the problem has no such column


class Breakdown:
    def __init__(self, columns: Sequence[str] = (), edges: Sequence[int] = (), *, insist: bool = True) -> None:
        self.columns = columns
        self.edges = sorted(set(edges or DEFAULT_EDGES))
        self._insist = insist  # that each column is there, and divides the problems
        self._missing = set(columns if insist else ())
        self._seen: dict[str, None] = {}
        self._labels: dict[str, Label] = {}

    def _length(self, chars: int) -> Label:
        at = bisect.bisect_left(self.edges, chars)
        edges = [f"{edge:,}" for edge in self.edges]
        if at == 0:
            span = f"up to {edges[0]}"
        elif at == len(edges):
            span = f"over {edges[-1]}"
        else:
            span = f"{self.edges[at - 1] + 1:,} to {edges[at]}"
        return Label((f"{at:020}",), f"{span} chars")

    def _label_in(self, column: str, row: Row, entry: Entry) -> Label | None:
        value = cell_in(row, column, *_ALSO.get(column.lower(), ()))
        if value is None and column.lower() in ("domain", "task") and entry.groups:
            value = getattr(entry.kind and entry.kind.options, "dataset_config", None) or entry.task
        text = shorten(text_in(value), 200)
        if not text:
            return None
        key = re.sub(r"^(-?\d+)\.0$", r"\1", text)  # pandas writes 1.0 for 1 in a column with gaps
        if key not in self._labels:
            self._labels[key] = Label(naturally(key), text)
        return self._labels[key]

    def _label(self, column: str, entry: Entry) -> Label | None:
        if column.lower() == "length":
            question = entry.problem.question
            return self._length(len(question)) if question else None
        labels = {self._label_in(column, rollout.row, entry) for rollout in entry.rollouts} - {None}
        if len(labels) > 1 and self._insist:
            raise UsageError(
                f"The rollouts of problem {entry.id} differ in {column!r}, and --by divides whole problems. "
                "Save a file for each value, or group the rows of load_runs()."
            )
        return labels.pop() if len(labels) == 1 else None

    def cell(self, entry: Entry) -> Cell:
        cell = tuple(self._label(column, entry) for column in self.columns)
        if self._missing:
            self._missing -= {column for column, label in zip(self.columns, cell, strict=True) if label}
            self._seen |= dict.fromkeys(entry.rollouts[0].row)
        return cell

    def check(self) -> None:
        if self._missing:
            names = list(self._seen)
            raise UsageError(f"No task has a column {min(self._missing)!r}. Choose one of: length, {some(names, 30)}.")


def _name_of_gap(column: Sequence[Label | None]) -> str:
    texts = {label.text for label in column if label}
    if not texts:
        return "all"
    name = "unknown"
    while name in texts:  # the data's own word must stay apart
        name += " (absent)"
    return name


def labelled(cells: Iterable[Cell]) -> dict[Cell, list[str]]:
    """One task's cells in order. A column that the task lacks divides nothing; a gap in one is unknown."""
    ordered = sorted(set(cells), key=lambda cell: [(not label, label and label.order) for label in cell])
    gaps = [_name_of_gap(labels) for labels in zip(*ordered, strict=True)]
    return {cell: [label.text if label else gap for label, gap in zip(cell, gaps, strict=True)] for cell in ordered}
