"""`final-answer rescore`: the old score, the new one, and what changed."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from custom_metrics.cli.output import formatted, print_json
from custom_metrics.messages import log
from custom_metrics.runs.entries import Entry
from custom_metrics.runs.finding import Run
from custom_metrics.runs.rescorer import Rescorer
from custom_metrics.runs.tally import Tally, metrics_of, old_score
from custom_metrics.scoring.scorer import Scored
from custom_metrics.storage import whole_or_not_at_all
from custom_metrics.text import one_line, shorten


class _Change(NamedTuple):
    verdict: dict[str, Any]
    shown_gold: str


def _summary(run: Run, task: str, tallies: list[Tally]) -> dict[str, Any]:
    metrics, left_out = metrics_of(tallies)
    for name in left_out:
        if "@" in name:
            log.warning(
                f"{run.name}, {task}: {name} is left out, because the problems have unequal numbers of rollouts."
            )
    needs_closer = max(tally.needs_closer for tally in tallies)
    if needs_closer:
        log.warning(f"{run.name}, {task}: the model {needs_closer.caveat}.")
    counts = sum((tally.counts for tally in tallies), Counter[str]())
    has_old = any(tally.old for tally in tallies)
    return {
        "run": run.label,
        "task": task,
        "problems": sum(tally.problems for tally in tallies),
        "responses": counts["responses"],
        "old": old_score(tallies),
        "new": metrics["reward"],
        "up": counts["up"] if has_old else None,
        "down": counts["down"] if has_old else None,
        "metrics": metrics,
        "needs_closer": needs_closer.name.lower(),
    }


def _verdicts(run: Run, entry: Entry, result: Scored) -> Iterator[dict[str, Any]]:
    for draw, reading in enumerate(result.readings):
        place = {"run": run.label, "task": entry.task, "id": entry.id, "draw": draw}
        scores = {"old": entry.old[draw] if entry.old else None, "new": reading.reward}
        gold = entry.attempt.kind.for_draw(entry.attempt.problem, draw).gold
        yield place | scores | {"gold": gold, "answer": reading.answer, "reason": reading.reason}


def _print_changes(changes: list[_Change]) -> None:
    header = ("task", "id", "rollout", "old", "new", "gold", "answer", "reason")
    rows = []
    for verdict, shown_gold in changes:
        cells = verdict | {"rollout": verdict["draw"], "gold": shown_gold}
        rows.append([cells[name] for name in header])
    print(formatted(header, rows))


def _print(summaries: list[dict[str, Any]], changes: list[_Change]) -> None:
    shown = ("task", "problems", "old", "new", "up", "down")
    for label in dict.fromkeys(summary["run"] for summary in summaries):
        print(one_line(label))
        rows = [summary for summary in summaries if summary["run"] == label]
        print(formatted(shown, [[row[name] for name in shown] for row in rows]))
        for row in rows:
            others = {n: v for n, v in row["metrics"].items() if n != "reward" and not n.endswith("_stderr")}
            print(
                f"  {one_line(row['task'])}:",
                ", ".join(f"{n} {'unknown' if v is None else round(v, 4)}" for n, v in others.items()),
            )
        print()
    if changes:
        _print_changes(changes)


@contextmanager
def _verdict_file(output: Path | None) -> Iterator[TextIO | None]:
    if not output:
        yield None
        return
    with whole_or_not_at_all(output) as draft, draft.open("w") as file:
        yield file


def _changed_verdicts(run: Run, entry: Entry, result: Scored) -> Iterator[_Change]:
    changed = entry.changes(result)
    kind = entry.attempt.kind
    for verdict in _verdicts(run, entry, result):
        if verdict["draw"] in changed:
            gold = kind.shown_gold(kind.for_draw(entry.attempt.problem, verdict["draw"]))
            answer = verdict["answer"] and shorten(verdict["answer"], 200)
            yield _Change(verdict | {"answer": answer}, gold)


def _summaries(run: Run, tallies: dict[str, Tally]) -> list[dict[str, Any]]:
    """One for each task, and one for each group of several."""
    summaries = [_summary(run, task, [tally]) for task, tally in tallies.items()]
    for group in dict.fromkeys(tally.group for tally in tallies.values()):
        members = [tally for tally in tallies.values() if tally.group == group]
        if group and len(members) > 1:
            summaries.append(_summary(run, group, members))
    return summaries


def rescore(runs: list[Run], rescorer: Rescorer, output: Path | None, *, list_changes: bool, as_json: bool) -> None:
    summaries: list[dict[str, Any]] = []
    changes: list[_Change] = []
    with _verdict_file(output) as file:
        for run in runs:
            tallies: dict[str, Tally] = {}
            for entry, result in rescorer.scored(run):
                if entry.task not in tallies:
                    tallies[entry.task] = Tally(entry.group)
                tallies[entry.task].add(entry, result)
                if file:
                    file.writelines(json.dumps(verdict) + "\n" for verdict in _verdicts(run, entry, result))
                if list_changes:
                    changes += _changed_verdicts(run, entry, result)
            summaries += _summaries(run, tallies)
            for said in run.notes:
                log.warning(said)
        rescorer.check_any_scored()
    lacks_boxes = any(each["task"] == "math" and each["metrics"]["answered"] < 0.5 for each in summaries)
    if lacks_boxes and not rescorer.metadata:
        log.warning("""Most responses have no box. --metadata '{"require_box": false}' also reads "the answer is".""")
    if not as_json:
        _print(summaries, changes)
    elif list_changes:
        print_json({"results": summaries, "changes": [change.verdict for change in changes]})
    else:
        print_json({"results": summaries})
