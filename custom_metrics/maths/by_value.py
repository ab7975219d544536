"""Compare two answers that are not both plain numbers, and say why they agree or not."""

import itertools
from collections.abc import Callable
from functools import partial

from custom_metrics.maths import DIFFERENT, EQUAL
from custom_metrics.maths.demands import Demands
from custom_metrics.maths.equal import Comparison
from custom_metrics.maths.form import FormCheck
from custom_metrics.maths.meanings import Meaning, meanings, meanings_of_tokens
from custom_metrics.maths.rounding import rounded_to
from custom_metrics.maths.tokenize import tokenize
from custom_metrics.maths.tokens import Letter, Tokens, Word, joined, spelling
from custom_metrics.maths.values import (
    Budget,
    Labelled,
    Many,
    Named,
    PastLimit,
    Scalar,
    Unread,
    Value,
    is_choice,
    parts_in,
    variables,
)
from custom_metrics.maths.words import MAYBE, NOT, RULED_OUT, WRONG
from custom_metrics.messages import report_fault
from custom_metrics.verdict import FAULT, Outcome, Verdict

UNREADABLE_GOLD = Verdict(Outcome.UNREADABLE_GOLD, "the gold answer")
ROUNDS = Verdict(Outcome.CORRECT, "it agrees with the rounded gold answer")


def compare_by_value(answer: str, gold: str, problem: str, *, rounded_golds: bool) -> Verdict:
    try:
        return _verdict(answer, gold, Demands(problem), Budget(), rounded_golds=rounded_golds)
    except PastLimit as limit:
        return Verdict(Outcome.UNREADABLE, str(limit)) if can_parse(gold, problem) else UNREADABLE_GOLD
    except Exception:  # a fault of ours must not end a training run
        report_fault("the response counts as unread")
        return FAULT


def can_parse(gold: str, problem: str) -> bool:
    """Whether a gold answer is understood in all its parts, with or without the prose round it."""
    demands = Demands(problem)
    try:
        return bool(_understood(meanings(gold, tokenize(gold, demands), demands, Budget(), is_gold=True)))
    except PastLimit:
        return False
    except Exception:
        report_fault("the gold answer counts as unread")
        return False


def _verdict(answer: str, gold: str, demands: Demands, budget: Budget, *, rounded_golds: bool) -> Verdict:
    answer_tokens, gold_tokens = tokenize(answer, demands), tokenize(gold, demands)
    if answer_tokens and spelling(answer_tokens) == spelling(gold_tokens):
        return EQUAL
    if demands.options:
        by_option = ListedOptions(demands, budget, _are_equal).verdict(answer_tokens, gold_tokens)
        if by_option is not None:
            return by_option
    given = meanings(answer, answer_tokens, demands, budget)
    wanted = meanings(gold, gold_tokens, demands, budget, is_gold=True)
    if not given:
        return Verdict(Outcome.WRONG, "its own steps disagree")
    verdict = _compared(given, wanted, may_round=False)
    if rounded_golds and verdict is None:
        verdict = _compared(given, wanted, may_round=True)
    if verdict is not None:
        return verdict
    understood = _understood(wanted)
    return _why_not((_understood(given) or given[0]).value, understood.value) if understood else UNREADABLE_GOLD


def _same(comparison: Comparison, may_round: bool, answer: Value, gold: Value) -> bool:
    if may_round:
        answer = rounded_to(answer, gold, comparison.demands, comparison.budget)
    return comparison.same_answer(answer, gold)


def _compared(given: list[Meaning], wanted: list[Meaning], *, may_round: bool) -> Verdict | None:
    """None if no meaning of the answer has the value of a meaning of the gold."""
    fault = None
    for answer, gold in itertools.product(given, wanted):
        parser = answer.parser
        comparison = Comparison(parser.demands, parser.budget, ordered=answer.is_ordered or gold.is_ordered)
        same = partial(_same, comparison, may_round)
        if answer.is_comparable(gold) and same(answer.value, gold.value):
            check = FormCheck(parser, same if may_round else comparison.same)
            fault = check.fault(answer.value, gold.value) if parser.demands.is_known else None
            if not fault:
                return ROUNDS if may_round else EQUAL
    return Verdict(Outcome.WRONG, fault) if fault else None


def _are_equal(given: list[Meaning], wanted: list[Meaning]) -> bool:
    return bool(_compared(given, wanted, may_round=False))


def _understood(found: list[Meaning]) -> Meaning | None:
    """The first that has no unread part."""
    return next((each for each in found if not any(isinstance(part, Unread) for part in parts_in(each.value))), None)


