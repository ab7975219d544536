"""The option `rounded_golds`: 1.63 is right for the gold 1.6, since that is what it rounds to."""

import re
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from custom_metrics.maths import exact, proof
from custom_metrics.maths.demands import Demands, Topic
from custom_metrics.maths.values import (
    Budget,
    Expr,
    Named,
    Node,
    Scalar,
    Unreadable,
    Value,
    mapped,
    substituted,
    variables,
)

GOLD_DIGITS = 2  # a gold counts as having at least these, so that 2.4 is not right for 2
MAX_ERROR = Fraction(1, 100)  # for a gold such as 1700
ANSWER_DIGITS = 3  # that an answer needs, to be the gold rounded

# 0.10, -4.5e33 or 4.5 × 10³³ as tokens, and the variables that may follow it
_NUMBER = re.compile(
    r"(?P<sign>[-+] )?(?P<digits>\d{1,40}(?:\.\d{1,40})?)"
    r"(?:(?:e| \* 10 \^ (?:\{ )?)(?P<exponent>[-+]? ?\d{1,3})(?: \})?)?(?: °)?(?P<rest> .+)?"
)


class _Written(NamedTuple):
    """A number in digits."""

    value: Fraction
    digits: int  # that are significant: three in 0.100 and in 6630
    last_place: Fraction
    has_a_point: bool
    ends_in_zeros: bool  # as the whole number 1700 does
    is_a_factor: bool  # as in 2.2 T

    def is_rounding_of(self, number: Expr, budget: Budget) -> bool:
        """Half up, away from zero: from 1.55 up to but not including 1.65, for 1.6."""
        step = self.last_place / 10 ** max(0, GOLD_DIGITS - self.digits)
        slack = step / 2
        if self.ends_in_zeros:  # which may be exact
            slack = min(slack, abs(self.value) * MAX_ERROR)
        low = abs(self.value) - slack
        high = abs(self.value) + slack
        is_capped = slack < step / 2  # 101 is within 1% of 100, but 1.65 rounds to 1.7
        if self.digits == 1 and abs(self.value) == self.last_place:  # 96 has two digits, and does not round to 100
            low = abs(self.value) - step / 20
        size = number if self.value > 0 else exact.negate(number)
        try:
            above = proof.order(size, high, budget)
            is_low_enough = above <= 0 if is_capped else above < 0
            return proof.order(low, size, budget) <= 0 and is_low_enough
        except Unreadable:  # not a real number
            return False


def _written(text: str) -> _Written | None:
    """A number as it is written. None for 0, which has no significant digit."""
    found = _NUMBER.fullmatch(text)
    if not found:
        return None
    number = Decimal(f"{found['sign'] or ''}{found['digits']}e{found['exponent'] or 0}".replace(" ", ""))
    if not number:
        return None
    _, digits, exponent = number.as_tuple()
    has_a_point = "." in found["digits"]
    zeros = 0 if has_a_point else len(found["digits"]) - len(found["digits"].rstrip("0"))
    last_place = Fraction(10) ** (int(exponent) + zeros)
    return _Written(Fraction(number), len(digits) - zeros, last_place, has_a_point, bool(zeros), bool(found["rest"]))


def _coefficient_rounds(answer: Expr, gold: Expr, coefficient: _Written, budget: Budget) -> bool:
    """Whether the answer is the gold with a finer number in the place of its coefficient."""
    if not isinstance(gold, Node) or gold.op != "*" or not variables(gold):
        return False
    rest = Node("*", (gold, 1 / coefficient.value))
    ones = dict.fromkeys(variables(Node("*", (answer, gold))), exact.ONE)
    finer = substituted(exact.divide(answer, rest, budget), ones)
    return proof.equal(answer, Node("*", (finer, rest)), budget) and coefficient.is_rounding_of(finer, budget)


def _is_the_gold_rounded(answer: Scalar, gold: Expr, budget: Budget) -> bool:
    number = _written(answer.text)
    if not number or number.value != answer.expr or number.digits < ANSWER_DIGITS:
        return False
    return number.is_rounding_of(gold, budget)


def _rounds(answer: Scalar, gold: Scalar, demands: Demands, budget: Budget) -> bool:
    number = _written(gold.text)
    if not number:
        return False
    if number.is_a_factor:
        return number.has_a_point and _coefficient_rounds(answer.expr, gold.expr, number, budget)
    scale = gold.expr / number.value if isinstance(gold.expr, Fraction) else exact.ONE  # of a word such as "million"
    if number.is_rounding_of(Node("*", (answer.expr, 1 / scale)), budget):
        return True
    return not demands.mentions(Topic.PRECISION) and _is_the_gold_rounded(answer, gold.expr, budget)


def rounded_to(answer: Value, gold: Value, demands: Demands, budget: Budget) -> Value:
    """The answer, with the gold's value in the place of a number that agrees with it as far as both are written."""
    wanted = gold.value if isinstance(gold, Named) else gold

    def rounded(part: Value) -> Value:
        if not isinstance(part, Scalar) or not isinstance(wanted, Scalar):
            return part
        if _rounds(part, wanted, demands, budget):
            return part._replace(expr=wanted.expr)
        if part.unit == "%" and _rounds(Scalar(Node("*", (part.expr, Fraction(1, 100)))), wanted, demands, budget):
            return part._replace(expr=exact.multiply([Fraction(100), wanted.expr], budget))
        return part

    return mapped(answer, rounded)
