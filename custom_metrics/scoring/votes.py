"""Majority voting: maj@k for any k up to the number of draws."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from custom_metrics.data.problems import Problem
from custom_metrics.kinds import Kind
from custom_metrics.messages import report_fault
from custom_metrics.outcome import Reading


class Votes(NamedTuple):
    """How many draws gave each right and each wrong answer. A draw without an answer has no vote."""

    right: tuple[int, ...]
    wrong: tuple[int, ...]
    draws: int


def count_votes(kind: Kind, readings: Sequence[Reading], problem: Problem) -> Votes:
    answered = {draw: reading for draw, reading in enumerate(readings) if reading.answered}
    try:
        ballots = kind.ballots(answered, problem) if len(answered) > 1 else list(answered)
    except Exception:  # as in `read`, a fault of ours must not lose the run
        report_fault("the answers vote by their spelling")
        ballots = Kind.ballots(kind, answered, problem)
    counts = Counter(zip(ballots, (reading.correct for reading in answered.values()), strict=True))
    right = sorted(count for (_, is_right), count in counts.items() if is_right)
    wrong = sorted(count for (_, is_right), count in counts.items() if not is_right)
    return Votes(tuple(right), tuple(wrong), len(readings))


def _chance_to_win(lead: int, rivals: Sequence[int], silent: int, places: int) -> float:
    """With `lead` votes, when `places` go to the other draws at random. A tie of t answers counts 1/t."""
    harmless = silent + sum(size for size in rivals if size < lead)
    ways = {(0, 0): 1}  # by the places that rivals have taken, and the number of them that tie
    for size in rivals:
        if size >= lead:
            before, ways = ways, defaultdict(int)
            for (taken, ties), count in before.items():
                for votes in range(min(lead, places - taken) + 1):
                    ways[taken + votes, ties + (votes == lead)] += count * math.comb(size, votes)
    total = math.comb(silent + sum(rivals), places)
    chance = 0.0
    for (taken, ties), count in ways.items():
        chance += count * math.comb(harmless, places - taken) / total / (ties + 1)
    return chance


@lru_cache(maxsize=4_096)
def majority_at(size: int, votes: Votes) -> float:
    """The chance that the commonest answer among `size` of the draws, taken without replacement, is right."""
    if size == votes.draws:
        most = max(votes.right + votes.wrong, default=0)
        winners = (votes.right + votes.wrong).count(most)
        return votes.right.count(most) / winners if winners else 0.0
    silent, chance = votes.draws - sum(votes.right) - sum(votes.wrong), 0.0
    for at, own in enumerate(votes.right):
        rivals = votes.right[:at] + votes.right[at + 1 :] + votes.wrong
        for lead in range(max(1, size - (votes.draws - own)), min(own, size) + 1):
            has_lead = math.comb(own, lead) * math.comb(votes.draws - own, size - lead) / math.comb(votes.draws, size)
            chance += has_lead * _chance_to_win(lead, rivals, silent, size - lead)
    return min(chance, 1.0)
