"""maj@k: whether the commonest answer among k rollouts is right."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from custom_metrics.data.problems import Problem
from custom_metrics.kinds import Kind
from custom_metrics.messages import report_fault
from custom_metrics.verdict import Verdict


class Votes(NamedTuple):
    """How many rollouts gave each right and each wrong answer. A rollout without an answer has no vote."""

    right: tuple[int, ...]
    wrong: tuple[int, ...]
    rollouts: int


def count_votes(kind: Kind, verdicts: Sequence[Verdict], problems: Sequence[Problem]) -> Votes:
    answered = [(verdict, problem) for verdict, problem in zip(verdicts, problems, strict=True) if verdict.answered]
    try:
        ballots = kind.ballots(answered) if len(answered) > 1 else Kind.ballots(kind, answered)
    except Exception:  # as in `read`, a fault of ours must not lose the run
        report_fault("the answers vote by their spelling")
        ballots = Kind.ballots(kind, answered)
    counts = Counter(zip(ballots, (verdict.correct for verdict, _ in answered), strict=True))
    right = sorted(count for (_, is_right), count in counts.items() if is_right)
    wrong = sorted(count for (_, is_right), count in counts.items() if not is_right)
    return Votes(tuple(right), tuple(wrong), len(verdicts))


def _chance_to_win(own_votes: int, rivals: Sequence[int], silent: int, other_picks: int) -> float:
    """That an answer with `own_votes` wins, when `other_picks` are drawn from its rivals and the silent rollouts.

    A tie of three answers counts as a third of a win.
    """
    harmless = silent + sum(size for size in rivals if size < own_votes)
    ways = {(0, 0): 1}  # by the picks that went to the other rivals, and how many of those rivals tie
    for size in rivals:
        if size < own_votes:
            continue
        before, ways = ways, defaultdict(int)
        for (picked, ties), count in before.items():
            for votes in range(min(own_votes, other_picks - picked) + 1):
                new_ties = ties + 1 if votes == own_votes else ties
                ways[picked + votes, new_ties] += count * math.comb(size, votes)
    all_ways = math.comb(silent + sum(rivals), other_picks)
    chance = 0.0
    for (picked, ties), count in ways.items():
        chance += count * math.comb(harmless, other_picks - picked) / all_ways / (ties + 1)
    return chance


@lru_cache(maxsize=4_096)
def majority_at(size: int, votes: Votes) -> float:
    """The chance that the commonest answer among `size` of the rollouts, taken without replacement, is right.

    Of the answers 1, 1, 1, 2, 2, seven of the ten sets of three elect the 1. If it is right, maj@3 is 0.7.
    """
    if size == votes.rollouts:
        most = max(votes.right + votes.wrong, default=0)
        winners = (votes.right + votes.wrong).count(most)
        return votes.right.count(most) / winners if winners else 0.0
    silent = votes.rollouts - sum(votes.right) - sum(votes.wrong)
    chance = 0.0
    for at, own in enumerate(votes.right):
        rivals = votes.right[:at] + votes.right[at + 1 :] + votes.wrong
        others = votes.rollouts - own
        for own_votes in range(max(1, size - others), min(own, size) + 1):
            other_picks = size - own_votes
            share = math.comb(own, own_votes) * math.comb(others, other_picks) / math.comb(votes.rollouts, size)
            chance += share * _chance_to_win(own_votes, rivals, silent, other_picks)
    return min(chance, 1.0)
