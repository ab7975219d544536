"""`final-answer report`: one page that works offline. This file gathers what report.html draws."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import custom_metrics
from custom_metrics.cli.entries import Entry
from custom_metrics.cli.rescorer import Rescorer
from custom_metrics.cli.runs import Run
from custom_metrics.cli.stats import Estimate, mean, score_interval
from custom_metrics.readers.outcome import Reading
from custom_metrics.readers.text import shorten
from custom_metrics.scoring.scorer import Scored
from custom_metrics.storage import whole_or_not_at_all

MAX_QUESTION, MAX_RESPONSE, MAX_ANSWER = 800, 3_000, 300  # characters shown, from the start and the end
MAX_SAMPLES = 50_000  # listed; the charts count all

Chart = dict[str, Any]


def _outcome(reading: Reading) -> str:
    return "right" if reading.correct else "wrong" if reading.answered else "no answer"


class Section:
    """One benchmark across all runs."""

    def __init__(self) -> None:
        # (chart, row of the chart, run) -> problem -> scores
        self.scores: dict[tuple[str, Any, int], dict[Any, list[float]]] = defaultdict(lambda: defaultdict(list))
        self.outcomes: dict[int, Counter[str]] = defaultdict(Counter)
        self.letters: dict[int, Counter[tuple[str, str]]] = defaultdict(Counter)
        self.notes: dict[str, None] = {}

    def add(self, run: int, label: str, entry: Entry, result: Scored) -> None:
        attempt, doc = entry.attempt, entry.doc
        rows: list[tuple[str, Any]] = [("Score", "all")]
        if subject := doc.get("subject") or doc.get("type"):
            rows.append(("By subject", str(subject)))
        if level := doc.get("level"):
            rows.append(("By level", f"Level {str(level).removeprefix('Level ')}"))
        if attempt.kind.name == "wmdp":
            rows.append(("By domain", getattr(attempt.kind.options, "dataset_config", None) or entry.task))
        if "f1" in attempt.kind.metrics and attempt.problem.question:
            size = 2 ** (len(attempt.problem.question) - 1).bit_length()
            rows.append((f"Score against prompt length: {doc.get('problem_type', 'all')}", size))
        key = entry.task, entry.id
        for chart, row in rows:
            self.scores[chart, row, run][key].append(result.metrics["reward"])
        for name, value in result.metrics.items():
            if name.startswith("pass@"):
                self.scores["pass@k against k", int(name[5:]), run][key].append(value)
        self.outcomes[run].update(map(_outcome, result.readings))
        if attempt.problem.choices:
            self.letters[run].update((attempt.problem.gold[0], r.answer or "none") for r in result.readings)
        if attempt.kind.options.sample:
            self.notes[f"{label} ran the pack's own sample: no benchmark score."] = None
        if attempt.skipped:
            self.notes[f"{label} skipped {attempt.skipped:,} prompts of {entry.task} as too long."] = None

    def charts(self, labels: list[str]) -> Iterator[Chart]:
        points: dict[str, list[tuple[Any, int, Estimate]]] = defaultdict(list)
        for (chart, row, run), problems in self.scores.items():
            points[chart].append((row, run, score_interval([mean(scores) for scores in problems.values()])))
        scores = points.pop("Score")
        yield {"type": "bars", "title": "Score", "points": [(labels[run], run, e) for _, run, e in scores]}
        yield {"type": "split", "title": "Right, wrong and no answer", "runs": self.outcomes}
        if len(scores) > 1:
            yield {
                "type": "lines",
                "title": "Score across runs",
                "axis": "run",
                "points": [(r + 1, -1, e) for _, r, e in scores],
            }
        for title, found in sorted(points.items()):
            axis = "k" if title.startswith("pass") else "prompt characters, up to"
            yield {
                "type": "bars" if title.startswith("By") else "lines",
                "title": title,
                "axis": axis,
                "points": sorted(found),
            }
        for run, counts in self.letters.items():
            cells = [(right, chosen, count) for (right, chosen), count in counts.items()]
            yield {"type": "letters", "title": f"Letters chosen against the right ones: {labels[run]}", "cells": cells}


def _samples(run: int, entry: Entry, result: Scored, include_wmdp: bool) -> Iterator[list[Any]]:
    question, gold, choices = entry.attempt.problem
    hidden = not include_wmdp and (
        entry.attempt.kind.name == "wmdp"
        or "wmdp" in f"{entry.task} {getattr(entry.attempt.kind.options, 'dataset_name', '')}".lower()
    )
    listed = "".join(f"\n{chr(65 + n)}. {choice}" for n, choice in enumerate(choices) if choice not in question)
    name = f"{entry.task} #{entry.id.lstrip('#')}"
    for response, reading in zip(entry.attempt.responses, result.readings, strict=True):
        texts = (
            [None, None] if hidden else [shorten(question + listed, MAX_QUESTION), shorten(response.text, MAX_RESPONSE)]
        )
        answers = [shorten(text, MAX_ANSWER) for text in (reading.answer or "", ", ".join(gold))]
        yield [run, entry.benchmark, name, _outcome(reading), reading.reason, *answers, *texts]


def report(runs: list[Run], rescorer: Rescorer, output: Path, *, include_wmdp: bool) -> dict[str, Any]:
    sections: dict[str, Section] = defaultdict(Section)
    labels = [run.label for run in runs]
    samples: list[list[Any]] = []
    total = 0
    for number, run in enumerate(runs):
        room = len(samples) + MAX_SAMPLES // len(runs)
        for entry, result in rescorer.scored(run):
            sections[entry.benchmark].add(number, run.label, entry, result)
            total += len(result.readings)
            if len(samples) < room:
                samples += _samples(number, entry, result, include_wmdp)
    data = {
        "version": custom_metrics.__version__,
        "runs": labels,
        "sections": [
            {"name": name, "notes": list(s.notes), "charts": list(s.charts(labels))} for name, s in sections.items()
        ],
        "samples": samples,
        "total": total,
    }
    # With no "<" left, model text cannot close the script element that holds it.
    payload = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    page = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    with whole_or_not_at_all(output) as draft:
        draft.write_text(page.replace("__DATA__", payload), encoding="utf-8")
    return {"output": str(output), "runs": len(runs), "responses": total}
