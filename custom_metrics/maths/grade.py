"""The verdict on a maths response."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from custom_metrics.maths import DIFFERENT, EQUAL
from custom_metrics.readers.boxed import boxed_answer, extract_boxed, stated_answer
from custom_metrics.readers.outcome import Outcome, Reading
from custom_metrics.readers.reasoning import after_thinking
from custom_metrics.readers.text import as_text

_DIGITS = "([0-9]{1,99})"
_PLAIN = re.compile(
    rf"(-?)(?:{_DIGITS}(?:\.{_DIGITS}|/{_DIGITS})?|\\[dt]?frac(?:\{{{_DIGITS}\}}\{{{_DIGITS}\}}|([0-9])([0-9])))"
)


class Verdict(NamedTuple):
    """`reason` starts with "correct", "wrong", "no answer" or "could not read"."""

    correct: bool
    answer: str | None
    reason: str

    def __bool__(self) -> bool:
        return self.correct


def grade_math(response: str, gold: str, problem: str = "", *, require_box: bool = True) -> Verdict:
    """Read the answer in `response` and compare it with `gold` by value."""
    if not (text := after_thinking(response)):
        return Verdict(False, None, "no answer: no text outside <think>")
    reading = read_math(text, [as_text(gold)], as_text(problem), require_box=require_box)
    return Verdict(reading.correct, reading.answer, reading.reason)


def read_math(text: str, golds: Sequence[str], problem: str, *, require_box: bool, cut_off: bool = False) -> Reading:
    """Any one of `golds` is right."""
    if "box" in problem:  # a box in a repeated problem is not the model's
        text = text.replace(problem, "")
    answer = boxed_answer(text)
    if answer is None and not require_box:
        answer = stated_answer(text, cut_off=cut_off)
    if answer is None:
        return Reading(Outcome.MISSING, "no complete box" if extract_boxed(text) is None else "it takes its box back")
    readings = [equate(answer, ("box" in gold and boxed_answer(gold)) or gold.strip(), problem) for gold in golds]
    best = next((reading for reading in readings if reading.correct), readings[0])
    return Reading(best.outcome, best.why, answer)


def _plain(text: str) -> tuple[int, int] | None:
    """The top and bottom of a whole number, a decimal or a simple fraction."""
    if not (match := _PLAIN.fullmatch(text)):
        return None
    sign, first, *rest = (part for part in match.groups() if part is not None)
    if match[3]:
        return int(sign + first + match[3]), 10 ** len(match[3])
    bottom = int(rest[0]) if rest else 1
    return (int(sign + first), bottom) if bottom else None


def equate(answer: str, gold: str, problem: str) -> Reading:
    """The verdict on two bare answers."""
    if (a := _plain(answer)) and (b := _plain(gold)):
        if a[0] * b[1] != b[0] * a[1]:
            return DIFFERENT
        if a == b or a[1] == 1 or not problem:  # otherwise its form may be the problem's own
            return EQUAL
    from custom_metrics.maths.reasons import reason_for  # most answers never need the parser

    return reason_for(answer, gold, problem)


def is_readable(gold: str, problem: str) -> bool:
    if _plain(gold):
        return True
    from custom_metrics.maths.reasons import can_parse

    return can_parse(gold, problem)
