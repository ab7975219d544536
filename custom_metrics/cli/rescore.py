"""`final-answer rescore`: the old score, the new one, and what changed."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas

from custom_metrics.cli.output import formatted, note, print_json
from custom_metrics.data.columns import Row
from custom_metrics.data.storage import JsonLines, whole_or_not_at_all
from custom_metrics.messages import UsageError, some
from custom_metrics.runs import stats
from custom_metrics.runs.estimates import per_problem
from custom_metrics.runs.facts import Facts, joined
from custom_metrics.runs.finishing import changes
from custom_metrics.runs.reading import Saved
from custom_metrics.runs.rows import shown_texts
from custom_metrics.scoring.metrics import SPECIAL_AGGREGATIONS, of_group, of_task, rollouts_in
from custom_metrics.text import one_line, shorten


def _metrics(facts: Facts, members: list[pandas.DataFrame]) -> dict[str, float | None]:
    """A task's or group's metrics with their standard errors, as a live run gives them."""
    names = [name for name in facts.metrics if name != "skipped"]
    values = [{name: [value for [value] in per_problem(name, rows).values()] for name in names} for rows in members]
    # Where problems have unequal numbers of rollouts, pass@8 may be known for only some.
    known = [name for name in names if name in SPECIAL_AGGREGATIONS or not any(None in own[name] for own in values)]
    of_members = [{name: of_task(name, own[name]) for name in known} for own in values]
    sizes = [len(own["reward"]) for own in values]
    metrics: dict[str, float | None] = {}
    for name in known:
        value = of_group(name, of_members, sizes) if len(members) > 1 else of_members[0][name]
        metrics[name] = None if math.isnan(value) else value
        if name not in SPECIAL_AGGREGATIONS:
            metrics[f"{name}_stderr"] = stats.standard_error([own[name] for own in values])
    if "skipped" in facts.metrics:
        metrics["skipped"] = facts.counts["skipped"]
    return metrics


def _summary(label: str, facts: Facts, members: list[pandas.DataFrame]) -> dict[str, Any]:
    """The old and new scores of a task or a group."""
    rows = pandas.concat(members)
    olds = rows.groupby(["task", "problem"]).old
    is_saved = olds.count() == olds.size()
    metrics = _metrics(facts, members)
    notes = facts.all_notes(rows)
    if left_out := [name for name in facts.metrics if rollouts_in(name) and name not in metrics]:
        notes.append(f"The problems have unequal numbers of rollouts, so there is no {some(left_out)}.")
    return {
        "run": label,
        "task": facts.task,
        "problems": len(is_saved),
        "responses": facts.counts["responses"],
        "old": stats.mean(olds.mean().tolist()) if is_saved.all() else None,
        "new": metrics["reward"],
        "up": facts.counts["up"] if is_saved.any() else None,
        "down": facts.counts["down"] if is_saved.any() else None,
        "metrics": metrics,
        "needs_closer": facts.needs_closer.name.lower(),
        "notes": notes,
    }


def _summaries(saved: Saved, graded: pandas.DataFrame) -> Iterator[dict[str, Any]]:
    """In each run, one for each task, and then one for each group of several."""
    tables = dict(iter(graded.groupby("task")))
    for place, run in enumerate(saved.runs):
        groups = defaultdict(list)
        for number, facts in saved.tasks_of(place).items():
            *group_titles, title = facts.titles()
            for group in group_titles:
                groups[group].append(number)
            if number in tables:
                yield _summary(run.label, joined([facts], title), [tables[number]])
        for title, numbers in groups.items():
            members = [tables[number] for number in numbers if number in tables]
            if len(members) > 1:
                yield _summary(run.label, joined([saved.tasks[number] for number in numbers], title), members)


def _verdicts(saved: Saved, rows: pandas.DataFrame, texts: JsonLines) -> Iterator[tuple[Row, Row]]:
    """Each row as it is written out, and its texts."""
    columns = ("task", "id", "draw", "old", "score.reward", "answer", "reason", "text")
    for task, shown_id, draw, old, new, answer, reason, place in zip(*(rows[name] for name in columns), strict=True):
        facts, own = saved.tasks[task], texts[place]
        verdict = {"run": saved.runs[facts.run].label, "task": facts.titles()[-1], "id": shown_id, "draw": draw}
        verdict |= {"old": None if math.isnan(old) else old, "new": new, "gold": own["golds"]}
        yield verdict | {"answer": answer, "reason": reason}, shown_texts(own)


def _print(summaries: list[dict[str, Any]]) -> None:
    shown = ("task", "problems", "old", "new", "up", "down")
    for label in dict.fromkeys(summary["run"] for summary in summaries):
        print(one_line(label))
        rows = [summary for summary in summaries if summary["run"] == label]
        print(formatted(shown, [[row[name] for name in shown] for row in rows]))
        for row in rows:
            others = {n: v for n, v in row["metrics"].items() if n != "reward" and not n.endswith("_stderr")}
            values = ", ".join(f"{n} {'unknown' if v is None else round(v, 4)}" for n, v in others.items())
            print(f"  {one_line(row['task'])}: {values}")
        for said in dict.fromkeys(said for row in rows for said in row["notes"]):
            tasks = [row["task"] for row in rows if said in row["notes"]]
            print(note(said if len(tasks) == len(rows) else f"{some(tasks)}: {said}"))
        print()


def rescore(saved: Saved, texts: JsonLines, output: Path | None, *, list_changes: bool, as_json: bool) -> None:
    graded, notes = saved.responses[saved.responses.kind.notna()], list(saved.remarks)
    for place, run in enumerate(saved.runs):
        logged = [facts.titles()[0] for facts in saved.tasks_of(place).values() if facts.headline and not facts.kind]
        if logged:
            notes.append(
                f"{run.label}: cannot score {some(list(dict.fromkeys(logged)))} again. `table` shows the logged scores."
            )
    if graded.empty:
        raise UsageError(f"{' '.join(notes)} For maths, letters or nodes, say so with --kind.")
    summaries = list(_summaries(saved, graded))
    if output:
        with whole_or_not_at_all(output) as draft, draft.open("w") as file:
            file.writelines(json.dumps(verdict | own) + "\n" for verdict, own in _verdicts(saved, graded, texts))
    changed = graded[changes(graded) != 0] if list_changes else graded[:0]
    listed = [verdict for verdict, _ in _verdicts(saved, changed, texts)] if len(changed) else []
    for verdict in listed:
        verdict["answer"] = verdict["answer"] and shorten(verdict["answer"], 200)
    if as_json:
        print_json({"results": summaries, "notes": notes} | ({"changes": listed} if list_changes else {}))
        return
    _print(summaries)
    for said in notes:
        print(note(said))
    if listed:
        header = ("task", "id", "rollout", "old", "new", "gold", "answer", "reason")
        cells = [row | {"rollout": row["draw"], "gold": gold} for row, gold in zip(listed, changed.gold, strict=True)]
        print(formatted(header, [[row[name] for name in header] for row in cells]))
