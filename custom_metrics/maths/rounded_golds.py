"""The option `rounded_golds`: 1.63 is right for the gold 1.6, since that is what it rounds to."""

import re
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from custom_metrics.maths import exact, numeric
from custom_metrics.maths.limits import Budget, Unreadable
from custom_metrics.maths.values import Expr, Named, Node, Scalar, Value, mapped, substituted, variables

GOLD_DIGITS = 2  # a gold counts as having at least these, so that 149 is not right for 100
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

    def is_rounding_of(self, number: Expr, budget: Budget) -> bool:
        """Half up, away from zero: from 1.55 up to but not including 1.65, for 1.6."""
        step = self.last_place / 10 ** max(0, GOLD_DIGITS - self.digits)
        low = abs(self.value) - step / 2
        high = abs(self.value) + step / 2
        if self.digits == 1 and abs(self.value) == self.last_place:  # 96 has two digits, and does not round to 100
            low = abs(self.value) - step / 20
        size = number if self.value > 0 else exact.negate(number)
        try:
            return numeric.order(low, size, budget) <= 0 and numeric.order(size, high, budget) < 0
        except Unreadable:  # not a real number
            return False


def _written(found: re.Match[str]) -> _Written | None:
    number = Decimal(f"{found['sign'] or ''}{found['digits']}e{found['exponent'] or 0}".replace(" ", ""))
    _, digits, exponent = number.as_tuple()
    zeros = 0 if "." in found["digits"] else len(found["digits"]) - len(found["digits"].rstrip("0"))
    return _Written(Fraction(number), len(digits) - zeros, Fraction(10) ** (int(exponent) + zeros)) if number else None


def _coefficient(answer: Expr, gold: Expr, gold_coefficient: Fraction, budget: Budget) -> Expr | None:
    """The k for which the answer is the gold with k in the place of its coefficient."""
    rest = Node("*", (gold, 1 / gold_coefficient))
    ones = dict.fromkeys(variables(Node("*", (answer, gold))), exact.ONE)
    coefficient = substituted(exact.divide(answer, rest, budget), ones)
    return coefficient if numeric.equal(answer, Node("*", (coefficient, rest)), budget) else None


def _rounds(answer: Scalar, gold: Scalar, budget: Budget) -> bool:
    found = _NUMBER.fullmatch(gold.text)
    wanted = _written(found) if found else None
    if not found or not wanted:
        return False
    if found["rest"]:
        is_coefficient = "." in found["digits"] and variables(gold.expr) and getattr(gold.expr, "op", "") == "*"
        number = _coefficient(answer.expr, gold.expr, wanted.value, budget) if is_coefficient else None
        return number is not None and wanted.is_rounding_of(number, budget)
    scale = gold.expr / wanted.value if isinstance(gold.expr, Fraction) else exact.ONE  # of a word such as "million"
    if wanted.is_rounding_of(Node("*", (answer.expr, 1 / scale)), budget):
        return True
    own = _NUMBER.fullmatch(answer.text)
    given = _written(own) if own and not own["rest"] else None
    if not given or given.value != answer.expr or given.digits < ANSWER_DIGITS:
        return False
    return given.is_rounding_of(gold.expr, budget)


def rounded_to(answer: Value, gold: Value, budget: Budget) -> Value:
    """With the gold's value in the place of a number that agrees with it as far as both are written."""
    wanted = gold.value if isinstance(gold, Named) else gold

    def rounded(part: Value) -> Value:
        if not isinstance(part, Scalar) or not isinstance(wanted, Scalar):
            return part
        if _rounds(part, wanted, budget):
            return part._replace(expr=wanted.expr)
        if part.unit == "%" and _rounds(Scalar(Node("*", (part.expr, Fraction(1, 100)))), wanted, budget):
            return part._replace(expr=exact.multiply([Fraction(100), wanted.expr], budget))
        return part

    return mapped(answer, rounded)
