"""Compare two answers that are not both plain numbers, and say why they agree or not."""

import re
from fractions import Fraction

from custom_metrics.maths import DIFFERENT, EQUAL
from custom_metrics.maths.demands import Demands, Form, Topic, demands_of
from custom_metrics.maths.equality import Comparison
from custom_metrics.maths.form import FormCheck
from custom_metrics.maths.limits import Budget, Contradiction, PastLimit
from custom_metrics.maths.parser import Parser
from custom_metrics.maths.restatements import restatements, without_prose
from custom_metrics.maths.tokenizer import tokenize
from custom_metrics.maths.tokens import Tokens, spelling
from custom_metrics.maths.values import Many, Named, Rounded, Scalar, Unread, Value
from custom_metrics.messages import report_fault
from custom_metrics.outcome import FAULT, Outcome, Reading

_AMBIGUOUS = re.compile(r"\d(?:,[1-9]\d\d|e[-+]\d)")
_LABEL = re.compile(
    r"""[\s$]*(?:\\(?:text|math)\w*\{\s*)?(?:(?i:option|choice)\ )?
    (?: \(\s*(?:\\\w+\{)?([A-Ka-e])\}?\s*\) | ([A-K])(?:[.):]|(?=[\s$}]*$)) )[\s$}.:]*(?![\s]*[-+*/^=]\s)(.*)""",
    re.VERBOSE | re.S,
)
# After a letter, and not its option's content, these claim something else: "(A)(B)", "(A) 1 or 2", "(A) is wrong".
_MORE = re.compile(
    r"(?<![\w'])\([A-Ka-e]\)|^[\s{}$\\]*(?:[A-K]\b|[+*/])|[,;&]|\b(?:or|and|not|wrong|incorrect|false)\b"
)


def reason_for(answer: str, gold: str, problem: str) -> Reading:
    asked, budget = demands_of(problem), Budget()
    try:
        is_lettered = (_LABEL.fullmatch(answer) or _LABEL.fullmatch(gold)) and asked.options
        return (_by_option(answer, gold, asked, budget) if is_lettered else None) or _by_value(
            answer, gold, asked, budget
        )
    except PastLimit as limit:
        return EQUAL if answer == gold else Reading(Outcome.UNREADABLE, str(limit))
    except Exception:  # a fault of ours must not end a training run
        report_fault("the response counts as unread")
        return FAULT


def can_parse(gold: str, problem: str) -> bool:
    asked = demands_of(problem)
    try:
        tokens = tokenize(gold, asked)
        value = Parser(asked, Budget(), Fraction(10)).parse_if_possible(without_prose(tokens) or tokens)
    except PastLimit:
        return False
    return value is not None and not isinstance(_unnamed(value), Unread)


def _by_option(answer: str, gold: str, problem: Demands, budget: Budget) -> Reading | None:
    """Where the problem lists options, a letter and its option's content are one answer."""
    options = problem.options

    def label_of(text: str) -> tuple[str | None, str]:
        found = _LABEL.fullmatch(text)
        letter = (found[1] or found[2]).upper() if found else None
        return (letter, found[3].strip("$} ")) if found and letter in options else (None, text)

    def saying(text: str) -> set[str]:
        spelled = spelling(tokenize(text, problem))
        exactly = {letter for letter, own in options.items() if spelling(tokenize(own, problem)) == spelled}
        return exactly or {letter for letter, own in options.items() if _by_value(text, own, problem, budget).correct}

    (chosen, said), (right, content) = label_of(answer), label_of(gold)
    if right and content and right not in saying(content):
        return None  # the letters number the parts of a problem
    if not right and len(found := saying(content) if chosen else set()) == 1:
        right = found.pop()
    if not right:
        return None
    if not chosen:
        return EQUAL if saying(said) == {right} else None
    if chosen != right:
        return Reading(Outcome.WRONG, f"chose {chosen}")
    named = saying(said) if said else {chosen}
    is_hedged = chosen not in named and (named or _MORE.search(re.sub(r"\\[,;]", " ", said)))
    return Reading(Outcome.WRONG, "several answers for one") if is_hedged else EQUAL


def _by_value(answer: str, gold: str, problem: Demands, budget: Budget) -> Reading:
    given, wanted = (tokenize(text, problem) for text in (answer, gold))
    reading = _reason(given, wanted, problem, budget)
    for pair in () if reading.correct else restatements(given, wanted, problem):
        if pair != (given, wanted) and _reason(*pair, problem, budget).correct:
            return EQUAL
    if not reading.correct and _AMBIGUOUS.search(f"{answer} {gold}"):
        given, wanted = (tokenize(text, problem, usual=False) for text in (answer, gold))
        # Only the problem can say that "234, 1" reorders a list and is not a mangled 1,234.
        if _reason(given, wanted, problem, budget, ordered=not problem.mentions(Topic.SEVERAL)).correct:
            return EQUAL
    return reading


def _reason(answer: Tokens, gold: Tokens, problem: Demands, budget: Budget, *, ordered: bool = False) -> Reading:
    if answer and spelling(answer) == spelling(gold):
        return EQUAL
    natural = (r"\ln" in answer or r"\ln" in gold) and not problem.mentions(Topic.LOGARITHM)
    parser = Parser(problem, budget, "e" if natural else Fraction(10))
    try:
        given = parser.parse(answer)
    except Contradiction:
        return Reading(Outcome.WRONG, "its own steps disagree")
    try:
        wanted = parser.parse(gold)
    except Contradiction:
        wanted = Unread("")
    if isinstance(rounded := _unnamed(wanted), Rounded) and Form.ROUNDED not in problem.forms:
        wanted = rounded.exact
    if Comparison(problem, budget, ordered=ordered).same_answer(given, wanted):
        fault = FormCheck(parser).fault(given, wanted) if problem.is_known else None
        return Reading(Outcome.WRONG, fault) if fault else EQUAL
    if isinstance(given, Many) and isinstance(wanted, Many) and len(given.members) != len(wanted.members):
        return Reading(Outcome.WRONG, f"{len(given.members)} members for {len(wanted.members)}")
    if isinstance(given, Many) and len(given.members) > 1 and isinstance(_unnamed(wanted), Scalar):
        return Reading(Outcome.WRONG, "several answers for one")
    if isinstance(_unnamed(given), Unread):
        return Reading(Outcome.UNREADABLE, "not maths that we know")
    return Reading(Outcome.UNREADABLE, "the gold answer") if isinstance(wanted, Unread) else DIFFERENT


def _unnamed(value: Value) -> Value:
    return value.value if isinstance(value, Named) else value
