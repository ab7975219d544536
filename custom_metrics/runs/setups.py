"""What lm-eval's results file says of a log's model and settings, and so which logs in a folder are one run."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from custom_metrics.data.docs import RECORD
from custom_metrics.data.files import read_rows
from custom_metrics.options import INCIDENTAL_OPTIONS, SPEED_ARGUMENTS
from custom_metrics.runs.entries import digest

_TIME = r"\d{4}-\d\d-\d\dT[\d.-]+"
LOG_NAME = re.compile(rf"samples_(?P<task>.+)_(?P<time>{_TIME})\.jsonl")

_SEEDS = ("random_seed", "numpy_seed", "torch_seed", "fewshot_seed")
_PATHS = {"pretrained", "model", "tokenizer", "peft", "delta", "lora_local_path"}  # whose content is in the identity
_OF_THE_CALL = ("chat_template_sha", "system_instruction_sha", "fewshot_as_multiturn")
_OF_THE_TASK = ("dataset_path", "dataset_name", "test_split", "description", "doc_to_text", "gen_prefix", "num_fewshot")


@dataclass(eq=False)
class SavedFile:
    """A file of responses, with what lm-eval's results file says of it. None is unknown."""

    path: Path
    task: str | None = None  # None, and no time, unless lm-eval has named the file
    time: str = ""
    is_absent: bool = False  # the results file counts its rows, but it is gone
    model: str | None = None
    revision: str | None = None
    served: str | None = None  # the model as a server's replies named it
    identity: str | None = None  # of the model, where one of our tasks ran beside it
    model_folder: str | None = None  # the one that lm-eval names after the model
    settings: bytes | None = None  # a digest of all that shapes a response, but for the seed
    gen_kwargs: bytes | None = None  # a digest of that flag
    seed: str | None = None  # a digest of all seeds
    is_sampled: bool = False
    rows: int | None = None  # that it should have
    task_size: int = 0  # the problems of the whole task, of which it may hold a part
    groups: tuple[str, ...] = ()
    config: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def _options(self) -> object:
        """Our options, which only the log has in full."""
        for _, row in read_rows(self.path, may_be_cut=True):
            try:
                options = _without(row["doc"][RECORD]["options"], INCIDENTAL_OPTIONS)
                return [(name, value) for name, value in options if value is not None]  # an older log lacks new ones
            except (LookupError, TypeError):
                break
        return None

    def ran_like(self, other: "SavedFile") -> bool:
        if not self.settings or self.settings != other.settings:
            return False
        return None in (self._options, other._options) or self._options == other._options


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
    """The groups of each task, the widest first."""
    names = [name for name, children in results.get("group_subtasks", {}).items() if children]
    groups: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for name in sorted(names, key=lambda name: len(_members(results, name)), reverse=True):
        if _is_one_benchmark(results, name):
            for task in _members(results, name):
                groups[task] += (name,)
    return groups


