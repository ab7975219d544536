"""What a server's reply means: responses, an error, or a prompt that was cut."""

import json
import math
import re
from typing import Any

from custom_metrics.harness.backends.errors import ServerError
from custom_metrics.harness.requests import Prompt, TooLong, prompt_text
from custom_metrics.scoring.responses import INTERRUPTED, REFUSAL, REPETITION, STOP, Response, ending, from_message

SMALL_COUNT = 1_000  # tokens. No server cuts a prompt to fewer, but one that leaves out cached tokens may count fewer
NEAR = 8  # tokens, by which a cut prompt may differ from the window

_WORD_OR_NUMBER = re.compile(r"[A-Za-z]+|[0-9]+")  # each is at least one token, in the tokenizers of today's models


def _tokens_written(usage: dict[str, Any]) -> object:
    """Some servers leave hidden reasoning out of `completion_tokens`, and count it only in the total."""
    written, read, total = (usage.get(f"{name}_tokens") for name in ("completion", "prompt", "total"))
    if isinstance(written, int) and isinstance(read, int) and isinstance(total, int) and read:
        return max(written, total - read)
    return written


def _from_choice(choice: dict[str, Any], tokens: object) -> Response:
    reason = choice.get("finish_reason")
    if choice.get("error"):
        reason = INTERRUPTED
    # LiteLLM and OpenRouter translate the reason, and say "stop" for one that they do not know.
    native = (choice.get("provider_specific_fields") or choice).get("native_finish_reason")
    if ending(reason) == STOP and ending(native) in (INTERRUPTED, REPETITION, REFUSAL):
        reason = native
    if not choice.get("message") and ending(reason) == REFUSAL:  # as Gemini blocks
        return from_message({"content": choice.get("text")}, reason, tokens)
    return from_message(choice.get("message") or {"content": choice["text"]}, reason, tokens)


def _from_sglang(output: dict[str, Any]) -> Response:
    about = output.get("meta_info") or {}
    reason = (about.get("finish_reason") or {}).get("type")
    return from_message({"content": output["text"]}, reason, about.get("completion_tokens"))


def _responses(reply: Any) -> list[Response]:
    if isinstance(reply, list):
        return list(map(_from_sglang, reply))
    if "text" in reply and "choices" not in reply:
        return [_from_sglang(reply)]
    usage = reply.get("usage") or {}
    if "choices" not in reply:  # Anthropic
        if "content" not in reply and "stop_reason" not in reply:
            return []
        return [from_message(reply, reply.get("stop_reason"), usage.get("output_tokens"))]
    choices = sorted(reply["choices"], key=lambda choice: choice.get("index") or 0)
    tokens = _tokens_written(usage) if len(choices) == 1 else None  # a batch has one count for all
    return [_from_choice(choice, tokens) for choice in choices]


def check_for_error(reply: Any) -> None:
    if isinstance(reply, dict) and reply.get("error"):
        is_rate_limit = isinstance(reply["error"], dict) and reply["error"].get("code") == 429
        raise ServerError(429 if is_rate_limit else 200, json.dumps(reply))


def _is_void(reply: Any, responses: list[Response]) -> bool:
    """What a proxy sends when the provider behind it has failed: no text, and not even a token read."""
    if any(response.chars or response.tokens or response.finish_reason == REFUSAL for response in responses):
        return False
    return isinstance(reply, dict) and ((reply.get("usage") or {}).get("total_tokens") == 0 or tokens_read(reply) == 0)


def _without_text(reply: Any) -> Any:
    """The model's words must not be taken for the server's."""
    if isinstance(reply, list):
        return list(map(_without_text, reply))
    if not isinstance(reply, dict):
        return reply
    if "choices" in reply:
        return _without_text(reply["choices"])
    if "meta_info" in reply:
        return reply["meta_info"]["finish_reason"]
    return {name: value for name, value in reply.items() if name not in ("message", "text", "content", "logprobs")}


def responses_in(reply: Any) -> list[Response]:
    """Of a reply with status 200, as OpenAI, Anthropic, SGLang or one of their followers writes it."""
    try:
        responses = _responses(reply)
    except (LookupError, TypeError, AttributeError):
        responses = []
    if not responses or _is_void(reply, responses):
        raise ServerError(200, json.dumps(reply))
    if any(response.finish_reason == INTERRUPTED for response in responses):
        raise ServerError(200, json.dumps(_without_text(reply)))
    return responses


def tokens_read(reply: Any) -> int | None:
    """The most that the server may have read of the prompt: cached tokens may or may not be in its main count."""
    usage = (reply.get("usage") if isinstance(reply, dict) else None) or {}
    details = usage.get("prompt_tokens_details")
    main = usage.get("prompt_tokens", usage.get("input_tokens"))
    cached = [usage.get("cache_read_input_tokens"), usage.get("cache_creation_input_tokens")]
    if isinstance(details, dict):
        cached.append(details.get("cached_tokens"))
    if not isinstance(main, int):
        return None
    return main + sum(count for count in cached if isinstance(count, int))


def silent_cut(prompt: Prompt, count: int) -> TooLong | None:
    """Ollama cuts a long prompt to its window, and shows that only in its `count` of the tokens that it read."""
    if count < SMALL_COUNT:
        return None
    words = len(_WORD_OR_NUMBER.findall(prompt_text(prompt)))
    fewest_plausible = words / 2
    if abs(count - 2 ** round(math.log2(count))) <= NEAR:  # a usual window, which needs no margin to be suspect
        fewest_plausible = words
    if count >= fewest_plausible:
        return None
    return TooLong(
        f"it has read {count:,} tokens of about {words:,} or more, and cut the rest without an error. "
        "Give it a larger context window, as with OLLAMA_CONTEXT_LENGTH; or, if only its count is wrong, "
        """pass --metadata '{"check_prompt_tokens": false}'"""
    )
