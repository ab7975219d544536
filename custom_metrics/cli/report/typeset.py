"""Turn a formula into MathML, as a tree that the page builds node by node; or decline, and the page shows its source.

People judge verdicts by what they see, so a formula is shown whole or not at all: nothing is dropped or flattened.
"""

import html
import re
from functools import cache, lru_cache
from typing import Any
from xml.etree import ElementTree

_HIDING = re.compile(
    r"(?<!\\)(?:\\\\)*%"  # 50% of x: the rest would be a comment
    r"|\\(?:(?:re)?new|provide|[gex]?def|let|Declare)"  # a macro can stand for anything
    r"|(?:\\!\s*){4}"  # backs one symbol onto another
)
_TYPED_AS_PLAIN_TEXT = re.compile(
    r"(?:[\^_]|\\sqrt)\s*(?:\d\.?\d|[-+]\s*[\w\\(]|\()"  # 2^10, 2^-1, \sqrt(2): only one character would be taken
    r"|\d[eE][-+]?\d"  # 4.5e-3 would be a subtraction
    r"|(?:^|[-+=(,{])\s*\{[^{}]*[-+/][^{}]*\}\s*\^"  # {-2}^2 would be -2²
)
_LOSING_A_SPACE = re.compile(
    r"\d(?:\.?\s+|\s+\.)\d"  # 3 1/2 would be 31/2
    r"|\d\s+[a-z]{2}"  # 5 apples
    r"|(?<![\\a-z])[a-z]{2,}\s+[a-z]{2}"  # is positive
    r"|(?<![\\a-z])(?:and|or|if|for)\s",  # x or y
    re.I,
)

_TEXT = re.compile(r"\\(?:text\w*|mbox)\s*\{[^{}]*\}")
_ONE_DIGIT_ARGUMENTS = re.compile(r"frac\s*\d\s*\d|[\^_]\s*\d")  # \frac 1 2 and x^2 3 show as they are meant
_TABLE_MARKS = re.compile(r"\\begin\b|\\end\b|\\\\")
_STACK = re.compile(r"\\substack\{(?:[^{}]|\{[^{}]*\})*\}")


def _breaks_a_line_outside_a_table(latex: str) -> bool:
    """The converter drops such a break, and joins the lines."""
    depth = 0
    for mark in _TABLE_MARKS.findall(_STACK.sub("", latex)):
        if mark == r"\begin":
            depth += 1
        elif mark == r"\end":
            depth -= 1
        elif depth == 0:
            return True
    return False


def would_mislead(latex: str) -> bool:
    maths = _TEXT.sub("T", latex)
    if _HIDING.search(latex) or _TYPED_AS_PLAIN_TEXT.search(maths) or _breaks_a_line_outside_a_table(latex):
        return True
    return bool(_LOSING_A_SPACE.search(_ONE_DIGIT_ARGUMENTS.sub("{}", maths)))


Tree = list[Any]  # a tag, its attributes, and its children: trees and texts

MAX_FORMULA = 1_500  # characters
MAX_DEPTH = 60

_OPENING_DOLLAR = r"(?<![\\$])\$(?!\d[^$]{0,400}\s\$)"  # but not the price in "$5 for $x$ pens"
# Where a text has formulas. The page splits texts with this same pattern, so it is valid in JavaScript too.
FORMULA = "|".join(
    [
        r"\$\$(?:[^$\\]|\\[\s\S]){1,1500}\$\$",
        r"\\\[(?:(?!\\\[)[\s\S]){1,1500}?\\\]",
        r"\\\((?:(?!\\\()[\s\S]){1,1500}?\\\)",
        _OPENING_DOLLAR + r"(?:[^$\n\\]|\\[\s\S]|\n(?!\n)){1,400}\$(?!\d)",
        r"\\begin\{align\*?\}(?:(?!\\begin\{align)[\s\S]){1,1500}?\\end\{align\*?\}",
        r"\\boxed\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,200}\}){0,200}\}){1,400}\}",
    ]
)
_DELIMITERS = [("$$", "$$", True), (r"\[", r"\]", True), (r"\(", r"\)", False), ("$", "$", False)]  # True: a display

_ROW_GAP = re.compile(r"(?<=\\\\)\[\s*-?[\d.]+\s*(?:pt|ex|em|mm|cm)\s*\]")  # the converter would print \\[1ex]
_THOUSANDS_COMMA = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")  # or 1,200 would look like 1, 200
_MACROS = {"mbox": r"\text{#1}", "textnormal": r"\text{#1}", "dotsb": r"\cdots", "dotsm": r"\cdots", "dotsc": r"\ldots"}
_ENTITY = re.compile(r"&(?!(?:lt|gt|amp|quot);)\w+;")  # those of HTML, which XML lacks

