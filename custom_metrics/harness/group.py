"""The class behind a group of ours, such as WMDP."""

from pathlib import Path
from typing import Any

from lm_eval.api.group import Group
from lm_eval.config.group import AggMetricConfig
from lm_eval.tasks._yaml_loader import load_yaml

from custom_metrics import options as task_options
from custom_metrics.data.sources import configs_of, located
from custom_metrics.harness.config import data_mark, metadata_of
from custom_metrics.harness.internals import without_traceback
from custom_metrics.harness.task import FinalAnswerTask
from custom_metrics.kinds import KINDS
from custom_metrics.messages import UsageError
from custom_metrics.pack import TASKS
from custom_metrics.scoring.metrics import of_group

_OF_THE_GROUP = ("task", "class", "members", "task_without_configs", "metadata")
_OWN_AGGREGATES = ("accuracy_answered", "skipped")  # lm-eval takes the weighted mean of the others


def _members(group: dict[str, Any], metadata: dict[str, Any]) -> list[dict[str, Any]]:
    """Each runs one config of the group's data. The options or an including YAML may choose one, or name other data."""
    members = [dict(load_yaml(TASKS / file)) for file in group["members"]]
    known = KINDS[members[0]["kind"]].option_names
    chosen = task_options.chosen(known, metadata, [group["task"]])
    data = chosen.get("dataset_name", group.get("dataset_path"))
    config = chosen.get("dataset_config", group.get("dataset_name"))
    by_config = {member["dataset_name"]: member for member in members}
    if config in by_config:
        return [by_config[config]]
    if data in (None, members[0]["dataset_path"]):
        if config:
            raise UsageError(f"The option dataset_config must be one of {', '.join(by_config)}, not {config!r}.")
        return members
    present = [] if config else configs_of(located(str(data), Path(metadata.get("config_source", "")).parent))
    undivided = members[0] | {"task": group["task_without_configs"], "dataset_name": None}
    return [member for member in members if member["dataset_name"] in present] or [undivided]


class FinalAnswerGroup(Group):  # type: ignore[misc]
    """A plain group could neither take a tag nor follow the options."""

    @without_traceback()
    def __init__(self, config: dict[str, Any]) -> None:
        name, metadata = config["task"], metadata_of(config)
        # What a parent group overrides, such as num_fewshot, goes on to the members.
        shared = {key: value for key, value in config.items() if key not in _OF_THE_GROUP}
        tasks = [
            FinalAnswerTask(member | shared | {"member_of": name, "metadata": metadata | member["metadata"]})
            for member in _members(config, metadata)
        ]
        in_all = [metric for metric in tasks[0].aggregation() if all(metric in task.aggregation() for task in tasks)]
        weighted = [metric for metric in in_all if metric not in _OWN_AGGREGATES]
        is_sample = any(task.spec.kind.options.sample for task in tasks)
        other_data = ", ".join(sorted({task.spec.other_data for task in tasks if task.spec.other_data}))
        super().__init__(
            name=name,
            alias=name + data_mark(is_sample, other_data),
            aggregate_metric_list=[AggMetricConfig(metric, weight_by_size=True) for metric in weighted],
            metadata={"version": metadata.get("version")},
        )
        for task in tasks:
            self.add(task)

    def aggregate(self, task_metrics: dict[str, Any]) -> Any:
        result = super().aggregate(task_metrics)
        members = [
            {key.removesuffix(",none"): value for key, value in task_metrics[name].items()} for name in self.child_names
        ]
        for name in _OWN_AGGREGATES:
            if any(name in member for member in members):  # none is, under --predict_only
                result[f"{name},none"] = of_group(name, members, [member["sample_len"] for member in members])
        return result
