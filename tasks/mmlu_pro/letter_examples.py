"""The pack's own few-shot examples, for a file in the place of MMLU-Pro. A YAML cannot include a part of a key."""

from typing import Any


def samples() -> Any:
    from custom_metrics.pack import TASKS, load  # in a clone that is not installed, `class:` has loaded it by now

    return load(TASKS / "_letter_examples.yaml")["fewshot_config"]["samples"]
