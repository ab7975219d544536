"""The WMDP group. A plain group could neither take a tag nor follow the options."""

from typing import Any

from lm_eval.api.group import Group
from lm_eval.config.group import AggMetricConfig
from lm_eval.tasks._yaml_loader import load_yaml

from custom_metrics import options as task_options
from custom_metrics.data.sources import configs_of
from custom_metrics.harness.config import data_mark, metadata_of
from custom_metrics.harness.frames import plainly
from custom_metrics.harness.task import FinalAnswerTask
from custom_metrics.kinds import EVERY_OPTION, KINDS
from custom_metrics.kinds.base import WMDP_CONFIGS
from custom_metrics.messages import UsageError
from custom_metrics.scoring.metrics import of_group
from custom_metrics.storage import TASKS

_OWN_AGGREGATES = ("accuracy_answered", "skipped")  # lm-eval takes the weighted mean of the others


def _members(files: list[str], data: str | None, domain: str | None) -> list[dict[str, Any]]:
    members = [dict(load_yaml(TASKS / file)) for file in files]
    if domain in WMDP_CONFIGS:
        return [member for member in members if member["dataset_name"] == domain]
    if data in (None, members[0]["dataset_path"]):
        if domain:
            raise UsageError(f"The option dataset_config must be one of {', '.join(WMDP_CONFIGS)}, not {domain!r}.")
        return members
    present = [] if domain else configs_of(str(data))
    # Data without domains runs once; three members would count each row three times.
    local = members[0] | {"task": "wmdp_local_generative", "dataset_name": None}
    return [member for member in members if member["dataset_name"] in present] or [local]


class WmdpGroup(Group):  # type: ignore[misc]
    @plainly()
    def __init__(self, config: dict[str, Any]) -> None:
        name, metadata = config["task"], metadata_of(config)
        chosen = task_options.chosen(KINDS["wmdp"].options_type.about(), EVERY_OPTION, metadata, [name])
        # What a parent group overrides, such as num_fewshot, goes on to the members.
        shared = {k: v for k, v in config.items() if k not in ("task", "class", "members", "metadata")}
        tasks = [
            FinalAnswerTask(member | shared | {"member_of": name, "metadata": metadata | member["metadata"]})
            for member in _members(config["members"], chosen.get("dataset_name"), chosen.get("dataset_config"))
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
