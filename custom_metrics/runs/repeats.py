"""A folder into which lm-eval was called more than once: which of its logs make one run."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from custom_metrics.data.docs import RECORD
from custom_metrics.data.files import read_rows
from custom_metrics.runs.entries import LOG_NAME, digest
from custom_metrics.runs.setups import Setup, setup_beside


@dataclass
class Log:
    path: Path
    time: str  # at which lm-eval saved it

    @cached_property
    def setup(self) -> Setup:
        return setup_beside(self.path)

    @cached_property
    def requests(self) -> bytes:
        """The same for two logs of the same requests under the same options, whatever the responses."""
        requests, options = [], None
        for _, row in read_rows(self.path, may_be_cut=True):
            requests.append(digest(row.get("arguments")))
            doc = row.get("doc")
            if isinstance(doc, dict) and isinstance(doc.get(RECORD), dict):
                options = doc[RECORD].get("options")
        return digest([sorted(requests), options])

    def is_repeat_of(self, other: "Log") -> bool:
        if not self.setup.fingerprint:  # without a results file, the model is unknown
            return False
        return self.setup.fingerprint == other.setup.fingerprint and self.requests == other.requests


@dataclass
class Series:
    """Calls of lm-eval that make one run."""

    logs: dict[str, Log]  # the latest of each task
    repeated: set[str] = field(default_factory=set)

    @property
    def files(self) -> list[Path]:
        return sorted(log.path for log in self.logs.values())

    @property
    def time(self) -> str:
        return max(log.time for log in self.logs.values())

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in self.files if file.exists())

    @property
    def setups(self) -> set[Setup]:
        """Those that are known."""
        return {log.setup for log in self.logs.values() if log.setup.fingerprint}

    def absorb(self, other: "Series") -> None:
        self.repeated |= other.repeated | (self.logs.keys() & other.logs.keys())
        for task, log in other.logs.items():
            if task not in self.logs or log.time > self.logs[task].time:
                self.logs[task] = log


def _fit(one: Series, other: Series) -> bool:
    """They are of one model, and a task that both have ran alike."""
    models = {(setup.model, setup.revision) for setup in one.setups | other.setups}
    shared = one.logs.keys() & other.logs.keys()
    return len(models) <= 1 and all(one.logs[task].is_repeat_of(other.logs[task]) for task in shared)


def _fit_and_were_called_alike(one: Series, other: Series) -> bool:
    return one.setups == other.setups and _fit(one, other)


def _joined(parts: list[Series], belong_together: Callable[[Series, Series], bool]) -> list[Series]:
    """The largest go first, so that a task joins the full run, and not a trial with --limit."""
    joined: list[Series] = []
    for part in sorted(parts, key=lambda series: series.size, reverse=True):
        home = next((series for series in joined if belong_together(series, part)), None)
        if home:
            home.absorb(part)
        else:
            joined.append(part)
    return joined


def series_in(files: list[Path]) -> list[Series]:
    calls: dict[str, dict[str, Log]] = defaultdict(dict)
    for file in files:
        if named := LOG_NAME.fullmatch(file.name):
            calls[named["time"]][named["task"]] = Log(file, named["time"])
    alike = _joined([Series(logs) for logs in calls.values()], _fit_and_were_called_alike)
    return sorted(_joined(alike, _fit), key=lambda series: series.time)
