"""Divide a task's problems by columns of its data."""

import bisect
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from custom_metrics.data.cells import text_in
from custom_metrics.messages import UsageError, some
from custom_metrics.runs.entries import Entry, cell_in
from custom_metrics.runs.finding import naturally
from custom_metrics.text import shorten

# Characters. GraphWalks' longest prompts have 1.75 million for a million tokens, so this lies between 128k and 256k.
DEFAULT_EDGES = (300_000,)

_ALSO = {"subject": ("type",)}  # MATH's own name for it


class Part(NamedTuple):
    order: tuple[str, ...]
    label: str


Cell = tuple[Part | None, ...]  # None where the problem has no such column


class Breakdown:
    def __init__(self, columns: Sequence[str] = (), edges: Sequence[int] = (), *, insist: bool = True) -> None:
        self.columns, self.edges = columns, sorted(set(edges or DEFAULT_EDGES))
        self._missing = set(columns if insist else ())
        self._seen: dict[str, None] = {}
        self._parts: dict[str, Part] = {}

    def _length(self, chars: int) -> Part:
        at, edges = bisect.bisect_left(self.edges, chars), [f"{edge:,}" for edge in self.edges]
        if at == 0:
            span = f"up to {edges[0]}"
        elif at == len(edges):
            span = f"over {edges[-1]}"
        else:
            span = f"{self.edges[at - 1] + 1:,} to {edges[at]}"
        return Part((f"{at:020}",), f"{span} chars")

    def _part(self, column: str, entry: Entry) -> Part | None:
        if column.lower() == "length":
            return self._length(len(question)) if (question := entry.attempt.problem.question) else None
        value = cell_in(entry.doc, column, *_ALSO.get(column.lower(), ()))
        if value is None and column.lower() in ("domain", "task") and entry.group:
            value = getattr(entry.attempt.kind.options, "dataset_config", None) or entry.task
        if not (label := shorten(text_in(value), 200)):
            return None
        if label not in self._parts:
            self._parts[label] = Part(naturally(label), label)
        return self._parts[label]

    def cell(self, entry: Entry) -> Cell:
        cell = tuple(self._part(column, entry) for column in self.columns)
        if self._missing:
            self._missing -= {column for column, part in zip(self.columns, cell, strict=True) if part}
            self._seen |= dict.fromkeys(entry.doc)
        return cell

    def check(self) -> None:
        if self._missing:
            names = list(self._seen)
            raise UsageError(f"No task has a column {min(self._missing)!r}. Choose one of: length, {some(names, 30)}.")


def _name_of_gap(column: Sequence[Part | None]) -> str:
    labels = {part.label for part in column if part}
    if not labels:
        return "all"
    name = "unknown"
    while name in labels:  # the data's own word must stay apart
        name += " (absent)"
    return name


def labelled(cells: Iterable[Cell]) -> dict[Cell, list[str]]:
    """One task's cells in order. A column that the task lacks divides nothing; a gap in one is unknown."""
    ordered = sorted(set(cells), key=lambda cell: [(not part, part and part.order) for part in cell])
    gaps = [_name_of_gap(parts) for parts in zip(*ordered, strict=True)]
    return {cell: [part.label if part else gap for part, gap in zip(cell, gaps, strict=True)] for cell in ordered}