def _setups_in(results: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """For each task, the fields of `SavedFile` that a results file gives."""
    call, groups = results["config"], _groups(results)
    given = call.get("model_args") or {}
    arguments = dict(re.findall(r"(\w+)=([^,]*)", given)) if isinstance(given, str) else given
    incidental = SPEED_ARGUMENTS | {"seed"}
    if arguments.get("model"):  # as for the cache, a server may move to another address
        incidental |= {"base_url"}
    sent = {
        task: config.get("metadata", {}).get("final_answer_sent", {}) for task, config in results["configs"].items()
    }
    identity = next(filter(None, (each.get("model_identity") for each in sent.values())), None)
    served = next(filter(None, (each.get("served_model") for each in sent.values())), None)
    of_the_call = [call["model"], [results.get(name) for name in _OF_THE_CALL]]
    setups = {}
    for task, config in results["configs"].items():
        sampling = config.get("generation_kwargs") or {}
        weights = sent[task].get("model_identity")
        own_arguments = _without(arguments, incidental | _PATHS if weights else incidental)
        of_the_task = [
            weights,
            own_arguments,
            _without(sampling, {"seed"}),
            [config.get(name) for name in _OF_THE_TASK],
        ]
        if config.get("num_fewshot"):  # another version of the task may show other examples
            of_the_task.append(config.get("metadata", {}).get("version"))
        setups[task] = {
            "model": str(results.get("model_name") or call["model"]),
            "revision": str(arguments["revision"]) if arguments.get("revision") else None,
            "served": served,
            "identity": identity,
            "model_folder": results.get("model_name_sanitized"),
            "settings": digest([of_the_call, of_the_task]),
            "gen_kwargs": digest(call.get("gen_kwargs")),
            "seed": digest([*map(call.get, _SEEDS), arguments.get("seed"), sampling.get("seed")]).hex(),
            "is_sampled": bool(sampling.get("temperature") or sampling.get("do_sample")),
            "rows": int(results["n-samples"][task]["effective"]),
            "task_size": int(sent[task].get("task_size") or results["n-samples"][task].get("original", 0)),
            "groups": groups[task],
            "config": config,
        }
    return setups


def _setups_at(folder: Path, time: str) -> dict[str, dict[str, Any]]:
    try:
        return _setups_in(json.loads(next(folder.glob(f"*_{time}.json")).read_bytes()))
    except (StopIteration, OSError, ValueError, LookupError, TypeError, AttributeError):  # a log is of use without it
        return {}


def file_alone(path: Path) -> SavedFile:
    """One member's log does not stand for its group."""
    named = LOG_NAME.fullmatch(path.name)
    if not named:
        return SavedFile(path)
    setup = _setups_at(path.parent, named["time"]).get(named["task"], {})
    setup.pop("groups", None)
    return SavedFile(path, named["task"], named["time"], **setup)


Logs = list[SavedFile]


def _absent(folder: Path, time: str, setups: dict[str, dict[str, Any]]) -> Logs:
    return [SavedFile(folder, task, time, is_absent=True, **setup) for task, setup in setups.items()]


def lost_logs(results: Path) -> Logs:
    """Those that a results file counts, in a folder without any. Empty for a file that is not lm-eval's."""
    named = re.fullmatch(rf".+_({_TIME})\.json", results.name)
    return _absent(results.parent, named[1], _setups_at(results.parent, named[1])) if named else []


def _calls(paths: list[Path]) -> list[Logs]:
    """The logs that each call of lm-eval has written."""
    by_time: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in paths:
        if named := LOG_NAME.fullmatch(path.name):
            by_time[named["time"]][named["task"]] = path
    calls = []
    for time, present in by_time.items():
        folder = next(iter(present.values())).parent
        setups = _setups_at(folder, time)
        logs = [SavedFile(path, task, time, **setups.get(task, {})) for task, path in present.items()]
        absent = {task: setup for task, setup in setups.items() if task not in present}
        calls.append(logs + _absent(folder, time, absent))
    return calls


def are_copies(logs: Logs) -> bool:
    """Whether the logs are known to be of the same weights, wherever those lay."""
    identities = {log.identity for log in logs}
    return len(identities) == 1 and None not in identities


def _fit(some: Logs, others: Logs) -> bool:
    """Whether two sets of logs can be one run: of one model, and with the same settings for each task."""
    if len({log.served for log in some + others if log.served}) > 1:
        return False
    models = {(log.model, log.revision) for log in some + others if log.model}
    by_task = {log.task: log for log in some if not log.is_absent}
    shared = [log for log in others if log.task in by_task and not log.is_absent]
    return (len(models) <= 1 or are_copies(some + others)) and all(log.ran_like(by_task[log.task]) for log in shared)


def _fit_with_the_same_flags(some: Logs, others: Logs) -> bool:
    return some[0].gen_kwargs == others[0].gen_kwargs and _fit(some, others)


def _joined(parts: list[Logs], belong_together: Callable[[Logs, Logs], bool]) -> list[Logs]:
    """The largest go first, so that a task joins the full run, and not a trial under other settings."""
    joined: list[Logs] = []
    for part in sorted(parts, key=lambda logs: sum(log.rows or 0 for log in logs), reverse=True):
        home = next((logs for logs in joined if belong_together(logs, part)), None)
        if home:
            home += part
        else:
            joined.append(part)
    return joined


def folders_of_runs(paths: list[Path]) -> list[list[Path]]:
    """The logs by folder. Folders that lm-eval has named after copies of one model count as one."""
    by_folder = defaultdict(list)
    for path in paths:
        by_folder[path.parent].append(path)
    joined: dict[object, list[Path]] = defaultdict(list)
    for folder, own in by_folder.items():
        logs = [log for call in _calls(own) for log in call]
        is_of_a_copy = are_copies(logs) and logs[0].model_folder == folder.name
        joined[(folder.parent, logs[0].identity) if is_of_a_copy else folder] += own
    return list(joined.values())


def _tasks_without_a_log(paths: list[Path]) -> Logs:
    """What other calls of lm-eval have run in these logs' folders."""
    named = [found for path in paths if (found := LOG_NAME.fullmatch(path.name))]
    tasks, times = {found["task"] for found in named}, {found["time"] for found in named}
    results = sorted(file for folder in {path.parent for path in paths} for file in folder.glob("*.json"))
    return [log for file in results for log in lost_logs(file) if log.task not in tasks and log.time not in times]


def runs_among(paths: list[Path]) -> list[Logs]:
    """A run is one model under stated settings. The runs, and each one's logs, come in the order of their times."""
    alike = _joined(_calls(paths), _fit_with_the_same_flags)  # first, so that a task joins the run with its own flags
    runs = _joined(alike, _fit)
    for log in _tasks_without_a_log(paths):
        for logs in runs:
            if _fit(logs, [log]):
                logs.append(log)
                break
    in_order = [sorted(logs, key=lambda log: (log.is_absent, log.time, log.path)) for logs in runs]
    return sorted(in_order, key=lambda logs: max(log.time for log in logs))
