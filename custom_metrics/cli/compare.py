"""`final-answer compare`: whether two runs can be told apart."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from custom_metrics.cli.output import formatted, note, print_json
from custom_metrics.data.storage import whole_or_not_at_all
from custom_metrics.messages import UsageError, counted
from custom_metrics.runs.breakdown import divided
from custom_metrics.runs.collection import Collection
from custom_metrics.runs.estimates import Difference, difference
from custom_metrics.runs.facts import Facts
from custom_metrics.runs.grid import check_metric
from custom_metrics.runs.notes import differences
from custom_metrics.text import one_line


def _finding(found: Difference, is_higher_better: bool | None) -> str:
    if found.estimate.low is None:
        return "One problem gives no interval, so the runs cannot be told apart."
    if not found.excludes_zero:
        return f"These {found.estimate.n:,} problems cannot tell the runs apart: the 95% interval includes 0."
    is_higher = found.estimate.mean > 0
    if is_higher_better is None:
        word = "higher" if is_higher else "lower"
    else:
        word = "better" if is_higher == is_higher_better else "worse"
    return f"B is {word} than A: the 95% interval excludes 0."


def _scope(a: Facts, b: Facts) -> str:
    sides = {"A": len(a.seeds), "B": len(b.seeds)}
    pooled = [f"{name}'s {seeds} training seeds" for name, seeds in sides.items() if seeds > 1]
    fixed = [name for name, seeds in sides.items() if seeds <= 1]
    if not pooled:
        return "This holds for these two checkpoints; another training seed may differ."
    if fixed:
        return f"It covers the problems and {pooled[0]}. {fixed[0]} has one, and another seed of {fixed[0]} may differ."
    return f"It covers the problems, {pooled[0]} and {pooled[1]}."


def _summary(found: Difference, is_higher_better: bool | None) -> dict[str, Any]:
    gain, low, high, count = found.estimate
    wins, losses = found.wins, found.losses
    if is_higher_better is False:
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


def _verdict(a: Facts, b: Facts, metric: str, found: Difference, is_higher_better: bool | None) -> dict[str, Any]:
    if a.meaning_of(metric) != b.meaning_of(metric):
        words = "The runs are scored by different metrics, so neither can be called better."
        return {"told_apart": False, "verdict": words}
    return {"told_apart": found.excludes_zero, "verdict": f"{_finding(found, is_higher_better)} {_scope(a, b)}"}


def _notes(collection: Collection, benchmark: str, run: int, metric: str) -> list[str]:
    a, b = collection.benchmarks[benchmark][0], collection.benchmarks[benchmark][run]
    of_a = a.all_notes(collection.rows[benchmark, 0], metric)
    of_b = b.all_notes(collection.rows[benchmark, run], metric)
    notes = list(filter(None, [differences(collection, benchmark, {0: "A", run: "B"})]))
    notes += [said for said in of_a if said in of_b]
    for name, own, others in (("A", of_a, of_b), ("B", of_b, of_a)):
        if only_here := [said for said in own if said not in others]:
            notes.append(f"{name}: {' '.join(only_here)}")
    in_a, in_b = (side.counts["up"] + side.counts["down"] for side in (a, b))
    if in_a or in_b:
        notes.append(f"Both are scored afresh, which changed {counted(in_a, 'saved verdict')} in A and {in_b:,} in B.")
    return notes


def _comparisons(
    collection: Collection, benchmark: str, run: int, metric: str, by: list[str]
) -> Iterator[dict[str, Any]]:
    runs = collection.benchmarks[benchmark]
    if 0 not in runs or run not in runs:
        return
    a, b, direction = runs[0], runs[run], collection.higher_is_better(benchmark, metric)
    first, other = collection.rows[benchmark, 0], collection.rows[benchmark, run]
    task = " / ".join(dict.fromkeys([a.task, b.task]))
    notes = _notes(collection, benchmark, run, metric)
    for labels, rows in divided(first[first.problem.isin(other.problem)], by):
        if found := difference(metric, [(rows, other)]):
            part = {"notes": list(notes), "metric": metric, "by": dict(zip(by, labels, strict=True))}
            yield {"task": task} | _summary(found, direction) | _verdict(a, b, metric, found, direction) | part


def _against(collection: Collection, run: int, metrics: list[str], by: list[str]) -> list[dict[str, Any]]:
    first, other = collection.runs[0], collection.runs[run]
    rows: list[dict[str, Any]] = []
    unpaired = []
    for benchmark, runs in collection.benchmarks.items():
        for metric in metrics:
            found = list(_comparisons(collection, benchmark, run, metric, by))
            rows += [{"a": first.label, "b": other.label} | row for row in found]
            if not found and not runs.keys().isdisjoint([0, run]):
                unpaired.append(f"{metric} on {benchmark}")
    if not rows:
        raise UsageError(
            f"{first.label} and {other.label} share no task whose {' or '.join(metrics)} is known. Problems pair "
            "if they agree in their gold answer, and in the column `question` or, without one, `id`. "
            + " ".join(collection.remarks)
        )
    if unpaired:
        rows[-1]["notes"].append(f"Not compared, since the two runs do not both have it: {', '.join(unpaired)}.")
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


def compare(collection: Collection, metrics: list[str], by: list[str], output: Path | None, *, as_json: bool) -> None:
    if len(collection.runs) < 2:
        raise UsageError(f"Found one run, {collection.runs[0].label}. Name at least two.")
    for metric in metrics:
        check_metric(metric, collection)
    rows = [row for run in range(1, len(collection.runs)) for row in _against(collection, run, metrics, by)]
    rows[-1]["notes"] += collection.remarks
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
            _print(row, [said for said in row["notes"] if said not in last["notes"]])
        _print(last, last["notes"])
    if len(rows) > 1:
        print("Each interval stands alone: among many, about one in twenty excludes 0 by chance.")
