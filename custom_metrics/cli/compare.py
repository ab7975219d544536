"""`final-answer compare`: whether two runs can be told apart."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from custom_metrics.cli.output import formatted, note, print_json
from custom_metrics.messages import UsageError
from custom_metrics.runs.breakdown import Breakdown, labelled
from custom_metrics.runs.finding import Run
from custom_metrics.runs.measures import Difference, check_metric, difference
from custom_metrics.runs.pairing import Benchmark, collect, differences
from custom_metrics.runs.rescorer import Rescorer
from custom_metrics.runs.results import Results
from custom_metrics.scoring.metrics import HIGHER_IS_BETTER
from custom_metrics.storage import whole_or_not_at_all
from custom_metrics.text import one_line


def _summary(metric: str, found: Difference) -> dict[str, Any]:
    gain, low, high, count = found.estimate
    better = HIGHER_IS_BETTER.get(metric, True)
    word = ("lower", "higher")[gain > 0] if better is None else ("worse", "better")[(gain > 0) == better]
    wins, losses = (found.losses, found.wins) if better is False else (found.wins, found.losses)
    verdict = f"These {count:,} problem(s) cannot tell the runs apart: the 95% interval includes 0."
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
        "told_apart": found.is_real,
        "verdict": f"B is {word} than A: the 95% interval excludes 0." if found.is_real else verdict,
    }


def _comparisons(a: Results, b: Results, metric: str, by: Breakdown) -> Iterator[dict[str, Any]]:
    cells, other = defaultdict(list), b.by_number()
    for number, problem in a.by_number().items():
        if number in other:
            cells[problem.cell].append((problem, other[number]))
    notes = [*differences(a, b, ("A", "B"))]
    notes += [f"{name} {caveat}." for name, side in (("A", a), ("B", b)) for caveat in side.caveats()]
    if a.changed or b.changed:
        notes += [f"Both are scored afresh, which changed {a.changed:,} saved verdict(s) in A and {b.changed:,} in B."]
    task = " / ".join(dict.fromkeys([a.task, b.task]))
    for cell, labels in labelled(cells).items():
        if found := difference(metric, cells[cell]):
            part = {"metric": metric, "by": dict(zip(by.columns, labels, strict=True))}
            yield {"task": task} | _summary(metric, found) | {"notes": list(notes)} | part


def _against(
    benchmarks: list[Benchmark], runs: list[Run], run: int, metric: str, by: Breakdown
) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    unpaired = []
    for benchmark in benchmarks:
        a, b = benchmark.runs.get(0), benchmark.runs.get(run)
        found = list(_comparisons(a, b, metric, by)) if a and b else []
        rows += [{"a": runs[0].label, "b": runs[run].label} | row for row in found]
        unpaired += [f"{side.task} in {name}" for name, side in (("A", a), ("B", b)) if side and not found]
    if not rows:
        raise UsageError(
            f"{runs[0].label} and {runs[run].label} share no problem whose {metric} is known. Compare runs on the same "
            "data; a plain table needs a column `question` or `id`."
        )
    if unpaired:
        rows[-1]["notes"].append(f"Not compared, for lack of shared problems with {metric}: {', '.join(unpaired)}.")
    return rows


def _place(row: dict[str, Any]) -> list[str]:
    return [f"{column} {label}" for column, label in row["by"].items()]


def _print(row: dict[str, Any], notes: list[str]) -> None:
    title = ", ".join([row["task"], *_place(row), *[row["metric"]] * (row["metric"] != "reward")])
    span = "unknown" if row["low"] is None else f"{row['low']:+.4f} to {row['high']:+.4f}"
    print(f"{one_line(title)}, {row['problems']:,} paired problems")
    print(f"  A  {row['score_a']:.4f}  {one_line(row['a'])}\n  B  {row['score_b']:.4f}  {one_line(row['b'])}")
    print(f"  B - A = {row['difference']:+.4f}, 95% interval {span}")
    print(f"  B wins {row['wins']:,}, loses {row['losses']:,}, ties {row['ties']:,}\n  {row['verdict']}")
    print(*(f"  {note(said)}\n" for said in notes), sep="")


def compare(
    runs: list[Run], rescorer: Rescorer, metric: str, by: Breakdown, output: Path | None, *, as_json: bool
) -> None:
    if len(runs) < 2:
        raise UsageError(f"Found one run, {runs[0].label}. Name at least two.")
    if metric == "skipped":
        raise UsageError("A skipped prompt leaves no row to pair. Use `final-answer table --metric skipped`.")
    benchmarks = collect(runs, rescorer, by)
    check_metric(metric, benchmarks)
    rows = [row for run in range(1, len(runs)) for row in _against(benchmarks, runs, run, metric, by)]
    if output:
        flat = [list((row | {"notes": " ".join(row["notes"]), "by": ", ".join(_place(row))}).values()) for row in rows]
        with whole_or_not_at_all(output) as draft:
            draft.write_text(formatted(list(rows[0]), flat, "csv") + "\n", encoding="utf-8")
    if as_json:
        print_json({"comparisons": rows})
        return
    for row, after in zip(rows, [*rows[1:], {}], strict=True):  # a task's notes follow its last cell
        _print(row, [] if (row["b"], row["task"]) == (after.get("b"), after.get("task")) else row["notes"])
    if len(rows) > 1:
        print("Each interval stands alone: among many, about one in twenty excludes 0 by chance.")
