"""`final-answer tasks`: the tasks, with their options and defaults."""

import json
from pathlib import Path
from typing import Any

from custom_metrics.cli.output import formatted, print_json
from custom_metrics.kinds import EVERY_OPTION, KINDS
from custom_metrics.kinds.letters import DEFAULT_MODEL
from custom_metrics.options import TASKS
from custom_metrics.scoring.metrics import metric_names


def _load(path: Path) -> dict[str, Any]:
    """lm-eval's own loader takes seconds to import."""
    import yaml

    config: dict[str, Any] = yaml.safe_load(path.read_text(encoding="utf-8").replace("!function", ""))
    return (_load(path.parent / config["include"]) if "include" in config else {}) | config


def _tags(config: dict[str, Any]) -> list[str]:
    tags = config.get("tag", [])
    return [tags] if isinstance(tags, str) else list(tags)


def _configs() -> list[dict[str, Any]]:
    return [_load(path) for path in sorted(TASKS.glob("*/[!_]*.yaml"))]


def tasks_under(tag: str) -> list[str]:
    """Empty unless it is one of the pack's tags."""
    return [config["task"] for config in _configs() if tag in _tags(config)]


def private_names() -> set[str]:
    """The pack's folders whose YAML marks its text as private, such as `gpqa`."""
    return {path.parent.name for path in TASKS.glob("*/*.yaml") if _load(path).get("private")}


def _describe(config: dict[str, Any]) -> dict[str, Any]:
    members = [_load(TASKS / member) for member in config.get("members", [])]
    own: dict[str, Any] = members[0] | {"dataset_name": None} if members else config
    kind = KINDS[own["kind"]].of({"rollouts": own.get("repeats")} | own["metadata"])
    data, split = own.get("dataset_path"), own.get("test_split")
    said = {
        "system_prompt": own.get("description", ""),
        "prompt_template": own["doc_to_text"],
        "judge_model": DEFAULT_MODEL,
    }
    said |= {"dataset_name": data, "data_url": data, "dataset_config": own.get("dataset_name")}
    said |= {"dataset_split": split, "split": split}
    return {
        "task": config["task"],
        "tag": _tags(config)[0] if _tags(config) else None,
        "tags": _tags(config),
        "members": [member["task"] for member in members],
        "metrics": metric_names(kind),
        "options": {name: said.get(name, default) for name, default in kind.options.as_dict().items()},
    }


def list_tasks(*, as_json: bool) -> None:
    tasks = [_describe(config) for config in _configs()]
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
    print(formatted(("option", "meaning", "values"), [(n, o.help, o.rule.allowed) for n, o in EVERY_OPTION.items()]))
