"""Read prose with maths in it: its sentences and formulas, and the result that one sentence gives."""

import itertools
import re
from dataclasses import dataclass
from typing import NamedTuple

from custom_metrics.maths import words
from custom_metrics.maths.demands import Demands, Notation
from custom_metrics.maths.tokenize import tokenize
from custom_metrics.maths.tokens import PLAIN, Letter
from custom_metrics.maths.values import MAX_CHARS, PastLimit
from custom_metrics.maths.words import MAYBE, NOT, OTHER_THAN, PROBABLY, THEREFORE, WordList
from custom_metrics.readers.commitment import IS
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
_COLON = re.compile(rf":\n|(?<={MATHS}): ")  # between two formulas, and not in a ratio
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<![ap]\.m\.)(?<!i\.e\.)(?<!\d!)\s|(?<=。)|\n")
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
    """`outline` is the text in lower case with its LaTeX blanked out, so that patterns see only the words."""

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
        parts = (part for gap in self._gaps(span, self.words(span)) for part in pieces(self.outline, _COLON, *gap))
        return [self.trimmed(part) for part in parts if _VALUE.search(self.outline, *part)]

    def trimmed(self, span: Span) -> Span:
        """Without punctuation, a bullet, or a bracket that belongs to the sentence."""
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


# What a problem asks for, as far as is needed to tell the sentence that answers it from the working.

_ASKING = re.compile(
    r"(?i)\b(?:what|which|who|how (?:many|much|long|far|old)|find|compute|calculate|determine|evaluate|solve for)\b"
)
_SAYS_NOTHING = frozenset(
    "a an the is are was were be will would can could do does did of in to for all his her its their this that "
    "value values total possible exact final resulting more times".split()
)
_ALTERNATIVES = re.compile(r"\b((?:[a-z]+, )+[a-z]+),? or ([a-z]+)\b|\b([a-z]+) or ([a-z]+)\)?\?")
_PERSON = re.compile(r"\b[A-Z][a-z]{2,}(?= [a-z]+s\b|,| and\b| or\b)")  # "Maya earns", "Maya, Omar or"
_WORDS_AND_NUMBERS = re.compile(r"[a-z]+|\d+(?:\.\d+)?")
_THOUSANDS = re.compile(r"(?<=\d)(?:,|\{,\}|,\\!)(?=\d{3})")


def terms_in(text: str) -> list[str]:
    """The words and numbers, without those that say nothing."""
    return [term for term in _WORDS_AND_NUMBERS.findall(_THOUSANDS.sub("", text.lower())) if term not in _SAYS_NOTHING]


def numbers_in(text: str) -> list[str]:
    return [term for term in terms_in(text) if term[0].isdigit()]


@dataclass(frozen=True)
class Question:
    demands: Demands
    asked: str  # from the last "what", "find" or "how many" to the end of its sentence
    subject: str | None  # the "area" of "what is the area of the square?"
    offered: frozenset[str]  # the words of "odd or even?", or the names after "who"
    terms: list[str]  # of the whole problem

    def gives(self, number: str, context: set[str]) -> bool:
        """Whether the problem has this number close to one of these words."""
        places = (at for at, term in enumerate(self.terms) if term == number)
        return any(context.intersection(self.terms[max(0, at - 2) : at + 2]) for at in places)


def _asking(text: str) -> tuple[str, str]:
    """The word that asks, and the rest of its sentence. "Which" and "who" may only open a relative clause."""
    cues = list(_ASKING.finditer(text))
    if not cues:
        return "", re.split(r"[.!]\s", text)[-1]
    cue = next((each for each in reversed(cues) if each[0].lower() not in ("which", "who")), cues[-1])
    return cue[0].lower(), re.split(r"(?<=[.?])\s", text[cue.end() :], maxsplit=1)[0]


def read_question(demands: Demands) -> Question:
    text = demands.notation.text
    cue, asked = _asking(text)
    prose = re.split(r"[$\\\d]", asked, maxsplit=1)[0] if cue else ""
    subject = next((term for term in terms_in(prose) if len(term) > 2), None)
    listed = _ALTERNATIVES.search(asked[-200:])
    offered = set(re.findall(r"[a-z]+", listed[0])) - {"or"} if listed else set()
    if cue == "who":
        offered |= {name.lower() for name in _PERSON.findall(text)}
    return Question(demands, asked, subject, frozenset(offered), terms_in(text))


