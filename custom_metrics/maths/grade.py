"""The verdict on a maths response."""

import re
from typing import NamedTuple

from custom_metrics.maths import DIFFERENT, EQUAL
from custom_metrics.readers.boxed import boxed_answer, stated_answer
from custom_metrics.readers.text import after_thinking, as_text

_DIGITS = "([0-9]{1,99})"
_PLAIN = re.compile(
    rf"(-?)(?:{_DIGITS}(?:\.{_DIGITS}|/{_DIGITS})?|\\[dt]?frac(?:\{{{_DIGITS}\}}\{{{_DIGITS}\}}|([0-9])([0-9])))"
)


class Verdict(NamedTuple):
    """`reason` starts with "correct", "wrong", "no answer" or "could not read"."""

    correct: bool
    answer: str | None
    reason: str


def grade_math(response: str, gold: str, problem: str = "", *, require_box: bool = True) -> Verdict:
    """Read the answer in `response` and compare it with `gold` by value."""
    text = after_thinking(response)
    answer = boxed_answer(text)
    if answer is None and not require_box:
        answer = stated_answer(text)
    if answer is None:
        return Verdict(False, None, f"no answer: {'no complete box' if text else 'no text outside <think>'}")
    gold = as_text(gold)
    reason = compare(answer, ("box" in gold and boxed_answer(gold)) or gold.strip(), as_text(problem))
    return Verdict(reason.startswith("correct"), answer, reason)


def _plain(text: str) -> tuple[int, int] | None:
    """The top and bottom of a whole number, a decimal or a simple fraction."""
    if not (match := _PLAIN.fullmatch(text)):
        return None
    sign, first, *rest = (part for part in match.groups() if part is not None)
    if match[3]:
        return int(sign + first + match[3]), 10 ** len(match[3])
    bottom = int(rest[0]) if rest else 1
    return (int(sign + first), bottom) if bottom else None


def compare(answer: str, gold: str, problem: str) -> str:
    """The reason of the verdict on two bare answers."""
    if (a := _plain(answer)) and (b := _plain(gold)):
        return EQUAL if a[0] * b[1] == b[0] * a[1] else DIFFERENT
    from custom_metrics.maths.reasons import reason_for  # most answers never need the parser

    return reason_for(answer, gold, problem)
