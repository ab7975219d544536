"""What lm-eval's results file says of the run that wrote a samples log."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from custom_metrics.runs.entries import LOG_NAME, digest

_SEEDS = ("random_seed", "numpy_seed", "torch_seed", "fewshot_seed")
# Arguments of a model that decide only how fast it answers.
_SPEED = frozenset(
    ["num_concurrent", "max_retries", "timeout", "batch_size", "max_batch_size", "gpu_memory_utilization"]
)


class Setup(NamedTuple):
    """None is unknown."""

    model: str | None = None
    revision: str | None = None
    folder: str | None = None
    fingerprint: bytes | None = None  # of the model, its arguments and the seeds. The arguments may hold a key
    flags: bytes | None = None  # a digest of --limit and --gen_kwargs


def _setup_in(results: dict[str, Any]) -> Setup:
    config = results["config"]
    arguments = config.get("model_args")
    revision = None
    if isinstance(arguments, dict):
        revision = arguments.get("revision")
        arguments = sorted((name, value) for name, value in arguments.items() if name not in _SPEED)
    return Setup(
        model=str(results.get("model_name") or config["model"]),
        revision=str(revision) if revision else None,
        folder=results.get("model_name_sanitized"),
        fingerprint=digest([config["model"], arguments, [config.get(name) for name in _SEEDS]]),
        flags=digest([config.get("limit"), config.get("gen_kwargs")]),
    )


def setup_beside(log: Path) -> Setup:
    named = LOG_NAME.fullmatch(log.name)
    if not named:
        return Setup()
    try:
        return _setup_in(json.loads(log.with_name(f"results_{named['time']}.json").read_bytes()))
    except (OSError, ValueError, LookupError, TypeError, AttributeError):  # a log is of use without it
        return Setup()