def _why_not(given: Value, wanted: Value) -> Verdict:
    if isinstance(given, Many) and isinstance(wanted, Many) and len(given.members) != len(wanted.members):
        return Verdict(Outcome.WRONG, f"{len(given.members)} members for {len(wanted.members)}")
    if isinstance(given, Many) and len(given.members) > 1 and isinstance(_unnamed(wanted), Scalar):
        return Verdict(Outcome.WRONG, "several answers for one")
    if isinstance(_unnamed(given), Unread):
        return Verdict(Outcome.UNREADABLE, "not maths that we know")
    return DIFFERENT


def _unnamed(value: Value) -> Value:
    return value.value if isinstance(value, Named) else value


# Where the problem lists options, a letter and its option's content are one answer.

_HEDGE = Verdict(Outcome.WRONG, "several answers for one")
_DOUBT = MAYBE | NOT | WRONG | RULED_OUT


class ListedOptions:
    def __init__(self, demands: Demands, budget: Budget, same: Callable[[list[Meaning], list[Meaning]], bool]) -> None:
        self._demands, self._budget, self._same = demands, budget, same
        self._tokens = {letter: tokenize(text, demands) for letter, text in demands.options.items()}

    def _split_label(self, tokens: Tokens) -> tuple[str | None, Tokens]:
        """`(B) 12` gives B and 12."""
        match tokens[1:] if tokens[:1] in ([Word("option")], [Word("choice")]) else tokens:
            case ["(", Letter(letter), ")", *rest] if letter.upper() in self._tokens:
                return letter.upper(), rest[1:] if rest[:1] in (["."], [":"]) else rest
            case [Letter(letter), "." | ")" | ":", *rest] if letter in self._tokens:
                return letter, rest
            case [Letter(letter)] if letter in self._tokens:
                return letter, []
        return None, tokens

    def _with_value(self, said: list[Meaning]) -> set[str]:
        demands, found = self._demands, set()
        for letter, tokens in self._tokens.items():
            if self._same(said, meanings(demands.options[letter], tokens, demands, self._budget, is_gold=True)):
                found.add(letter)
        return found

    def _read(self, tokens: Tokens) -> list[Meaning]:
        return meanings_of_tokens(tokens, self._demands, self._budget, is_gold=False)

    def _saying(self, tokens: Tokens) -> set[str]:
        """The options with this content: those that are spelled so or, failing that, those with its value."""
        alike = {letter for letter, content in self._tokens.items() if spelling(content) == spelling(tokens)}
        return alike or self._with_value(self._read(tokens))

    def _is_mislabelled(self, part: Value, meaning: Meaning) -> bool:
        if not isinstance(part, Labelled):
            return False
        named = self._with_value([Meaning(part.content, meaning.parser)])
        return bool(named) and part.letter.expr not in named

    def _is_one_claim(self, tokens: Tokens) -> bool:
        """Whether what follows a letter may paraphrase its option, and claims nothing else."""
        said = self._read(tokens)
        if not said or tokens[0] in ("+", "*", "/") or self._split_label(tokens)[0] or _DOUBT.is_in(joined(tokens)):
            return False
        for part in parts_in(said[0].value):
            holds_label = isinstance(part, Unread) and any(f"{letter} )" in part.text for letter in self._tokens)
            if isinstance(part, Many | Labelled) or is_choice(part) or holds_label:
                return False
        return True

    def _is_number(self, tokens: Tokens) -> bool:
        values = [meaning.value for meaning in self._read(tokens)[:1]]
        return any(isinstance(value, Scalar) and not variables(value.expr) for value in values)

    def verdict(self, answer: Tokens, gold: Tokens) -> Verdict | None:
        """None where the options decide nothing, and the two are to be compared by value."""
        chosen, said = self._split_label(answer)
        gold_letter, gold_content = self._split_label(gold)
        if gold_letter and gold_content and gold_letter not in self._saying(gold_content):
            return None  # the letters number the parts of a problem
        for meaning in self._read(answer)[:1]:
            if any(self._is_mislabelled(part, meaning) for part in parts_in(meaning.value)):
                return _HEDGE
        if not chosen and not gold_letter:
            return None
        right = {gold_letter} if gold_letter else self._saying(gold_content)
        if len(right) != 1:
            return None
        if not chosen:
            return EQUAL if self._saying(said) == right else None
        if chosen not in right:
            return Verdict(Outcome.WRONG, f"chose {chosen}")
        named = self._saying(said) if said else right
        if chosen in named:
            return EQUAL
        is_another_number = self._is_number(said) and self._is_number(self._tokens[chosen])
        if named or is_another_number or not self._is_one_claim(said):
            return _HEDGE
        # What follows the letter is no option. It may paraphrase one, but it is not the gold's value.
        return EQUAL if gold_letter else None
