"""Tell a model's reasoning from what it says afterwards, and from what follows the end of its turn."""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from custom_metrics.text import as_text

MAX_TAGS, MAX_DIFFERENT_TAGS = 10_000, 64  # that are looked at in a response
MAX_END_TOKENS = 4  # that are passed over, because they stand in the reasoning or before any text

Markers = Sequence[tuple[str, str]]  # what opens the reasoning, and what hands over to the answer

# Most markers are tags such as <think>, which `_role` knows by their shape. These are the others.
MARKERS: Markers = (
    ("[THINK]", "[/THINK]"),  # Magistral
    ("◁think▷", "◁/think▷"),  # Kimi
    ("<|inner_prefix|>", "<|inner_suffix|>"),  # Apertus
    ("<|think|>", "<|content|>"),  # Solar
    ("<|channel>thought", "<channel|>"),  # Gemma 4
    ("<|channel|>analysis<|message|>", "<|channel|>final<|message|>"),  # gpt-oss
    ("assistantanalysis", "assistantfinal"),  # gpt-oss without its special tokens
)
# Its first channel has no "assistant" in front: "analysisWe need", but not "analysis of" or "analysis:".
_FIRST_CHANNEL = re.compile(r"\s{0,8}analysis(?:[^\W_]|[\\$\"“])")
# Prompts also ask for this tag after the answer, where it explains a choice that is already made.
_REASONING_FIRST = re.compile(r"\s{0,8}<reasoning>")

_TAG = re.compile(r"<(?:\|(?:open|close)\|>\w{1,20}<\|sep\||[\w/|｜:▁-]{2,40})>")
_GLUED = re.compile(r"(?<![a-z])(start|begin|end)(?:of|(?=th))")  # as in <|endoftext|> and <StartThinking>
_THINKING = frozenset(["think", "thinking", "thought", "thoughts"])
_CLOSING = frozenset(["end", "close", "stop"])
_TURN = frozenset(["turn", "im", "text", "sentence", "message", "response"])


class _Role(Enum):
    OPENS_REASONING = auto()
    CLOSES_REASONING = auto()
    ENDS_TURN = auto()
    SAYS_NOTHING = auto()  # any other special token


_Marks = dict[_Role | None, list[str]]  # what may stand in one text, by its role


@lru_cache(maxsize=1024)
def _role(tag: str) -> _Role | None:
    """What a tag does, by its words, as in <mm:think> or <|endoftext|>. None for ordinary text."""
    name = tag.lower().replace("｜", "|")
    words = set(re.findall(r"[a-z]{2,}", _GLUED.sub(r"\1 ", name)))
    is_token = name.startswith("<|") or name.endswith("|>")
    has_bar_only_behind = is_token and not name.startswith("<|")  # Gemma closes <|turn> with <turn|>
    is_closing = "/" in name or has_bar_only_behind or bool(words & _CLOSING)

    is_about_reasoning = words & _THINKING or (is_token and "reasoning" in words)
    if is_about_reasoning and "no" not in words:
        return _Role.CLOSES_REASONING if is_closing else _Role.OPENS_REASONING
    if words & {"eos", "eot", "eom"} or tag in ("<|end|>", "<|return|>", "<|user|>", "</s>"):
        return _Role.ENDS_TURN
    if is_closing and words & _TURN and (is_token or "end" in words):
        return _Role.ENDS_TURN
    if tag == "<pad>":
        return _Role.SAYS_NOTHING
    if is_token and words and "box" not in words:  # <|x|> is maths, and GLM's <|begin_of_box|> marks its answer
        return _Role.SAYS_NOTHING
    return None


def _marks_in(text: str, markers: Markers) -> _Marks:
    marks: _Marks = defaultdict(list)
    for opener, closer in markers:
        # One character is found much faster than several, and rules most markers out.
        if opener[0] in text and opener in text:
            marks[_Role.OPENS_REASONING].append(opener)
        if closer[0] in text and closer in text:
            marks[_Role.CLOSES_REASONING].append(closer)
    if "<" not in text or ">" not in text:
        return marks
    if _REASONING_FIRST.match(text):
        marks[_Role.OPENS_REASONING].append("<reasoning>")
        marks[_Role.CLOSES_REASONING].append("</reasoning>")
    tags = dict.fromkeys(found[0] for found in itertools.islice(_TAG.finditer(text), MAX_TAGS))
    for tag in list(tags)[:MAX_DIFFERENT_TAGS]:
        is_html = tag == "</s>" and "<s>" in text  # which strikes out
        if tag not in marks[_Role.OPENS_REASONING] and tag not in marks[_Role.CLOSES_REASONING] and not is_html:
            marks[_role(tag)].append(tag)
    return marks


class Parts(NamedTuple):
    reasoning: str  # with its markers
    rest: str  # as it was written; empty while the model is still thinking
    said: str  # the rest without special tokens, and only to the end of the turn
    opens: bool
    closes: bool
    unfinished: bool
    turn_end: int | None = None  # where an end token stands


def _parts(text: str, marks: _Marks) -> Parts:
    opened = 0 if _FIRST_CHANNEL.match(text) else -1
    for opener in marks[_Role.OPENS_REASONING]:
        opened = max(opened, text.rfind(opener))
    end = 0
    for closer in marks[_Role.CLOSES_REASONING]:
        if (at := text.rfind(closer)) >= 0:
            end = max(end, at + len(closer))
    if opened >= end:
        return Parts(text, "", "", True, end > 0, True)
    said = text[end:]
    for token in marks[_Role.ENDS_TURN] + marks[_Role.SAYS_NOTHING]:
        said = said.replace(token, "")
    return Parts(text[:end], text[end:], said, opened >= 0, end > 0, False)


def split_reasoning(text: str, markers: Markers = MARKERS) -> Parts:
    """A model may write on after an end token. Nothing there belongs to the response."""
    marks = _marks_in(text, markers)
    if marks[_Role.ENDS_TURN]:
        any_end_token = "|".join(map(re.escape, marks[_Role.ENDS_TURN]))
        ends = re.finditer(rf"(?:{any_end_token})(?!<\|(?:start|begin)\|>)", text)  # which goes on in another channel
        for end in itertools.islice(ends, MAX_END_TOKENS):
            parts = _parts(text[: end.start()], marks)
            if parts.said.strip():
                return parts._replace(rest=text[len(parts.reasoning) :], turn_end=end.start())
    return _parts(text, marks)


def after_thinking(response: object) -> str:
    return split_reasoning(as_text(response)).said


def opener_at_end(prompt: str, markers: Markers) -> str:
    """The marker with which a prompt has already opened the reasoning, or ""."""
    end = prompt[-200:].rstrip()
    openers = _marks_in(prompt[-200:], markers)[_Role.OPENS_REASONING]
    return next((opener for opener in openers if end.endswith(opener.rstrip())), "")
