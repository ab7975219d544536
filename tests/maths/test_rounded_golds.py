import random
from decimal import ROUND_HALF_UP, Decimal

import pytest

from custom_metrics.data.problems import Problem
from custom_metrics.kinds import KINDS


def is_right(answer, gold, problem="How large is it?", rounded_golds=True):
    kind = KINDS["math"].of({"rounded_golds": rounded_golds})
    return kind.read(rf"\boxed{{{answer}}}", Problem(problem, [gold], [])).correct


@pytest.mark.parametrize(
    ("gold", "right", "wrong"),
    [
        (
            "1.6",
            ["1.55", "1.649", r"1.57 \text{ cm}", "d = 1.62", r"\frac{\pi}{2}", "13/8"],
            ["1.65", "1.549", "2", "-1.6"],
        ),
        (
            "1.6",
            [r"\sqrt{2.5} \approx 1.58"],
            ["1.58 or 1.62", "1.58, 1.62", "1.6x", "1.6i", "[1.55, 1.64]", "x < 1.62"],
        ),
        ("4.5e33", [r"4.47 \times 10^{33}", "4.54e33"], ["4.55e33", "4.47e32", "4.47", r"\infty"]),
        (r"4.5 \times 10^{-3}", ["0.00451"], ["0.0046"]),
        ("0.10", ["0.095", "0.104", r"10.2\%"], ["0.105", "0.094", "0.14"]),
        ("-0.875", ["-0.8745"], ["-0.8755", "0.875"]),
        ("41.8", [r"41.81^\circ"], ["42"]),
        ("0.05", ["0.050", "0.0504"], ["0.051", "0.046"]),
        ("3e8", ["300000000", "2.998e8"], ["2.9e8", "3.4e8"]),
        ("6630", ["6630.2", "6628", "6.63e3"], ["6635", "6600"]),
        ("100", ["101", "99.6"], ["149", "104", "101.1", "96"]),
        ("1700", ["1683", "1716"], ["1650", "1682", "1720"]),
        ("-560", ["-557"], ["-565"]),
        ("1286", ["1285.71", "1290", r"1.29 \times 10^3"], ["1287", "1300", "1280"]),
        ("1.6667e-6", [r"1.67 \times 10^{-6}"], ["1.7e-6", "1.66e-6", "1.670e-6"]),
        ("2.2 T", [r"T \ln 9", "t = 2.197T"], ["2.3 T", "2.2", "2.2 T^2", "2.197 T + 1", "1.197 T + 1"]),
        ("2 T", ["T + T"], ["2.01 T"]),
        (r"\frac13", [], ["0.333"]),
        ("0", [], ["0.001"]),
    ],
)
def test_what_rounds_to_a_gold(gold, right, wrong):
    assert [answer for answer in right + wrong if is_right(answer, gold)] == right


def test_it_is_off_by_default_and_credits_no_copy():
    assert not is_right("1.63", "1.6", rounded_golds=False)
    assert not is_right(r"\sqrt{2}", "1.41", r"Evaluate $\sqrt{2}$ to two decimal places.")


def test_it_agrees_with_decimal_arithmetic():
    dice = random.Random(0)
    for _ in range(500):
        gold = Decimal(dice.choice([-1, 1]) * dice.randrange(10, 9999)).scaleb(-dice.randrange(1, 6))
        answer = gold + Decimal(dice.randrange(-20, 21) * 5).scaleb(gold.as_tuple().exponent - 2)
        assert is_right(f"{answer:f}", f"{gold:f}") == (answer.quantize(gold, ROUND_HALF_UP) == gold)


def test_a_coarser_answer_is_wrong_where_the_problem_names_the_precision():
    assert is_right("452", "451.7") and not is_right("452", "451.7", "Give it to 1 decimal place.")
