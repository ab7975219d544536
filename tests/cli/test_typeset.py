"""Typesetting never changes the maths."""

import random
import re
import unicodedata
from collections import Counter

import pytest
from helpers import SHARED, needs_shared, read_jsonl, write_jsonl
from playwright.sync_api import expect

from custom_metrics.cli.report.typeset import FORMULA, typeset

# A formula, and what would go wrong if it were typeset.
UNFAITHFUL = [
    (r"50% of x", "a comment"),
    (r"1 2", "digits run together"),
    ("1\n2", "digits run together"),
    (r"\boxed{3 1/2}", "digits run together"),
    (r"\frac{1 2}{3}", "digits run together"),
    (r"1. 5", "digits run together"),
    (r"5 apples", "words run together"),
    (r"\boxed{3 and 4}", "words run together"),
    (r"x or y", "words run together"),
    (r"$ is positive for $", "words run together"),
    (r"1 \\ 2", "lines run together"),
    (r"\begin{matrix}1\end{matrix} \\ \begin{matrix}2\end{matrix}", "lines run together"),
    (r"2^10", "half an argument"),
    (r"2^-1", "half an argument"),
    (r"2^(1+2)", "half an argument"),
    (r"\sqrt12", "half an argument"),
    (r"4.5e-3", "a subtraction"),
    (r"\boxed{{-2}^2}", "a hidden group"),
    (r"3\not|7", "a stroke beside its sign"),
    (r"\def\a{2}\a", "a macro"),
    (r"\color{white}{3}", "a hidden symbol"),
    (r"1\hspace{-1em}2", "a hidden symbol"),
    (r"1\!\!\!\!2", "a hidden symbol"),
    (r"\mathllap{1}2", "a hidden symbol"),
    (r"\href{javascript:1}{x}", "a link"),
    (r"\unknown{3}", "an error"),
    (r"\frac{1}{", "an error"),
    ("x^{" * 300 + "}" * 300, "an error"),
    ("\ud800", "an error"),
]


@pytest.mark.parametrize(("source", "fault"), UNFAITHFUL, ids=lambda text: ascii(text[:20]))
def test_what_cannot_be_shown_faithfully_stays_source(source, fault):
    assert typeset(source) is None, fault


@pytest.mark.parametrize("source", [r"\frac 1 2", "x^2 3", "2^{10}", r"\frac{1}{a+b}^2", r"5 \text{ or so}", "0^+"])
def test_their_harmless_neighbours_are_typeset(source):
    assert typeset(source)


def test_a_number_with_a_comma_does_not_look_like_two():
    assert typeset("1,200") == typeset("1{,}200") != typeset("1, 200")


@pytest.mark.parametrize(
    ("text", "formulas"),
    [
        ("$5 and $6", []),
        ("$5 for $x$ pens", ["$x$"]),
        ("It costs $5, and $x$ is 2", ["$x$"]),
        ("$1 or 2$ and $ y $", ["$1 or 2$", "$ y $"]),
    ],
)
def test_a_price_opens_no_formula(text, formulas):
    assert re.findall(FORMULA, text) == formulas


def _numbers(tree):
    if isinstance(tree, str):
        return []
    return [_text(tree)] if tree[0] == "mn" else [number for child in tree[2:] for number in _numbers(child)]


def test_no_number_is_shown_that_was_not_written():
    dice = random.Random(0)
    pieces = ["1", "2", "34", ".", " ", "\n", "{", "}", "^", "_", "x", "+", r"\frac", r"\sqrt", r"\boxed", r"\binom"]
    sources = ["".join(dice.choices(pieces, k=dice.randint(2, 7))) for _ in range(20_000)]
    shown = {source: tree for source in sources if (tree := typeset(source))}
    assert len(shown) > 2_000
    assert [source for source, tree in shown.items() if any(number not in source for number in _numbers(tree))] == []


def _text(tree):
    return tree if isinstance(tree, str) else "".join(map(_text, tree[2:]))


def test_the_gap_between_rows_is_not_printed():
    assert _text(typeset(r"\begin{aligned}a&=b\\[1ex]c&=d\end{aligned}")) == "a=bc=d"


@needs_shared
def test_math_500_keeps_every_letter_and_digit():
    [file] = (SHARED / "hub/HuggingFaceH4/MATH-500").rglob("*.jsonl")
    rows = read_jsonl(file)
    sources = [row["answer"] for row in rows]
    sources += [source for row in rows for name in ("problem", "solution") for source in re.findall(FORMULA, row[name])]
    shown = {source: tree for source in sources if (tree := typeset(source))}
    assert len(shown) > 0.99 * len(set(sources))
    for source, tree in shown.items():
        written = re.sub(r"\\\\(\[.*?\])?|\\begin\{array\}\{.*?\}|\\(begin|end|hspace)\{.*?\}|\\[a-zA-Z]+", "", source)
        seen = unicodedata.normalize("NFKC", _text(tree))
        assert Counter(re.findall(r"\d", written)) == Counter(re.findall(r"\d", seen)), source
        assert all(number in source for number in _numbers(tree)), source
        assert Counter(re.findall("[a-zA-Z]", written)) <= Counter(seen), source


def test_the_browser_shows_what_the_source_says(open_report):
    formulas = [
        r"\phantom{-}16",
        r"1\quad 2",
        r"\begin{vmatrix}a&b\\c&d\end{vmatrix}^2",
        r"a\not=b",
        r"\cancel{37}",
        r"0.\overline{3}",
        r"\unknown{3}",
    ]
    row = {"question": "Q", "gold": 1, "response": " and ".join(f"${each}$" for each in formulas)}
    page = open_report(write_jsonl("a.jsonl", [row]))
    page.click("#to-list")
    page.click("#problems a")
    phantom, quad, power, unequal, cancel, bar = (page.locator("article math").nth(at) for at in range(6))
    expect(phantom.locator("mo")).to_be_hidden()
    expect(phantom.locator("mn")).to_be_visible()
    one, two = (quad.locator("mn").nth(at).bounding_box() for at in range(2))
    assert two["x"] - one["x"] > 2 * one["width"]
    matrix, exponent = power.locator("mtable").bounding_box(), power.locator("mn").bounding_box()
    assert exponent["x"] > matrix["x"] + matrix["width"] and exponent["y"] < matrix["y"] + matrix["height"] / 4
    expect(unequal).to_have_text("a≠b")
    strike = cancel.locator("mrow")
    expect(strike).to_have_css("background-image", re.compile("gradient"))
    assert strike.bounding_box() == pytest.approx(cancel.locator("mn").bounding_box(), abs=2)
    expect(bar.locator(".overline")).to_have_css("border-top-style", "solid")
    expect(bar).to_have_css("font-family", re.compile("Latin Modern Math"))
    expect(page.locator("article")).to_contain_text(r"$\unknown{3}$")
