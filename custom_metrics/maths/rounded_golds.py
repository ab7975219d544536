"""The option `rounded_golds`: 1.63 is right for the gold 1.6, since that is what it rounds to."""

import re
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from custom_metrics.maths import numeric
from custom_metrics.maths.demands import Demands
from custom_metrics.maths.equality import Comparison
from custom_metrics.maths.form import FormCheck
from custom_metrics.maths.interpretations import interpretations
from custom_metrics.maths.limits import Budget, Contradiction, PastLimit, Unreadable
from custom_metrics.maths.parser import Parser
from custom_metrics.maths.restatements import restatements
from custom_metrics.maths.tokenizer import tokenize
from custom_metrics.maths.tokens import Tokens
from custom_metrics.maths.values import Expr, Node, Scalar, Value, mapped

# 0.10, -4.5e33 or 4.5 \times 10^{33}
_DECIMAL = re.compile(
    r"(?P<digits>[-+]?[0-9]{0,40}\.[0-9]{1,40})"
    r"(?:(?:[eE]|\s*\\(?:times|cdot)\s*10\s*\^\s*\{?)(?P<exponent>[-+]?[0-9]{1,3})\}?)?"
)


class _RoundedGold(NamedTuple):
    value: Fraction
    last_digit: Fraction  # what one in its last place is worth

    def is_rounding_of(self, number: Expr, budget: Budget) -> bool:
        """Half up, away from zero: from 1.55 up to but not including 1.65, for 1.6."""
        size = number if self.value > 0 else Node("*", (Fraction(-1), number))
        low = abs(self.value) - self.last_digit / 2
        high = abs(self.value) + self.last_digit / 2
        try:
            return numeric.order(low, size, budget) <= 0 and numeric.order(size, high, budget) < 0
        except Unreadable:  # not a real number
            return False

    def rounded(self, part: Value, budget: Budget) -> Value:
        """With the gold's value in the place of a number that rounds to it."""
        if not isinstance(part, Scalar):
            return part
        if self.is_rounding_of(part.expr, budget):
            return part._replace(expr=self.value)
        if part.unit == "%" and self.is_rounding_of(Node("*", (part.expr, Fraction(1, 100))), budget):
            return part._replace(expr=100 * self.value)
        return part


def _decimal_in(gold: str) -> _RoundedGold | None:
    """None without a decimal point, and for one significant digit, as in 0.05: that would admit too much."""
    found = _DECIMAL.fullmatch(gold.strip("$ "))
    if not found:
        return None
    number = Decimal(f"{found['digits']}e{found['exponent'] or 0}")
    _, digits, exponent = number.as_tuple()
    return _RoundedGold(Fraction(number), Fraction(10) ** int(exponent)) if len(digits) >= 2 else None


def _fits(answer: Tokens, gold: Tokens, decimal: _RoundedGold, comparison: Comparison) -> bool:
    demands, budget = comparison.demands, comparison.budget
    parser = Parser(demands, budget, Fraction(10))

    def passes_for(value: Value, wanted: Value) -> bool:
        return comparison.same_answer(mapped(value, lambda part: decimal.rounded(part, budget)), wanted)

    for given, wanted in interpretations(parser.parse(answer), parser.parse(gold), comparison):
        if passes_for(given, wanted):
            # Rounding must not let in what the problem asked to have worked out.
            has_wrong_form = demands.is_known and FormCheck(parser, passes_for).fault(given, wanted)
            return not has_wrong_form
    return False


def rounds_to(answer: str, gold: str, problem: str) -> bool:
    decimal = _decimal_in(gold)
    if not decimal:
        return False
    demands = Demands(problem)
    comparison = Comparison(demands, Budget())
    try:
        given, wanted = tokenize(answer, demands), tokenize(gold, demands)
        return any(
            _fits(*pair, decimal, comparison) for pair in [(given, wanted), *restatements(given, wanted, demands)]
        )
    except (Contradiction, PastLimit):
        return False