# Cut the working off a formula that stands in prose: `1 + 3 + 9 = 13` gives 13, and `y = 2x + 1` stays whole.

EQUALS = re.compile(r"(?<![<>!])=|≡|≈|\\equiv|\\approx")

_NEXT_STEP = re.compile(r"⇒|⟹|\\implies|\\(?:Long)?[Rr]ightarrow|\\\\(?!\s*&?\s*=)")  # or a new row of an `align`
_COMMA = re.compile(r",? and |, ")
_NAME = re.compile(r"\\?[A-Za-z]+(?:_\{?\w+\}?|[₀-₉]+)?(?:\([a-z]\))?")
_ASKS_FOR_EQUATION = re.compile(r"equation|\b(?:line|plane|curve|relation)")


def _split(formula: str, divider: re.Pattern[str]) -> list[str]:
    """At the dividers that stand outside all brackets."""
    parts, start = [], 0
    for mark in divider.finditer(formula):
        part = formula[start : mark.start()]
        if sum(map(part.count, "([{")) <= sum(map(part.count, ")]}")):
            parts.append(part.strip(" &").removesuffix("\\\\").strip())  # the end of a row
            start = mark.end()
    return [*parts, formula[start:].strip(" &")]


def _has_unknown(side: str, question: Question) -> bool:
    try:
        tokens = tokenize(side, question.demands)
    except PastLimit:
        return True
    return any(isinstance(token, Letter) and token.text not in "ei" for token in tokens)


def _last_step(equation: str, question: Question, *, is_pointed_at: bool) -> str:
    """`is_pointed_at`: in "the greatest number is 4k = 16", the left is only how it was worked out."""
    sides = _split(equation, EQUALS)
    if len(sides) == 1:
        return equation
    left, before, last = sides[0], sides[-2], sides[-1]
    is_rounded = re.search(r"(?:≈|\\approx)[^=]*$", equation) and before
    if is_rounded and not _has_unknown(before, question):
        return f"{before} ≈ {last}"  # either side may be the one that is wanted
    if _NAME.fullmatch(left):
        return f"{left} = {last}"
    if not left or len(sides) > 2 or "mod" in left:
        return last
    if _has_unknown(last, question):
        return equation
    is_working = is_pointed_at and not _ASKS_FOR_EQUATION.search(question.asked)
    return last if is_working or not _has_unknown(left, question) else equation


def _wants_only_the_last(equations: list[str], question: Question) -> bool:
    """Of "m = 2, n = 5, and m + n = 7", but not of "x = 1 and y = 2"."""
    first, last = (_split(each, EQUALS)[0] for each in (equations[0], equations[-1]))
    asked = Notation(question.asked)
    return not _NAME.fullmatch(last) or (asked.names(last) and not asked.names(first))


def without_working(formula: str, question: Question, *, is_pointed_at: bool) -> str:
    if len(formula) > MAX_CHARS:  # which the parser will refuse
        return formula
    if "matrix}" not in formula and "{cases}" not in formula:
        formula = _split(formula.rstrip("\\ "), _NEXT_STEP)[-1]
    members = _split(formula, _COMMA)
    if len(members) > 1 and all(map(EQUALS.search, members)) and _wants_only_the_last(members, question):
        return _last_step(members[-1], question, is_pointed_at=is_pointed_at)
    if len(members) > 1 or re.search(r"\bor\b", formula):
        return formula
    return _last_step(formula, question, is_pointed_at=is_pointed_at)


# Find the result that one sentence gives: the 13 of "their sum is 1 + 3 + 9 = 13". Never simply its last number.

MAX_CLAUSES = 8  # of a sentence, from its end
MAX_FORMULAS = 8  # of a clause, from its end

# What leads up to a result, and what may stand in between.
POINTING = IS | WordList(
    "be, equals, equal to, gives, yields, get, obtain, simplifies to, reduces to, a total of, left with, up with"
)
BEFORE_RESULT = WordList("indeed, exactly, just, simply, then, now, currently, either, about, approximately, roughly")
# What opens a reason or a condition, whose numbers are not the result.
SUBORDINATING = WordList("since, because, as, if, when, where, which, while, given, assuming, after, before")
# Before a number, these make the claim another than that number.
BOUNDING = WordList(
    "than, at least, at most, over, under, above, below, between, up to, divisible by, divided by, multiple of, "
    "factor of, divisor of, power of, square of, root of, half of, twice, double, except, near, nearly, almost, "
    "close to"
)
# After a number these do, unless the problem asks for a comparison.
COMPARING = WordList("more, less, fewer, greater, longer, larger, smaller, times the, times that, difference")
OPERATING = WordList("plus, minus, times, multiplied by, divided by, over, out of, to the power of")

