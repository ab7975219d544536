"""From a task's YAML and --metadata to one frozen description. Every key is honoured, or refused by name."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from lm_eval.config.task import FewshotConfig, TaskConfig
from lm_eval.tasks._yaml_loader import load_yaml

from custom_metrics import options as task_options
from custom_metrics.data.columns import Row
from custom_metrics.data.docs import Fields
from custom_metrics.data.sources import Source
from custom_metrics.frames import frames
from custom_metrics.harness import requests, thinking
from custom_metrics.harness.templates import field
from custom_metrics.kinds import KINDS, Kind
from custom_metrics.messages import UsageError, log
from custom_metrics.pack import member_with_config, pack_names
from custom_metrics.scoring.metrics import HIGHER_IS_BETTER, SPECIAL_AGGREGATIONS, metric_names
from custom_metrics.version import __version__

DEFAULT_PROMPT = "{{problem}}{{lettered_choices}}"
OWN_KEYS = "final_answer_task"  # in the results file's metadata: the keys below, which lm-eval's config cannot hold

# lm-eval knows `repeats` too, but would score only the first.
_OUR_KEYS = ("kind", "sample_file", "sha256", "gated", "private", "member_of", "repeats")
_DATA_MARK = re.compile(r" \((?:sample|data): .*\)$")  # which an alias from a results file already has
# answerKey, {{answerKey}}, {{doc['Answer Key'] | trim}} or {{answerKey.strip()}}
_ONE_COLUMN = re.compile(r"[^{]+|{{ *(?:\w+|doc\[[^]]+\])(?:\.\w+\(\)| *\| *\w+)* *}}")
_SAMPLERS = ("default", "first_n", "first_n_of_category")
_OWN_SCORING = "this class does its own scoring"
_REFUSED = {
    "filter_list": _OWN_SCORING,
    "process_results": _OWN_SCORING,
    "doc_to_image": "prompts are text",
    "doc_to_audio": "prompts are text",
    "use_prompt": "the prompt is doc_to_text",
}


@dataclass(frozen=True)
class Spec:
    name: str
    group: str | None
    kind: Kind
    source: Source
    other_data: str | None  # the data that an option has put in the place of the YAML's
    is_private: bool  # its text stays out of reports
    fields: Fields
    sample_file: str | None
    system_prompt: str
    system_is_template: bool  # the YAML's is; a user's stays as typed, since Jinja chokes on \boxed{{x}}
    example_split: str | None
    yaml_template: str  # its doc_to_text, whatever the option prompt_template says
    config: Mapping[str, Any]  # for lm-eval, and for the results file


def _check(name: str, yaml: Mapping[str, Any]) -> None:
    def refuse(key: str, why: str) -> UsageError:
        return UsageError(f"{name}: cannot honour `{key}`, because {why}. Remove it from the YAML.")

    if yaml.get("kind") not in KINDS:
        raise UsageError(f"The YAML of {name} needs `kind:`, such as math, letters or nodes.")
    for key in yaml:
        if key in _REFUSED or key not in ("class", *_OUR_KEYS, *TaskConfig.__dataclass_fields__):
            raise refuse(key, _REFUSED.get(key, "neither lm-eval nor this class knows it"))
    if yaml.get("output_type", "generate_until") != "generate_until":
        raise refuse("output_type", "this class reads generated text")
    if "doc_to_choice" in yaml and not KINDS[yaml["kind"]].has_choices:
        raise refuse("doc_to_choice", f"`kind: {yaml['kind']}` has no options")
    examples = yaml.get("fewshot_config", {})
    for key in examples.keys() - FewshotConfig.__dataclass_fields__.keys():
        raise refuse(f"fewshot_config.{key}", "lm-eval does not know it")
    samples = examples.get("samples") or []
    if not callable(samples) and not (isinstance(samples, list) and all(isinstance(each, dict) for each in samples)):
        raise refuse("fewshot_config.samples", "it is neither a list of rows nor a function that returns one")
    if examples.get("sampler", "default") not in _SAMPLERS:
        raise refuse("fewshot_config.sampler", f"this class has only {', '.join(_SAMPLERS)}")


def _source(yaml: Mapping[str, Any]) -> Source:
    split = yaml.get("test_split") or yaml.get("validation_split")
    arguments = yaml.get("dataset_kwargs", {})
    function: Callable[..., Any] | None = yaml.get("custom_dataset")
    return Source(
        name=yaml.get("dataset_path"),
        config=yaml.get("dataset_name"),
        split=split or "test",
        needs_config=True,
        needs_split=bool(split),
        arguments={key: value for key, value in arguments.items() if key != "trust_remote_code"},
        sha256=yaml.get("sha256"),
        is_gated=bool(yaml.get("gated")),
        folder=Path(yaml["metadata"].get("config_source", "")).parent,
        function=function and partial(function, **yaml["metadata"] | arguments),
        process=yaml.get("process_docs"),
    )


def _fields(yaml: Mapping[str, Any]) -> Fields:
    def question(row: Row) -> Any:
        return field(text, row | {"lettered_choices": ""})

    def computes_gold(value: Any) -> bool:
        if callable(gold):
            return not isinstance(value, str)
        return not _ONE_COLUMN.fullmatch(str(gold).strip()) or isinstance(gold, int)

    gold, choices, text = (yaml.get(key) for key in ("doc_to_target", "doc_to_choice", "doc_to_text"))
    return Fields(
        gold=None if gold is None else partial(field, gold),
        choices=None if choices is None else partial(field, choices),
        question=question if text and not re.search(r"\bproblem\b *}", str(text)) else None,
        computes_gold=computes_gold,
    )


def _metric_list(name: str, kind: Kind, given: list[Any]) -> list[dict[str, Any]]:
    """All that the kind and the options give, whichever of them the YAML names."""
    entries = {
        metric: {
            "metric": metric,
            "aggregation": SPECIAL_AGGREGATIONS.get(metric, "mean"),
            "higher_is_better": HIGHER_IS_BETTER.get(metric, True),
        }
        for metric in metric_names(kind, kind.options.rollouts)
    }
    for entry in given:
        own = entries.get(entry.get("metric"))
        is_mean = entry.get("aggregation", "mean") == "mean" or entry.get("metric") in SPECIAL_AGGREGATIONS
        if not own or not is_mean or entry.keys() - own.keys():
            raise UsageError(
                f"{name}: cannot honour `metric_list`, because of {entry}. An entry can set `higher_is_better` "
                f"for the mean of: {', '.join(entries)}."
            )
        own["higher_is_better"] = entry.get("higher_is_better", own["higher_is_better"])
    return list(entries.values())


def _is_for_another_task(chosen: Mapping[str, Any], yaml: Mapping[str, Any]) -> bool:
    """A dataset_config at the top of the metadata reaches every task, although it may choose one member of a group."""
    config, group, own = chosen["dataset_config"], yaml.get("member_of"), yaml.get("dataset_name")
    if group and own not in (None, config):
        raise UsageError(f"{yaml['task']} is not {config}. Use dataset_config with {group}.")
    is_from_the_top = config == yaml["metadata"].get("dataset_config")
    if group or not is_from_the_top:
        return False
    member = member_with_config(config)
    data = chosen.get("dataset_name", yaml.get("dataset_path"))
    return member is not None and Path(member["dataset_path"]).name not in str(data)


def _chosen_options(yaml: Mapping[str, Any]) -> dict[str, Any]:
    name = yaml["task"]
    group = yaml.get("member_of")
    metadata = yaml["metadata"]
    scopes = task_options.scopes_of(yaml["kind"], [group], name)
    known = KINDS[yaml["kind"]].option_names
    chosen = task_options.chosen(known, metadata, scopes)
    if (is_on := thinking.stated_for_the_model()) is not None:
        chosen[thinking.SWITCH] = is_on
    called = frames()
    requested = {str(task.get("task") if isinstance(task, dict) else task) for task in called.requested_tasks}
    other_tasks = {*requested, *called.known_tasks}
    for near_miss in task_options.near_misses(known, metadata, scopes, other_tasks):
        if requested <= {*scopes, *pack_names()}:
            raise UsageError(near_miss)
        log.warning(f"{near_miss} It is left to the run's other tasks.")
    for given, own in (("split", "dataset_split"), ("dataset_split", "split")):
        if given in metadata and own in known and own not in chosen:
            log.warning(f"{name} ignores the option {given!r}. To choose its split, set {own!r}.")
    if "dataset_config" in chosen and _is_for_another_task(chosen, yaml):
        del chosen["dataset_config"]
    # lm-eval gives a task --gen_kwargs only after its metrics are fixed, and those depend on the rollouts.
    return _default_rollouts(yaml, called.gen_kwargs) | chosen


def _default_rollouts(yaml: Mapping[str, Any], user: Mapping[str, Any]) -> dict[str, int]:
    """The YAML's `repeats`, unless the user has turned its sampling off."""
    own = _own_settings(yaml)
    if requests.is_sampled(own) and not requests.is_sampled(requests.merged(own, dict(user))):
        return {}
    return {"rollouts": yaml.get("repeats", 1)}


