"""Whether an answer equals the gold. This is the way into `maths/`.

Plain numbers are settled here, since the rest takes as long again to import. For any other answer, `by_value.py` goes
through these steps:

1. `tokenize` and `parse` turn each side into `values`, and `meanings` lists what else it can mean.
2. `equal` compares two values by their kind. For expressions it asks `proof`.
3. `form` refuses an equal answer that only copies the problem.
"""

import re

from custom_metrics.maths import DIFFERENT, EQUAL
from custom_metrics.verdict import Verdict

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


def compare(answer: str, gold: str, problem: str, *, rounded_golds: bool = False) -> Verdict:
    """The verdict on two bare answers."""
    if answer == gold:
        return EQUAL
    if (a := _plain(answer)) and (b := _plain(gold)):
        is_equal = a[0] * b[1] == b[0] * a[1]
        if not is_equal and not rounded_golds:
            return DIFFERENT
        if is_equal and (a == b or a[1] == 1 or not problem):  # otherwise its form may be the problem's own
            return EQUAL
    from custom_metrics.maths.by_value import compare_by_value  # most answers never need the parser

    return compare_by_value(answer, gold, problem, rounded_golds=rounded_golds)


def is_readable(gold: str, problem: str) -> bool:
    if _plain(gold):
        return True
    from custom_metrics.maths.by_value import can_parse

    return can_parse(gold, problem)
