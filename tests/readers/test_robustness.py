"""Properties of the readers: seeded spellings, an independent oracle, and hostile input."""

import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from test_math import grade, table

from benchmarks.hostile import HOSTILE
from custom_metrics import extract_boxed, grade_math, messages, parse_letter, parse_nodes
from custom_metrics.maths import votes
from custom_metrics.maths.votes import leaders_of
from custom_metrics.verdict import FAULT

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
ANSWERS = sorted({text for gold, other, *_ in table() for text in (gold, other)})
PIECES = (
    r"0 1 2 12 1.5 1,200 1e9 x y e i n A + - * / ^ _ ! = < > ( ) [ ] { } | , ; : . ' % $ & \\ \{ \} \frac \sqrt "
    r"\pi \infty \pm \mp \cup \cap \setminus \in \ne \le \approx \sin \log \ln \tan \binom \lfloor \rfloor ^\circ "
    r"\text{ \mathbb{R} \emptyset \begin{pmatrix} \end{pmatrix} \overline{3} \dots or and is cm pm for "
    r"\max( \dot \forall \begin{cases} \end{cases} yes (A) ² ½ ٣ ① ₂ √"
).split()
PROSE = "Final Answer: answer is A B I (C) b) [ ] a1 , . or not \n \n\n Question: \\boxed{ } <think> </think> İ".split(
    " "
)


def spellings(value):
    top, bottom = value.as_integer_ratio()
    yield from (
        f"{top}/{bottom}",
        rf"\dfrac{{{3 * top}}}{{{3 * bottom}}}",
        rf"x = \frac{{{top:,}}}{{{bottom}}}\text{{ cm}}",
    )
    yield rf"\frac{{{top}\sqrt{{2}}}}{{\sqrt{{{2 * bottom**2}}}}}"
    whole, rest = divmod(abs(top), bottom)
    if rest:
        yield rf"{'-' * (top < 0)}{whole}\frac{{{rest}}}{{{bottom}}}"


@seeded
@given(st.fractions(-(10**9), 10**9, max_denominator=10**6), st.integers(0, 60))
def test_a_value_equals_its_spellings_and_differs_from_a_changed_one(value, places):
    for spelling in spellings(value):
        assert grade(spelling, str(value)).correct
        assert not grade(spelling, str(value + Fraction(1, 10**places))).correct


x, y = sympy.symbols("x y")
LEAVES = st.sampled_from(
    [x, y, sympy.pi, sympy.I, sympy.sqrt(2), sympy.sqrt(3), *map(sympy.Rational, "2 -3 5/7".split())]
)
EXPRESSIONS = st.recursive(
    LEAVES,
    lambda e: (
        st.builds(sympy.Add, e, e) | st.builds(sympy.Mul, e, e) | e.map(lambda a: a**2) | e.map(lambda a: a / (x + 4))
    ),
    max_leaves=5,
)


@seeded
@given(EXPRESSIONS)
def test_agrees_with_sympy(expr):
    assert grade(sympy.latex(sympy.expand(expr)), sympy.latex(expr)).correct
    assert not grade(sympy.latex(sympy.expand(expr + x / 10**9)), sympy.latex(expr)).correct


REWRITES = [
    "%s", "{%s}", "(%s)", r"\{%s\}", "x=%s", "y=%s", "%s+0", r"1\cdot(%s)", r"\frac{2(%s)}{2}", "(%s):1",
    r"%s\text{ cm}", r"%s\%%", r"%s^\circ", "(B) %s", r"\begin{pmatrix}%s\end{pmatrix}",
]  # fmt: skip


def test_equality_is_symmetric():
    """Two answers drawn at random are seldom equal, so each pair is rewritten from two that are."""
    rng, verdicts = random.Random(0), []
    pairs = [(gold, other) for gold, other, _, equal in table() if equal and "approx" not in gold + other]
    for _ in range(3_000):
        a, b = (rng.choice(REWRITES) % text for text in rng.choice(pairs))
        verdicts.append(grade(a, b).correct)
        assert verdicts[-1] == grade(b, a).correct, (a, b)
    assert 0.2 < sum(verdicts) / len(verdicts) < 0.8