def _own_settings(yaml: Mapping[str, Any]) -> requests.Settings:
    return requests.DEFAULTS | requests.unified(yaml.get("generation_kwargs", {}))


def data_mark(is_sample: bool, other_data: str | None) -> str:
    """What follows a name in lm-eval's table, where the data is not the benchmark's own."""
    if is_sample:
        return " (sample: no benchmark score)"
    if other_data:
        return f" (data: {other_data if other_data.isprintable() else ascii(other_data)})"
    return ""


def _config(yaml: Mapping[str, Any], kind: Kind, source: Source, other_data: str | None) -> dict[str, Any]:
    """The YAML as lm-eval gets it, with what the options have changed."""
    name, options = yaml["task"], kind.options
    config = {key: value for key, value in yaml.items() if key not in ("class", *_OUR_KEYS)}
    config |= {"dataset_path": source.name, "dataset_name": source.config, "dataset_kwargs": dict(source.arguments)}
    split_key = "validation_split" if "validation_split" in yaml and "test_split" not in yaml else "test_split"
    config[split_key] = source.split
    config["description"] = options.system_prompt
    config["doc_to_text"] = options.prompt_template or yaml.get("doc_to_text") or DEFAULT_PROMPT
    config["generation_kwargs"] = _own_settings(yaml)
    config["metric_list"] = _metric_list(name, kind, yaml.get("metric_list", []))
    own = {key: yaml[key] for key in _OUR_KEYS if key in yaml} | {"sha256": source.sha256}
    if "repeats" in own:
        own["repeats"] = options.rollouts
    config["metadata"] = yaml["metadata"] | {"final_answer_version": __version__, OWN_KEYS: own}
    if mark := data_mark(options.sample, other_data):
        config["task_alias"] = _DATA_MARK.sub("", yaml.get("task_alias", name)) + mark
    return config


