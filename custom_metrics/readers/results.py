"""Find the result that one sentence gives: the 13 of "their sum is 1 + 3 + 9 = 13". Never simply its last number."""

import itertools
import re
from typing import NamedTuple

from custom_metrics.english import GIVING_UP, MAYBE, NOT, OTHER_THAN, PROBABLY, THEREFORE, WordList
from custom_metrics.maths import words
from custom_metrics.maths.notation import Notation
from custom_metrics.readers.cues import IS
from custom_metrics.readers.qualifiers import is_qualified
from custom_metrics.readers.question import Question, numbers_in, stands_in, terms_in
from custom_metrics.readers.sentences import Prose
from custom_metrics.readers.stance import MAX_AFTER, speaks_against
from custom_metrics.readers.working import EQUALS, without_working
from custom_metrics.text import Span, pieces

MAX_CLAUSES = 8  # of a sentence, from its end
MAX_FORMULAS = 8  # of a clause, from its end
MAX_WORKING = 200  # characters from an equation to the sentence that repeats its result

# What leads up to a result, and what may stand in between.
POINTING = IS | WordList(
    "be, equals, equal to, gives, yields, get, obtain, simplifies to, reduces to, a total of, left with, up with"
)
BEFORE_RESULT = WordList("indeed, exactly, just, simply, then, now, currently, either, about, approximately, roughly")
# What opens a reason or a condition, whose numbers are not the result.
SUBORDINATING = WordList("since, because, as, if, when, where, which, while, given, assuming, after, before")
# Before a number, these make the claim another than that number.
BOUNDING = WordList(
    "than, over, under, above, below, between, up to, divisible by, divided by, multiple of, "
    "factor of, divisor of, power of, square of, root of, half of, twice, double, except, near, nearly, almost, "
    "close to"
)
# After a number these do, unless the problem asks for a comparison.
COMPARING = WordList("more, less, fewer, greater, longer, larger, smaller, times the, times that, difference")
OPERATING = WordList("plus, minus, times, multiplied by, divided by, over, out of, to the power of")

_DENYING = NOT | GIVING_UP
_POINTED_AT = re.compile(rf"(?:{POINTING}|:|是|为)(?: +{BEFORE_RESULT | THEREFORE | MAYBE | PROBABLY},?)*[\s:*_]*$")
_BOUNDED = re.compile(rf"{BOUNDING | NOT | OTHER_THAN}(?: be| equal to| the)?[\s*]*$")
# "when x = 2", and the 18 of "14 of the 18"
_IN_PASSING = re.compile(rf"(?:{SUBORDINATING}|\b(?:at|for|with|of(?: the| his| her)?|(?:such|so|note) that))[\s*]*$")
_ASIDE = re.compile(rf"{SUBORDINATING}|\b(?:at|for|with)\b|\(")
_IN_BRACKETS = re.compile(r"[\da-z] \([^()]*$")
_CLAUSE_END = re.compile(  # but not the commas of "1, 2, and 3" or of "x = 1, y = 2"
    r"; |, +(?=[a-z]{2}|i )(?!(?:and|or) (?:[^a-z]|[a-z]\b))| (?=(?:and|so|but) [a-z]{2})"
)
_REASON = re.compile(rf"(?:and |so )?(?!which (?:simplifies|reduces|equals|gives)|as a ){SUBORDINATING}")
_FOLLOWS = re.compile(rf"(?:and )?(?:{THEREFORE}|giving|which|making|then|that is)")
_NEXT_WORDS = re.compile(r"[* ]*((?:[a-z]+|[百千万亿](?![克米瓦卡焦]))(?: [a-z]+){0,2})")
_OF_THE_VALUE = frozenset([*words.UNITS, *words.SCALES, *words.POWERS, *words.SENSES, *words.ARITHMETIC]) - {"in"}


class Finding(NamedTuple):
    value: str
    span: Span  # with the word that names its unit
    clause: Span
    is_pointed: bool  # by "is", a colon or an equals sign


