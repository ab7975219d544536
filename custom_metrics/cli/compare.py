"""`final-answer compare`: whether two runs can be told apart."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from custom_metrics.cli import stats
from custom_metrics.cli.entries import Entry, digest
from custom_metrics.cli.output import one_line, print_json
from custom_metrics.cli.runs import Rescorer, Run
from custom_metrics.messages import UsageError
from custom_metrics.scoring.scorer import Scored
from custom_metrics.storage import whole_or_not_at_all


@dataclass
class Benchmark:
    """A task or group within one run. A problem that stands twice is one problem with more draws."""

    rewards: dict[bytes, list[float]] = field(default_factory=lambda: defaultdict(list))
    prompts: dict[bytes, str | None] = field(default_factory=dict)
    golds: dict[bytes, bytes] = field(default_factory=dict)
    settings: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    changed: int = 0

    def add(self, key: bytes, entry: Entry, result: Scored) -> None:
        _, gold, choices = entry.attempt.problem
        self.rewards[key] += [reading.reward for reading in result.readings]
        self.prompts[key] = entry.facts.get("prompt")
        self.golds[key] = digest(choices[ascii_uppercase.index(gold[0])] or gold if choices else gold)
        facts = {f"option {name}": value for name, value in entry.attempt.options.items()} | entry.facts
        for name, value in facts.items():
            if name != "prompt":
                self.settings[name].add(repr(sorted(value.items()) if isinstance(value, dict) else value))
        self.changed += len(entry.changes(result))


def _load(run: Run, rescorer: Rescorer) -> dict[str, Benchmark]:
    benchmarks: dict[str, Benchmark] = defaultdict(Benchmark)
    for entry, result in rescorer.scored(run):
        if not (key := entry.content_key()):
            raise UsageError(f"{run.label} has no question to pair its rows by. Add a column `question` or `id`.")
        benchmarks[entry.benchmark].add(key, entry, result)
    return dict(benchmarks)


def _notes(a: Benchmark, b: Benchmark, shared: list[bytes]) -> Iterator[str]:
    only_a, only_b = len(a.rewards) - len(shared), len(b.rewards) - len(shared)
    if only_a or only_b:
        yield f"The problems differ: {only_a:,} are only in A and {only_b:,} only in B. They are left out."
    if golds := sum(a.golds[key] != b.golds[key] for key in shared):
        yield f"The gold answer differs on {golds:,} problem(s)."
    if prompts := sum(bool(a.prompts[key] and b.prompts[key]) and a.prompts[key] != b.prompts[key] for key in shared):
        yield f"The prompt differs on {prompts:,} problem(s). Another chat template also does this."
    for name in a.settings:
        if name in b.settings and a.settings[name] != b.settings[name]:
            first, second = (one_line(" and ".join(sorted(side.settings[name])), 120) for side in (a, b))
            yield f"The runs differ in the {name}: {first} in A, {second} in B."
    if a.changed or b.changed:
        yield f"Both are scored afresh, which changed {a.changed:,} saved verdict(s) in A and {b.changed:,} in B."


def _comparison(a: Benchmark, b: Benchmark) -> dict[str, Any]:
    shared = [key for key in a.rewards if key in b.rewards]
    first, second = ([stats.mean(side.rewards[key]) for key in shared] for side in (a, b))
    differences = [round(y - x, 12) for x, y in zip(first, second, strict=True)]
    estimate = stats.paired_interval(differences)
    apart = estimate.low > 0 or estimate.high < 0
    if apart:
        verdict = f"B is {'better' if estimate.low > 0 else 'worse'} than A: the 95% interval excludes 0."
    else:
        verdict = f"These {len(shared):,} problem(s) cannot tell the runs apart: the 95% interval includes 0."
    return {
        "problems": len(shared),
        "score_a": stats.mean(first),
        "score_b": stats.mean(second),
        "difference": estimate.mean,
        "low": estimate.low,
        "high": estimate.high,
        "wins": sum(d > 0 for d in differences),
        "losses": sum(d < 0 for d in differences),
        "ties": differences.count(0),
        "told_apart": apart,
        "verdict": verdict,
        "notes": list(_notes(a, b, shared)),
    }


def _against(base: dict[str, Benchmark], other: dict[str, Benchmark]) -> list[dict[str, Any]]:
    """Tasks pair by name or, failing that, by the problems that they share."""
    results: list[dict[str, Any]] = []
    unpaired = [f"{name} in B" for name in other]
    for name, a in base.items():
        overlaps = {n: len(a.rewards.keys() & b.rewards.keys()) for n, b in other.items() if n == name or n not in base}
        partner = name if overlaps.get(name) else max(overlaps, key=overlaps.__getitem__, default=name)
        if overlaps.get(partner):
            unpaired = [entry for entry in unpaired if entry != f"{partner} in B"]
            results.append(
                {"task": name if name == partner else f"{name} / {partner}"} | _comparison(a, other[partner])
            )
        else:
            unpaired.append(f"{name} in A")
    if results and unpaired:
        results[-1]["notes"].append(f"Not compared, for lack of shared problems: {', '.join(unpaired)}.")
    return results


def _print(row: dict[str, Any]) -> None:
    print(f"{one_line(row['task'])}, {row['problems']:,} paired problems")
    print(f"  A  {row['score_a']:.4f}  {one_line(row['a'])}\n  B  {row['score_b']:.4f}  {one_line(row['b'])}")
    print(f"  B - A = {row['difference']:+.4f}, 95% interval {row['low']:+.4f} to {row['high']:+.4f}")
    print(f"  B wins {row['wins']:,}, loses {row['losses']:,}, ties {row['ties']:,}\n  {row['verdict']}")
    print(*(f"  Note: {one_line(note)}\n" for note in row["notes"]), sep="")


def compare(runs: list[Run], rescorer: Rescorer, output: Path | None, *, as_json: bool) -> None:
    if len(runs) < 2:
        raise UsageError(f"Found one run, {runs[0].label}. Name at least two.")
    base, rows = _load(runs[0], rescorer), []
    for run in runs[1:]:
        if not (results := _against(base, _load(run, rescorer))):
            raise UsageError(f"{runs[0].label} and {run.label} share no problem. Compare runs on the same data.")
        rows += [{"a": runs[0].label, "b": run.label} | result for result in results]
    if output:
        with whole_or_not_at_all(output) as draft, draft.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(row | {"notes": " ".join(row["notes"])} for row in rows)
    if as_json:
        print_json({"comparisons": rows})
        return
    for row in rows:
        _print(row)
    if len(rows) > 1:
        print("Each interval stands alone: among many, about one in twenty excludes 0 by chance.")
