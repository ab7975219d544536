"""Score saved runs again under the user's options, with little of them in memory."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from custom_metrics import options as task_options
from custom_metrics.kinds import KINDS, Kind
from custom_metrics.messages import UsageError
from custom_metrics.options import EVERY_OPTION, JUDGE, Options
from custom_metrics.pack import TAG
from custom_metrics.runs.entries import COLUMN_OPTIONS, LOGGED, Entry, Layout
from custom_metrics.runs.finding import Run
from custom_metrics.runs.merging import SavedTask, tasks_in
from custom_metrics.scoring.closers import Closers
from custom_metrics.scoring.judge import FAILED, Judge
from custom_metrics.scoring.majority import Votes
from custom_metrics.scoring.scorer import Scored, score
from custom_metrics.verdict import Outcome, Verdict

RESCORABLE = ", ".join([*(name for name, about in EVERY_OPTION.items() if about.rescorable), *COLUMN_OPTIONS])
# A batch keeps a judge's requests side by side, and memory flat.
BATCH_PROBLEMS, BATCH_CHARS = 256, 2_000_000

Stream = Iterator[tuple[Entry, Scored]]


def _as_logged(entry: Entry) -> Scored:
    verdicts = []
    for rollout in entry.rollouts:
        metric, value = next(iter(rollout.logged.items()))
        outcome = Outcome.CORRECT if value == 1 else Outcome.WRONG
        verdicts.append(Verdict(outcome, f"the log has {metric} {value:g}", scores={"reward": value}))
    count = len(verdicts)
    reward = sum(verdict.reward for verdict in verdicts) / count
    return Scored({"reward": reward}, verdicts, [None] * count, Votes((), (), count))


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
                Options.of({key: value})
            elif not isinstance(value, dict):
                raise UsageError(f"Unknown option {key!r}. A saved run can change: {RESCORABLE}.")
        if kind not in (None, LOGGED, *KINDS):
            raise UsageError(f"The kind must be math, letters, nodes or {LOGGED}, not {kind!r}.")
        self.metadata = metadata
        self.layout = Layout(kind, response_column, {name: metadata.get(name) for name in COLUMN_OPTIONS})
        self.judge_failed = False
        self._watch = watch
        self._tasks = {file.task for run in runs for file in run.files if file.task}
        self._judges: dict[Options, Judge] = {}
        self._readers: dict[tuple[Kind, str], tuple[Kind, Judge | None]] = {}
        self._closers = Closers()  # of the run that is being scored
        given = {"--kind": kind, "--response-column": response_column} | metadata
        self._unused = {name for name, value in given.items() if value is not None}

    def _reader(self, kind: Kind, task: SavedTask) -> tuple[Kind, Judge | None]:
        """The saved options under the user's. A saved judge's rulings stand, and it is not called unasked."""
        scopes = task_options.scopes_of(kind.name, task.scopes, task.name)
        known, saved = kind.option_names, kind.option_values()
        chosen = task_options.chosen(known, self.metadata, scopes)
        near_misses = list(task_options.near_misses(known, self.metadata, scopes, self._tasks))
        if near_misses:
            raise UsageError(near_misses[0])
        self._unused -= {*chosen, *scopes, TAG}
        wanted = kind.of(chosen).options
        for name in chosen:
            if not EVERY_OPTION[name].rescorable and getattr(wanted, name) != saved[name]:
                raise UsageError(f"{name} needs a new run. A saved run can change: {RESCORABLE}.")
        if not wanted.judge_model:
            return kind.of(saved | chosen), None
        judging = {name: getattr(wanted, name) for name in JUDGE}
        if (key := Options(**judging)) not in self._judges:
            self._judges[key] = Judge(key)
        return kind.of(saved | chosen | judging), self._judges[key]

    def _note_use_of_flags(self, entry: Entry) -> None:
        wanted = self.layout.kind
        if wanted == LOGGED and not entry.kind:
            self._unused.discard("--kind")
        if wanted in KINDS and isinstance(entry.kind, KINDS[wanted]):
            self._unused.discard("--kind")
        if entry.is_from_a_table:
            self._unused.discard("--response-column")

    def tasks_of(self, run: Run) -> tuple[list[SavedTask], list[str]]:
        """With notes on the files that gave none. Score them before the next run is read."""
        tasks, notes = tasks_in(run.files, self.layout)
        self._closers = Closers()  # it takes all the responses to tell how reasoning is to be read
        for task in tasks:
            for entry in task.entries():
                self._note_use_of_flags(entry)
                if entry.kind:
                    kind, _ = self._reader_of(entry.kind, task)
                    for rollout in entry.rollouts:
                        self._closers.add(task.name, rollout.response, kind.options.markers, entry.prefix)
        return tasks, notes

    def _reader_of(self, kind: Kind, task: SavedTask) -> tuple[Kind, Judge | None]:
        if (kind, task.name) not in self._readers:
            self._readers[kind, task.name] = self._reader(kind, task)
        return self._readers[kind, task.name]

    def _score(self, batch: list[Entry], judge: Judge | None) -> Stream:
        results = score([entry.attempt(entry.kind) for entry in batch if entry.kind], judge)
        if judge and any(FAILED in result.rulings for result in results):
            self.judge_failed = True
        return zip(batch, results, strict=True)

    def _scored(self, task: SavedTask) -> Stream:
        batch: list[Entry] = []
        chars, judge = 0, None
        needs_closer = self._closers.conclusion(task.name)
        for entry in task.entries():
            if not entry.kind:
                yield entry, _as_logged(entry)
                continue
            if len(batch) >= BATCH_PROBLEMS or chars >= BATCH_CHARS:
                yield from self._score(batch, judge)
                batch, chars = [], 0
            kind, judge = self._reader_of(entry.kind, task)
            batch.append(entry._replace(kind=kind, needs_closer=max(entry.needs_closer, needs_closer)))
            chars += len(entry.problem.question) + sum(rollout.response.chars for rollout in entry.rollouts)
        yield from self._score(batch, judge)

    def scored(self, run: Run, task: SavedTask) -> Stream:
        return self._watch(run.name, self._scored(task)) if self._watch else self._scored(task)

    def check_all_used(self) -> None:
        """Call once every run is read."""
        if self._unused:
            raise UsageError(f"{min(self._unused)} applies to no task of these runs. Remove it.")
