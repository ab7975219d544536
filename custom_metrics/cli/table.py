"""`final-answer table`: runs against tasks, for the terminal, a script or a paper."""

import re
from collections.abc import Callable, Iterator, Sequence
from string import ascii_lowercase
from typing import Any, NamedTuple

from custom_metrics.cli.output import formatted, note, print_json
from custom_metrics.runs.collection import Collection
from custom_metrics.runs.grid import AVERAGE, Figure, Grid, Part, as_printed, averaged_over, fixed, grid_of
from custom_metrics.runs.notes import Note, notes_on
from custom_metrics.scoring.metrics import HIGHER_IS_BETTER, is_count, rollouts_in
from custom_metrics.text import one_line

Rows = list[list[str]]  # the header first

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\^{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "↓": r"$\downarrow$",
}


def _for_latex(text: str) -> str:
    escaped = "".join(_LATEX.get(char, char) for char in one_line(text, 2_000))
    return "{}" + escaped if escaped.lstrip().startswith(("[", "*")) else escaped  # or the \\ before it would take it


def _for_markdown(text: str) -> str:
    return re.sub(r"[\\|*`<>\[\]&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text, 2_000))


def _padded(rows: Rows) -> Rows:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [[cell.ljust(width) for cell, width in zip(row, widths, strict=True)] for row in rows]


def _text_table(rows: Rows, names: int) -> str:
    return formatted(rows[0], rows[1:]) + "\n"


def _latex_table(rows: Rows, names: int) -> str:
    header, *body = (" & ".join(row) + r" \\" for row in _padded(rows))
    columns = "l" * names + "c" * (len(rows[0]) - names)
    return "\n".join(
        [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    )


def _markdown_table(rows: Rows, names: int) -> str:
    header, *body = _padded(rows)
    rule = ["-" * len(cell) if at < names else "-" * (len(cell) - 1) + ":" for at, cell in enumerate(header)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))


class _Style(NamedTuple):
    layout: Callable[[Rows, int], str]  # takes the number of columns that hold names
    escaped: Callable[[str], str] = str
    note: Callable[[str, str], str] = note  # takes the text, and its mark if it has one
    # The rest are formats.
    bold: str = "%s"
    interval: str = "%s–%s"
    small: str = "%s"
    mark: str = " [%s]"


def _markdown_note(text: str, mark: str) -> str:
    return "\n" + note(_for_markdown(text), mark)


def _latex_note(text: str, mark: str) -> str:
    """A footnote or, where it is about the whole table, a comment to take into the caption."""
    return rf"\par{{\footnotesize $^{{{mark}}}$ {_for_latex(text)}}}" if mark else f"% {note(text)}"


_TEXT = _Style(_text_table)
_STYLES = {
    "text": _TEXT,
    "markdown": _Style(_markdown_table, _for_markdown, _markdown_note, bold="**%s**"),
    "latex": _Style(
        _latex_table,
        _for_latex,
        _latex_note,
        bold=r"\textbf{%s}",
        interval="%s--%s",
        small=r"{\scriptsize %s}",
        mark="$^{%s}$",
    ),
}


def _qualifies(said: Note, part: Part, run: int) -> bool:
    return run in said.runs and (part.task in said.benchmarks or part.task == AVERAGE)


def _averaged_over(figure: Figure, metric: str) -> str:
    return "" if rollouts_in(metric) else averaged_over(figure.rollouts)  # pass@8 names its own k


def _in_the_terminal(figure: Figure, metric: str, details: list[str]) -> str:
    digits = 0 if is_count(metric) else 3
    shown = "unknown" if figure.value is None else fixed(figure.value, digits)
    if figure.low is not None and figure.high is not None:
        shown += f" ({fixed(figure.low, digits)} to {fixed(figure.high, digits)})"
    return ", ".join([f"{shown} n={figure.n}", *details])


def _in_a_paper(figure: Figure, metric: str, details: list[str], style: _Style, *, is_best: bool) -> str:
    if figure.value is None:
        return "unknown"
    number = as_printed(figure.value, metric)
    if is_best:
        number = style.bold % number
    details = list(map(style.escaped, details))
    if figure.has_other_problems and not figure.is_partial:
        details = [f"n={figure.n}", *details]
    if figure.low is not None and figure.high is not None:
        details = [style.interval % (as_printed(figure.low, metric), as_printed(figure.high, metric)), *details]
    return f"{number} " + style.small % f"({', '.join(details)})" if details else number


def _column(grid: Grid, part: Part, marked: dict[str, Note], style: _Style) -> tuple[str, list[str]]:
    """Its title and cells. avg@k stands in the title if all runs agree in it, and otherwise in the cells."""
    averages = {_averaged_over(figure, part.metric) for figure in part.figures.values()}
    cells = ["no log" if part.task in tasks else "-" for tasks in grid.ran] + ["no log"] * len(grid.lost)
    for run, figure in part.figures.items():
        details = list(figure.flags)
        if len(averages) > 1:
            details.insert(0, _averaged_over(figure, part.metric) or "avg@1")
        if style is _TEXT:
            cells[run] = _in_the_terminal(figure, part.metric, details)
        else:
            cells[run] = _in_a_paper(figure, part.metric, details, style, is_best=run in part.best())
        if marks := [mark for mark, said in marked.items() if _qualifies(said, part, run)]:
            cells[run] += style.mark % ",".join(marks)
    title = [part.task]
    if len(grid.metrics) > 1:
        title.append(part.metric)
    if len(averages) == 1 and "" not in averages:
        title.append(f"({averages.pop()})")
    if part.higher_is_better is False and part.metric not in HIGHER_IS_BETTER:
        title.append("↓")
    return style.escaped(" ".join(title)), cells


def _legend(grid: Grid, style: _Style) -> str:
    figures = [figure for part in grid.parts for figure in part.figures.values()]
    interval = ", with its 95% interval" if any(figure.low is not None for figure in figures) else ""
    if style is _TEXT:
        return f"Cells give {' or '.join(grid.metrics)}{interval}. n is the number of problems."
    units = [metric if is_count(metric) else f"{metric} in percent" for metric in grid.metrics]
    legend = f"Cells give {' or '.join(units)}{interval}."
    if any(part.best() for part in grid.parts):
        legend += " The best is in bold, whether or not its lead is significant."
    if any(figure.has_other_problems for figure in figures):
        legend += " A run that lacks over 2% of the problems that another has does not compete."
    if any(_averaged_over(figure, part.metric) for part in grid.parts for figure in part.figures.values()):
        legend += " avg@k is the mean over k rollouts."
    sizes = []
    for part in grid.parts:
        counts = " or ".join(f"{n:,}" for n in sorted({figure.n for figure in part.figures.values()}))
        if part.task != AVERAGE and part.metric == grid.metrics[0]:
            sizes.append(" ".join([part.task, *part.labels]) + f": {counts}")
    return f"{legend} Problems in {'; '.join(sizes)}."


def _laid_out(grid: Grid, notes: list[Note], style: _Style) -> str:
    """A row a run. With a breakdown, which has many more parts than runs, a row a part."""
    marked = dict(zip(ascii_lowercase, [said for said in notes if said.runs], strict=False))
    runs = list(map(style.escaped, [*grid.runs, *grid.lost]))
    titles, cells = zip(*(_column(grid, part, marked, style) for part in grid.parts), strict=True)
    if grid.columns:
        rows = [["task", *map(style.escaped, grid.columns), *runs]]
        for part, title, own in zip(grid.parts, titles, cells, strict=True):
            rows.append([title, *map(style.escaped, part.labels), *own])
    else:
        rows = [["run", *titles], *map(list, zip(runs, *cells, strict=True))]
    unmarked = [_legend(grid, style), *(said.text for said in notes if said not in marked.values())]
    lines = [style.note(text, "") for text in unmarked] + [style.note(said.text, mark) for mark, said in marked.items()]
    return "\n".join([style.layout(rows, 1 + len(grid.columns)), *lines])


def _cells(grid: Grid, notes: Sequence[Note]) -> Iterator[dict[str, Any]]:
    for part in grid.parts:
        for run, figure in part.figures.items():
            yield {
                "run": grid.runs[run],
                "task": part.task,
                "by": dict(zip(grid.columns, part.labels, strict=True)),
                "metric": part.metric,
                "value": figure.value,
                "low": figure.low,
                "high": figure.high,
                "n": figure.n,
                "best": run in part.best(),
                "notes": [*figure.flags, *(said.text for said in notes if _qualifies(said, part, run))],
            }


def _as_csv(grid: Grid, notes: list[Note]) -> str:
    """A row stands alone, so each has the notes on all scores too."""
    numbers = ("metric", "value", "low", "high", "n")
    of_all = [said.text for said in notes if not said.runs]
    rows = [
        [cell["run"], cell["task"], *cell["by"].values(), *map(cell.get, numbers), " | ".join(cell["notes"] + of_all)]
        for cell in _cells(grid, notes)
    ]
    return formatted(["run", "task", *grid.columns, *numbers, "notes"], rows, "csv")


def table(collection: Collection, metrics: list[str], by: list[str], style: str, *, with_average: bool) -> None:
    grid = grid_of(collection, metrics, by, with_average=with_average)
    remarks = collection.remarks + collection.why_no_average() if with_average else collection.remarks
    notes = [*map(Note, remarks), *notes_on(collection)]
    if style == "json":
        print_json({"cells": list(_cells(grid, notes)), "notes": [said.text for said in notes]})
    elif style == "csv":
        print(_as_csv(grid, notes))
    else:
        print(_laid_out(grid, notes, _STYLES[style]))
