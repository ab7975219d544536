"""Generation settings, as a YAML and --gen_kwargs give them."""

from typing import Any

from custom_metrics.messages import UsageError

Settings = dict[str, Any]

# Sent as false, or `vllm serve` drops markers that are special tokens, and unfinished reasoning passes for an answer.
KEEP_MARKERS = "skip_special_tokens"

DEFAULTS: Settings = {"until": [], "temperature": 0.0, "max_gen_toks": 16_384}
# What a local model gets of each setting that neither the YAML nor the run names.
NEUTRAL: Settings = {"temperature": 1.0, "top_k": 0, "top_p": 1.0, "min_p": 0.0, "repetition_penalty": 1.0}
_BUDGET_NAMES = ("max_completion_tokens", "max_tokens", "max_new_tokens", "max_gen_toks")


def unified(settings: Settings) -> Settings:
    """One name for the budget, so that the YAML's cannot beat the user's; `until` as a list."""
    result = {name: value for name, value in settings.items() if name not in _BUDGET_NAMES}
    for name in _BUDGET_NAMES:
        if name in settings:
            if not str(settings[name]).isdecimal() or not int(settings[name]):
                raise UsageError(f"{name} must be a whole number from 1, not {settings[name]!r}.")
            result["max_gen_toks"] = int(settings[name])
    for name in ("n", "num_return_sequences"):
        if settings.get(name, 1) != 1:
            raise UsageError(f"""lm-eval keeps one response whatever {name} is. Use --metadata '{{"rollouts": N}}'.""")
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
    if settings["temperature"] is not None:  # which leaves it to the back end
        settings["temperature"] = float(settings["temperature"])  # transformers refuses a whole number
    return settings


def is_sampled(settings: Settings) -> bool:
    return settings["temperature"] != 0 and settings.get("do_sample") is not False and settings.get("top_k") != 1
