"""Minerva's four few-shot examples for MATH, from the installed lm-eval."""

import ast
from importlib.resources import files


def samples() -> list[dict[str, str]]:
    # Read and not imported, because that module needs lm-eval's `math` extra.
    module = ast.parse((files("lm_eval") / "tasks/minerva_math/utils.py").read_text(encoding="utf-8"))
    function = next(node for node in module.body if getattr(node, "name", None) == "list_fewshot_samples")
    rows = ast.literal_eval(next(node for node in ast.walk(function) if isinstance(node, ast.List)))
    # Each has a box, and then a line in the form that Minerva's own prompt asks for.
    return [{"problem": row["problem"], "solution": row["solution"].partition("\nFinal Answer:")[0]} for row in rows]
