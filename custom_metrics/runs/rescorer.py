"""Score saved runs again, with little of them in memory."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from custom_metrics import options as task_options
from custom_metrics.data.files import read_rows
from custom_metrics.kinds import EVERY_OPTION, Kind
from custom_metrics.kinds.judged import JudgeOptions, is_judged
from custom_metrics.messages import UsageError, log
from custom_metrics.runs.entries import LOG_NAME, Entry, OtherTask, log_entries
from custom_metrics.runs.finding import Run
from custom_metrics.runs.plain import COLUMN_OPTIONS, Layout, plain_entries
from custom_metrics.runs.traces import trace_entries
from custom_metrics.scoring.closers import Closers
from custom_metrics.scoring.judge import FAILED, Judge
from custom_metrics.scoring.scorer import Scored, score
from custom_metrics.storage import Spool

RESCORABLE = ", ".join([*(name for name, about in EVERY_OPTION.items() if about.rescorable), *COLUMN_OPTIONS])
# A batch keeps a judge's requests side by side, and memory flat.
BATCH_PROBLEMS, BATCH_CHARS = 256, 2_000_000

Stream = Iterator[tuple[Entry, Scored]]


class Rescorer:
    def __init__(
        self,
        metadata: dict[str, Any],
        kind: str | None = None,
        response_column: str | None = None,
        runs: Sequence[Run] = (),
        watch: Callable[[str, Stream], Stream] | None = None,
    ) -> None:
        """`runs` are all that will be scored. `watch` sees each run's name and problems go by."""
        for key, value in metadata.items():  # no model's arguments are mixed in here
            if key in EVERY_OPTION:
                task_options.check(key, value, EVERY_OPTION[key])
            elif not isinstance(value, dict):
                raise UsageError(f"Unknown option {key!r}. A saved run can change: {RESCORABLE}.")
        self.metadata = metadata
        self.layout = Layout(kind, response_column, metadata)
        self.judge_failed = False
        self._watch = watch
        self._tasks = {named["task"] for run in runs for file in run.files if (named := LOG_NAME.fullmatch(file.name))}
        self.passed_over: dict[str, list[str]] = defaultdict(list)  # other tasks, by the run's name
        self._has_scored = False
        self._refusal: OtherTask | None = None
        self._judges: dict[JudgeOptions, Judge] = {}

    def _kind(self, entry: Entry) -> tuple[Kind, Judge | None]:
        """The saved options under the user's. A saved judge's rulings stand, and it is not called unasked."""
        kind = entry.attempt.kind
        scopes = task_options.scopes_of(kind.name, entry.group, entry.task)
        known, saved = kind.options.about(), kind.options.as_dict()
        chosen = task_options.chosen(known, EVERY_OPTION, self.metadata, scopes)
        near_misses = list(task_options.near_misses(known, EVERY_OPTION, self.metadata, scopes, self._tasks))
        if near_misses:
            raise UsageError(near_misses[0])
        wanted = kind.of(chosen).options
        for name in chosen:
            if not known[name].rescorable and getattr(wanted, name) != saved[name]:
                raise UsageError(f"{name} needs a new run. A saved run can change: {RESCORABLE}.")
        if not is_judged(wanted):
            return kind.of(saved | chosen), None
        judging = {name: value for name, value in wanted.as_dict().items() if name.startswith("judge")}
        if (key := JudgeOptions(**judging)) not in self._judges:
            self._judges[key] = Judge(key)
        return kind.of(saved | chosen | judging), self._judges[key]

    def _entries(self, path: Path) -> Iterator[Entry]:
        rows = read_rows(path, may_be_cut=True)
        first = list(itertools.islice(rows, 1))
        rows = itertools.chain(first, rows)
        names = first[0][1].keys() if first else set()
        if {"doc", "resps"} <= names:
            return log_entries(rows, path)
        if {"task", "traces"} <= names:
            return trace_entries(rows, path, self.layout)
        return plain_entries(rows, path, self.layout)

    def _score(self, batch: list[Entry], judge: Judge | None) -> Stream:
        results = score([entry.attempt for entry in batch], judge)
        if judge and any(FAILED in result.rulings for result in results):
            self.judge_failed = True
        return zip(batch, results, strict=True)

    def _entries_of_run(self, run: Run) -> Iterator[Entry]:
        for file in run.files:
            try:
                yield from self._entries(file)
            except OtherTask as refusal:
                named = LOG_NAME.fullmatch(file.name)
                self.passed_over[run.name].append(named["task"] if named else file.name)
                self._refusal = refusal
                if file == Path(run.label):  # the user has named this very file
                    raise
                log.warning(f"Skipping {file.name}: not a task that final-answer scores.")

    def _prepared(self, run: Run) -> Iterator[tuple[Entry, Judge | None]]:
        """The entries wait on disk, because it takes all of them to tell how reasoning is to be read."""
        spool, closers = Spool(), Closers()
        kinds: dict[tuple[Kind, str], tuple[Kind, Judge | None]] = {}
        readers = []  # the kind and the judge of each entry
        for entry in self._entries_of_run(run):
            key = entry.attempt.kind, entry.task
            if key not in kinds:
                kinds[key] = self._kind(entry)
            kind, judge = kinds[key]
            for response in entry.attempt.responses:
                closers.add(entry.task, response, kind.options.markers, entry.attempt.prefix)
            spool.add(entry)
            readers.append((kind, judge))
        conclusions = {task: closers.conclusion(task) for _, task in kinds}
        for number, (kind, judge) in enumerate(readers):
            entry = spool[number]
            needs_closer = max(entry.attempt.needs_closer, conclusions[entry.task])
            yield entry._replace(attempt=entry.attempt._replace(kind=kind, needs_closer=needs_closer)), judge

    def _run(self, run: Run) -> Stream:
        batch: list[Entry] = []
        chars, judge = 0, None
        for entry, own_judge in self._prepared(run):
            self._has_scored = True
            is_full = len(batch) >= BATCH_PROBLEMS or chars >= BATCH_CHARS
            if is_full or own_judge is not judge:
                yield from self._score(batch, judge)
                batch, chars, judge = [], 0, own_judge
            batch.append(entry)
            chars += len(entry.attempt.problem.question) + sum(each.chars for each in entry.attempt.responses)
        yield from self._score(batch, judge)

    def scored(self, run: Run) -> Stream:
        return self._watch(run.name, self._run(run)) if self._watch else self._run(run)

    def check_any_scored(self) -> None:
        if self._refusal and not self._has_scored:
            raise self._refusal
