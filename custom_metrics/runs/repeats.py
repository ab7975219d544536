"""A folder into which a task ran more than once: which of its logs make one run."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from custom_metrics.data.docs import RECORD
from custom_metrics.data.files import read_rows
from custom_metrics.runs.entries import LOG_NAME, digest
from custom_metrics.runs.setups import setup_beside


@dataclass
class Series:
    """Calls of lm-eval with one model, seed and settings."""

    time: str  # of the latest
    logs: dict[str, Path]  # the latest of each task
    repeated: set[str] = field(default_factory=set)

    @property
    def files(self) -> list[Path]:
        return sorted(self.logs.values())


def _settings(log: Path) -> bytes:
    """The same for two logs of the same requests under the same options, whatever the responses."""
    requests, options = [], None
    for _, row in read_rows(log, may_be_cut=True):
        requests.append(digest(row.get("arguments")))
        record = row["doc"].get(RECORD) if isinstance(row.get("doc"), dict) else None
        options = record.get("options") if isinstance(record, dict) else None
    return digest([sorted(requests), options])


def _continues(series: Series, logs: dict[str, Path]) -> bool:
    earlier, later = (setup_beside(next(iter(each.values()))) for each in (series.logs, logs))
    if (
        not later.fingerprint or earlier.fingerprint != later.fingerprint
    ):  # without a results file, the model is unknown
        return False
    return all(_settings(series.logs[task]) == _settings(logs[task]) for task in logs if task in series.logs)


def separate(files: list[Path]) -> list[Series]:
    calls: dict[str, dict[str, Path]] = defaultdict(dict)  # by the time at which each began
    for file in files:
        if named := LOG_NAME.fullmatch(file.name):
            calls[named["time"]][named["task"]] = file
    by_task = {task: file for logs in calls.values() for task, file in logs.items()}
    if len(by_task) == len(files):
        return [Series(max(calls), by_task)]
    found: list[Series] = []
    for time, logs in sorted(calls.items()):
        series = next((each for each in reversed(found) if _continues(each, logs)), None)
        if series:
            series.repeated |= series.logs.keys() & logs.keys()
            series.logs |= logs
            series.time = time
        else:
            found.append(Series(time, logs))
    return found
