"""Find the runs under some paths, and give them names that tell them apart."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from os.path import commonprefix
from pathlib import Path
from typing import Any, NamedTuple

from custom_metrics.data.files import read_rows
from custom_metrics.data.problems import RECORD
from custom_metrics.messages import UsageError, some
from custom_metrics.options import INCIDENTAL_OPTIONS, SPEED_ARGUMENTS
from custom_metrics.runs.entries import digest

LOG_NAME = re.compile(r"samples_(?P<task>.+)_(?P<time>\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl")

_SEEDS = ("random_seed", "numpy_seed", "torch_seed", "fewshot_seed")
_OF_THE_CALL = ("chat_template_sha", "system_instruction_sha", "fewshot_as_multiturn")
_OF_THE_TASK = ("dataset_path", "dataset_name", "test_split", "description", "doc_to_text", "gen_prefix", "num_fewshot")


class Setup(NamedTuple):
    """Of one task in one call of lm-eval. None is unknown."""

    model: str | None = None
    revision: str | None = None
    folder: str | None = None  # the one that lm-eval names after the model
    settings: bytes | None = None  # a digest of all that shapes a response, but for the seed
    gen_kwargs: bytes | None = None  # a digest of that flag
    seed: bytes | None = None
    is_sampled: bool = False
    rows: int | None = None  # that its log should have
    groups: tuple[str, ...] = ()
    config: Mapping[str, Any] = {}


def _without(values: Mapping[str, Any], names: frozenset[str] | set[str]) -> list[tuple[str, Any]]:
    return sorted((name, value) for name, value in values.items() if name not in names)


def _members(results: Mapping[str, Any], name: str) -> list[str]:
    children = results["group_subtasks"].get(name)
    return [task for child in children for task in _members(results, child)] if children else [name]


def _is_one_benchmark(results: Mapping[str, Any], group: str) -> bool:
    """Whether lm-eval scored the group by the mean over all its problems, as we would."""
    members = _members(results, group)
    if not results["configs"].keys() >= set(members):
        return False
    if len({"final_answer_version" in results["configs"][task].get("metadata", {}) for task in members}) > 1:
        return False  # our tasks join only the group that their own log names
    sizes = {task: results["n-samples"][task]["effective"] for task in members}
    for metric, value in results["results"].get(group, {}).items():
        if "," in metric and all(metric in results["results"][task] for task in members):
            total = sum(results["results"][task][metric] * size for task, size in sizes.items())
            return bool(abs(total / sum(sizes.values()) - value) < 1e-9)
    return False


def _groups(results: Mapping[str, Any]) -> dict[str, tuple[str, ...]]:
    """Of each task, the widest first."""
    names = [name for name, children in results.get("group_subtasks", {}).items() if children]
    groups: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for name in sorted(names, key=lambda name: len(_members(results, name)), reverse=True):
        if _is_one_benchmark(results, name):
            for task in _members(results, name):
                groups[task] += (name,)
    return groups


def _setups_in(results: Mapping[str, Any]) -> dict[str, Setup]:
    call, groups = results["config"], _groups(results)
    given = call.get("model_args") or {}
    arguments = dict(re.findall(r"(\w+)=([^,]*)", given)) if isinstance(given, str) else given
    incidental = SPEED_ARGUMENTS | {"seed"}
    if arguments.get("model"):  # as for the cache, a server may move to another address
        incidental |= {"base_url"}
    of_the_call = [call["model"], _without(arguments, incidental), [results.get(name) for name in _OF_THE_CALL]]
    setups = {}
    for task, config in results["configs"].items():
        sampling = config.get("generation_kwargs") or {}
        weights = config.get("metadata", {}).get("final_answer_sent", {}).get("model_identity")
        of_the_task = [weights, _without(sampling, {"seed"}), [config.get(name) for name in _OF_THE_TASK]]
        setups[task] = Setup(
            model=str(results.get("model_name") or call["model"]),
            revision=str(arguments["revision"]) if arguments.get("revision") else None,
            folder=results.get("model_name_sanitized"),
            settings=digest([of_the_call, of_the_task]),
            gen_kwargs=digest(call.get("gen_kwargs")),
            seed=digest([*map(call.get, _SEEDS), arguments.get("seed"), sampling.get("seed")]),
            is_sampled=bool(sampling.get("temperature") or sampling.get("do_sample")),
            rows=int(results["n-samples"][task]["effective"]),
            groups=groups[task],
            config=config,
        )
    return setups


def _setups_at(folder: Path, time: str) -> dict[str, Setup]:
    try:
        return _setups_in(json.loads(next(folder.glob(f"*_{time}.json")).read_bytes()))
    except (StopIteration, OSError, ValueError, LookupError, TypeError, AttributeError):  # a log is of use without it
        return {}


@dataclass(eq=False)
class SavedFile:
    path: Path
    task: str | None = None  # None, and no time, unless lm-eval has named the file
    time: str = ""
    setup: Setup = Setup()
    is_absent: bool = False  # the results file counts its rows, but it is gone

    @cached_property
    def _options(self) -> object:
        """Ours, which only the log has in full."""
        for _, row in read_rows(self.path, may_be_cut=True):
            try:
                return _without(row["doc"][RECORD]["options"], INCIDENTAL_OPTIONS)
            except (LookupError, TypeError):
                break
        return None

    def ran_like(self, other: "SavedFile") -> bool:
        if not self.setup.settings or self.setup.settings != other.setup.settings:
            return False
        return None in (self._options, other._options) or self._options == other._options


def file_alone(path: Path) -> SavedFile:
    """One member's log does not stand for its group."""
    named = LOG_NAME.fullmatch(path.name)
    if not named:
        return SavedFile(path)
    setup = _setups_at(path.parent, named["time"]).get(named["task"], Setup())
    return SavedFile(path, named["task"], named["time"], setup._replace(groups=()))


