"""Find the runs under some paths, and give them names that tell them apart."""

import os
import re
from collections.abc import Iterator
from os.path import commonprefix
from pathlib import Path
from typing import NamedTuple

from custom_metrics.messages import UsageError, log, some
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
    shared_folder: str | None = None  # its folder, if that holds other runs too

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


def _notes_on(series: repeats.Series, label: str) -> Iterator[str]:
    if series.repeated:
        yield f"{label} has run {some(sorted(series.repeated))} again with the same settings. The latest counts."
    if len({setup.fingerprint for setup in series.setups}) > 1:
        yield f"{label} holds tasks that ran with different --model_args or --seed."


def _runs_of_logs(label: str, files: list[Path]) -> Iterator[Run]:
    """One run, unless the folder holds several models, or a task ran again under other settings or another seed."""
    found = repeats.series_in(files)
    for series in found:
        if len(found) == 1:
            yield Run(label, series.files, notes=tuple(_notes_on(series, label)))
            continue
        own_label = f"{label} at {series.time}"
        notes = list(_notes_on(series, own_label))
        if series is found[0]:
            notes.append(
                f"{label} is split into {len(found)} runs, named by the time at which each was saved: they differ in "
                "the model, the settings or the seed, or have no results file that would tell."
            )
        yield Run(own_label, series.files, notes=tuple(notes), shared_folder=label)


def _files_under(folder: Path) -> Iterator[Path]:
    """Links to folders elsewhere are followed. No folder is read twice."""
    root, seen = folder.resolve(), set[Path]()
    for place, subfolders, names in os.walk(folder, followlinks=True):
        parent, real = Path(place), Path(place).resolve()
        leads_back = parent != folder and parent.is_symlink() and (real.is_relative_to(root) or real in root.parents)
        if leads_back or real in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders.sort()
        yield from (parent / name for name in names)


def _runs_in(folder: Path) -> Iterator[Run]:
    files = sorted(_files_under(folder), key=naturally)
    logs = [file for file in files if LOG_NAME.fullmatch(file.name)]
    of_verifiers = [file for file in files if file.name in ("results.jsonl", "traces.jsonl")]
    if not logs and not of_verifiers:
        raise UsageError(
            f"{folder} holds no samples_*.jsonl. Run lm_eval with --log_samples. "
            f"If it holds your own files, name them: {folder / '*.jsonl'}"
        )
    if not logs:
        yield from (Run(str(file.parent), [file]) for file in of_verifiers)
        return
    if of_verifiers:  # beside lm-eval's logs, a file of so common a name may be anything
        log.warning(
            f"Only the samples logs in {folder} are read. To add {some(list(map(str, of_verifiers)))}, name it."
        )
    parents = sorted({file.parent for file in logs}, key=naturally)
    for parent in parents:
        label = str(parent if len(parents) > 1 else folder)
        yield from _runs_of_logs(label, [file for file in logs if file.parent == parent])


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
    setups = [setup_beside(run.files[0]) for run in runs]
    names = short_names([run.label for run in runs])
    if len({setup.revision for setup in setups}) > 1:
        names = [f"{name} {setup.revision or ''}".strip() for name, setup in zip(names, setups, strict=True)]
    return [
        run._replace(name=name, model=setup.model, model_folder=setup.folder)
        for run, name, setup in zip(runs, unique(names), setups, strict=True)
    ]
