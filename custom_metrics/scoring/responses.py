"""A response with what is known about it, and how servers and saved files give one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from custom_metrics.text import as_text, encodable

# Other values of `finish_reason` stay as the server gave them.
STOP, LENGTH, REFUSAL = "stop", "length", "refusal"
_SYNONYMS = {"end_turn": STOP, "stop_sequence": STOP, "content_filter": REFUSAL}
_SYNONYMS |= dict.fromkeys(["max_tokens", "model_length", "model_context_window_exceeded"], LENGTH)


class Response(NamedTuple):
    """None is unknown."""

    text: str
    reasoning: str | None = None  # only where it came apart from the text
    finish_reason: str | None = None
    tokens: int | None = None

    @property
    def cut_off(self) -> bool | None:
        return None if self.finish_reason is None else self.finish_reason == LENGTH

    @property
    def chars(self) -> int:
        return len(self.text) + len(self.reasoning or "")

    def details(self) -> dict[str, Any]:
        """What is stored beside the text. `Response(text, **details)` restores it."""
        return {"reasoning": self.reasoning, "finish_reason": self.finish_reason, "tokens": self.tokens}


def plain(text: object) -> Response:
    return Response(encodable(as_text(text)))


def from_message(message: Mapping[str, Any], finish_reason: object = None, tokens: object = None) -> Response:
    """An assistant's message, as OpenAI, Anthropic or one of their followers writes it."""
    content = message.get("content")
    parts = [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []
    thoughts = [
        part.get("thinking") or part.get("text") for part in parts if part.get("type") in ("thinking", "reasoning")
    ]
    reasoning = as_text(message.get("reasoning_content") or message.get("reasoning") or thoughts)
    refusal = as_text(message.get("refusal") or [part.get("refusal") for part in parts])
    ended = REFUSAL if refusal else _SYNONYMS.get(as_text(finish_reason), as_text(finish_reason))
    return Response(
        encodable(as_text(content) or refusal),
        encodable(reasoning) or None,
        ended or None,
        tokens if type(tokens) is int and tokens >= 0 else None,
    )
