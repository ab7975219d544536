"""How often the intervals hold the truth, name a false winner, and find a true gain."""

import itertools

import numpy as np

from custom_metrics.runs import stats

TRIALS = 4_000
# Problems and rollouts
SIZES = [(10, 1), (10, 64), (30, 1), (30, 8), (30, 32), (30, 64), (100, 8), (500, 1), (500, 64)]

# Each problem's chance of being solved is drawn from a beta distribution.
SCORES = {
    "near 40%, most problems easy or hard": (0.4, 0.6),
    "near 50%, all problems alike": (20, 20),
    "near 5%": (0.1, 1.9),
    "near 1%": (0.02, 2),
    "near 95%": (1.9, 0.1),
    "near 5%, each problem always or never solved": (0.005, 0.095),
}


def same(*shape):
    return lambda rng, size: [rng.beta(*shape, size)] * 2


def other_strengths(rng, size):
    return rng.beta(0.4, 0.6, size), rng.beta(0.4, 0.6, size)


def even_gain(points):
    """Every problem closes the same share of its gap to 1."""

    def chances(rng, size):
        before = rng.beta(0.5, 0.9, size)
        return before, before + points / 100 * (1.4 / 0.9) * (1 - before)

    return chances


def jumps(rng, size):
    before, is_jump = rng.beta(0.4, 0.6, size), rng.random(size) < 0.05
    return np.where(is_jump, 0, before), np.where(is_jump, 1, before)


def rare_losses(rng, size):
    """One problem in twenty is lost altogether, and a small gain on all the others makes up for it."""
    before, is_lost = rng.beta(20, 20, size), rng.random(size) < 0.05
    return np.where(is_lost, 1, before), np.where(is_lost, 0, before + 0.05 / 0.95)


EQUAL = {
    "the same model": same(0.4, 0.6),
    "the same model, near 5%": same(0.1, 1.9),
    "the same model, near 95%": same(1.9, 0.1),
    "equal models, good at other problems": other_strengths,
}
# Small sets often hold none of the rare problems that decide these, and no interval can show what it has not met.
HARD_SCORES = {"near 7%, each problem always or never solved": (0.0007, 0.0093)}
HARD_EQUAL = {"equal models: small gains, offset by rare total losses": rare_losses}
GAINS = {
    "7 points, spread over all problems": (even_gain(7), 0.07),
    "one problem in twenty goes from never to always": (jumps, 0.05),
}


def holds(interval, truth):
    return interval.low <= truth <= interval.high


def score_coverage(shape, problems, rollouts, trials=TRIALS):
    rng = np.random.default_rng(0)
    scores = rng.binomial(rollouts, rng.beta(*shape, (trials, problems))) / rollouts
    return np.mean([holds(stats.score_interval(row, rollouts), shape[0] / sum(shape)) for row in scores.tolist()])


def average_coverage(shape, problems, rollouts, trials=TRIALS // 4, tasks=7):
    rng = np.random.default_rng(0)
    studies = rng.binomial(rollouts, rng.beta(*shape, (trials, tasks, problems))) / rollouts
    averages = [
        stats.mean_of_estimates([stats.score_interval(row, rollouts) for row in rows]) for rows in studies.tolist()
    ]
    return np.mean([holds(average, shape[0] / sum(shape)) for average in averages])


def paired(chances, problems, rollouts, trials=TRIALS):
    rng = np.random.default_rng(0)
    before, after = chances(rng, (trials, problems))
    gains = (rng.binomial(rollouts, after) - rng.binomial(rollouts, before)) / rollouts
    return [stats.paired_interval(row, rollouts) for row in gains.tolist()]


def told_apart(intervals):
    return np.mean([not holds(interval, 0) for interval in intervals])


def pooled(seeds, spread, gain, trials=TRIALS // 2, problems=300, rollouts=8):
    """Each seed moves all its chances by one normal amount. A side with one run is fixed."""
    rng = np.random.default_rng(0)
    for _ in range(trials):
        chances, sides = 0.15 + 0.6 * rng.beta(0.7, 0.7, (problems, 1)), []
        for count, shift in zip(seeds, (0, gain), strict=True):
            luck = rng.normal(0, spread, count) if count > 1 else np.zeros(1)
            sides.append(rng.binomial(rollouts, np.clip(chances + shift + luck, 0, 1)) / rollouts)
        gains = sides[1].mean(1) - sides[0].mean(1)
        over_problems = stats.paired_interval(gains.tolist(), rollouts * 2 / sum(1 / count for count in seeds))
        yield stats.widened_for_seeds(over_problems, [stats.seed_spread([side.tolist()]) for side in sides])


def show(title, columns, rows):
    print(f"| {title} | {' | '.join(columns)} |\n{'|---' * (1 + len(columns))}|")
    for name, shares in rows.items():
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |")
    print()


def main():
    sizes = [f"{problems} × {rollouts}" for problems, rollouts in SIZES]
    rows = {name: [score_coverage(shape, *size) for size in SIZES] for name, shape in (SCORES | HARD_SCORES).items()}
    for name in ("near 40%, most problems easy or hard", "near 1%"):
        rows[f"average of 7 tasks {name}"] = [average_coverage(SCORES[name], *size) for size in SIZES]
    show("coverage of a score", sizes, rows)
    rows = {
        name: [told_apart(paired(chances, *size)) for size in SIZES] for name, chances in (EQUAL | HARD_EQUAL).items()
    }
    show("false winners", sizes, rows)
    rows = {}
    for name, (chances, truth) in GAINS.items():
        intervals = [paired(chances, *size) for size in SIZES]
        rows[f"{name}: found"] = map(told_apart, intervals)
        rows[f"{name}: coverage"] = [np.mean([holds(each, truth) for each in own]) for own in intervals]
    show("a true gain", sizes, rows)
    rows = {}
    for seeds, spread in itertools.product([(3, 3), (1, 3)], [0, 0.02, 0.05]):
        name = f"{seeds[0]} against {seeds[1]}, which vary by {100 * spread:.0f} points"
        null, gained = (list(pooled(seeds, spread, gain)) for gain in (0, 0.09))
        rows[name] = [told_apart(null), told_apart(gained), np.mean([holds(each, 0.09) for each in gained])]
    show("seeds", ["false winners", "9 points found", "coverage"], rows)


if __name__ == "__main__":
    main()