_POINTED_AT = re.compile(rf"(?:{POINTING}|:|是|为)(?: +{BEFORE_RESULT | THEREFORE | MAYBE | PROBABLY},?)*[\s:*_]*$")
_BOUNDED = re.compile(rf"{BOUNDING | NOT | OTHER_THAN}(?: be| equal to| the)?[\s*]*$")
# "when x = 2", and the 18 of "14 of the 18"
_IN_PASSING = re.compile(rf"(?:{SUBORDINATING}|\b(?:at|for|with|of(?: the| his| her)?|(?:such|so|note) that))[\s*]*$")
_ASIDE = re.compile(rf"{SUBORDINATING}|\b(?:at|for|with)\b|\(")
_CLAUSE_END = re.compile(  # but not the commas of "1, 2, and 3" or of "x = 1, y = 2"
    r"; |, +(?=[a-z]{2}|i )(?!(?:and|or) (?:[^a-z]|[a-z]\b))| (?=(?:and|so|but) [a-z]{2})"
)
_REASON = re.compile(rf"(?:and |so )?(?!which (?:simplifies|reduces|equals|gives)|as a ){SUBORDINATING}")
_FOLLOWS = re.compile(rf"(?:and )?(?:{THEREFORE}|giving|which|making|then|that is)")
_NOT_ALL = re.compile(  # what shows that the value before it is only a part of the claim
    r"""(?:\ [a-z]+)?\ (?:and\ (?:a|one)\ (?:half|third|quarter)|at\ (?:most|least)(?![ ]\w))
    | \ (?:hours?|minutes?|feet|years?|pounds?|dollars?)\ and\ \d                # 2 hours and 30 minutes
    | (?:;|,?\ and\ also|,?\ as\ well\ as)\ -?[\d∎./]+(?:\n|$)                   # 2; 3
    | ,?\ if\ [^.\n]*\botherwise""",
    re.VERBOSE,
)
_NEXT_WORDS = re.compile(r"[* ]*((?:[a-z]+|[百千万亿])(?: [a-z]+){0,2})")
_OF_THE_VALUE = frozenset([*words.UNITS, *words.SCALES, *words.POWERS, *words.SENSES, *words.ARITHMETIC]) - {"in"}


class Finding(NamedTuple):
    value: str
    span: Span  # with the word that names its unit
    clause: Span
    is_pointed: bool  # by "is", a colon or an equals sign


def _result(prose: Prose, formula: Span, clause: Span, question: Question, *, is_pointed: bool) -> Finding | None:
    """With the words that belong to its value. None if they make it a bound or a comparison."""
    before = prose.outline[max(0, formula.start - 40) : formula.start]
    following = _NEXT_WORDS.match(prose.outline, formula.end, clause.end)
    after = following[1].split() if following else []
    compares = COMPARING.is_in(" ".join(after[:2]))
    if _BOUNDED.search(before) or (compares and (after[0] == "or" or not COMPARING.is_in(question.demands.words))):
        return None
    if _NOT_ALL.match(prose.outline, formula.end):
        return None
    value = without_working(prose.plain(formula), question, is_pointed_at=bool(_POINTED_AT.search(before)))
    if re.search(r"(?<![\w-])(?:negative|minus) $", before):
        value = f"-({value})"
    if unit := list(itertools.takewhile(_OF_THE_VALUE.__contains__, after)):
        value += rf" \text{{{' '.join(unit)}}}"
    has_noun = following and after[0] not in ("or", "and", "is", "was", "if")
    end = following.start(1) + len(after[0]) if following and has_noun else formula.end
    return Finding(value, Span(formula.start, end), clause, is_pointed)


def _is_pointed(prose: Prose, formula: Span) -> bool:
    before = prose.outline[max(0, formula.start - 60) : formula.start]
    if _POINTED_AT.search(before):
        return True
    return bool(EQUALS.search(formula.of(prose.text))) and not _IN_PASSING.search(before)


