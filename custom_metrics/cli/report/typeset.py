"""Turn the LaTeX in a text into MathML, as a tree of known elements that the page builds node by node."""

import html
import re
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import Element

MAX_FORMULA = 1_500  # characters
# Characters of LaTeX in one report, for responses and for the rest. Converting is slow, and MathML is large.
FOR_RESPONSES, FOR_QUESTIONS = 2_000_000, 1_000_000

_ELEMENTS = frozenset(
    "math mrow mi mn mo mtext mspace mfrac msqrt mroot msub msup msubsup munder mover munderover mtable mtr mtd "
    "mstyle menclose".split()
)
_ATTRIBUTES = frozenset(
    "mathvariant stretchy fence form accent displaystyle linethickness columnalign notation".split()
)
_MATHS = re.compile(
    r"""
      \$\$(?P<block>[^$]{1,1500})\$\$ | \\\[(?P<display>(?:(?!\\\[).){1,1500}?)\\\]
    | \\\((?P<inline>(?:(?!\\\().){1,1500}?)\\\)
    | (?<![\\$])\$(?P<dollar>(?!\d[\d,.]*\s+[a-z]{2})(?:[^$\n\\]|\\.){1,400})\$(?!\d)     # but not "$5 and $6"
    | (?P<aligned>\\begin\{align\*?\}(?:(?!\\begin\{align).){1,1500}?\\end\{align\*?\})
    | (?P<box>\\boxed\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,200}\}){0,200}\}){1,400}\})
    """,
    re.VERBOSE | re.S,
)

Piece = str | list[Any]  # text, or a formula's source, its tree and whether it is a display


def _tree(element: Element) -> list[Any]:
    attributes = {name: value for name, value in element.attrib.items() if name in _ATTRIBUTES}
    text = [html.unescape(element.text)] if element.text else []
    return [element.tag if element.tag in _ELEMENTS else "mrow", attributes or 0, *text, *map(_tree, element)]


@lru_cache(maxsize=2_000)
def _converted(latex: str) -> list[Any] | None:
    from latex2mathml.converter import convert_to_element

    # A macro could expand without end.
    if len(latex) > MAX_FORMULA or re.search(r"\\(?:(?:re)?new|def|Declare)", latex):
        return None
    try:
        return _tree(convert_to_element(re.sub(r"(\\(?:begin|end))\{align(?:ed)?\}", r"\1{align*}", latex)))
    except Exception:  # it has an error of its own for each way of being malformed
        return None


class Typesetter:
    def __init__(self) -> None:
        self._left = {True: FOR_QUESTIONS, False: FOR_RESPONSES}
        self.ran_out = False

    def _piece(self, source: str, latex: str, *, is_question: bool, is_display: bool = False) -> Piece:
        self.ran_out |= self._left[is_question] <= 0
        if self._left[is_question] <= 0:
            return source
        self._left[is_question] -= 10 + len(latex)
        return [source, tree, int(is_display)] if (tree := _converted(latex)) else source

    def formula(self, latex: str) -> list[Piece]:
        if re.search(r"(?<!\\)\$|\\\(", latex):
            return self.prose(latex, is_question=True)
        return [self._piece(latex, latex, is_question=True) if re.search(r"[\\^_]", latex) else latex]

    def prose(self, text: str, *, is_question: bool) -> list[Piece]:
        pieces: list[Piece] = []
        at = 0
        for found in _MATHS.finditer(text):
            is_display = found.lastgroup in ("block", "display", "aligned")
            piece = self._piece(found[0], found[found.lastgroup or 0], is_question=is_question, is_display=is_display)
            if self._left[is_question] <= 0 and isinstance(piece, str):
                break
            pieces += [text[at : found.start()], piece]
            at = found.end()
        return list(filter(None, [*pieces, text[at:]]))
