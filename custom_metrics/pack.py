"""The pack's own YAML files, and what they say."""

from functools import cache
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).resolve().parent
TASKS = (_PACKAGE if (_PACKAGE / "tasks/_base.yaml").exists() else _PACKAGE.parent) / "tasks"  # a wheel's, or a clone's
TAG, MATH_TAG = "final_answer", "final_answer_math"

Yaml = dict[str, Any]


@cache
def load(path: Path) -> Yaml:
    """A YAML with those that it includes. lm-eval's own loader takes seconds to import."""
    import yaml

    config: Yaml = yaml.safe_load(path.read_text(encoding="utf-8").replace("!function", ""))
    included = config.get("include", [])
    merged: Yaml = {}
    for name in [included] if isinstance(included, str) else included:
        merged |= load((path.parent / name).resolve())
    return merged | config


def _paths() -> list[Path]:
    return sorted(TASKS.glob("*/[!_]*.yaml"))


def yamls() -> list[Yaml]:
    return list(map(load, _paths()))


def pack_names() -> list[str]:
    return [TAG, MATH_TAG, *(path.stem for path in _paths())]


def tags_of(config: Yaml) -> list[str]:
    tags = config.get("tag", [])
    return [tags] if isinstance(tags, str) else list(tags)


def tasks_under(tag: str) -> list[str]:
    """The tasks under one of the pack's tags. Empty for any other name."""
    return [config["task"] for config in yamls() if tag in tags_of(config)]


def groups() -> list[Yaml]:
    return [config for config in yamls() if "members" in config]


def private_names() -> set[str]:
    """The folders whose tasks mark their text as private."""
    return {path.parent.name for path in _paths() if load(path).get("private")}


def member_with_config(name: str) -> Yaml | None:
    """The member of a group that runs this config of the group's data."""
    return next((config for config in yamls() if "member_of" in config and config["dataset_name"] == name), None)
