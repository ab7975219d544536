"""A response with what is known about it, and how servers and saved files give one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from custom_metrics.text import as_text, encodable

STOP = "stop"
LENGTH = "length"
REPETITION = "repetition"
REFUSAL = "refusal"
INTERRUPTED = "interrupted"
# What servers give as `finish_reason`, by what it means.
_FINISH_REASONS = {
    STOP: "stop end_turn stop_sequence eos eos_token complete tool_calls tool_use function_call",
    LENGTH: "length max_tokens model_length model_context_window_exceeded",
    REPETITION: "repetition",
    REFUSAL: "refusal content_filter content_filtered safety prohibited_content blocklist recitation spii",
    INTERRUPTED: "interrupted error abort aborted cancelled canceled insufficient_system_resource",
}
_MEANINGS = {word: meaning for meaning, words in _FINISH_REASONS.items() for word in words.split()}


def ending(finish_reason: object) -> str | None:
    """One of our five words, or the server's own if we do not know it."""
    given = as_text(finish_reason)
    word = given.partition(":")[0].strip().lower()  # Gemini adds a cause: "content_filter: PROHIBITED_CONTENT"
    return _MEANINGS.get(word, given) or None


class Response(NamedTuple):
    """None is unknown."""

    text: str
    reasoning: str | None = None  # only where it came apart from the text
    finish_reason: str | None = None
    tokens: int | None = None

    @property
    def cut_off(self) -> bool | None:
        if self.finish_reason in (LENGTH, REPETITION, INTERRUPTED):
            return True
        if self.finish_reason in (STOP, REFUSAL):
            return False
        return None

    @property
    def chars(self) -> int:
        return len(self.text) + len(self.reasoning or "")

    def details(self) -> dict[str, Any]:
        """What is stored beside the text."""
        return {"reasoning": self.reasoning, "finish_reason": self.finish_reason, "tokens": self.tokens}


def plain(text: object) -> Response:
    return Response(encodable(as_text(text)))


def restored(text: object, details: Mapping[str, Any]) -> Response:
    """The inverse of `details`. Earlier releases stored some endings in the server's words."""
    ended = ending(details.get("finish_reason"))
    return Response(plain(text).text, details.get("reasoning"), ended, details.get("tokens"))


def from_message(message: Mapping[str, Any], finish_reason: object = None, tokens: object = None) -> Response:
    """An assistant's message, as OpenAI, Anthropic or one of their followers writes it."""
    content = message.get("content")
    parts = [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []
    thoughts = [
        part.get("thinking") or part.get("text") for part in parts if part.get("type") in ("thinking", "reasoning")
    ]
    apart = message.get("reasoning_content") or message.get("reasoning") or message.get("thinking")
    reasoning = as_text(apart or thoughts)
    refusal = as_text(message.get("refusal") or [part.get("refusal") for part in parts])
    return Response(
        encodable(as_text(content) or refusal),
        encodable(reasoning) or None,
        REFUSAL if refusal else ending(finish_reason),
        tokens if type(tokens) is int and tokens >= 0 else None,
    )
