"""Tell a model's reasoning from what it says afterwards."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from custom_metrics.text import as_text

Markers = Sequence[tuple[str, str]]  # what opens the reasoning, and what hands over to the answer

MARKERS: Markers = (
    ("<think>", "</think>"),  # DeepSeek-R1, Qwen3 and most others
    ("[THINK]", "[/THINK]"),  # Magistral
    ("◁think▷", "◁/think▷"),  # Kimi
    ("<seed:think>", "</seed:think>"),  # Seed-OSS
    ("<|channel>thought", "<channel|>"),  # Gemma 4
    ("<|channel|>analysis<|message|>", "<|channel|>final<|message|>"),  # gpt-oss
    ("assistantanalysis", "assistantfinal"),  # gpt-oss without its special tokens
)
# Its first channel has no "assistant" in front: "analysisWe need", but not "analysis of" or "analysis:".
_FIRST_CHANNEL = re.compile(r"\s{0,8}analysis(?:[^\W_]|[\\$\"“])")
_END_TOKEN = re.compile(
    r"<[|｜](?:im_end|endoftext|end_of_text|eot_id|end|return|end▁of▁sentence)[|｜]>|<end_of_turn>|<eos>|</s>"
)


class Parts(NamedTuple):
    reasoning: str  # with its markers
    said: str  # empty while the model is still thinking
    opens: bool
    closes: bool
    unfinished: bool


def split_reasoning(text: str, markers: Markers = MARKERS) -> Parts:
    end = 0
    opened = 0 if _FIRST_CHANNEL.match(text) else -1
    for opener, closer in markers:
        # One character is found much faster than several, and rules most markers out.
        if closer[0] in text and (at := text.rfind(closer)) >= 0:
            end = max(end, at + len(closer))
        if opener[0] in text and opener in text:
            opened = max(opened, text.rfind(opener))
    if opened >= end:
        return Parts(text, "", True, end > 0, True)
    return Parts(text[:end], text[end:], opened >= 0, end > 0, False)


def after_thinking(response: object) -> str:
    return split_reasoning(as_text(response)).said


def before_end_token(text: str) -> str:
    """A back end that keeps special tokens leaves this one in. Nothing after it belongs to the response."""
    found = _END_TOKEN.search(text) if "<" in text else None
    if not found or "<s>" in text or not text[: found.start()].strip():  # <s> also strikes out, in HTML
        return text
    return text[: found.start()]


def opener_at_end(prompt: str, markers: Markers) -> str:
    """The marker with which a prompt has already opened the reasoning, or ""."""
    end = prompt[-200:].rstrip()
    return next((opener for opener, _ in markers if end.endswith(opener.rstrip())), "")
