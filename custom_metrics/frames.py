"""What lm-eval's running functions hold. It offers a task no other route to its model, arguments or group."""

import sys
import traceback
from dataclasses import dataclass, field
from typing import Any

from custom_metrics.messages import UsageError


@dataclass
class Frames:
    """A field keeps its default unless the function above it is among our callers."""

    is_command_line: bool = False

    # simple_evaluate, which the command line calls
    model: Any = None  # a back end's name, or a model that a program has built
    model_args: str | dict[str, Any] = ""
    requested_tasks: list[Any] = field(default_factory=list)
    known_tasks: list[str] = field(default_factory=list)
    gen_kwargs: dict[str, Any] = field(default_factory=dict)
    seeds: tuple[int | None, ...] = ()
    max_batch_size: int | None = None

    # evaluate
    lm: Any = None  # the model, or a cache around it
    tasks: dict[str, Any] | None = None
    metric_tables: dict[str, Any] = field(default_factory=dict)  # by task
    samples: dict[str, list[int]] = field(default_factory=dict)

    # TaskFactory, while it builds a task
    groups: list[Any] = field(default_factory=list)  # the configs of those around it, the widest first
    group_entry: dict[str, Any] = field(default_factory=dict)  # what its group says of it

    # process_results of an ordinary task, while it calls a metric
    scored_task: Any = None
    doc: Any = None
    choices: list[str] | None = None


def gone(what: str) -> UsageError:
    return UsageError(
        f"final-answer relies on {what}, which this lm-eval does not have. "
        "Install lm-eval 0.4.13, and please report this."
    )


def _take(found: Frames, function: str, own: dict[str, Any]) -> None:
    if function == "lm_eval.evaluator.simple_evaluate":
        found.model, found.model_args = own["model"], own["model_args"] or ""
        found.requested_tasks = own["tasks"] or []
        found.known_tasks = getattr(own["task_manager"], "all_tasks", [])
        found.gen_kwargs = own["gen_kwargs"] or {}
        found.seeds = own["random_seed"], own["numpy_random_seed"], own["torch_random_seed"]
        found.max_batch_size = own["max_batch_size"]
    elif function == "lm_eval.evaluator.evaluate":
        found.lm, found.tasks = own["lm"], own["eval_tasks"]
        found.metric_tables, found.samples = own["eval_results_acc"], own["samples"] or {}
    elif function == "lm_eval.tasks._factory._build_group":
        found.groups.append(own["group_cfg"])
    elif function == "lm_eval.tasks._factory._build_task":
        found.group_entry = own.get("overrides") or {}
    elif function == "lm_eval.api.task.process_results":
        found.scored_task, found.doc, found.choices = own["self"], own["doc"], own.get("choices")


def frames() -> Frames:
    found = Frames()
    outermost_first = reversed(list(traceback.walk_stack(sys._getframe())))
    for frame, _ in outermost_first:
        module = frame.f_globals.get("__name__", "")
        if not module.startswith("lm_eval."):
            continue
        found.is_command_line |= module.startswith("lm_eval._cli")
        try:
            _take(found, f"{module}.{frame.f_code.co_name}", frame.f_locals)
        except KeyError as name:
            raise gone(f"the variable {name} of {frame.f_code.co_name}") from None
    return found
