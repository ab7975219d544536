"""The way in: whether two bare answers are equal. Plain numbers are settled here, without the parser."""

import re

from custom_metrics.maths import DIFFERENT, EQUAL
from custom_metrics.outcome import Reading

_DIGITS = "([0-9]{1,99})"
_PLAIN = re.compile(
    rf"(-?)(?:{_DIGITS}(?:\.{_DIGITS}|/{_DIGITS})?|\\[dt]?frac(?:\{{{_DIGITS}\}}\{{{_DIGITS}\}}|([0-9])([0-9])))"
)


def _plain(text: str) -> tuple[int, int] | None:
    """The top and bottom of a whole number, a decimal or a simple fraction."""
    if not (match := _PLAIN.fullmatch(text)):
        return None
    sign, first, *rest = (part for part in match.groups() if part is not None)
    if match[3]:
        return int(sign + first + match[3]), 10 ** len(match[3])
    bottom = int(rest[0]) if rest else 1
    return (int(sign + first), bottom) if bottom else None


def equate(answer: str, gold: str, problem: str, *, rounded_golds: bool = False) -> Reading:
    """The verdict on two bare answers."""
    if answer == gold:
        return EQUAL
    if (a := _plain(answer)) and (b := _plain(gold)):
        is_equal = a[0] * b[1] == b[0] * a[1]
        if not is_equal and not rounded_golds:
            return DIFFERENT
        if is_equal and (a == b or a[1] == 1 or not problem):  # otherwise its form may be the problem's own
            return EQUAL
    from custom_metrics.maths.reasons import reason_for  # most answers never need the parser

    return reason_for(answer, gold, problem, rounded_golds=rounded_golds)


def is_readable(gold: str, problem: str) -> bool:
    if _plain(gold):
        return True
    from custom_metrics.maths.reasons import can_parse

    return can_parse(gold, problem)
