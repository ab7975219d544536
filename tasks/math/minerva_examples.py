"""Minerva's four few-shot examples for MATH, from the installed lm-eval."""

import ast
from importlib.resources import files


def samples() -> list[dict[str, str]]:
    # Read and not imported, because that module needs lm-eval's `math` extra.
    module = ast.parse((files("lm_eval") / "tasks/minerva_math/utils.py").read_text(encoding="utf-8"))
    function = next(node for node in module.body if getattr(node, "name", None) == "list_fewshot_samples")
    rows = ast.literal_eval(next(node for node in ast.walk(function) if isinstance(node, ast.List)))
    examples = []
    for row in rows:  # the last line states the answer without a box, which models would copy
        working, _, ending = row["solution"].partition("\nFinal Answer:")
        answer = ending.split("$")[1]
        examples.append({"problem": row["problem"], "solution": f"{working}\nThe answer is $\\boxed{{{answer}}}$."})
    return examples
