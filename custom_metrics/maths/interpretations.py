"""The interpretations of an answer that says one thing in two ways: `(B) 12`, `1/3 ≈ 0.33`, `1/2 or 0.5`.

Each is chosen once for the whole answer, before anything is compared. So nesting cannot multiply an answer's chances.
"""

from collections.abc import Iterator

from custom_metrics.maths import families
from custom_metrics.maths.demands import Form
from custom_metrics.maths.equality import Comparison
from custom_metrics.maths.rounding import is_rounding, shown_places
from custom_metrics.maths.values import Labelled, Many, Rounded, Scalar, Value, is_choice, mapped, parts_in

Pair = tuple[Value, Value]  # the answer and the gold


def _letter(value: Value) -> Value:
    return value.letter if isinstance(value, Labelled) else value


def _content(value: Value) -> Value:
    return value.content if isinstance(value, Labelled) else value


def _exact(value: Value) -> Value:
    return value.exact if isinstance(value, Rounded) else value


def _decimal(value: Value) -> Value:
    return value.decimal if isinstance(value, Rounded) else value


def _restates(first: Value, other: Value, comparison: Comparison) -> bool:
    if comparison.same(first, other):
        return True
    if not isinstance(first, Scalar) or not isinstance(other, Scalar):
        return False
    is_plain = "." in first.text or first.text.lstrip("- ").isdigit()  # "3.1 or 3.14" offers two numbers
    return not is_plain and shown_places(other) >= 2 and is_rounding(first, other, comparison.budget)


def _said_once(value: Value, comparison: Comparison) -> Value:
    """`1/2 or 0.5`, and `1/3 or 0.333`, are one answer and not a hedge."""
    if isinstance(value, Many) and value.joint == "or":
        first, *others = value.members
        if all(_restates(first, other, comparison) for other in others):
            return first
    return value


def _without_label(labelled: Value, other: Value) -> Value:
    """The letter if the other side is a letter, and otherwise what follows it."""
    return mapped(labelled, _letter if is_choice(other) else _content)


def interpretations(given: Value, wanted: Value, comparison: Comparison) -> Iterator[Pair]:
    own_kinds, gold_kinds = ({type(part) for part in parts_in(value)} for value in (given, wanted))
    if Labelled in own_kinds - gold_kinds:
        given = _without_label(given, wanted)
    elif Labelled in gold_kinds - own_kinds:
        wanted = _without_label(wanted, given)
    if Rounded in gold_kinds:
        wanted = mapped(wanted, _decimal if Form.ROUNDED in comparison.demands.forms else _exact)
    sides = [mapped(given, _exact), mapped(given, _decimal)] if Rounded in own_kinds else [given]
    for side in sides:
        pair = _said_once(side, comparison), _said_once(wanted, comparison)
        yield pair
        yield from families.variants(*pair, comparison.demands, comparison.budget)
