"""Change one number, sign, unit or function. Where independent arithmetic sees another value, the verdict is wrong."""

import itertools
import math
import random
import re
from fractions import Fraction

import math_verify
import pytest
import sympy
from helpers import SHARED, needs_shared, read_jsonl
from test_math import grade

# Each with its LaTeX and its value. Fractions keep the steps exact.
FUNCTIONS = {
    r"\lfloor %s\rfloor": math.floor,
    r"\lceil %s\rceil": math.ceil,
    r"\left|%s\right|": abs,
    r"\sqrt{%s}": math.sqrt,
    r"\ln(%s)": math.log,
    r"\sin(%s)": math.sin,
    r"\arctan(%s)": math.atan,
    r"\arcsin(\sin(%s))": lambda a: math.asin(math.sin(a)),
    r"\sqrt{(%s)^2}": abs,
    "(%s)^2": lambda a: a * a,
    "(%s)": lambda a: a,
    "(-(%s))": lambda a: -a,
}
OPERATIONS = {
    "(%s+%s)": lambda a, b: a + b,
    "(%s-%s)": lambda a, b: a - b,
    r"(%s\cdot %s)": lambda a, b: a * b,
    r"\frac{%s}{%s}": lambda a, b: a / b if isinstance(a * b, float) else Fraction(a) / b,
}
NUMBERS = [1, 2, 3, 4, 5, 10, 11, 100]
POINTS = {"n": range(1, 400, 3), "x": [Fraction(k, 7) for k in (*range(-60, 60), -5000, -900, 900, 5000)]}


def formula(rng, variable, depth):
    if not depth:
        return [rng.choice(list(OPERATIONS)), variable, rng.choice(NUMBERS)]
    if rng.random() < 0.6:
        return [rng.choice(list(FUNCTIONS)), formula(rng, variable, depth - 1)]
    return [rng.choice(list(OPERATIONS)), formula(rng, variable, depth - 1), formula(rng, variable, depth - 1)]


def changed(rng, tree):
    if not isinstance(tree, list):
        return rng.choice(NUMBERS)
    at = rng.randrange(len(tree))
    new = changed(rng, tree[at]) if at else rng.choice(list(FUNCTIONS if len(tree) == 2 else OPERATIONS))
    return [*tree[:at], new, *tree[at + 1 :]]


def latex(tree, turned=False):
    """`turned` swaps the two sides of each sum and product."""
    if not isinstance(tree, list):
        return str(tree)
    parts = [latex(part, turned) for part in tree[1:]]
    return tree[0] % tuple(reversed(parts) if turned and ("+" in tree[0] or "cdot" in tree[0]) else parts)


def value(tree, point):
    if not isinstance(tree, list):
        return point if isinstance(tree, str) else tree
    return (FUNCTIONS | OPERATIONS)[tree[0]](*(value(part, point) for part in tree[1:]))


def gaps(a, b, variable):
    """At the points where both are real."""
    for point in POINTS[variable]:
        try:
            yield abs(value(a, point) - value(b, point)) / (1 + abs(value(a, point)))
        except (ValueError, ZeroDivisionError, OverflowError):
            continue


def near_misses(count, seed):
    """Formulas that differ at two points or more, since rounding may put one on the wrong side of a step."""
    rng = random.Random(seed)
    while count:
        variable = rng.choice("nx")
        gold = formula(rng, variable, rng.randint(1, 3))
        answer = changed(rng, gold)
        if sum(gap > 1e-6 for gap in gaps(gold, answer, variable)) > 1:
            count -= 1
            yield gold, answer


def test_a_changed_formula_is_wrong_and_a_reordered_one_is_right():
    pairs = list(near_misses(600, seed=0))
    assert [(latex(a), latex(b)) for a, b in pairs if grade(latex(b), latex(a))] == []
    assert [latex(a) for a, _ in pairs if not grade(latex(a, turned=True), latex(a))] == []


def test_steps_of_a_whole_number_are_equal_exactly_when_their_values_are():
    steps = {}
    for top, shift, below in itertools.product([1, 2], [0, 1, 2, 3], [2, 3, 4]):
        for spelling in list(FUNCTIONS)[:2]:
            values = [FUNCTIONS[spelling](Fraction(top * n + shift, below)) for n in range(30)]
            steps[spelling % rf"\frac{{{top}n+{shift}}}{{{below}}}"] = values
    for a, b in itertools.combinations(steps, 2):
        assert grade(a, b).correct == (steps[a] == steps[b]), (a, b)


UNITS = [
    ["J", "joules"], ["kJ", "kilojoules"], ["mW", "milliwatts"], ["MW", "megawatts"], ["N", "newtons"], ["m", "meters"],
    ["mm"], ["m/s", "meters per second"], ["km/h"], ["K", "kelvin"], ["Pa"], ["kPa"], ["eV"], ["MeV"], ["meV"], ["V"],
    ["mol/L"], ["g/mol"], ["light years"], ["years"], ["apples"], ["pears"], ["red balls"], ["blue balls"],
]  # fmt: skip


def test_two_units_are_equal_only_if_they_are_one():
    for first, second in itertools.product(UNITS, repeat=2):
        for a, b in itertools.product(first, second):
            assert grade(rf"2.5\text{{ {a}}}", rf"\frac52\,\mathrm{{{b}}}").correct == (first is second), (a, b)


def by_sympy(text):
    parsed = math_verify.parse(f"${text}$", fallback_mode="no_fallback")
    if not parsed or not isinstance(parsed[0], sympy.Expr) or parsed[0].is_Matrix:
        return None
    number = parsed[0].subs(dict.fromkeys(parsed[0].free_symbols, 1.37)).evalf()
    return complex(number) if number.is_number and number.is_finite else None


@needs_shared
@pytest.mark.parametrize(
    ("old", "new"), [(r"\d(?=\D*$)", "7"), (r"\d", "7"), ("-", "+"), (r"\+", "-"), (r"\\sqrt", r"\\ln")]
)
def test_a_changed_real_gold_is_wrong(old, new):
    checked = 0
    for row in read_jsonl(SHARED / "hub/HuggingFaceH4/MATH-500/test.jsonl"):
        gold, answer = row["answer"], re.sub(old, new, row["answer"], count=1)
        if gold != answer and not gold.isdigit() and len({None, by_sympy(gold), by_sympy(answer)}) == 3:
            assert not grade(answer, gold, row["problem"]), (answer, gold)
            checked += 1
    assert checked >= 10
