"""Bring enable_thinking to the chat template, here or on the server."""

from collections.abc import Callable
from functools import partial
from typing import Any

from custom_metrics.frames import frames
from custom_metrics.harness import internals
from custom_metrics.harness.identity import given_arguments
from custom_metrics.harness.requests import Chat, Prompt, Settings
from custom_metrics.messages import UsageError, log
from custom_metrics.options import Options
from custom_metrics.readers.reasoning import opener_at_end

SWITCH = "enable_thinking"
SERVER_FIELD = "chat_template_kwargs"  # in which vLLM, SGLang and llama.cpp take it

Template = Callable[..., Prompt]

_QUESTION = [{"role": "user", "content": "?"}]


def stated_for_the_model() -> Any:
    """The switch as --model_args has it, or a model that a program has built. None if it is not stated."""
    if arguments := given_arguments():
        return arguments.get(SWITCH)
    is_off = getattr(frames().model, SWITCH, None) is False  # True may be a back end's default
    return False if is_off else None


def _rendered(template: Template, tokenizer: Any, is_on: bool, chat: Chat, **how: Any) -> Prompt:
    """The prompt with the switch set. Only some back ends would hand that to their tokenizer."""
    render = tokenizer.apply_chat_template

    def with_switch(*given: Any, **named: Any) -> Any:
        return render(*given, **named | {SWITCH: is_on})

    with internals.replaced(tokenizer, apply_chat_template=with_switch):
        return template(chat, **how)


def _stop_or_warn(message: str) -> None:
    """Where there is no switch. One in `metadata` only warns, since a set-up may also serve models that never think."""
    if stated_for_the_model() is not None:
        raise UsageError(message)
    log.warning(message)


def switched(lm: Any, template: Template | None, settings: Settings, options: Options) -> tuple[Any, Settings]:
    """The chat template and the generation settings under which the switch takes effect."""
    is_on = options.enable_thinking
    if is_on is None:
        return template, settings
    stated = f"{SWITCH}={is_on}"
    if options.use_think and not is_on:
        raise UsageError(f"Under {stated} there is no reasoning to close, so use_think would score 0. Drop one.")
    if not template:
        _stop_or_warn(f"{stated} is a switch of the chat template. Add --apply_chat_template, or remove it.")
        return template, settings

    if not isinstance(template(_QUESTION), str):  # messages, to which a server applies its template
        given = settings.get(SERVER_FIELD) or {}
        if not isinstance(given, dict) or given.get(SWITCH, is_on) != is_on:
            raise UsageError(f"{SERVER_FIELD} in the generation settings is no object, or contradicts {stated}.")
        return template, settings | {SERVER_FIELD: given | {SWITCH: is_on}}

    tokenizer = getattr(lm, "tokenizer", None)
    if not hasattr(tokenizer, "apply_chat_template"):
        _stop_or_warn(f"This back end cannot hand {stated} to its chat template. Remove it.")
        return template, settings
    prompt, opposite = (_rendered(template, tokenizer, value, _QUESTION) for value in (is_on, not is_on))
    if prompt == opposite:
        unheeded = f"This model's chat template has no such switch, so {stated} would do nothing. Remove it."
        if not opener_at_end(prompt, options.markers):
            _stop_or_warn(unheeded)
        elif not is_on:  # the template always opens the reasoning
            raise UsageError(unheeded)
    return partial(_rendered, template, tokenizer, is_on), settings