def _result(prose: Prose, formula: Span, clause: Span, question: Question, *, is_pointed: bool) -> Finding | None:
    """A formula with the words that belong to its value. None if they make it a bound or a comparison."""
    before = prose.outline[max(0, formula.start - 40) : formula.start]
    following = _NEXT_WORDS.match(prose.outline, formula.end, clause.end)
    after = following[1].split() if following else []
    compares = COMPARING.is_in(" ".join(after[:2]))
    if _OF_THE_VALUE.isdisjoint(after[:1]) and words.MEANINGFUL_ABROAD.match(prose.outline, formula.end + 1):
        return None
    if _BOUNDED.search(before) or (compares and (after[0] == "or" or not COMPARING.is_in(question.demands.words))):
        return None
    if is_qualified(before, prose.outline[formula.end : formula.end + MAX_AFTER], question.demands):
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


def was_just_worked_out(prose: Prose, formula: Span, clause: Span) -> bool:
    """Whether the last equation before the clause has this result: "14 * 3 = 42. Mia pays 42"."""
    _, equals, result = prose.text[max(0, clause.start - MAX_WORKING) : clause.start].rpartition("=")
    numbers = numbers_in(re.split(r"\n|\. ", result)[0])
    return bool(equals and numbers) and numbers == numbers_in(formula.of(prose.text))


def _is_quoted(prose: Prose, formula: Span, clause: Span, question: Question) -> bool:
    """Whether the problem has this number with the same noun, as in "20 hens"."""
    phrase = terms_in(prose.text[formula.start : clause.end])[:2]
    return len(phrase) == 2 and stands_in(phrase, question.terms)


def _unpointed(prose: Prose, clauses: list[Span], question: Question, *, is_announced: bool) -> Finding | None:
    """As in "she needs 8 meals for 12 guests": the one number that is new, announced, asked for or worked out."""
    found = [(formula, clause) for clause in clauses for formula in prose.formulas(clause)[-MAX_FORMULAS:]]
    found = [each for each in found if not _IN_BRACKETS.search(prose.outline, clauses[0].start, each[0].start + 1)]
    new, counting, worked = [], [], []
    for formula, clause in found:
        if is_new(prose, formula, question):
            new.append((formula, clause))
        if question.subject in prose.outline[formula.end : clause.end].rstrip(".").split()[:2]:
            counting.append((formula, clause))
        if was_just_worked_out(prose, formula, clauses[0]):
            worked.append((formula, clause))
    announced = found if is_announced and len(found) == 1 and not _is_quoted(prose, *found[0], question) else []
    likely = next((each for each in (new, announced, counting, worked[-1:]) if len(each) == 1), None)
    if not likely:
        return None
    [(formula, clause)] = likely
    before = prose.outline[clause.start : formula.start]
    is_vouched_for = (is_announced or likely[0] in worked) and not speaks_against(before)
    is_denied = _DENYING.is_in(before) and not NOT.is_in(question.asked)  # "how many does he not sell?"
    if is_denied or (_IN_PASSING.search(before) and not is_vouched_for):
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
    """The result that a sentence gives. With `is_announced`, a cue points at its start."""
    clauses = _main_clauses(prose, sentence)
    results = []
    for clause in clauses:
        opens = is_announced and clause.start == sentence.start
        if result := _in_clause(prose, clause, question, is_announced=opens):
            results.append(result)
    if not results:
        return _unpointed(prose, clauses, question, is_announced=is_announced)
    first, last = results[0], results[-1]
    if _FOLLOWS.match(prose.outline, last.clause.start):
        return first if is_announced and first.span.start == sentence.start else last
    asked = [result for result in results if is_about(prose, result.clause, question)]
    if len(asked) == 1:
        return asked[0]
    listed = ", ".join(dict.fromkeys(result.value for result in results))  # "the width is 3 and the length is 5"
    return Finding(listed, Span(first.span.start, last.span.end), Span(first.clause.start, last.clause.end), True)
