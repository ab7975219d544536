"""Typesetting never changes the maths."""

import re
import unicodedata
from collections import Counter

import pytest
from helpers import SHARED, needs_shared, read_jsonl, write_jsonl
from playwright.sync_api import expect

from custom_metrics.cli.report.typeset import FORMULA, typeset


@pytest.mark.parametrize(
    "source",
    [
        r"50% of x",
        r"1 2",
        r"5 apples",
        r"$ is positive for $",
        r"1 \\ 2",
        r"\unknown{3}",
        r"\def\a{2}\a",
        r"\color{white}{3}",
        r"1\hspace{-1em}2",
        r"1\!\!\!\!2",
        r"\mathllap{1}2",
        r"\href{javascript:1}{x}",
        r"\frac{1}{",
        "x^{" * 300 + "}" * 300,
        "\ud800",
    ],
    ids=lambda source: ascii(source[:20]),
)
def test_what_cannot_be_shown_faithfully_stays_source(source):
    assert typeset(source) is None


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
