"""The intervals, on seeded simulations. docs/measurements.md has the same with more trials."""

import itertools
import random
import statistics
from collections import Counter

import pytest

from benchmarks import coverage
from custom_metrics.runs import stats
from custom_metrics.scoring.majority import Votes, majority_at


@pytest.mark.parametrize(("problems", "rollouts"), [(10, 1), (10, 64), (30, 32), (100, 8)])
def test_false_winners_are_rare_and_scores_are_covered(problems, rollouts):
    for chances in coverage.EQUAL.values():
        assert coverage.told_apart(coverage.paired(chances, problems, rollouts, trials=1_000)) <= 0.06
    for shape in coverage.SCORES.values():
        assert coverage.score_coverage(shape, problems, rollouts, trials=1_000) >= 0.93


def test_seven_points_are_found_on_an_aime():
    assert coverage.told_apart(coverage.paired(coverage.even_gain(7), 30, 32, trials=500)) > 0.85


def test_three_seeds_a_side():
    assert coverage.told_apart(coverage.pooled((3, 3), 0.02, 0, trials=300)) <= 0.07
    assert coverage.told_apart(coverage.pooled((3, 3), 0.02, 0.09, trials=200)) >= 0.8


def test_draws_that_always_agree_count_as_one():
    assert stats.paired_interval([1, 1, 1, 0, 0, 0], rollouts=32) == stats.paired_interval([1, 1, 1, 0, 0, 0])


def test_maj_at_k_is_the_mean_over_all_subsets():
    def vote(answers):
        counts = Counter(filter(None, answers))
        winners = [answer for answer, count in counts.items() if count == max(counts.values())]
        return statistics.mean(answer.isupper() for answer in winners) if winners else 0

    dice = random.Random(0)
    for _ in range(150):
        answers = dice.choices(["A", "A", "A", "x", "x", "y", "z", None], k=dice.randrange(1, 9))
        counts = Counter(filter(None, answers))
        right, wrong = (tuple(n for answer, n in counts.items() if answer.isupper() == side) for side in (True, False))
        for size in range(1, len(answers) + 1):
            expected = statistics.mean(map(vote, itertools.combinations(answers, size)))
            assert majority_at(size, Votes(sum(right), wrong, len(answers))) == pytest.approx(expected)
