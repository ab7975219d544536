"""A response, with what is known about it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from custom_metrics.scoring.loops import ends_in_a_loop
from custom_metrics.text import as_text, encodable

STOP = "stop"
LENGTH = "length"
REPETITION = "repetition"
REFUSAL = "refusal"
INTERRUPTED = "interrupted"
# What servers give as `finish_reason`, by what it means.
_FINISH_REASONS = {
    STOP: "stop end_turn stop_sequence eos eos_token complete completed tool_calls tool_use function_call",
    LENGTH: "length max_tokens max_output_tokens model_length model_context_window_exceeded",
    REPETITION: "repetition",
    REFUSAL: "refusal content_filter content_filtered safety prohibited_content blocklist recitation spii",
    INTERRUPTED: "interrupted error failed abort aborted cancelled canceled insufficient_system_resource",
}
_MEANINGS = {word: meaning for meaning, words in _FINISH_REASONS.items() for word in words.split()}
MISCOUNT = 2  # tokens by which a server's count may fall short of the limit that it applied


def finish_reason_of(finish_reason: object) -> str | None:
    """One of our five words, or the server's own if we do not know it."""
    given = as_text(finish_reason)
    word = given.partition(":")[0].strip().lower()  # Gemini adds a cause: "content_filter: PROHIBITED_CONTENT"
    return _MEANINGS.get(word, given) or None


class Response(NamedTuple):
    """What the model wrote for one request. None is unknown."""

    text: str
    reasoning: str | None = None  # only where it came apart from the text
    finish_reason: str | None = None
    tokens: int | None = None
    token_ids: bytes | None = None  # packed. With them a local model can cut a saved response, or go on with it

    @property
    def cut_off(self) -> bool | None:
        if self.finish_reason in (LENGTH, REPETITION, INTERRUPTED):
            return True
        if self.finish_reason in (STOP, REFUSAL):
            return False
        return None

    def is_cut_below(self, token_limit: int) -> bool:
        """Whether another limit than ours has cut it off, such as a server's small window."""
        return self.finish_reason == LENGTH and (self.tokens or token_limit) < token_limit - MISCOUNT

    def ends_before(self, other: "Response") -> bool:
        """Whether it is whole and yet shorter, and so not the same sample under another token limit."""
        if self.tokens is None or other.tokens is None:
            return not self.cut_off and self.chars < other.chars
        return not self.cut_off and self.tokens < other.tokens

    @property
    def is_looping(self) -> bool:
        return ends_in_a_loop(self.text or self.reasoning or "")

    @property
    def chars(self) -> int:
        return len(self.text) + len(self.reasoning or "")

    def details(self) -> dict[str, Any]:
        """What is stored beside the text."""
        return {"reasoning": self.reasoning, "finish_reason": self.finish_reason, "tokens": self.tokens}


def response_of(text: object) -> Response:
    return Response(encodable(as_text(text)))


def restored(text: object, details: Mapping[str, Any]) -> Response:
    """The inverse of `details`. Earlier releases stored some finish reasons in the server's words."""
    ended = finish_reason_of(details.get("finish_reason"))
    return Response(response_of(text).text, details.get("reasoning"), ended, details.get("tokens"))
