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
from custom_metrics.runs.finding import Run
from custom_metrics.runs.graders import Graders
from custom_metrics.runs.merging import merged
from custom_metrics.runs.other_logs import other_entries
from custom_metrics.runs.our_logs import is_ours, our_entries
from custom_metrics.runs.own_files import rows_of_traces, table_entries
from custom_metrics.runs.rows import TELLING_COLUMNS, TaskRows, Wants, verdict_cells
from custom_metrics.runs.setups import SavedFile
from custom_metrics.scoring.closers import NeedsCloser, closers_needed
from custom_metrics.scoring.judge import FAILED
from custom_metrics.scoring.metrics import metric_names
from custom_metrics.scoring.responses import INTERRUPTED
from custom_metrics.scoring.verdicts import CUT_WHILE_THINKING, NEVER_CLOSED
from custom_metrics.verdict import Outcome, Verdict

_NOT_OF_THE_VERDICT = ("score.truncated", "score.response_chars", "score.response_tokens")
_ALWAYS = ("answer", "ballot", "kind", "ruling", "orders", "score.truncated", "score.response_tokens")


class Saved(NamedTuple):
    responses: pandas.DataFrame
    tasks: list[Facts]
    runs: list[Run]
    remarks: list[str]  # on whole runs, and on files that gave no task


# From a run's files to its tasks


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


def _tasks_in(number: int, run: Run, graders: Graders, wants: Wants, remarks: list[str]) -> list[TaskRows]:
    tasks: dict[tuple[str, str], TaskRows] = {}

    def task_with(file: SavedFile, name: str, filter_name: str) -> TaskRows:
        if (name, filter_name) not in tasks:
            tasks[name, filter_name] = TaskRows(Facts(number, name, filter_name), graders, wants)
        task = tasks[name, filter_name]
        if task.facts.files[-1:] != [file]:
            task.facts.files.append(file)
        return task

    empty = []
    for file in run.files:
        with warnings_as_notes() as warnings:
            for entry in _entries_in(file, graders.layout):
                task = task_with(file, entry.task, entry.filter)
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
            remarks.append(f"{file.task} is left out: its log of {file.time} is empty or missing.")
        for each in filters:
            facts = task_with(file, file.task or "", each).facts
            facts.groups = max(facts.groups, file.groups, key=len)
    return list(tasks.values())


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


# What only a whole task or run shows


def _keep_logged_scores(rows: pandas.DataFrame, facts: Facts) -> pandas.DataFrame:
    if not facts.logged:
        raise UsageError(
            f"{facts.task} has no logged score, and others of its group have only that. Name its log alone."
        )
    facts.kind, facts.headline, facts.metrics = None, facts.logged[0], ["reward"]
    facts.remarks.append(f"The score is the {facts.headline} that lm-eval logged.")
    for name in [name for name in facts.settings if name.startswith("option ")]:
        del facts.settings[name]
    rewards = rows[f"logged.{facts.headline}"].fillna(0)
    cells = {
        value: verdict_cells(
            Verdict(Outcome.CORRECT if value == 1 else Outcome.WRONG, f"the log has {facts.headline} {value:g}")
        )
        for value in rewards.unique()
    }
    ours = [name for name in rows if name.startswith("score.") or name in (*_ALWAYS, "ending")]
    rows = rows.drop(columns=ours).assign(**{"score.reward": rewards})
    for name in ("outcome", "reason"):
        rows[name] = rewards.map({value: own[name] for value, own in cells.items()}).astype(object)
    return rows


def _void_unclosed(rows: pandas.DataFrame, needs_closer: NeedsCloser) -> None:
    """Take the answer from each response that never left its reasoning."""
    applies = (rows["score.truncated"] != 0) | (needs_closer is NeedsCloser.ALL)
    scores = [name for name in rows if name.startswith("score.") and name not in _NOT_OF_THE_VERDICT]
    for verdict in (CUT_WHILE_THINKING, NEVER_CLOSED):
        voided = applies & (rows.if_unclosed == verdict.outcome.value)
        rows.loc[voided, scores] = 0.0
        for name, cell in (verdict_cells(verdict) | {"ballot": None, "ruling": None}).items():
            rows.loc[voided, name] = cell


def changes(rows: pandas.DataFrame) -> pandas.Series:
    """For each response, by how much its score now differs from the saved one. 0 if none was saved."""
    gain = rows["score.reward"] - rows.old
    return gain.where(gain.abs() > 1e-9, 0)


