"""Read saved runs into one table, with a row for each response. `rows.py` lists its columns."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas

from custom_metrics import pack
from custom_metrics.data.files import read_rows
from custom_metrics.messages import UsageError, warnings_as_notes
from custom_metrics.runs.entries import Entry, Layout
from custom_metrics.runs.facts import Facts
from custom_metrics.runs.finding import Run, naturally
from custom_metrics.runs.finishing import check_boxes, finished, keep_logged_scores
from custom_metrics.runs.graders import Graders
from custom_metrics.runs.merging import merged
from custom_metrics.runs.other_logs import other_entries
from custom_metrics.runs.our_logs import is_ours, our_entries
from custom_metrics.runs.own_files import rows_of_traces, table_entries
from custom_metrics.runs.rows import TaskRows, Wants
from custom_metrics.runs.setups import SavedFile
from custom_metrics.scoring.closers import closers_needed


class Saved(NamedTuple):
    responses: pandas.DataFrame
    tasks: list[Facts]
    runs: list[Run]
    remarks: list[str]  # on whole runs, and on files that gave no task

    def tasks_of(self, run: int) -> dict[int, Facts]:
        """By their place in `tasks`."""
        return {number: facts for number, facts in enumerate(self.tasks) if facts.run == run}


def _entries_in(file: SavedFile, layout: Layout) -> Iterator[Entry]:
    rows = iter([]) if file.is_absent else read_rows(file.path, may_be_cut=True)
    head = list(itertools.islice(rows, 1))
    if not head and file.rows:
        return iter([])
    first = head[0][1] if head else {}
    rows = itertools.chain(head, rows)
    if {"doc", "resps"} <= first.keys():
        return our_entries(rows, file) if is_ours(first) else other_entries(rows, file, layout)
    if {"task", "traces"} <= first.keys():
        return table_entries(rows_of_traces(rows, file.path), file.path, layout._replace(response_column="response"))
    return table_entries(rows, file.path, layout)


def _tasks_in(run: Run, graders: Graders, wants: Wants, remarks: list[str]) -> dict[tuple[str, ...], list[TaskRows]]:
    """Read and grade a run's files, by the model that their rows name. A file that gives no task earns a remark."""
    tasks: dict[tuple[tuple[str, ...], str, str], TaskRows] = {}

    def task_with(file: SavedFile, name: str, filter_name: str, model: tuple[str, ...] = ()) -> TaskRows:
        if (model, name, filter_name) not in tasks:
            tasks[model, name, filter_name] = TaskRows(Facts(name, filter_name), graders, wants)
        task = tasks[model, name, filter_name]
        if task.facts.files[-1:] != [file]:
            task.facts.files.append(file)
        return task

    empty = []
    for file in run.files:
        with warnings_as_notes() as warnings:
            for entry in _entries_in(file, graders.layout):
                task = task_with(file, entry.task, entry.filter, entry.model)
                task.add(entry, len(task.facts.files) - 1)
        found = [task.facts for task in tasks.values() if task.facts.files[-1] is file]
        for facts in found:
            facts.remarks += warnings
        if not found and warnings:
            remarks += warnings
        elif not found:
            empty.append(file)
    for file in empty:  # its rows are missing from its task, and from that task's groups
        known = [task.facts for task in tasks.values()]
        filters = {facts.filter for facts in known if facts.task == file.task or {*facts.groups} & {*file.groups}}
        if not filters:
            remarks.append(f"{run.name}: {file.task} is left out: its log of {file.time} is empty or missing.")
        for each in filters:
            facts = task_with(file, file.task or "", each).facts
            facts.groups = max(facts.groups, file.groups, key=len)
    by_model = defaultdict(list)
    for (model, _, _), task in tasks.items():
        by_model[model].append(task)
    return by_model or {(): []}


def _leave_false_groups(tasks: list[Facts]) -> None:
    """A log names its group even if the other members did not run, or if its YAML only includes a member's."""
    names = {facts.task for facts in tasks}
    for group in pack.groups() if any(facts.groups for facts in tasks) else []:
        members = {Path(file).stem for file in group["members"]}
        counted = {group["task_without_configs"]}
        if members <= names:
            counted |= members
        for facts in tasks:
            if facts.task not in counted:
                facts.groups = tuple(name for name in facts.groups if name != group["task"])


def _read_run(tasks: list[TaskRows], *, has_siblings: bool) -> Iterator[tuple[Facts, pandas.DataFrame]]:
    """Each task of one run, with its rows merged and finished."""
    _leave_false_groups([task.facts for task in tasks])
    # A group's score would otherwise mix our verdicts with the logged ones.
    ungraded = {task.facts.titles()[0] for task in tasks if not task.is_gradable}
    tables = []
    endings: dict[str, Counter[str | None]] = defaultdict(Counter)
    for task in tasks:
        facts, entries = task.facts, task.table()
        rows = merged(entries, facts)
        if rows.empty and not entries.empty and not has_siblings:  # which are the other models of its table
            raise UsageError(f"Every request in {facts.files[0].path} has failed. Run it again.")
        facts.logged = [name.removeprefix("logged.") for name in rows if name.startswith("logged.")]
        if not rows.empty and facts.titles()[0] in ungraded:
            rows = keep_logged_scores(rows, facts)
        endings[facts.task].update(rows.get("ending", []))
        tables.append((facts, rows))
    needed = closers_needed(endings)
    for facts, rows in tables:
        yield facts, rows if rows.empty else finished(rows, facts, needed[facts.task])


def read_runs(runs: list[Run], graders: Graders, wants: Wants) -> Saved:
    tables = []
    tasks: list[Facts] = []
    remarks: list[str] = []
    found: list[Run] = []
    for run in runs:
        remarks += run.notes
        by_model = _tasks_in(run, graders, wants, remarks)
        for model in sorted(by_model, key=naturally):
            for facts, rows in _read_run(by_model[model], has_siblings=len(by_model) > 1):
                facts.run = len(found)
                if not rows.empty:
                    if not graders.has_stated("require_box"):
                        check_boxes(rows, facts)
                    tables.append(rows.assign(run=facts.run, task=len(tasks), seed=0))
                elif model:
                    name = " ".join(filter(None, model)) or "an unnamed model"
                    remarks.append(f"{run.name}: every request of {name} has failed.")
                tasks.append(facts)
            found.append(run.of_model(model, list(by_model), is_alone=len(runs) == 1))
    if not tables:
        raise UsageError(f"There is nothing to score. {' '.join(remarks)}")
    graders.check_all_used([facts for facts in tasks if facts.counts["responses"]])
    return Saved(pandas.concat(tables, ignore_index=True), tasks, found, list(dict.fromkeys(remarks)))
