"""`final-answer rescore`: the old score, the new one, and what changed."""

import json
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from custom_metrics.cli.output import formatted, note, print_json
from custom_metrics.data.columns import Row
from custom_metrics.data.storage import whole_or_not_at_all
from custom_metrics.messages import UsageError, some
from custom_metrics.runs import stats
from custom_metrics.runs.entries import Entry
from custom_metrics.runs.finding import Run
from custom_metrics.runs.frame import texts_of
from custom_metrics.runs.merging import SavedTask
from custom_metrics.runs.rescorer import Rescorer
from custom_metrics.runs.scores import Scores, changes, rollouts_in
from custom_metrics.scoring.metrics import SPECIAL_AGGREGATIONS, of_group, of_task
from custom_metrics.scoring.scorer import Scored
from custom_metrics.text import one_line, shorten


class _Summed(NamedTuple):
    """A task or a group."""

    whole: Scores
    members: list[Scores]
    metric_names: dict[str, None]


def _metrics(members: list[Scores], names: Iterable[str]) -> dict[str, float | None]:
    """With their standard errors, as a live run gives them for a task or a group."""
    values = [
        {name: [problem.seeds[0].value(name) for problem in scores.problems.values()] for name in names}
        for scores in members
    ]
    # Where problems have unequal numbers of rollouts, pass@8 may be known for only some.
    known = [name for name in names if name in SPECIAL_AGGREGATIONS or not any(None in own[name] for own in values)]
    of_members = [{name: of_task(name, own[name]) for name in known if name != "skipped"} for own in values]
    metrics: dict[str, float | None] = {}
    for name in known:
        if name == "skipped":
            metrics[name] = sum(scores.counts["skipped"] for scores in members)
            continue
        sizes = [len(scores.problems) for scores in members]
        value = of_group(name, of_members, sizes) if len(members) > 1 else of_members[0][name]
        metrics[name] = None if math.isnan(value) else value
        if name not in SPECIAL_AGGREGATIONS:
            metrics[f"{name}_stderr"] = stats.standard_error([own[name] for own in values])
    return metrics


def _summary(run: Run, whole: Scores, members: list[Scores], names: Iterable[str]) -> dict[str, Any]:
    olds = [old for problem in whole.problems.values() if (old := problem.seeds[0].old) is not None]
    metrics = _metrics(members, names)
    notes = whole.all_notes()
    if left_out := [name for name in names if rollouts_in(name) and name not in metrics]:
        notes.append(f"The problems have unequal numbers of rollouts, so there is no {some(left_out)}.")
    return {
        "run": run.label,
        "task": whole.task,
        "problems": len(whole.problems),
        "responses": whole.counts["responses"],
        "old": stats.mean(olds) if len(olds) == len(whole.problems) else None,
        "new": metrics["reward"],
        "up": whole.counts["up"] if olds else None,
        "down": whole.counts["down"] if olds else None,
        "metrics": metrics,
        "needs_closer": whole.needs_closer.name.lower(),
        "notes": notes,
    }


class _Rescoring:
    def __init__(self, rescorer: Rescorer, file: TextIO | None, *, list_changes: bool) -> None:
        self._rescorer, self._file, self._list_changes = rescorer, file, list_changes
        self.summaries: list[dict[str, Any]] = []
        self.changes: list[tuple[Row, str]] = []  # each with its gold, as it is shown
        self.notes: list[str] = []

    def _keep_verdicts(self, run: Run, title: str, entry: Entry, scored: Scored) -> None:
        changed = changes(entry, scored) if self._list_changes else {}
        for number, (rollout, verdict) in enumerate(zip(entry.rollouts, scored.verdicts, strict=True)):
            row: Row = {"run": run.label, "task": title, "id": entry.id, "draw": number}
            row |= {"old": rollout.old, "new": verdict.reward, "gold": rollout.problem.gold}
            row |= {"answer": verdict.answer, "reason": verdict.reason}
            if self._file:
                self._file.write(json.dumps(row | texts_of(rollout)) + "\n")
            if number in changed:
                answer = verdict.answer and shorten(verdict.answer, 200)
                self.changes.append((row | {"answer": answer}, entry.shown_gold(rollout)))

    def _add_tasks(self, run: Run, tasks: list[SavedTask]) -> None:
        """A summary for each task, and then one for each group of several."""
        own: list[_Summed] = []
        groups: dict[str, _Summed] = {}
        for task in tasks:
            *group_titles, title = task.titles()
            alone = _Summed(Scores(title), [], {})
            homes = [alone, *(groups.setdefault(name, _Summed(Scores(name), [], {})) for name in group_titles)]
            for entry, scored in self._rescorer.scored(run, task):
                self._keep_verdicts(run, title, entry, scored)
                for home in homes:
                    home.whole.add(entry, scored)
                    home.metric_names.update(dict.fromkeys(scored.metrics))
            for home in homes:
                home.whole.add_task(task)
                if task.has_problems:
                    home.members.append(alone.whole)
            own.append(alone)
        shown = [each for each in own if each.members] + [each for each in groups.values() if len(each.members) > 1]
        self.summaries += [_summary(run, *each) for each in shown]

    def add(self, run: Run) -> None:
        tasks, notes = self._rescorer.tasks_of(run)
        self.notes += [*run.notes, *notes]
        if ungraded := list(dict.fromkeys(task.titles()[0] for task in tasks if not task.is_graded)):
            self.notes.append(f"{run.label}: cannot score {some(ungraded)} again. `table` shows the logged scores.")
        self._add_tasks(run, [task for task in tasks if task.is_graded])

    def print(self) -> None:
        shown = ("task", "problems", "old", "new", "up", "down")
        for label in dict.fromkeys(summary["run"] for summary in self.summaries):
            print(one_line(label))
            rows = [summary for summary in self.summaries if summary["run"] == label]
            print(formatted(shown, [[row[name] for name in shown] for row in rows]))
            for row in rows:
                others = {n: v for n, v in row["metrics"].items() if n != "reward" and not n.endswith("_stderr")}
                values = ", ".join(f"{n} {'unknown' if v is None else round(v, 4)}" for n, v in others.items())
                print(f"  {one_line(row['task'])}: {values}")
            for said in dict.fromkeys(said for row in rows for said in row["notes"]):
                tasks = [row["task"] for row in rows if said in row["notes"]]
                print(note(said if len(tasks) == len(rows) else f"{some(tasks)}: {said}"))
            print()
        for said in dict.fromkeys(self.notes):
            print(note(said))
        if self.changes:
            header = ("task", "id", "rollout", "old", "new", "gold", "answer", "reason")
            cells = [row | {"rollout": row["draw"], "gold": gold} for row, gold in self.changes]
            print(formatted(header, [[row[name] for name in header] for row in cells]))


@contextmanager
def _verdict_file(output: Path | None) -> Iterator[TextIO | None]:
    if not output:
        yield None
        return
    with whole_or_not_at_all(output) as draft, draft.open("w") as file:
        yield file


def rescore(runs: list[Run], rescorer: Rescorer, output: Path | None, *, list_changes: bool, as_json: bool) -> None:
    with _verdict_file(output) as file:
        done = _Rescoring(rescorer, file, list_changes=list_changes)
        for run in runs:
            done.add(run)
        if not done.summaries:
            raise UsageError(f"{' '.join(done.notes)} For maths, letters or nodes, say so with --kind.")
        rescorer.check_all_used()
    if not as_json:
        done.print()
        return
    listed = {"changes": [row for row, _ in done.changes]} if list_changes else {}
    print_json({"results": done.summaries, "notes": list(dict.fromkeys(done.notes))} | listed)
