"""`final-answer plot`: a figure for a paper, or its points as CSV."""

import io
import math
import textwrap
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from custom_metrics.cli.output import formatted
from custom_metrics.data.storage import whole_or_not_at_all
from custom_metrics.messages import UsageError, some
from custom_metrics.runs.curves import Point
from custom_metrics.scoring.metrics import is_count
from custom_metrics.text import one_line

COLUMNS = ("run", "task", "metric", "x", "value", "low", "high")
PANEL = 3.3, 2.5  # inches. One fits a paper's column
MOST_ACROSS = 3  # panels
MOST_BANDS = 4  # lines. The intervals of more are bars, since bands would hide each other

_X_LABELS = {"step": "Training step", "k": "k", "tokens": "Token limit", "length": "Prompt length (characters)"}
# Okabe and Ito's colours. Markers and dashes tell the lines apart in grey.
_COLOURS = ("#0072B2", "#E69F00", "#000000", "#009E73", "#CC79A7", "#D55E00", "#56B4E9")
_MARKERS = "os^Dv<>PXph*"
_DASHES = ("-", "--", "-.", ":")
_STYLE = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # embedded TrueType, since journals refuse Type 3
    "text.parse_math": False,  # a $ in a name stays text
    "text.usetex": False,
}


def check_output(output: Path) -> None:
    suffix = output.suffix.lower()
    if suffix not in (".pdf", ".png", ".svg", ".csv"):
        raise UsageError(f"Cannot tell a format from {output.name}. End the name on .pdf, .png, .svg or .csv.")
    if suffix != ".csv" and not find_spec("matplotlib"):
        raise UsageError('Drawing needs matplotlib. Run pip install ".[plot]" in the clone, or write a .csv.')


def qualifiers(points: list[Point], axis: str) -> list[str]:
    """Such as "tuned at step 50 on gsm8k_boxed: 40 of 1,319"."""
    said: dict[str, list[str]] = defaultdict(list)
    for point in points:
        line = [each for each in points if (each.run, each.task) == (point.run, point.task)]
        for flag in point.flags:
            is_everywhere = axis in ("k", "tokens") or all(flag in each.flags for each in line)
            run = point.run if is_everywhere else f"{point.run} at {axis} {point.x:,}"
            said[f"{run} on {point.task}"].append(flag)
    whole_lines_first = sorted(said, key=lambda place: f" at {axis} " in place)  # the caption has room for few
    return [f"{place}: {' and '.join(dict.fromkeys(said[place]))}" for place in whole_lines_first]


def _draw_line(axes: Any, points: list[Point], number: int, *, as_band: bool) -> Any:
    scale = 1 if is_count(points[0].metric) else 100
    xs = [point.x for point in points]
    values = [scale * point.value for point in points]
    lows = [math.nan if point.low is None else scale * point.low for point in points]
    highs = [math.nan if point.high is None else scale * point.high for point in points]
    colour = _COLOURS[number % len(_COLOURS)]
    style = {"color": colour, "marker": _MARKERS[number % len(_MARKERS)], "markersize": 4, "clip_on": False}
    if as_band and len(points) > 1:
        axes.fill_between(xs, lows, highs, color=colour, alpha=0.15, linewidth=0)
    else:
        axes.vlines(xs, lows, highs, color=colour, alpha=0.5, linewidth=0.7)
    [line] = axes.plot(xs, values, linestyle=_DASHES[number % len(_DASHES)], linewidth=1.2, **style)
    for point, value in zip(points, values, strict=True):
        if point.flags:
            axes.plot(point.x, value, markerfacecolor="white", **style)
    return line


def _label(axes: Any, points: list[Point], axis: str) -> None:
    from matplotlib import ticker

    axes.set_title(textwrap.fill(one_line(points[0].task), 45))
    measure = one_line(points[0].measure)
    if "@" not in measure:
        measure = measure[0].upper() + measure[1:]
    axes.set(xlabel=_X_LABELS[axis], ylabel=measure if is_count(points[0].metric) else f"{measure} (%)")
    axes.grid(axis="y", alpha=0.25, linewidth=0.5)
    bottom, top = axes.get_ylim()
    axes.set_ylim(max(0, bottom), top if is_count(points[0].metric) else min(100, top))
    if axis == "step":
        axes.xaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    elif axis == "length":
        axes.set_xscale("log")
        is_narrow = max(point.x for point in points) < 30 * min(point.x for point in points)
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if is_narrow else (1,)))
        axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    else:
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_locator(ticker.LogLocator(base=2, numticks=6))
    axes.xaxis.set_major_formatter("{x:,.10g}")


def _figure(points: list[Point], axis: str) -> Any:
    from matplotlib.figure import Figure

    panels: dict[str, dict[str, list[Point]]] = defaultdict(lambda: defaultdict(list))
    for point in points:
        panels[point.task][point.run].append(point)
    names = list(dict.fromkeys(point.run for point in points))
    across = min(MOST_ACROSS, len(panels))
    down = math.ceil(len(panels) / across)
    figure = Figure(figsize=(PANEL[0] * across, PANEL[1] * down), layout="constrained")
    handles = {}
    for place, lines in enumerate(panels.values(), 1):
        axes = figure.add_subplot(down, across, place)
        for name, own in lines.items():
            handles[name] = _draw_line(axes, own, names.index(name), as_band=len(names) <= MOST_BANDS)
        _label(axes, [point for own in lines.values() for point in own], axis)
    labels = [one_line(name.removesuffix(".jsonl"), 80) for name in names]
    room = 50 * across  # characters in a line
    columns = max(1, room // (max(map(len, labels)) + 8))
    said = qualifiers(points, axis)
    caption = textwrap.fill(one_line(f"Open markers: {some(said, 6)}", 2_000), room + 15) if said else None
    where = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "frameon": False, "handlelength": 3}
    figure.legend([handles[name] for name in names], labels, ncols=columns, title=caption, title_fontsize=6, **where)
    return figure


def plot(points: list[Point], axis: str, output: Path) -> None:
    suffix = output.suffix.lower()
    if suffix == ".csv":
        rows = [[getattr(point, name) for name in COLUMNS] for point in points]
        content = (formatted(COLUMNS, rows, "csv") + "\n").encode()
    else:
        import matplotlib

        image = io.BytesIO()
        with matplotlib.rc_context(_STYLE):
            _figure(points, axis).savefig(image, format=suffix[1:], dpi=200, bbox_inches="tight")
        content = image.getvalue()
    with whole_or_not_at_all(output) as draft:
        draft.write_bytes(content)
