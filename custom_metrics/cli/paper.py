"""A table as papers print it, in LaTeX or Markdown: percent, the best in bold, and avg@k stated."""

import re
from collections.abc import Callable
from typing import NamedTuple

from custom_metrics.cli.output import fixed
from custom_metrics.runs.grid import AVERAGE, Figure, Grid, Part
from custom_metrics.runs.results import averaged_over
from custom_metrics.scoring.metrics import HIGHER_IS_BETTER, is_count
from custom_metrics.text import one_line

Rows = list[list[str]]  # the header first

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\^{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


class Style(NamedTuple):
    escaped: Callable[[str], str]
    bold: str  # these three are formats
    interval: str
    small: str
    note: Callable[[str], str]
    layout: Callable[[Rows, int], str]  # takes the number of columns that hold names


def _for_latex(text: str) -> str:
    escaped = "".join(_LATEX.get(char, char) for char in one_line(text))
    return "{}" + escaped if escaped.lstrip().startswith(("[", "*")) else escaped  # or the \\ before it would take it


def _for_markdown(text: str) -> str:
    return re.sub(r"[\\|*`<>\[\]&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text, 2_000))


def _latex_note(text: str) -> str:
    return f"% Note: {one_line(text, 2_000)}"


def _markdown_note(text: str) -> str:
    return f"\nNote: {_for_markdown(text)}"


def _padded(rows: Rows) -> Rows:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [[cell.ljust(width) for cell, width in zip(row, widths, strict=True)] for row in rows]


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


STYLES = {
    "latex": Style(_for_latex, r"\textbf{%s}", "%s--%s", r"{\scriptsize %s}", _latex_note, _latex_table),
    "markdown": Style(_for_markdown, "**%s**", "%s–%s", "%s", _markdown_note, _markdown_table),
}


def _number(value: float, metric: str) -> str:
    return fixed(value, 0) if is_count(metric) else fixed(100 * value, 1)


def _averaged_over(figure: Figure, metric: str) -> str:
    return "" if "@" in metric else averaged_over(figure.rollouts)  # pass@8 names its own k


def _best(part: Part, metric: str) -> str | None:
    """As it is printed, so that figures that look alike are treated alike."""
    values = [figure.value for figure in part.figures.values() if figure.value is not None and not figure.is_partial]
    is_higher_better = HIGHER_IS_BETTER.get(metric, True)
    if len(values) < 2 or is_higher_better is None or not part.is_comparable:
        return None
    return _number(max(values) if is_higher_better else min(values), metric)


def _cell(figure: Figure | None, metric: str, best: str | None, style: Style, *, with_rollouts: bool) -> str:
    if not figure:
        return "-"
    if figure.value is None:
        return "unknown"
    number = _number(figure.value, metric)
    if number == best and not figure.is_partial:
        number = style.bold % number
    details = []
    if figure.low is not None and figure.high is not None:
        details.append(style.interval % (_number(figure.low, metric), _number(figure.high, metric)))
    if with_rollouts:
        details.append(_averaged_over(figure, metric) or "avg@1")
    if figure.is_partial:
        details.append(f"n={figure.n}")
    if not details:
        return number
    return f"{number} " + style.small % f"({', '.join(details)})"


def _title_and_cells(grid: Grid, part: Part, style: Style) -> tuple[str, list[str]]:
    """avg@k stands in the title if all runs agree in it, and otherwise in the cells."""
    best = _best(part, grid.metric)
    marks = {_averaged_over(figure, grid.metric) for figure in part.figures.values()}
    cells = [
        _cell(part.figures.get(run), grid.metric, best, style, with_rollouts=len(marks) > 1)
        for run in range(len(grid.runs))
    ]
    mark = marks.pop() if len(marks) == 1 else ""
    return style.escaped(f"{part.task} ({mark})" if mark else part.task), cells


def _legend(grid: Grid) -> str:
    figures = [figure for part in grid.parts for figure in part.figures.values()]
    unit = "" if is_count(grid.metric) else " in percent"
    interval = ", with its 95% interval" if any(figure.low is not None for figure in figures) else ""
    legend = f"Cells give {grid.metric}{unit}{interval}."
    if any(_best(part, grid.metric) for part in grid.parts):
        legend += " The best is in bold, whether or not its lead is significant."
    if any(figure.is_partial for figure in figures):
        legend += " A cell with n= lacks problems that another run has, and does not compete."
    if any(_averaged_over(figure, grid.metric) for figure in figures):
        legend += " avg@k is the mean over k rollouts."
    sizes = []
    for part in grid.parts:
        counts = " or ".join(f"{n:,}" for n in sorted({figure.n for figure in part.figures.values()}))
        if part.task != AVERAGE:
            sizes.append(" ".join([part.task, *part.labels]) + f": {counts}")
    return f"{legend} Problems in {'; '.join(sizes)}."


def table(grid: Grid, notes: list[str], style: Style) -> str:
    """A row a run. With a breakdown, which has many more parts than runs, a row a part."""
    runs = list(map(style.escaped, grid.runs))
    titles, cells = zip(*(_title_and_cells(grid, part, style) for part in grid.parts), strict=True)
    if grid.columns:
        rows = [["task", *map(style.escaped, grid.columns), *runs]]
        for part, title, own in zip(grid.parts, titles, cells, strict=True):
            rows.append([title, *map(style.escaped, part.labels), *own])
    else:
        rows = [["run", *titles], *map(list, zip(runs, *cells, strict=True))]
    return "\n".join(
        [style.layout(rows, 1 + len(grid.columns)), *(style.note(said) for said in (_legend(grid), *notes))]
    )
