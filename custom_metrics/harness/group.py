"""The WMDP group. A plain group could neither take a tag nor follow the options."""

from typing import Any

from lm_eval.api.group import Group
from lm_eval.config.group import AggMetricConfig
from lm_eval.tasks._yaml_loader import load_yaml

from custom_metrics import options as task_options
from custom_metrics.harness.sources import has_configs
from custom_metrics.harness.task import SAMPLE_MARK, FinalAnswerTask
from custom_metrics.scoring.metrics import NOT_MEANS, share_of_answered
from custom_metrics.tasks import FOLDER


class WmdpGroup(Group):  # type: ignore[misc]
    def __init__(self, config: dict[str, Any]) -> None:
        name, metadata = config["task"], config["metadata"]
        chosen = task_options.chosen("wmdp", metadata, [name])
        # What a parent group overrides, such as num_fewshot, goes on to the members.
        shared = {k: v for k, v in config.items() if k not in ("task", "class", "members", "metadata")}
        members = [load_yaml(FOLDER / file) for file in config["members"]]
        if domain := chosen.get("dataset_config"):
            members = [member for member in members if member["dataset_name"] == domain]
        elif "dataset_name" in chosen and not has_configs(chosen["dataset_name"], task_options.WMDP_CONFIGS):
            # Data without domains runs once; three members would count each row three times.
            members = [members[0] | {"task": "wmdp_local_generative", "dataset_name": None}]
        tasks = [
            FinalAnswerTask(member | shared | {"member_of": name, "metadata": metadata | member["metadata"]})
            for member in members
        ]
        in_all = [m for m in tasks[0].metric_names if all(m in task.metric_names for task in tasks)]
        super().__init__(
            name=name,
            alias=name + SAMPLE_MARK * any(task.options["sample"] for task in tasks),
            aggregate_metric_list=[AggMetricConfig(m, weight_by_size=True) for m in in_all if m not in NOT_MEANS],
            metadata={"version": metadata.get("version")},
        )
        for task in tasks:
            self.add(task)

    def aggregate(self, task_metrics: dict[str, Any]) -> Any:
        result = super().aggregate(task_metrics)
        members = [task_metrics[name] for name in self.child_names]
        if "reward,none" in result:  # absent under --predict_only
            result["accuracy_answered,none"] = share_of_answered([(result["reward,none"], result["answered,none"])])
        if any("skipped,none" in member for member in members):
            result["skipped,none"] = sum(member.get("skipped,none", 0) for member in members)
        return result