def test_fuzzed_maths_always_gets_a_verdict():
    rng = random.Random(1)
    for _ in range(20_000):
        pieces = rng.choice([list(rng.choice(ANSWERS)), []])
        for piece in rng.choices(PIECES, k=rng.randint(1, 3 if pieces else 9)):
            pieces.insert(rng.randint(0, len(pieces)), piece + rng.choice(["", " "]))
        pair = ["".join(pieces), rng.choice(ANSWERS)]
        rng.shuffle(pair)
        shown = f"Factor and simplify all of ${rng.choice(pair)}$. (A) {pair[0]} (B) 2 (C) {rng.choice(ANSWERS)}"
        grade(*pair, rng.choice(["", "Find the ratio, in base 2, to the nearest percent.", shown]))
        assert not messages.faults, pair
        assert set(leaders_of(pair, "")) == set(pair)


def test_a_crash_is_logged_once_and_earns_nothing(monkeypatch, caplog):
    monkeypatch.setattr("custom_metrics.maths.by_value.tokenize", lambda *_: 1 / 0)
    assert [grade("x", gold).reason for gold in "yz"] == [FAULT.reason] * 2
    assert caplog.text.count("Please report") == 1 and "ZeroDivisionError" in caplog.text
    messages.faults.clear()


@seeded
@given(st.lists(st.sampled_from(PROSE)).map(" ".join) | st.text() | st.binary() | st.none())
def test_fuzzed_responses_are_read_or_passed_over(response):
    assert parse_letter(response, ["a1", "", "or"]) in (None, "A", "B", "C")
    assert isinstance(parse_nodes(response), frozenset | None)
    assert isinstance(extract_boxed(response), str | None)
    assert not grade_math(response, "31337", require_box=False).correct


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_input_is_not_credited(name):
    assert not grade_math(HOSTILE[name], "7", require_box=False).correct
    assert parse_letter(HOSTILE[name], ["w", "x", "y", "z"]) is None
    assert parse_nodes(HOSTILE[name]) is None


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_input_hides_no_later_answer(name):
    assert grade_math(HOSTILE[name] + "\n\nSo it is \\boxed{7}.", "7").correct
    assert parse_letter(HOSTILE[name] + "\n\nFinal Answer: D", ["w", "x", "y", "z"]) == "D"
    assert parse_nodes(HOSTILE[name] + "\n\nFinal Answer: [d4]") == {"d4"}


def test_threads_agree_and_leave_mpmath_alone():
    import mpmath

    cases = list(table())
    with ThreadPoolExecutor(8) as pool:
        verdicts = list(pool.map(lambda case: grade(case[1], case[0], case[2]).correct, cases))
    assert verdicts == [case[3] for case in cases]
    assert mpmath.mp.prec == 53


def test_the_readers_load_nothing_heavy():
    code = (
        "import sys, custom_metrics as m; assert m.grade_math(r'\\boxed{1/2}', '0.5').correct;"
        "print({'lm_eval', 'datasets', 'torch', 'sympy', 'mpmath'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_equal_answers_vote_together():
    equal = [(gold, other) for gold, other, problem, is_equal in table() if is_equal and not problem]
    apart = [pair for pair in equal if len(set(leaders_of(pair, "").values())) > 1]
    assert len(apart) < len(equal) / 20, apart


def test_votes_are_not_compared_two_by_two(monkeypatch):
    calls, compare = [], votes.compare
    monkeypatch.setattr(votes, "compare", lambda *pair: calls.append(pair) or compare(*pair))
    answers = [form % n for n in range(2, 322) for form in (r"\sqrt{%d}", r"%d^{1/2}")]
    assert len(set(leaders_of(answers, "").values())) == 320 and len(calls) < len(answers)
