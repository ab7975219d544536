"""Find the runs under some paths, and give them names that tell them apart."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from os.path import commonprefix
from pathlib import Path
from typing import NamedTuple

from custom_metrics.messages import UsageError
from custom_metrics.runs.entries import LOG_NAME

_STEP = re.compile(r"(?i)(?<![a-z])((?:step|checkpoint|ckpt|iter(?:ation)?|epoch)s?[-_= ]?)(\d+(?:\.\d+)?)(k\b)?")


class Run(NamedTuple):
    label: str  # its path
    files: list[Path]
    name: str = ""  # the part of the path that the other runs do not share
    model: str | None = None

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


def _model_of(log: Path) -> tuple[str | None, str | None]:
    """The model's name and revision, from the results file beside a log. Its other arguments may hold a key."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        time = LOG_NAME.fullmatch(log.name)["time"]  # type: ignore[index]
        results = json.loads(log.with_name(f"results_{time}.json").read_bytes())
        arguments = results["config"].get("model_args")
        revision = arguments.get("revision") if isinstance(arguments, dict) else None
        return str(results.get("model_name") or results["config"]["model"]), revision and str(revision)
    return None, None


def _runs_in(folder: Path) -> Iterator[Run]:
    logs = {file: name for file in folder.rglob("samples_*.jsonl") if (name := LOG_NAME.fullmatch(file.name))}
    if not logs:
        if saved := sorted(folder.rglob("results.jsonl"), key=naturally):  # of vf-eval
            yield from (Run(str(file.parent), [file]) for file in saved)
            return
        raise UsageError(f"{folder} holds no samples_*.jsonl. Run lm_eval with --log_samples, or name a file.")
    parents = sorted({file.parent for file in logs}, key=naturally)
    for parent in parents:
        files = sorted(file for file in logs if file.parent == parent)
        label = str(parent if len(parents) > 1 else folder)
        if len({logs[file]["task"] for file in files}) == len(files):
            yield Run(label, files)
        else:  # a task ran more than once into this folder
            for time in sorted({logs[file]["time"] for file in files}):
                yield Run(f"{label} at {time}", [file for file in files if logs[file]["time"] == time])


def _short_names(labels: list[str]) -> list[str]:
    """Without the folders that all have at the start and at the end."""
    parts = [Path(label if Path(label).name else Path(label).absolute()).parts for label in labels]
    room = min(map(len, parts)) - 1
    start = min(room, len(commonprefix(parts)))
    end = min(room - start, len(commonprefix([each[::-1] for each in parts])))
    return [str(Path(*each[start : len(each) - end])) for each in parts]


def find_runs(paths: list[Path], output: Path | None) -> list[Run]:
    runs = [run for path in paths for run in (_runs_in(path) if path.is_dir() else [Run(str(path), [path])])]
    for file in (file for run in runs for file in run.files):
        if not file.exists():
            raise UsageError(f"There is no file or folder {file}. Check the path.")
        if output and output.exists() and output.samefile(file):
            raise UsageError(f"The output would replace the input {file}. Choose another name.")
    models, names = [_model_of(run.files[0]) for run in runs], _short_names([run.label for run in runs])
    if len({revision for _, revision in models}) > 1:
        names = [f"{name} {revision or ''}".strip() for name, (_, revision) in zip(names, models, strict=True)]
    return [
        run._replace(name=name if names.count(name) == 1 else f"{name} ({at + 1})", model=model)
        for at, (run, name, (model, _)) in enumerate(zip(runs, names, models, strict=True))
    ]
