"""Find the runs under some paths, and give them names that tell them apart."""

import os
import re
from collections.abc import Iterator
from os.path import commonprefix
from pathlib import Path
from typing import NamedTuple

from custom_metrics.messages import UsageError, some
from custom_metrics.runs.entries import MODEL_COLUMNS
from custom_metrics.runs.setups import LOG_NAME, SavedFile, file_alone, folders_of_runs, lost_logs, runs_among
from custom_metrics.text import shorten

_STEP = re.compile(
    r"(?i)(?<![a-z])((?:(?:global[-_]?)?step|checkpoint|ckpt|iter(?:ation)?|epoch)s?[-_= ]?)(\d+(?:\.\d+)?)(k\b)?"
)
_PROGRESS = re.compile(r"(?i)(?<![a-z])(?:epoch|tokens)[-_= ]?\d[\d.]*[kmbt]?")  # which moves with the step


class Run(NamedTuple):
    """One model under one set-up."""

    label: str  # its path
    files: list[SavedFile]
    name: str = ""  # the part of the path that the other runs do not share
    model: str | None = None
    model_folder: str | None = None  # the one that lm-eval makes inside --output_path
    notes: tuple[str, ...] = ()
    shared_folder: str | None = None  # its folder, if that holds other runs too
    part: str = ""  # which of a table's models it is
    step: str | None = None  # that all rows of its table have, as in verl's dumps

    def of_model(self, model: tuple[str, ...], models: list[tuple[str, ...]], *, is_alone: bool) -> "Run":
        """One model's rows of a table, named by the cells in which its models differ."""
        words = []
        for at, cell in enumerate(model):
            if len({each[at] for each in models}) > 1:
                is_a_name = cell and not re.fullmatch(r"[\d.]+k?", cell)
                words.append(shorten(cell, 200) if is_a_name else f"{MODEL_COLUMNS[at]}={cell}")
        if not words:
            cells = dict(zip(MODEL_COLUMNS, model, strict=False))
            return self._replace(step=cells.get("step") or cells.get("global_step"))
        part = "/".join(words)
        return self._replace(label=f"{self.label}/{part}", name=part if is_alone else f"{self.name}/{part}", part=part)

    @property
    def checkpoint(self) -> tuple[str, float] | None:
        """Its series and its step. "a/step-50" and "a/checkpoint-500" are both of the series "a"."""
        name = re.sub(r" at \d{4}-[\dT.-]+|\.(?:jsonl?|csv|tsv|parquet)$", "", self.name)
        if self.step and self.step.isdigit() and not _STEP.search(name):
            name = re.sub(rf"(?<!\d){self.step}$", "", name) + f"/step{self.step}"
        steps = _STEP.findall(name)
        if not steps:
            return None
        finer_than_epochs = [each for each in steps if "epoch" not in each[0].lower()]
        _, number, thousands = (finer_than_epochs or steps)[-1]
        rest = _STEP.sub(lambda found: "" if found[2] == number else found[0], name)
        rest = _PROGRESS.sub("", rest) if "step" in name.lower() else rest
        series = "/".join(filter(None, (part.strip("-_ ") for part in rest.split("/"))))
        step = float(number) * (1000 if thousands else 1)
        return series, int(step) if step.is_integer() else step

    @property
    def model_family(self) -> str:
        """Its model's name without steps."""
        return _STEP.sub("", self.model or "")


def naturally(name: object) -> tuple[str, ...]:
    """A key that sorts step2 before step10."""
    return tuple(part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(name)))


def _runs_of_logs(label: str, paths: list[Path]) -> list[Run]:
    found = runs_among(paths)
    if len(found) == 1:
        return [Run(label, found[0])]
    served = [logs[0].served for logs in found]
    if None not in served and len(set(served)) == len(found):
        return [Run(f"{label}/{name}", logs, shared_folder=label) for name, logs in zip(served, found, strict=True)]
    note = (
        f"{label} is split into {len(found)} runs, named by the time at which each was saved: they differ in "
        "the model or the settings, or have no results file that would tell."
    )
    return [
        Run(f"{label} at {max(log.time for log in logs)}", logs, notes=(note,), shared_folder=label) for logs in found
    ]


def _files_under(folder: Path) -> Iterator[Path]:
    """All files, also behind links to folders elsewhere. No folder is read twice."""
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


def _runs_in(folder: Path) -> list[Run]:
    files = sorted(_files_under(folder), key=naturally)
    logs = [file for file in files if LOG_NAME.fullmatch(file.name)]
    of_others = [file for file in files if file.name in ("results.jsonl", "traces.jsonl") or file.suffix == ".eval"]
    if not logs and not of_others:
        raise UsageError(
            f"{folder} holds no samples_*.jsonl. Run lm_eval with --log_samples. "
            f"If it holds your own files, name them: {folder / '*.jsonl'}"
        )
    if not logs:
        return [Run(str(file.parent), [SavedFile(file)]) for file in of_others]
    runs = []
    folders = folders_of_runs(sorted(logs, key=lambda file: naturally(file.parent)))
    with_logs = {log.parent for log in logs}
    lost = {file.parent: absent for file in files if file.parent not in with_logs and (absent := lost_logs(file))}
    for own in folders:
        runs += _runs_of_logs(str(own[0].parent if len(folders) + len(lost) > 1 else folder), own)
    runs += [Run(str(place), absent) for place, absent in lost.items()]
    if of_others:  # beside lm-eval's logs, a file of so common a name may be anything
        note = f"Only the samples logs in {folder} are read. To add {some(list(map(str, of_others)))}, name it."
        runs[0] = runs[0]._replace(notes=(*runs[0].notes, note))
    return runs


def short_names(labels: list[str]) -> list[str]:
    """The paths without the folders that all have at the start and at the end."""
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
        runs += _runs_in(path) if path.is_dir() else [Run(str(path), [file_alone(path)])]
    for file in (file.path for run in runs for file in run.files):
        if not file.exists():
            raise UsageError(f"There is no file or folder {file}. Check the path.")
        if output and output.exists() and output.samefile(file):
            raise UsageError(f"The output would replace the input {file}. Choose another name.")
    setups = [run.files[0] for run in runs]
    names = short_names([run.label for run in runs])
    if len({setup.revision for setup in setups}) > 1:
        names = [f"{name} {setup.revision or ''}".strip() for name, setup in zip(names, setups, strict=True)]
    return [
        run._replace(name=name, model=setup.model, model_folder=setup.model_folder)
        for run, name, setup in zip(runs, unique(names), setups, strict=True)
    ]
