"""The usual eight few-shot examples for GSM8K, from the installed lm-eval, each with its answer in a box."""

from importlib.resources import files

import yaml


def samples() -> list[dict[str, str]]:
    task = yaml.safe_load((files("lm_eval") / "tasks/gsm8k/gsm8k-cot.yaml").read_text(encoding="utf-8"))
    examples = []
    for row in task["fewshot_config"]["samples"]:
        working, _, answer = row["target"].removesuffix(".").rpartition(" ")
        examples.append({"question": row["question"], "solution": rf"{working} $\boxed{{{answer}}}$."})
    return examples