_ELEMENTS = frozenset(
    "math mrow mi mn mo mtext mspace mfrac msqrt mroot msub msup msubsup munder mover munderover mtable mtr mtd "
    "mstyle menclose mphantom mpadded mmultiscripts mprescripts b i".split()
)
_ATTRIBUTES = frozenset(
    "display displaystyle scriptlevel mathvariant stretchy symmetric form largeop movablelimits accent accentunder "
    "lspace rspace minsize maxsize width height depth linethickness columnspan notation class style".split()
)
_ENCLOSURES = frozenset(["box", "updiagonalstrike", "downdiagonalstrike", "horizontalstrike"])  # which page.css draws
# A table's alignment and rules, and a thin negative space. Colours and wide negative spaces could hide a symbol.
_STYLE = re.compile(r"(?:(?:text-align|justify-items|padding-\w+|border-\w+): ?[\w. ]+|margin-left:-0\.[0-2]\d*em)")
_LINE = "\u0332"  # over or under a formula. Few fonts stretch it, so page.css draws it
_STROKE = "\u0338"  # of \not, where no character holds both it and the sign. Fonts put it beside the sign


class _Unfaithful(Exception):
    pass


@cache
def _converter() -> Any:
    from math_core import LatexToMathML

    return LatexToMathML(macros=_MACROS, fancy_error=False)


def _could_overlap(element: ElementTree.Element) -> bool:
    r"""Whether an element is given another size than it has, as \mathllap{1} is, and so could hide another."""
    is_resized = element.tag == "mpadded" and element.attrib.keys() != {"style"}
    if not is_resized:
        return False
    return [child.tag for child in element] != ["mphantom"]


def _check(element: ElementTree.Element) -> None:
    styles = filter(None, map(str.strip, element.get("style", "").split(";")))
    if element.tag not in _ELEMENTS or not element.attrib.keys() <= _ATTRIBUTES:
        raise _Unfaithful
    if not all(map(_STYLE.fullmatch, styles)) or not set(element.get("notation", "").split()) <= _ENCLOSURES:
        raise _Unfaithful
    if _could_overlap(element) or _STROKE in (element.text or ""):
        raise _Unfaithful


def _tree(element: ElementTree.Element, depth: int = 0) -> Tree:
    _check(element)
    if depth > MAX_DEPTH:
        raise _Unfaithful
    if element.tag in ("mover", "munder") and element[1].text == _LINE:
        return ["mrow", {"class": "overline" if element.tag == "mover" else "underline"}, _tree(element[0], depth + 1)]
    tree: Tree = [element.tag, element.attrib]
    if element.text:
        tree.append(element.text)
    for child in element:
        tree.append(_tree(child, depth + 1))
        if child.tail:
            tree.append(child.tail)
    return tree


def _without_delimiters(source: str) -> tuple[str, bool]:
    for opener, closer, is_display in _DELIMITERS:
        if source.startswith(opener) and source.endswith(closer):
            return source[len(opener) : -len(closer)], is_display
    return source, source.startswith(r"\begin{align")


@lru_cache(maxsize=10_000)
def typeset(source: str) -> Tree | None:
    """`source` is a formula, with or without its delimiters."""
    from math_core import LatexError

    latex, is_display = _without_delimiters(source)
    if len(latex) > MAX_FORMULA or would_mislead(latex):
        return None
    latex = re.sub(r"(\\(?:begin|end))\{align\*?\}", r"\1{aligned}", latex)  # or it would number the lines
    latex = _ROW_GAP.sub("", latex)
    latex = _THOUSANDS_COMMA.sub("{,}", latex)
    try:
        mathml = _converter().convert_with_local_state(latex, displaystyle=is_display)
        return _tree(ElementTree.fromstring(_ENTITY.sub(lambda entity: html.unescape(entity[0]), mathml)))
    except (LatexError, ElementTree.ParseError, _Unfaithful, UnicodeError):
        return None


def _text_of(node: Tree | str) -> str:
    if isinstance(node, str):
        return node
    _tag, _attributes, *children = node
    return "".join(map(_text_of, children))


def symbol_of(command: str) -> str | None:
    r"""The one character that a command such as \le stands for."""
    tree = typeset(command)
    text = _text_of(tree) if tree else ""
    return text if len(text) == 1 and not text.isascii() else None
