"""A task's requests, and the generation settings of each."""

import zlib
from typing import Any

from lm_eval.api.instance import Instance

from custom_metrics.harness.internals import Model
from custom_metrics.messages import UsageError, log
from custom_metrics.options import Options
from custom_metrics.scoring.responses import Response

Settings = dict[str, Any]

DEFAULTS: Settings = {"until": [], "temperature": 0.0, "max_gen_toks": 16_384}
_NO_STOPS: tuple[Any, ...] = (None, [], [None])
_BUDGET_NAMES = ("max_completion_tokens", "max_tokens", "max_new_tokens", "max_gen_toks")


class Draw(Instance):  # type: ignore[misc]
    """One of our requests, which keeps its response from the moment that it is finished."""

    response: Response | None = None

    def __init__(self, doc: Any, arguments: Any, draw: int, metadata: Any, options: Options) -> None:
        super().__init__("generate_until", doc, arguments, draw, metadata)
        self.options = options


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


def without_empty_stops(payload: Settings) -> Settings:
    """`transformers serve` refuses `"stop": []`, and Anthropic `"stop_sequences": [null]`."""
    return {name: value for name, value in payload.items() if not name.startswith("stop") or value not in _NO_STOPS}


def is_sampled(settings: Settings) -> bool:
    return bool(settings["temperature"]) and settings.get("do_sample") is not False and settings.get("top_k") != 1


def as_sent(task: str, settings: Settings, user: Settings, model: Model) -> Settings:
    """The settings that this back end will really use, or a refusal."""
    if model.is_gguf:
        raise UsageError(
            f"{task}: lm-eval's gguf back end sends neither a token budget nor a temperature. Use the same server "
            "through --model local-chat-completions, with base_url=http://HOST:PORT/v1/chat/completions."
        )
    if settings.get("do_sample") is False:  # the API back ends would drop it and sample
        settings = settings | {"temperature": 0.0}
    if model.is_hf and "max_length" in settings:
        raise UsageError(f"{task}: max_length in --gen_kwargs would beat the token budget. Use max_gen_toks.")
    if not model.is_api or not (payload := model.payload(settings)):
        return settings
    forced: Any = payload.get("temperature", settings["temperature"])
    if forced != settings["temperature"]:
        facts = f"{task}: lm-eval sends temperature={forced} for this model's name, not {settings['temperature']}"
        remedy = "If the model takes another, use --model local-chat-completions."
        if "temperature" in user:
            raise UsageError(f"{facts}. Ask for temperature={forced}. {remedy}")
        log.warning(f"{facts}. {remedy}")
        settings = {name: value for name, value in settings.items() if name != "do_sample"}
    stops = payload.get("stop") or payload.get("stop_sequences") or []
    if "messages" in payload and (lost := [stop for stop in settings["until"] if stop not in stops]):
        log.warning(f"{task}: this back end does not send the stop strings {lost}.")
        settings = settings | {"until": [stop for stop in settings["until"] if stop in stops]}
    return settings | {"temperature": float(forced)}


def for_each_draw(settings: Settings, rollouts: int, model: Model, *, prompts_differ: bool) -> list[Settings]:
    """Settings that make the draws independent of each other, and of a run with another --seed."""
    if not is_sampled(settings):
        if rollouts > 1 and not prompts_differ:
            raise UsageError(
                f"rollouts={rollouts} with greedy decoding would draw one response {rollouts} times. "
                "Set a temperature, as in --gen_kwargs temperature=0.7, without do_sample=false or top_k=1."
            )
        return [settings] * rollouts
    if (seed := settings.get("seed", model.seed)) is None:
        return [settings] * rollouts
    run_seed = "" if "seed" in settings else model.run_seed
    if rollouts == 1 and not run_seed:
        return [settings | {"seed": seed}]
    # One seed for each draw, not for each request, which would end batching and concurrency.
    return [settings | {"seed": zlib.crc32(f"{seed} {draw}{run_seed}".encode()) >> 1} for draw in range(rollouts)]