Logs = list[SavedFile]


def _calls(paths: list[Path]) -> list[Logs]:
    """The logs that each call of lm-eval has written into one folder."""
    by_time: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in paths:
        if named := LOG_NAME.fullmatch(path.name):
            by_time[named["time"]][named["task"]] = path
    calls = []
    for time, present in by_time.items():
        folder = paths[0].parent
        setups = _setups_at(folder, time)
        logs = [SavedFile(path, task, time, setups.get(task, Setup())) for task, path in present.items()]
        absent = [task for task in setups if task not in present]
        calls.append(logs + [SavedFile(folder, task, time, setups[task], is_absent=True) for task in absent])
    return calls


def _fit(some: Logs, others: Logs) -> bool:
    """They are of one model, and a task that both have ran under the same settings."""
    models = {(log.setup.model, log.setup.revision) for log in some + others if log.setup.model}
    by_task = {log.task: log for log in some if not log.is_absent}
    shared = [log for log in others if log.task in by_task and not log.is_absent]
    return len(models) <= 1 and all(log.ran_like(by_task[log.task]) for log in shared)


def _fit_with_the_same_flags(some: Logs, others: Logs) -> bool:
    return some[0].setup.gen_kwargs == others[0].setup.gen_kwargs and _fit(some, others)


def _joined(parts: list[Logs], belong_together: Callable[[Logs, Logs], bool]) -> list[Logs]:
    """The largest go first, so that a task joins the full run, and not a trial under other settings."""
    joined: list[Logs] = []
    for part in sorted(parts, key=lambda logs: sum(log.setup.rows or 0 for log in logs), reverse=True):
        home = next((logs for logs in joined if belong_together(logs, part)), None)
        if home:
            home += part
        else:
            joined.append(part)
    return joined


def runs_among(paths: list[Path]) -> list[Logs]:
    """A run is one model under stated settings. The runs, and each one's logs, come in the order of their times."""
    alike = _joined(_calls(paths), _fit_with_the_same_flags)  # first, so that a task joins the run with its own flags
    runs = _joined(alike, _fit)
    in_order = [sorted(logs, key=lambda log: (log.is_absent, log.time, log.path)) for logs in runs]
    return sorted(in_order, key=lambda logs: max(log.time for log in logs))


# Find the runs under some paths, and give them names that tell them apart.

_STEP = re.compile(r"(?i)(?<![a-z])((?:step|checkpoint|ckpt|iter(?:ation)?|epoch)s?[-_= ]?)(\d+(?:\.\d+)?)(k\b)?")


class Run(NamedTuple):
    label: str  # its path
    files: list[SavedFile]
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


def _runs_of_logs(label: str, paths: list[Path]) -> list[Run]:
    found = runs_among(paths)
    if len(found) == 1:
        return [Run(label, found[0])]
    note = (
        f"{label} is split into {len(found)} runs, named by the time at which each was saved: they differ in "
        "the model or the settings, or have no results file that would tell."
    )
    return [
        Run(f"{label} at {max(log.time for log in logs)}", logs, notes=(note,), shared_folder=label) for logs in found
    ]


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
    parents = sorted({file.parent for file in logs}, key=naturally)
    for parent in parents:
        label = str(parent if len(parents) > 1 else folder)
        runs += _runs_of_logs(label, [file for file in logs if file.parent == parent])
    if of_others:  # beside lm-eval's logs, a file of so common a name may be anything
        note = f"Only the samples logs in {folder} are read. To add {some(list(map(str, of_others)))}, name it."
        runs[0] = runs[0]._replace(notes=(*runs[0].notes, note))
    return runs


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
        runs += _runs_in(path) if path.is_dir() else [Run(str(path), [file_alone(path)])]
    for file in (file.path for run in runs for file in run.files):
        if not file.exists():
            raise UsageError(f"There is no file or folder {file}. Check the path.")
        if output and output.exists() and output.samefile(file):
            raise UsageError(f"The output would replace the input {file}. Choose another name.")
    setups = [run.files[0].setup for run in runs]
    names = short_names([run.label for run in runs])
    if len({setup.revision for setup in setups}) > 1:
        names = [f"{name} {setup.revision or ''}".strip() for name, setup in zip(names, setups, strict=True)]
    return [
        run._replace(name=name, model=setup.model, model_folder=setup.folder)
        for run, name, setup in zip(runs, unique(names), setups, strict=True)
    ]