def _count(rows: pandas.DataFrame, facts: Facts) -> None:
    gains, counts = changes(rows), facts.counts
    counts.update(responses=len(rows), up=int((gains > 0).sum()), down=int((gains < 0).sum()))
    counts["judge failed"] = int((rows.ruling == FAILED).sum())
    counts["interrupted"] = int((rows.finish_reason == INTERRUPTED).sum())
    counts["unreadable golds"] = rows.problem[rows.outcome == Outcome.UNREADABLE_GOLD.value].nunique()
    facts.is_pairable = bool(rows.content.notna().all())
    if not facts.is_from_a_table:
        return
    if facts.kind and facts.kind.name == "math" and facts.kind.options.require_box:
        counts["unboxed"] = int((rows.outcome == Outcome.MISSING.value).sum())  # it may not have been asked for a box
    for name in TELLING_COLUMNS:
        if f"telling.{name}" in rows and rows.groupby("problem")[f"telling.{name}"].nunique(dropna=False).max() > 1:
            facts.remarks.append(f"Rows that differ in `{name}` count as rollouts of one problem.")


def _finished(rows: pandas.DataFrame, facts: Facts, needs_closer: NeedsCloser) -> pandas.DataFrame:
    """A task's rows as the table has them."""
    rows = rows.assign(**{name: None for name in _ALWAYS if name not in rows})
    if facts.kind:
        facts.headline, facts.needs_closer = facts.kind.headline, max(facts.needs_closer, needs_closer)
        sizes = rows.groupby("problem").size().unique()
        facts.metrics = list(dict.fromkeys(name for size in sizes for name in metric_names(facts.kind, int(size))))
        if facts.filter:  # no one filter's scores stand for the task
            facts.logged = []
        if needs_closer:
            _void_unclosed(rows, needs_closer)
    for name in facts.logged:
        if name not in facts.metrics:
            rows[f"score.{name}"] = rows[f"logged.{name}"].fillna(0)
    for metric in facts.files[0].config.get("metric_list") or []:
        if metric.get("metric") == ("reward" if facts.kind else facts.headline):
            facts.is_lower_better = metric.get("higher_is_better") is False
    _count(rows, facts)
    spent = [name for name in rows if name.startswith(("logged.", "telling.")) or name in ("ending", "if_unclosed")]
    return rows.drop(columns=spent).astype({"score.truncated": float, "score.response_tokens": float})


def _read_run(tasks: list[TaskRows]) -> Iterator[tuple[Facts, pandas.DataFrame]]:
    _leave_false_groups([task.facts for task in tasks])
    # A group's score would otherwise mix our verdicts with the logged ones.
    ungraded = {task.facts.titles()[0] for task in tasks if not task.is_gradable}
    tables = []
    endings: dict[str, Counter[str | None]] = defaultdict(Counter)
    for task in tasks:
        facts, entries = task.facts, task.table()
        rows = merged(entries, facts)
        if rows.empty and not entries.empty:
            raise UsageError(f"Every request in {facts.files[0].path} has failed. Run it again.")
        facts.logged = [name.removeprefix("logged.") for name in rows if name.startswith("logged.")]
        if not rows.empty and facts.titles()[0] in ungraded:
            rows = _keep_logged_scores(rows, facts)
        endings[facts.task].update(rows.get("ending", []))
        tables.append((facts, rows))
    needed = closers_needed(endings)
    for facts, rows in tables:
        yield facts, rows if rows.empty else _finished(rows, facts, needed[facts.task])


def read_runs(runs: list[Run], graders: Graders, wants: Wants) -> Saved:
    tables = []
    tasks: list[Facts] = []
    remarks: list[str] = []
    for number, run in enumerate(runs):
        remarks += run.notes
        for facts, rows in _read_run(_tasks_in(number, run, graders, wants, remarks)):
            if not rows.empty:
                tables.append(rows.assign(run=number, task=len(tasks), seed=0))
            tasks.append(facts)
    if not tables:
        raise UsageError(f"There is nothing to score. {' '.join(remarks)}")
    graders.check_all_used([facts for facts in tasks if facts.counts["responses"]])
    return Saved(pandas.concat(tables, ignore_index=True), tasks, runs, list(dict.fromkeys(remarks)))
