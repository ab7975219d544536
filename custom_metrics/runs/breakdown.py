"""Divide a task's problems by columns of its data, or by their length."""

import itertools
import re
from collections.abc import Sequence

import pandas

from custom_metrics.data.columns import Row
from custom_metrics.messages import UsageError
from custom_metrics.runs.entries import Entry, cell_in
from custom_metrics.runs.finding import naturally
from custom_metrics.text import shorten, text_in

_ALSO = {"subject": ("type", "category", "High-level domain")}  # as MATH, MMLU-Pro and GPQA call it


def label_in(column: str, row: Row, entry: Entry) -> str | None:
    value = cell_in(row, column, *_ALSO.get(column.lower(), ()))
    if value is None and column.lower() in ("domain", "task") and entry.groups:
        value = (entry.kind and entry.kind.options.dataset_config) or entry.task
    return shorten(text_in(value), 200) or None


def _lengths(chars: pandas.Series, edges: Sequence[int]) -> pandas.Series:
    edges = sorted(set(edges))
    between = [f"{low + 1:,} to {high:,}" for low, high in itertools.pairwise(edges)]
    spans = [f"up to {edges[0]:,}", *between, f"over {edges[-1]:,}"]
    return pandas.cut(chars, [0, *edges, float("inf")], labels=[f"{span} chars" for span in spans])


def _in_natural_order(labels: pandas.Series) -> pandas.Series:
    spelled: dict[str, str] = {}  # pandas writes 1.0 for 1 in a column with gaps. The first spelling stands for both
    same = {text: spelled.setdefault(re.sub(r"^(-?\d+)\.0$", r"\1", text), text) for text in labels.dropna().unique()}
    order = [spelled[key] for key in sorted(spelled, key=naturally)]
    return labels.map(same).astype(pandas.CategoricalDtype(order, ordered=True))


def with_labels(rows: pandas.DataFrame, by: Sequence[str], edges: Sequence[int], *, insist: bool) -> pandas.DataFrame:
    """The table of a collection, in which each column by.* has ordered labels, and one for all of a problem's rollouts.

    Rollouts that differ in a column get no label there. With `insist`, they are refused.
    """
    for column in by:
        is_length = column.lower() == "length"
        labels = _lengths(rows.question_chars, edges) if is_length else _in_natural_order(rows[f"by.{column}"])
        of_problem = labels.groupby([rows.benchmark, rows.run, rows.problem])
        differ = of_problem.transform("nunique") > 1
        if insist and not is_length and differ.any():
            raise UsageError(
                f"The rollouts of problem {rows.id[differ].iloc[0]} differ in {column!r}, and --by divides whole "
                "problems. Save a file for each value, or group the rows of load_runs()."
            )
        rows = rows.assign(**{f"by.{column}": of_problem.transform("first").mask(differ & (not is_length))})
    return rows


def _name_of_gap(labels: pandas.Series) -> str:
    texts = set(labels.dropna())
    if not texts:
        return "all"
    name = "unknown"
    while name in texts:  # the data's own word must stay apart
        name += " (absent)"
    return name


def divided(rows: pandas.DataFrame, by: Sequence[str]) -> list[tuple[list[str], pandas.DataFrame]]:
    """One task's rows under their labels, in order. A column that the task lacks divides nothing; a gap is unknown."""
    if not by:
        return [([], rows)]
    columns = [rows[f"by.{column}"] for column in by]
    filled = []
    for labels in columns:
        gap = _name_of_gap(labels)
        filled.append(labels.cat.remove_unused_categories().cat.add_categories(gap).fillna(gap))
    return [(list(labels), own) for labels, own in rows.groupby(filled, observed=True)]
