"""`final-answer tasks`: the tasks, with their options and defaults."""

import json
from pathlib import Path
from typing import Any

from custom_metrics.cli.output import print_json, print_table
from custom_metrics.options import OPTIONS, from_yaml, in_force, known_to
from custom_metrics.scoring.metrics import metric_names
from custom_metrics.tasks import FOLDER


def _load(path: Path) -> dict[str, Any]:
    """lm-eval's own loader takes seconds to import."""
    import yaml

    config: dict[str, Any] = yaml.safe_load(path.read_text(encoding="utf-8").replace("!function", ""))
    return (_load(path.parent / config["include"]) if "include" in config else {}) | config


def _describe(config: dict[str, Any]) -> dict[str, Any]:
    members = [_load(FOLDER / member) for member in config.get("members", [])]
    own: dict[str, Any] = members[0] | {"dataset_name": None} if members else config
    kind, said = own["kind"], from_yaml(own)
    return {
        "task": config["task"],
        "tag": config.get("tag"),
        "members": [member["task"] for member in members],
        "metrics": metric_names(kind, in_force(kind, {}), 1),
        "options": {name: said.get(name, option.default) for name, option in known_to(kind).items()},
    }


def list_tasks(*, as_json: bool) -> None:
    tasks = [_describe(_load(path)) for path in sorted(FOLDER.glob("*/[!_]*.yaml"))]
    if as_json:
        print_json({"path": str(FOLDER), "tasks": tasks})
        return
    for task in tasks:
        print(task["task"], *([f"(tag {task['tag']})"] if task["tag"] else []))
        print("  metrics:", ", ".join(task["metrics"]))
        print(
            "  options:",
            ", ".join(f"{name}={json.dumps(value)}" for name, value in task["options"].items()),
            end="\n\n",
        )
    print_table(("option", "meaning", "values"), [(name, o.help, o.rule.allowed) for name, o in OPTIONS.items()])
