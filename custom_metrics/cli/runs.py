"""Find the runs under some paths, and score them again as a stream."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from custom_metrics import options as task_options
from custom_metrics.cli.entries import LOG_NAME, Entry, OtherTask, read_entries
from custom_metrics.kinds import Reader
from custom_metrics.messages import UsageError, log
from custom_metrics.options import JUDGE_SWITCHES, OPTIONS, SCORING_OPTIONS, Options
from custom_metrics.scoring.judge import FAILED, Judge
from custom_metrics.scoring.scorer import Scored, score

# A batch keeps a judge's requests side by side, and memory flat.
BATCH_PROBLEMS, BATCH_CHARS = 256, 2_000_000


class Run(NamedTuple):
    label: str
    files: list[Path]


def _naturally(path: Path) -> list[str]:
    """step2 comes before step10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]


def _runs_in(folder: Path) -> Iterator[Run]:
    logs = {file: name for file in folder.rglob("samples_*.jsonl") if (name := LOG_NAME.fullmatch(file.name))}
    if not logs:
        raise UsageError(f"{folder} holds no samples_*.jsonl. Run lm_eval with --log_samples, or name a file.")
    parents = sorted({file.parent for file in logs}, key=_naturally)
    for parent in parents:
        files = sorted(file for file in logs if file.parent == parent)
        label = str(parent if len(parents) > 1 else folder)
        if len({logs[file]["task"] for file in files}) == len(files):
            yield Run(label, files)
        else:  # a task ran more than once into this folder
            for time in sorted({logs[file]["time"] for file in files}):
                yield Run(f"{label} at {time}", [file for file in files if logs[file]["time"] == time])


def find_runs(paths: list[Path], output: Path | None) -> list[Run]:
    runs = [run for path in paths for run in (_runs_in(path) if path.is_dir() else [Run(str(path), [path])])]
    for file in (file for run in runs for file in run.files):
        if not file.exists():
            raise UsageError(f"There is no file or folder {file}. Check the path.")
        if output and output.exists() and output.samefile(file):
            raise UsageError(f"The output would replace the input {file}. Choose another name.")
    return runs


class Rescorer:
    def __init__(self, metadata: dict[str, Any], reader: Reader | None) -> None:
        for key, value in metadata.items():  # no model's arguments are mixed in here
            if key not in OPTIONS and not isinstance(value, dict):
                raise UsageError(f"Unknown option {key!r}. A saved run can change: {', '.join(SCORING_OPTIONS)}.")
        self.metadata, self.reader = metadata, reader
        self.judge_failed = False
        self._chosen: dict[tuple[str, str], Options] = {}
        self._judges: dict[str, Judge] = {}

    def _options(self, entry: Entry) -> tuple[Options, Judge | None]:
        """The saved options under the user's. A saved judge's rulings stand, and it is not called unasked."""
        kind, saved = entry.attempt.kind, entry.attempt.options
        if (kind, entry.task) not in self._chosen:
            self._chosen[kind, entry.task] = task_options.chosen(
                kind, self.metadata, filter(None, [entry.group, entry.task])
            )
        chosen = self._chosen[kind, entry.task]
        for name, value in chosen.items():
            if name not in SCORING_OPTIONS and value != saved[name]:
                raise UsageError(f"{name} needs a new run. A saved run can change: {', '.join(SCORING_OPTIONS)}.")
        if chosen.keys().isdisjoint(JUDGE_SWITCHES):
            return saved | chosen, None
        judging = {
            name: value for name, value in task_options.in_force(kind, chosen).items() if name.startswith("judge")
        }
        if str(judging) not in self._judges:
            self._judges[str(judging)] = Judge(judging)
        return saved | chosen | judging, self._judges[str(judging)]

    def _score(self, batch: list[Entry], judge: Judge | None) -> Iterator[tuple[Entry, Scored]]:
        results = score([entry.attempt for entry in batch], judge)
        self.judge_failed |= bool(judge) and any(FAILED in result.rulings for result in results)
        return zip(batch, results, strict=True)

    def _file(self, file: Path) -> Iterator[tuple[Entry, Scored]]:
        batch: list[Entry] = []
        chars, judge = 0, None
        for entry in read_entries(file, self.reader):
            options, wanted = self._options(entry)
            if wanted is not judge or len(batch) >= BATCH_PROBLEMS or chars >= BATCH_CHARS:
                yield from self._score(batch, judge)
                batch, chars, judge = [], 0, wanted
            batch.append(entry._replace(attempt=entry.attempt._replace(options=options)))
            chars += len(entry.attempt.problem.question) + sum(map(len, entry.attempt.responses))
        yield from self._score(batch, judge)

    def scored(self, run: Run) -> Iterator[tuple[Entry, Scored]]:
        from tqdm import tqdm

        passed_over = 0
        pause = 0.2 if sys.stderr.isatty() else 5
        with tqdm(desc=run.label[-40:], unit=" responses", delay=2, mininterval=pause, leave=False) as progress:
            for file in run.files:
                try:
                    for entry, result in self._file(file):
                        progress.update(len(result.readings))
                        yield entry, result
                except OtherTask:
                    passed_over += 1
                    if passed_over == len(run.files):
                        raise
                    log.warning(f"Passing over {file.name}: not a task that final-answer scores.")
