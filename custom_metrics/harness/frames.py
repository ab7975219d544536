"""lm-eval offers a task no route to the model, the other tasks or --seed, so they are read from its frames."""

from pathlib import Path
from typing import Any

from custom_metrics.internals import gone, is_called_from, locals_of

_DEFAULT_SEEDS = (0, 1234, 1234)


def of_evaluate(name: str) -> Any:
    """None outside an evaluation."""
    if not is_called_from("lm_eval.evaluator"):
        return None
    found = locals_of("lm_eval.evaluator", "evaluate")
    if name not in found:
        raise gone(f"the variable `{name}` of evaluate")
    return found[name]


def running_tasks() -> dict[str, Any] | None:
    tasks: dict[str, Any] | None = of_evaluate("eval_tasks")
    return tasks


def requested_tasks() -> list[str]:
    tasks = locals_of("lm_eval.evaluator", "simple_evaluate").get("tasks") or []
    return [str(task.get("task") if isinstance(task, dict) else task) for task in tasks]


def known_tasks() -> list[str]:
    """While a TaskManager loads a task: all of its names."""
    manager = locals_of("lm_eval.tasks.manager", "_load_spec").get("self")
    return list(getattr(manager, "all_tasks", []))


def passed_metadata() -> dict[str, Any]:
    """What `simple_evaluate` got as `metadata`. It reaches no task if a `task_manager` came with it."""
    return dict(locals_of("lm_eval.evaluator", "simple_evaluate").get("metadata") or {})


def user_settings() -> dict[str, Any]:
    """--gen_kwargs. lm-eval gives them to a task only after its metrics are fixed, and those depend on them."""
    return dict(locals_of("lm_eval.evaluator", "simple_evaluate").get("gen_kwargs") or {})


def output_path() -> Path | None:
    """--output_path, to which the results are written once the evaluation is over."""
    tracker = locals_of("lm_eval.evaluator", "simple_evaluate").get("evaluation_tracker")
    path = getattr(tracker, "output_path", None)
    return Path(path) if path else None


def run_seed() -> str:
    """--seed, or "" if that has its default."""
    call = locals_of("lm_eval.evaluator", "simple_evaluate")
    seeds = tuple(call.get(f"{name}random_seed") for name in ("", "numpy_", "torch_"))
    return "" if not call or seeds == _DEFAULT_SEEDS else str(seeds)
