"""`final-answer compare`: whether two runs can be told apart."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from custom_metrics.cli.output import formatted, note, print_json
from custom_metrics.messages import UsageError, counted
from custom_metrics.runs.breakdown import Breakdown, labelled
from custom_metrics.runs.collection import Collection
from custom_metrics.runs.measures import Difference, check_metric, difference
from custom_metrics.runs.notes import setup_differences
from custom_metrics.runs.results import Results
from custom_metrics.scoring.metrics import HIGHER_IS_BETTER
from custom_metrics.storage import whole_or_not_at_all
from custom_metrics.text import one_line


def _finding(metric: str, found: Difference) -> str:
    if found.estimate.low is None:
        return "One problem gives no interval, so the runs cannot be told apart."
    if not found.excludes_zero:
        return f"These {found.estimate.n:,} problems cannot tell the runs apart: the 95% interval includes 0."
    is_higher = found.estimate.mean > 0
    is_higher_better = HIGHER_IS_BETTER.get(metric, True)
    if is_higher_better is None:
        word = "higher" if is_higher else "lower"
    else:
        word = "better" if is_higher == is_higher_better else "worse"
    return f"B is {word} than A: the 95% interval excludes 0."


def _scope(a: Results, b: Results) -> str:
    sides = {"A": len(a.seeds), "B": len(b.seeds)}
    pooled = [f"{name}'s {seeds} training seeds" for name, seeds in sides.items() if seeds > 1]
    fixed = [name for name, seeds in sides.items() if seeds <= 1]
    if not pooled:
        return "This holds for these two checkpoints; another training seed may differ."
    if fixed:
        return f"It covers the problems and {pooled[0]}. {fixed[0]} has one, and another seed of {fixed[0]} may differ."
    return f"It covers the problems, {pooled[0]} and {pooled[1]}."


def _summary(metric: str, found: Difference) -> dict[str, Any]:
    gain, low, high, count = found.estimate
    wins, losses = found.wins, found.losses
    if HIGHER_IS_BETTER.get(metric) is False:
        wins, losses = losses, wins
    return {
        "problems": count,
        "score_a": found.a,
        "score_b": found.b,
        "difference": gain,
        "low": low,
        "high": high,
        "wins": wins,
        "losses": losses,
        "ties": count - wins - losses,
    }


def _verdict(a: Results, b: Results, metric: str, found: Difference) -> dict[str, Any]:
    if a.meaning_of(metric) != b.meaning_of(metric):
        words = "The runs are scored by different metrics, so neither can be called better."
        return {"told_apart": False, "verdict": words}
    return {"told_apart": found.excludes_zero, "verdict": f"{_finding(metric, found)} {_scope(a, b)}"}


def _comparisons(a: Results, b: Results, metric: str, by: Breakdown) -> Iterator[dict[str, Any]]:
    cells = defaultdict(list)
    for pair in a.paired_with(b):
        cells[pair[0].cell].append(pair)
    notes = [*setup_differences(a, b, ("A", "B"))]
    notes += [f"{name} {caveat}." for name, side in (("A", a), ("B", b)) for caveat in side.caveats()]
    if a.changed or b.changed:
        changed = counted(a.changed, "saved verdict")
        notes.append(f"Both are scored afresh, which changed {changed} in A and {b.changed:,} in B.")
    task = " / ".join(dict.fromkeys([a.task, b.task]))
    for cell, labels in labelled(cells).items():
        if found := difference(metric, cells[cell]):
            part = {"notes": list(notes), "metric": metric, "by": dict(zip(by.columns, labels, strict=True))}
            yield {"task": task} | _summary(metric, found) | _verdict(a, b, metric, found) | part


def _against(collection: Collection, run: int, metric: str, by: Breakdown) -> list[dict[str, Any]]:
    first, other = collection.runs[0], collection.runs[run]
    rows: list[dict[str, Any]] = []
    unpaired = []
    for benchmark in collection.benchmarks:
        a, b = benchmark.runs.get(0), benchmark.runs.get(run)
        found = list(_comparisons(a, b, metric, by)) if a and b else []
        rows += [{"a": first.label, "b": other.label} | row for row in found]
        if not found:
            unpaired += [f"{side.task} in {name}" for name, side in (("A", a), ("B", b)) if side]
    if not rows:
        raise UsageError(
            f"{first.label} and {other.label} share no problem whose {metric} is known. Compare runs on the same "
            "data; a plain table needs a column `question` or `id`."
        )
    if unpaired:
        rows[-1]["notes"].append(f"Not compared, for lack of shared problems with {metric}: {', '.join(unpaired)}.")
    rows[-1]["notes"] += [*first.notes, *other.notes]
    return rows


def _place(row: dict[str, Any]) -> list[str]:
    return [f"{column} {label}" for column, label in row["by"].items()]


def _print(row: dict[str, Any], notes: list[str]) -> None:
    title = ", ".join([row["task"], *_place(row)])
    if row["metric"] != "reward":
        title += f", {row['metric']}"
    span = "unknown" if row["low"] is None else f"{row['low']:+.4f} to {row['high']:+.4f}"
    print(f"{one_line(title)}, {row['problems']:,} paired problems")
    print(f"  A  {row['score_a']:.4f}  {one_line(row['a'])}\n  B  {row['score_b']:.4f}  {one_line(row['b'])}")
    print(f"  B - A = {row['difference']:+.4f}, 95% interval {span}")
    print(f"  B wins {row['wins']:,}, loses {row['losses']:,}, ties {row['ties']:,}\n  {row['verdict']}")
    print(*(f"  {note(said)}\n" for said in notes), sep="")


def compare(collection: Collection, metric: str, by: Breakdown, output: Path | None, *, as_json: bool) -> None:
    if len(collection.runs) < 2:
        raise UsageError(f"Found one run, {collection.runs[0].label}. Name at least two.")
    check_metric(metric, collection.benchmarks)
    rows = [row for run in range(1, len(collection.runs)) for row in _against(collection, run, metric, by)]
    if output:
        flat = [list((row | {"notes": " ".join(row["notes"]), "by": ", ".join(_place(row))}).values()) for row in rows]
        with whole_or_not_at_all(output) as draft:
            draft.write_text(formatted(list(rows[0]), flat, "csv") + "\n", encoding="utf-8")
    if as_json:
        print_json({"comparisons": rows})
        return
    for _, of_one_task in itertools.groupby(rows, key=lambda row: (row["b"], row["task"])):
        *others, last = of_one_task
        for row in others:
            _print(row, notes=[])
        _print(last, last["notes"])
    if len(rows) > 1:
        print("Each interval stands alone: among many, about one in twenty excludes 0 by chance.")
