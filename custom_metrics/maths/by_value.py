"""Compare two answers that are not both plain numbers, and say why they agree or not."""

import itertools
from functools import partial

from custom_metrics.maths import DIFFERENT, EQUAL
from custom_metrics.maths.by_option import ListedOptions
from custom_metrics.maths.demands import Demands
from custom_metrics.maths.equal import Comparison
from custom_metrics.maths.form import FormCheck
from custom_metrics.maths.meanings import Meaning, meanings
from custom_metrics.maths.rounded_golds import rounded_to
from custom_metrics.maths.tokenize import tokenize
from custom_metrics.maths.tokens import spelling
from custom_metrics.maths.values import Budget, Many, Named, PastLimit, Scalar, Unread, Value, parts_in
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
    """The verdict if some meaning of the answer has the value of a meaning of the gold. Otherwise None."""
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