def is_new(prose: Prose, formula: Span, question: Question) -> bool:
    return not set(numbers_in(formula.of(prose.text))).issubset(question.terms)


def _goes_on(between: str, *, next_is_new: bool) -> bool:
    """Whether the next number belongs to the value: "2 out of 5" and "2 hours 30 minutes" are not 2."""
    said = between.split()
    return OPERATING.is_in(between) or (next_is_new and len(said) < 3 and "or" not in said)


def _has_unit_asked_for(prose: Prose, formula: Span, question: Question) -> bool:
    unit = _NEXT_WORDS.match(prose.outline, formula.end)
    return unit is not None and unit[1] in words.UNITS and unit[1] in question.terms[-12:]


def _in_clause(prose: Prose, clause: Span, question: Question, *, is_announced: bool) -> Finding | None:
    """The last formula that the clause points at, before it turns to an aside such as "when x = 2"."""
    chosen = None
    for formula in prose.formulas(clause)[-MAX_FORMULAS:]:
        between = prose.outline[chosen.end : formula.start] if chosen else ""
        if "i.e." in between and _has_unit_asked_for(prose, formula, question):
            chosen = formula
        elif _ASIDE.search(between):
            break
        elif _is_pointed(prose, formula) or (is_announced and formula.start == clause.start):
            chosen = formula
        elif chosen and _goes_on(between, next_is_new=is_new(prose, formula, question)):
            chosen = Span(chosen.start, formula.end)
    return _result(prose, chosen, clause, question, is_pointed=True) if chosen else None


def _unpointed(prose: Prose, clauses: list[Span], question: Question) -> Finding | None:
    """As in "she needs 8 meals for 12 guests": the one number that counts what was asked, or is not the problem's."""
    counting, new = [], []
    for clause in clauses:
        for formula in prose.formulas(clause)[-MAX_FORMULAS:]:
            if is_new(prose, formula, question):
                new.append((formula, clause))
            if question.subject in prose.outline[formula.end : clause.end].split()[:2]:
                counting.append((formula, clause))
    likely = new if len(new) == 1 else counting
    if len(likely) != 1:
        return None
    [(formula, clause)] = likely
    if _IN_PASSING.search(prose.outline[clause.start : formula.start]):
        return None
    return _result(prose, formula, clause, question, is_pointed=False)


def is_about(prose: Prose, clause: Span, question: Question) -> bool:
    """Whether its words, or the left of an equation in it, name what was asked."""
    said = terms_in(clause.of(prose.outline))
    if "answer" in said or question.subject:
        return "answer" in said or question.subject in said
    asked = Notation(question.asked)
    lefts = (EQUALS.split(prose.plain(formula))[0] for formula in prose.formulas(clause)[-2:])
    return any(asked.names(left) for left in lefts if not left[:1].isdigit())


def _main_clauses(prose: Prose, sentence: Span) -> list[Span]:
    clauses = pieces(prose.outline, _CLAUSE_END, *sentence)[-MAX_CLAUSES:]
    if main := [clause for clause in clauses if not _REASON.match(prose.outline, clause.start)]:
        return main
    comma = prose.outline.rfind(", ", *sentence)  # "Since x > 0, x = 5"
    return [Span(comma + 2, sentence.end)] if comma >= 0 else []


def result_in(prose: Prose, sentence: Span, question: Question, *, is_announced: bool = False) -> Finding | None:
    """`is_announced`: the sentence follows a cue, which points at its start."""
    clauses = _main_clauses(prose, sentence)
    results = []
    for clause in clauses:
        opens = is_announced and clause.start == sentence.start
        if result := _in_clause(prose, clause, question, is_announced=opens):
            results.append(result)
    if not results:
        return _unpointed(prose, clauses, question)
    first, last = results[0], results[-1]
    if _FOLLOWS.match(prose.outline, last.clause.start):
        return first if is_announced and first.span.start == sentence.start else last
    asked = [result for result in results if is_about(prose, result.clause, question)]
    if len(asked) == 1:
        return asked[0]
    listed = ", ".join(dict.fromkeys(result.value for result in results))  # "the width is 3 and the length is 5"
    return Finding(listed, Span(first.span.start, last.span.end), Span(first.clause.start, last.clause.end), True)
