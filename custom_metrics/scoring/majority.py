"""maj@k: whether the commonest answer among k rollouts is right."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

from custom_metrics.kinds import Kind
from custom_metrics.messages import report_fault


class Votes(NamedTuple):
    """How many rollouts gave the right answer, and each wrong one. A rollout without an answer has no vote."""

    right: int
    wrong: tuple[int, ...]
    rollouts: int


def count_votes(kind: type[Kind], ballots: Sequence[str | None], correct: Sequence[bool], question: str) -> Votes:
    """A rollout without an answer has the ballot None. The right answers vote together, whatever their form."""
    wrong = [ballot for ballot, is_right in zip(ballots, correct, strict=True) if ballot is not None and not is_right]
    keys: Sequence[Hashable] = wrong
    try:
        if len(set(wrong)) > 1:
            keys = kind.alike(wrong, question)
    except Exception:  # as in `read`, a fault of ours must not lose the run
        report_fault("the answers vote by their spelling")
    return Votes(sum(correct), tuple(sorted(Counter(keys).values())), len(ballots))


def _chance_to_win(own_votes: int, rivals: Sequence[int], silent: int, other_picks: int) -> float:
    """The chance that `own_votes` win, when `other_picks` are drawn from rivals and silent rollouts.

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
    right, wrong, rollouts = votes
    if size == rollouts:
        is_among_winners = right > 0 and right >= max(wrong, default=0)
        return 1 / (1 + wrong.count(right)) if is_among_winners else 0.0
    others = rollouts - right
    chance = 0.0
    for own_votes in range(max(1, size - others), min(right, size) + 1):
        other_picks = size - own_votes
        share = math.comb(right, own_votes) * math.comb(others, other_picks) / math.comb(rollouts, size)
        chance += share * _chance_to_win(own_votes, wrong, others - sum(wrong), other_picks)
    return min(chance, 1.0)
