"""Prose with maths in it, divided into its sentences and formulas."""

import re

from custom_metrics.english import THEREFORE, WordList
from custom_metrics.maths.tokens import PLAIN
from custom_metrics.readers.cues import IS
from custom_metrics.text import Span, lowered, pieces, without_layout

MAX_SENTENCE = 1_500  # characters
MATHS = "∎"  # stands for each character of LaTeX in the outline

_LATEX = re.compile(
    r"""\$\$[^$]{1,1000}\$\$ | \\\[.{1,1000}?\\\] | \\\(.{1,400}?\\\)
    | \\begin\{(align|equation|gather)(\*?)\}.{1,1500}?\\end\{\1\2\}
    | (?<!\\)\$(?:\\\$|[^$\n]){1,400}?(?<!\\)\$(?!\d)       # but not the prices of "$5 and $6"
    | \\[a-z]+(?:\{[^{}]{0,80}\})+                          # a command by itself""",
    re.VERBOSE | re.S,
)
_DELIMITER = r"(?<!\\)\$|\\[()\[\]]|\\(?:begin|end)\{(?:align|aligned|equation|gather)\*?\}"
_STOP_INSIDE = re.compile(rf"(?<!\\)(?<!\\right)[.,](?:\s|{_DELIMITER})*$")  # as in "$x = 5.$"
_MARKUP = re.compile(rf"{_DELIMITER}|`")

_SHORT_WORDS = WordList("an, as, at, be, by, cm, ft, he, if, in, is, it, kg, km, my, no, of, on, or, so, to, up, we")
_WORD = re.compile(
    rf"""(?<![\\\w])[a-z]{{3,}}(?:['’-][a-z]+)*(?![\w(]) | {_SHORT_WORDS}(?:['’][a-z]+)?
    | \b[ai](?=\ [a-z]{{2,}}\b) | \bi['’][a-z]+ | \bi\.e\. | [一-鿿]+""",
    re.VERBOSE,
)
_IN_FORMULAS = frozenset([*PLAIN, "mod", "gcd", "lcm", "max", "min"]) - {"percent", "and", "or"}
_VALUE = re.compile(rf"[\d{MATHS}√π∞¼-¾=]|\b(?:pi|infinity)\b")
_SUM = r"\$?\d[\d.,]*%?(?: [-+*/×x] \$?\d[\d.,]*%?)*"
# "($20 + $4)" or "(20 for food and 4 for drink)", but not the factor in "3 (2 + 4)"
_BREAKDOWN = rf"\((?={_SUM} $|(?=\$\S+ ){_SUM}\)(?! ?[-+*/×=]))"
_BETWEEN = re.compile(rf":\n|(?<={MATHS}): |(?<=[\d%]) {_BREAKDOWN}")  # two formulas; the colon of a ratio is not
_NO_TITLE = "".join(rf"(?<!(?<!\d )\b{title}\.)" for title in "mr mrs ms dr prof capt sgt st mt jr sr".split())
_SENTENCE_END = re.compile(rf"(?<=[.!?])(?<!\b[a-z]\.[a-z]\.)(?<!\d[ap]\.m\.)(?<!\d!){_NO_TITLE}\s|(?<=。)|\n")
_RUNS_ON = re.compile(rf"(?:[:,=+]|{IS | THEREFORE}|\b(?:gives?|giving|get|have|equals|and|to))[* ]*$")
_LEADING_MARKS = re.compile(r"(?:[-•#] |[\s),:;*_`\"“])*")
_TRAILING_MARKS = ' \n,:;*_`"”✓✔.。('


def _blanked(latex: re.Match[str]) -> str:
    """Punctuation at the end of a formula belongs to the sentence, and stays."""
    stop = _STOP_INSIDE.search(latex[0], max(0, len(latex[0]) - 24))
    if not stop:
        return MATHS * len(latex[0])
    return (MATHS * stop.start() + stop[0][0]).ljust(len(latex[0]))


class Prose:
    """A response's text. Its `outline` is in lower case with the LaTeX blanked out, so patterns see only words."""

    def __init__(self, text: str) -> None:
        self.text = without_layout(re.sub(r"[^\S\n]", " ", text))
        self.outline = lowered(_LATEX.sub(_blanked, self.text))

    def sentences(self, start: int = 0, end: int | None = None) -> list[Span]:
        """A formula on a line of its own belongs to the line that leads up to it."""
        found: list[Span] = []
        for piece in pieces(self.outline, _SENTENCE_END, start, end):
            if found and self._continues(found[-1], piece):
                found[-1] = Span(found[-1].start, piece.end)
            else:
                found.append(piece)
        return found

    def _continues(self, above: Span, piece: Span) -> bool:
        if self.outline.startswith(("- ", "* ", "• "), piece.start) or piece.end - above.start > MAX_SENTENCE:
            return False
        runs_on = _RUNS_ON.search(self.outline, max(above.start, above.end - 24), above.end)
        return bool(runs_on) or self.outline[piece.start] in "=≡⇒"

    def rest_of_sentence(self, start: int) -> Span | None:
        """From the next word or formula, which may be on a later line."""
        ahead = self.outline[start : start + 80]
        start += len(ahead) - len(ahead.lstrip(" \n:*#_"))
        found = self.sentences(start, start + MAX_SENTENCE)
        return found[0] if found else None

    def _gaps(self, span: Span, words: list[re.Match[str]]) -> list[Span]:
        edges = [span.start, *(edge for word in words for edge in word.span()), span.end]
        return list(map(Span, edges[::2], edges[1::2]))

    def words(self, span: Span) -> list[re.Match[str]]:
        """Those of the prose. An "and" or an "or" between two formulas is part of them."""
        found = [word for word in _WORD.finditer(self.outline, *span) if word[0] not in _IN_FORMULAS]
        has_value = [bool(_VALUE.search(self.outline, *gap)) for gap in self._gaps(span, found)]
        joins = [word[0] in ("and", "or") and all(has_value[at : at + 2]) for at, word in enumerate(found)]
        return [word for word, is_joint in zip(found, joins, strict=True) if not is_joint]

    def formulas(self, span: Span) -> list[Span]:
        """What stands between the words, where it holds a number or a sign of maths."""
        parts = (part for gap in self._gaps(span, self.words(span)) for part in pieces(self.outline, _BETWEEN, *gap))
        return [self.trimmed(part) for part in parts if _VALUE.search(self.outline, *part)]

    def trimmed(self, span: Span) -> Span:
        """The span without punctuation, a bullet, or a bracket that belongs to the sentence."""
        marks = _LEADING_MARKS.match(self.outline, *span)
        start = marks.end() if marks else span.start
        inside = self.outline[start : span.end].rstrip(_TRAILING_MARKS)
        if inside.count(")") > inside.count("(") and "[" not in inside:
            inside = inside.removesuffix(")")
        if inside.count("}") > inside.count("{"):  # the end of a JSON object
            inside = inside.removesuffix("}").rstrip(_TRAILING_MARKS)
        return Span(start, start + len(inside))

    def plain(self, span: Span) -> str:
        """The text for the parser: on one line, and without the marks that set maths apart."""
        text = re.sub(r"(?<=\d) x (?=[\d.])", " × ", _MARKUP.sub(" ", span.of(self.text)))
        return " ".join(text.split())
