"""Under which options, and with which judge, each saved task is graded again."""

from collections.abc import Sequence
from typing import Any

from custom_metrics import options as task_options
from custom_metrics.kinds import KINDS, Kind
from custom_metrics.messages import UsageError
from custom_metrics.options import EVERY_OPTION, JUDGE, Options
from custom_metrics.pack import TAG
from custom_metrics.runs.entries import COLUMN_OPTIONS, LOGGED, Layout
from custom_metrics.runs.facts import Facts
from custom_metrics.runs.finding import Run
from custom_metrics.scoring.judge import Judge

RESCORABLE = ", ".join([*(name for name, about in EVERY_OPTION.items() if about.rescorable), *COLUMN_OPTIONS])


class Graders:
    """The user's --metadata, --kind and --response-column. Each must apply to some task."""

    def __init__(
        self,
        metadata: dict[str, Any],
        kind: str | None,
        response_column: str | None,
        runs: list[Run],
        *,
        pools_seeds: bool = False,
    ) -> None:
        for key, value in metadata.items():  # no model's arguments are mixed in here
            if key not in EVERY_OPTION and not isinstance(value, dict):
                raise UsageError(f"Unknown option {key!r}. A saved run can change: {RESCORABLE}.")
        Options.of({key: value for key, value in metadata.items() if key in EVERY_OPTION})
        if kind not in (None, LOGGED, *KINDS):
            raise UsageError(f"The kind must be math, letters, nodes or {LOGGED}, not {kind!r}.")
        self.layout = Layout(kind, response_column, {name: metadata.get(name) for name in COLUMN_OPTIONS}, pools_seeds)
        self._metadata = metadata
        self._tasks = {file.task for run in runs for file in run.files if file.task}
        self._judges: dict[Options, Judge] = {}
        given = {"--kind": kind, "--response-column": response_column} | metadata
        self._unused = {name for name, value in given.items() if value is not None}

    def of(self, kind: Kind, task: str, groups: Sequence[str]) -> tuple[Kind, Judge | None]:
        """The saved options under the user's. A saved judge's rulings stand, and it is not called unasked."""
        scopes = task_options.scopes_of(kind.name, groups, task)
        saved = kind.option_values()
        chosen = task_options.chosen(kind.option_names, self._metadata, scopes)
        near_misses = list(task_options.near_misses(kind.option_names, self._metadata, scopes, self._tasks))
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
        options = Options(**judging)
        if options not in self._judges:
            self._judges[options] = Judge(options)
        return kind.of(saved | chosen | judging), self._judges[options]

    def has_stated(self, option: str) -> bool:
        scopes = [self._metadata, *(value for value in self._metadata.values() if isinstance(value, dict))]
        return any(option in scope for scope in scopes)

    @property
    def has_judge(self) -> bool:
        return bool(self._judges)

    def check_all_used(self, tasks: list[Facts]) -> None:
        wanted = self.layout.kind
        for task in tasks:
            if (wanted == LOGGED and not task.kind) or (wanted in KINDS and isinstance(task.kind, KINDS[wanted])):
                self._unused.discard("--kind")
            if task.is_from_a_table:
                self._unused.discard("--response-column")
        if self._unused:
            raise UsageError(f"{min(self._unused)} applies to no task of these runs. Remove it.")
