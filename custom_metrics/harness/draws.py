"""The generation settings of a task, and of each of its draws."""

import sys
import zlib
from typing import Any

from custom_metrics.harness.model import Model
from custom_metrics.messages import UsageError

Settings = dict[str, Any]

DEFAULTS: Settings = {"until": [], "temperature": 0.0, "max_gen_toks": 16_384}
_BUDGET_NAMES = ("max_completion_tokens", "max_tokens", "max_new_tokens", "max_gen_toks")


def unified(settings: Settings) -> Settings:
    """One name for the budget, so that the YAML's cannot beat the user's; `until` as a list."""
    result = {name: value for name, value in settings.items() if name not in _BUDGET_NAMES}
    for name in _BUDGET_NAMES:
        if name in settings:
            if not str(settings[name]).isdecimal() or not int(settings[name]):
                raise UsageError(f"{name} must be a whole number from 1, not {settings[name]!r}.")
            result["max_gen_toks"] = int(settings[name])
    if not isinstance(until := result.get("until", []), list):
        result["until"] = [str(until)] if until else []
    return result


def merged(task: Settings, user: Settings) -> Settings:
    """The user's word on sampling replaces the YAML's whole, so that the two cannot disagree."""
    settings = task | user
    if "temperature" in user and "do_sample" not in user:
        settings.pop("do_sample", None)
    if settings.get("do_sample") and not settings["temperature"] and "temperature" not in user:
        settings["temperature"] = 1.0
    settings["temperature"] = float(settings["temperature"] or 0)  # transformers refuses a whole number
    return settings


def for_each_draw(settings: Settings, rollouts: int, model: Model) -> list[Settings]:
    """Settings that make the draws independent, and tell them apart in lm-eval's response cache."""
    if rollouts == 1:
        return [settings]
    if not settings["temperature"] or settings.get("do_sample") is False or settings.get("top_k") == 1:
        raise UsageError(
            f"rollouts={rollouts} with greedy decoding would draw one response {rollouts} times. "
            "Set a temperature, as in --gen_kwargs temperature=0.7, without do_sample=false or top_k=1."
        )
    if model.cache is not None:
        # The cache ignores requests with do_sample; a temperature above 0 samples without it.
        settings = {name: value for name, value in settings.items() if name != "do_sample"}
    if (seed := settings.get("seed", model.seed)) is not None:
        # One seed for each draw, not for each request, which would end batching and concurrency.
        return [settings | {"seed": zlib.crc32(f"{seed} {draw}".encode()) >> 1} for draw in range(rollouts)]
    if model.cache is None:
        return [settings] * rollouts
    if (torch := sys.modules.get("torch")) and (cached := len(model.cache)):
        # A resumed run would replay the random numbers that made the cached draws.
        torch.manual_seed(zlib.crc32(f"{torch.initial_seed()} {cached}".encode()))
    # `hf` rejects a seed, so a stop string that no model writes marks the draw.
    return [settings | {"until": [*settings["until"], f"<|draw {draw}|>"]} for draw in range(rollouts)]
