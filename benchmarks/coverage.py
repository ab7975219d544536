"""How often the paired interval of `final-answer compare` holds the true difference."""

import random

from custom_metrics.runs.stats import paired_interval


def one_draw(win, loss):
    return lambda rng: rng.choices((1, -1, 0), (win, loss, 1 - win - loss))[0], win - loss


def eight_draws(rng):
    """Problems vary in difficulty, and B's chance is the square root of A's."""
    chance = rng.random() ** 2
    return sum((rng.random() < chance**0.5) - (rng.random() < chance) for _ in range(8)) / 8


SCENARIOS = {
    "equal models": one_draw(0.15, 0.15),
    "nearly the same model": one_draw(0.03, 0.01),
    "only wins": one_draw(0.1, 0),
    "a clear gain": one_draw(0.4, 0.1),
    "8 rollouts": (eight_draws, 1 / 2 - 1 / 3),
}


def coverage(scenario, problems, trials):
    (difference, truth), rng = scenario, random.Random(0)
    intervals = (paired_interval([difference(rng) for _ in range(problems)]) for _ in range(trials))
    return sum(interval.low <= truth <= interval.high for interval in intervals) / trials


if __name__ == "__main__":
    print("| scenario | 10 problems | 500 problems |\n|---|---|---|")
    for name, scenario in SCENARIOS.items():
        print(f"| {name} | {coverage(scenario, 10, 4_000):.1%} | {coverage(scenario, 500, 4_000):.1%} |")
