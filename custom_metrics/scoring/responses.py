"""A response with what is known about it, and how servers and saved files give one."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from custom_metrics.readers.reasoning import Markers, split_reasoning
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


def finish_reason_of(finish_reason: object) -> str | None:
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


def response_of(text: object) -> Response:
    return Response(encodable(as_text(text)))


def restored(text: object, details: Mapping[str, Any]) -> Response:
    """The inverse of `details`. Earlier releases stored some finish reasons in the server's words."""
    ended = finish_reason_of(details.get("finish_reason"))
    return Response(response_of(text).text, details.get("reasoning"), ended, details.get("tokens"))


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
        REFUSAL if refusal else finish_reason_of(finish_reason),
        tokens if type(tokens) is int and tokens >= 0 else None,
    )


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
    if finish_reason_of(reason) == STOP and finish_reason_of(native) in (INTERRUPTED, REPETITION, REFUSAL):
        reason = native
    if not choice.get("message") and finish_reason_of(reason) == REFUSAL:  # as Gemini blocks
        return from_message({"content": choice.get("text")}, reason, tokens)
    return from_message(choice.get("message") or {"content": choice["text"]}, reason, tokens)


def _from_sglang(output: dict[str, Any]) -> Response:
    about = output.get("meta_info") or {}
    reason = (about.get("finish_reason") or {}).get("type")
    return from_message({"content": output["text"]}, reason, about.get("completion_tokens"))


def _from_responses_api(reply: dict[str, Any]) -> Response:
    parts = []
    for item in reply["output"]:
        if item["type"] == "message":
            parts += item["content"]
        elif item["type"] == "reasoning":
            thoughts = [part["text"] for part in item.get("content") or item.get("summary") or []]
            parts.append({"type": "reasoning", "text": "\n".join(thoughts)})
    reason = (reply.get("incomplete_details") or {}).get("reason") or reply.get("status")
    return from_message({"content": parts}, reason, (reply.get("usage") or {}).get("output_tokens"))


def from_reply(reply: Any) -> list[Response]:
    """The responses in the body of a server's reply."""
    if isinstance(reply, list):
        return list(map(_from_sglang, reply))
    if "output" in reply and "choices" not in reply:
        return [_from_responses_api(reply)]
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


# Tell from a run's responses that its chat template opens the reasoning, which a chat API does not show.
#
# Such a model writes </think> without <think>, and a response that lacks it is unfinished reasoning.

STRAY = 0.1  # a smaller share of closers is a model's slip


class NeedsCloser(IntEnum):
    """Which responses have no answer unless they close their reasoning."""

    NONE = 0
    UNFINISHED = 1  # those that the model is not known to have ended by itself
    ALL = 2

    def applies_to(self, response: Response) -> bool:
        if self is NeedsCloser.UNFINISHED:
            return response.cut_off is not False
        return self is NeedsCloser.ALL

    @property
    def caveat(self) -> str:
        which = "a response" if self is NeedsCloser.ALL else "a response that may have been cut off"
        return f"starts inside its reasoning, so {which} has no answer without </think> or the like"


@dataclass
class _Counts:
    """Of responses that open no reasoning."""

    closed: int = 0
    separate: int = 0  # a server's parser has taken their reasoning out
    # Without any sign of reasoning:
    finished: int = 0
    cut_off: int = 0
    unknown: int = 0

    def show_reasoning(self) -> bool:
        """Those that were cut off show nothing. It takes two closers to cost a response that may be whole."""
        evidence = self.closed if self.unknown else self.closed + self.separate
        least = 2 if self.unknown else 1
        return evidence >= max(least, STRAY * (evidence + self.finished + self.unknown))


class Closers:
    """How the responses of one run end."""

    def __init__(self) -> None:
        self._of_run = _Counts()
        self._of_task: dict[str, _Counts] = defaultdict(_Counts)

    def add(self, task: str, response: Response, markers: Markers, prefix: str) -> None:
        if prefix or not response.text or response.finish_reason == REFUSAL:
            return
        parts = split_reasoning((response.reasoning or "") + response.text, markers)
        if parts.opens:
            return
        for counts in (self._of_run, self._of_task[task]):
            if parts.closes:
                counts.closed += 1
            elif response.reasoning:
                counts.separate += 1
            elif response.cut_off is None:
                counts.unknown += 1
            elif response.cut_off:
                counts.cut_off += 1
            else:
                counts.finished += 1

    def conclusion(self, task: str) -> NeedsCloser:
        own = self._of_task[task]
        if own.closed > max(1, own.finished + own.unknown):
            return NeedsCloser.ALL
        # On a hard task every response may be cut off, so the run's other tasks count too.
        if (own.cut_off or own.unknown) and (own.show_reasoning() or self._of_run.show_reasoning()):
            return NeedsCloser.UNFINISHED
        return NeedsCloser.NONE