def _example_split(yaml: Mapping[str, Any]) -> str | None:
    """The split that few-shot examples come from, if any, in lm-eval's order of preference."""
    examples = yaml.get("fewshot_config", {})
    if named := examples.get("split") or yaml.get("fewshot_split"):
        return str(named)
    if examples.get("samples") is not None:
        return None
    usual: str | None = yaml.get("validation_split") if "test_split" in yaml else None
    return yaml.get("training_split") or usual


def _metadata_in(file: Path) -> dict[str, Any]:
    yaml = load_yaml(file, resolve_func=False, recursive=False)
    included = yaml.get("include", [])
    metadata: dict[str, Any] = {}
    for name in included if isinstance(included, list) else [included]:
        metadata |= _metadata_in(file.resolve().parent / name)
    return metadata | dict(yaml.get("metadata") or {})


def metadata_of(config: Mapping[str, Any]) -> dict[str, Any]:
    """The task's metadata. From the weakest: its YAML, its groups, its entry in a group, and --metadata.

    lm-eval passes on none of a group's, and lets an entry or an including YAML replace the task's whole.
    """
    given = config.get("metadata") or {}  # --metadata, on top of the entry's or else the YAML's
    file = Path(given.get("config_source", ""))
    metadata = _metadata_in(file) if file.is_file() else {}
    metadata |= given
    called = frames()
    for group in called.groups:  # lm-eval has put --metadata on top of each
        metadata |= {key: value for key, value in group.metadata.items() if key not in ("version", "config_source")}
    if "metadata" in called.group_entry:  # then `given` is the entry's, which beats the groups'
        metadata |= given
    for group in called.groups:  # options under a group's name
        metadata |= metadata.get(group.group) or {}
    return metadata


def build(given: Mapping[str, Any]) -> Spec:
    metadata = metadata_of(given)
    saved = metadata.get(OWN_KEYS, {})  # where a results file's config is run again
    yaml = {key: value for key, value in (saved | given).items() if value is not None}
    if "repeats" in saved and yaml["repeats"] == 1:  # which lm-eval has written there
        yaml["repeats"] = saved["repeats"]
    yaml["metadata"] = metadata
    _check(yaml["task"], yaml)

    kind_type = KINDS[yaml["kind"]]
    chosen = _chosen_options(yaml)
    source = kind_type.of(chosen).source(_source(yaml))
    system = chosen.get("system_prompt", yaml.get("description", ""))
    # The log records what was in force, whoever chose it.
    data_config = source.config and str(source.config)  # YAML reads 2024 as a number
    in_force = {"dataset_name": source.name, "data_url": source.name, "dataset_config": data_config or None}
    in_force |= {"dataset_split": source.split, "split": source.split, "system_prompt": system}
    kind = kind_type.of(chosen | in_force)
    is_other_data = source.name != yaml.get("dataset_path") and not kind.options.sample
    other_data = source.name if is_other_data else None
    return Spec(
        name=yaml["task"],
        group=yaml.get("member_of"),
        kind=kind,
        source=source,
        other_data=other_data,
        is_private=bool(yaml.get("private")),
        fields=_fields(yaml),
        sample_file=yaml.get("sample_file"),
        system_prompt=system,
        system_is_template="system_prompt" not in chosen and bool(re.search("{[{%#]", system)),
        example_split=_example_split(yaml),
        yaml_template=str(yaml.get("doc_to_text") or DEFAULT_PROMPT),
        config=_config(yaml, kind, source, other_data),
    )
