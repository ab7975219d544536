"""Find the runs under some paths, and give them names that tell them apart."""

import re
from collections.abc import Iterator
from os.path import commonprefix
from pathlib import Path
from typing import NamedTuple

from custom_metrics.messages import UsageError, some
from custom_metrics.runs import repeats
from custom_metrics.runs.entries import LOG_NAME
from custom_metrics.runs.setups import setup_beside

_STEP = re.compile(r"(?i)(?<![a-z])((?:step|checkpoint|ckpt|iter(?:ation)?|epoch)s?[-_= ]?)(\d+(?:\.\d+)?)(k\b)?")


class Run(NamedTuple):
    label: str  # its path
    files: list[Path]
    name: str = ""  # the part of the path that the other runs do not share
    model: str | None = None
    model_folder: str | None = None  # the one that lm-eval makes inside --output_path
    notes: tuple[str, ...] = ()

    @property
    def checkpoint(self) -> tuple[str, float] | None:
        """The series that the run belongs to, which is its name and its model's without the number, and its step."""
        if not (found := _STEP.search(self.name)):
            return None
        series = _STEP.sub(r"\1N", re.sub(r" at \d{4}-[\dT.-]+", "", f"{self.name} {self.model}"))
        return series, float(found[2]) * (1000 if found[3] else 1)


def naturally(name: object) -> tuple[str, ...]:
    """step2 comes before step10."""
    return tuple(part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(name)))


def _runs_of_logs(label: str, files: list[Path]) -> Iterator[Run]:
    """One run, unless a task ran more than once into the folder, and under other settings or another seed."""
    series = repeats.separate(files)
    for each in series:
        own_label = label if len(series) == 1 else f"{label} at {each.time}"
        note = f"{own_label} has run {some(sorted(each.repeated))} again with the same settings. The latest counts."
        yield Run(own_label, each.files, notes=(note,) if each.repeated else ())


def _runs_in(folder: Path) -> Iterator[Run]:
    logs = [file for file in folder.rglob("samples_*.jsonl") if LOG_NAME.fullmatch(file.name)]
    if not logs:
        saved = [*folder.rglob("results.jsonl"), *folder.rglob("traces.jsonl")]  # of vf-eval
        if not saved:
            raise UsageError(f"{folder} holds no samples_*.jsonl. Run lm_eval with --log_samples, or name a file.")
        yield from (Run(str(file.parent), [file]) for file in sorted(saved, key=naturally))
        return
    parents = sorted({file.parent for file in logs}, key=naturally)
    for parent in parents:
        files = sorted(file for file in logs if file.parent == parent)
        yield from _runs_of_logs(str(parent if len(parents) > 1 else folder), files)


def short_names(labels: list[str]) -> list[str]:
    """Without the folders that all have at the start and at the end."""
    parts = [Path(label if Path(label).name else Path(label).absolute()).parts for label in labels]
    room = min(map(len, parts)) - 1
    start = min(room, len(commonprefix(parts)))
    end = min(room - start, len(commonprefix([each[::-1] for each in parts])))
    return [str(Path(*each[start : len(each) - end])) for each in parts]


def unique(names: list[str]) -> list[str]:
    return [name if names.count(name) == 1 else f"{name} ({at + 1})" for at, name in enumerate(names)]


def find_runs(paths: list[Path], output: Path | None = None) -> list[Run]:
    runs: list[Run] = []
    for path in paths:
        runs += _runs_in(path) if path.is_dir() else [Run(str(path), [path])]
    for file in (file for run in runs for file in run.files):
        if not file.exists():
            raise UsageError(f"There is no file or folder {file}. Check the path.")
        if output and output.exists() and output.samefile(file):
            raise UsageError(f"The output would replace the input {file}. Choose another name.")
    setups, names = [setup_beside(run.files[0]) for run in runs], short_names([run.label for run in runs])
    if len({setup.revision for setup in setups}) > 1:
        names = [f"{name} {setup.revision or ''}".strip() for name, setup in zip(names, setups, strict=True)]
    return [
        run._replace(name=name, model=setup.model, model_folder=setup.folder)
        for run, name, setup in zip(runs, unique(names), setups, strict=True)
    ]
