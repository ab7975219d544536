"""From the readings of one problem to its metrics, and from those to a task's."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from custom_metrics.data.problems import Problem
from custom_metrics.kinds import KINDS
from custom_metrics.maths import EQUAL
from custom_metrics.maths.grade import compare
from custom_metrics.messages import log
from custom_metrics.options import Options
from custom_metrics.scoring.reading import Reading

Metrics = dict[str, Any]

_SAME_AS_REWARD = ("reward", "accuracy", "exact_match_reward")


def metric_names(kind: str, options: Options, draws: int) -> list[str]:
    names = ["reward", *KINDS[kind].metrics, "answered", "response_chars"]
    if draws > 1:
        sizes = sorted({draws, *(2**n for n in range(draws.bit_length()))})
        names += [*(f"pass@{size}" for size in sizes), f"maj@{draws}"]
    if options.get("judge_model"):
        names += ["judged", "judge_failed"]
    return [*names, "skipped"] if options["too_long"] == "skip" else names


def pass_at(size: int, draws: int, right: int) -> float:
    """The chance that `size` of the draws, taken without replacement, hold a right one."""
    return 1 - math.comb(draws - right, size) / math.comb(draws, size)


def _same(answer: str, other: str, problem: Problem) -> bool:
    try:
        return compare(answer, other, problem.question) == EQUAL
    except Exception:  # as in `read`, a fault of ours must not lose the run
        log.exception("Comparing two answers failed, and they vote apart. Please report this.")
        return False


def majority(kind: str, readings: Sequence[Reading], problem: Problem) -> float:
    """Whether the commonest answer is right. A tie scores what a fair draw among the tied would."""
    votes: dict[tuple[str, bool], int] = {}
    by_value = KINDS[kind].reader == "math"
    # Sorted, because equality by value is not transitive (40, 40% and 0.4).
    for ballot in sorted((r.answer, r.correct) for r in readings if r.answered and r.answer is not None):
        if by_value and ballot not in votes:
            twins = (other for other in votes if other[1] == ballot[1] and _same(ballot[0], other[0], problem))
            ballot = next(twins, ballot)
        votes[ballot] = votes.get(ballot, 0) + 1
    most = max(votes.values(), default=0)
    winners = [correct for (_, correct), count in votes.items() if count == most]
    return sum(winners) / len(winners) if winners else 0.0


def problem_metrics(
    kind: str, options: Options, problem: Problem, responses: Sequence[str], readings: Sequence[Reading], skipped: int
) -> Metrics:
    draws = len(readings)
    right, answered = sum(r.correct for r in readings), sum(r.answered for r in readings)
    metrics: Metrics = {}
    for name in metric_names(kind, options, draws):
        if name in _SAME_AS_REWARD:
            metrics[name] = sum(reading.reward for reading in readings) / draws
        elif name == "answered":
            metrics[name] = answered / draws
        elif name == "response_chars":
            metrics[name] = sum(map(len, responses)) / draws
        elif name == "accuracy_answered":
            metrics[name] = [right, answered]
        elif name == "skipped":
            metrics[name] = skipped
        elif name.startswith("pass@"):
            metrics[name] = pass_at(int(name[5:]), draws, right)
        elif name.startswith("maj@"):
            metrics[name] = majority(kind, readings, problem)
        else:
            metrics[name] = sum(reading.scores.get(name, 0.0) for reading in readings) / draws
    return metrics


def share_of_answered(pairs: Sequence[Sequence[float]]) -> float:
    """NaN if nothing was answered: a 0 would look like a model that has forgotten."""
    right, answered = map(sum, zip(*pairs, strict=True))
    return right / answered if answered else math.nan


# Every other metric is a mean over problems. Each problem repeats its task's count of skipped prompts.
NOT_MEANS: dict[str, Callable[[Any], float]] = {"accuracy_answered": share_of_answered, "skipped": max}
