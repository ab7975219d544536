"""What a server's reply means: responses, an error, or a prompt that was cut."""

import json
import math
import re
from typing import Any

from custom_metrics.harness.backends.errors import ServerError
from custom_metrics.harness.requests import Prompt, TooLong, prompt_text
from custom_metrics.scoring.responses import INTERRUPTED, REFUSAL, Response, from_reply

SMALL_COUNT = 1_000  # tokens. No server cuts a prompt to fewer, but one that leaves out cached tokens may count fewer
NEAR = 8  # tokens, by which a cut prompt may differ from the window

_WORD_OR_NUMBER = re.compile(r"[A-Za-z]+|[0-9]+")  # each is at least one token, in the tokenizers of today's models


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
        responses = from_reply(reply)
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
