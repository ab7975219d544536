"""`final-answer tasks`: the tasks, with their options and defaults."""

import json
from typing import Any

from custom_metrics.cli.output import formatted, print_json
from custom_metrics.kinds import KINDS
from custom_metrics.options import EVERY_OPTION
from custom_metrics.pack import TASKS, load, tags_of, yamls
from custom_metrics.scoring.metrics import metric_names


def _describe(config: dict[str, Any]) -> dict[str, Any]:
    members = [load(TASKS / member) for member in config.get("members", [])]
    own: dict[str, Any] = members[0] | {"dataset_name": None} if members else config
    kind = KINDS[own["kind"]].of({"rollouts": own.get("repeats")} | own["metadata"])
    data, split = own.get("dataset_path"), own.get("test_split")
    said = {"system_prompt": own.get("description", ""), "prompt_template": own["doc_to_text"]}
    said |= {"dataset_name": data, "data_url": data, "dataset_config": own.get("dataset_name")}
    said |= {"dataset_split": split, "split": split}
    return {
        "task": config["task"],
        "tags": tags_of(config),
        "members": [member["task"] for member in members],
        "metrics": metric_names(kind, kind.options.rollouts),
        "options": {name: said.get(name, default) for name, default in kind.option_values().items()},
    }


def list_tasks(*, as_json: bool) -> None:
    tasks = [_describe(config) for config in yamls()]
    if as_json:
        print_json({"path": str(TASKS), "tasks": tasks})
        return
    for task in tasks:
        print(task["task"], *(f"(tag {tag})" for tag in task["tags"]))
        print("  metrics:", ", ".join(task["metrics"]))
        print(
            "  options:",
            ", ".join(f"{name}={json.dumps(value)}" for name, value in task["options"].items()),
            end="\n\n",
        )
    print(formatted(("option", "meaning", "values"), [(n, o.help, o.allowed) for n, o in EVERY_OPTION.items()]))
