"""From the verdicts of one problem to its metrics, and from those to a task's."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from custom_metrics.data.problems import Problem
from custom_metrics.kinds import Kind
from custom_metrics.scoring.majority import Votes, majority_at
from custom_metrics.scoring.responses import Response
from custom_metrics.verdict import Outcome, Verdict

Metrics = dict[str, Any]

# None is neither. Any other metric is a score, where higher is better unless the task is to be unlearned.
HIGHER_IS_BETTER: dict[str, bool | None] = {
    "answered": True,
    "truncated": False,
    "judge_failed": False,
    "skipped": False,
    "response_chars": None,
    "response_tokens": None,
    "judged": None,
    "refused": None,
}


def is_count(metric: str) -> bool:
    """Every other metric is a share, from 0 to 1."""
    return metric in ("response_chars", "response_tokens", "skipped")


def pass_at(size: int, rollouts: int, right: int) -> float:
    """The chance that `size` of the rollouts, taken without replacement, hold a right one."""
    return 1 - math.comb(rollouts - right, size) / math.comb(rollouts, size)


def pass_all(size: int, chances: Sequence[float]) -> float:
    """pass^k: the chance that `size` of these trials, taken without replacement, all succeed."""
    sums = [1.0] + [0.0] * size  # over all sets of 0, 1, 2… trials
    for chance in chances:
        for count in range(size, 0, -1):
            sums[count] += chance * sums[count - 1]
    return sums[size] / math.comb(len(chances), size)


def _pass_in_every_order(size: int, verdicts: Sequence[Verdict], shown: Sequence[Problem]) -> float | None:
    """Rollouts that saw the options in one order are one trial. None if the orders are too few to tell."""
    by_order = defaultdict(list)
    for verdict, problem in zip(verdicts, shown, strict=True):
        by_order[problem.gold[0]].append(verdict.correct)
    if size > len(by_order) and len(by_order) < len(shown[0].choices):
        return None
    return pass_all(min(size, len(by_order)), [sum(own) / len(own) for own in by_order.values()])


def _if_known(values: Sequence[Any]) -> float | None:
    """A mean over only the known values would pass for one over all."""
    return None if None in values else float(sum(values) / len(values))


def problem_metrics(
    kind: Kind,
    responses: Sequence[Response],
    shown: Sequence[Problem],
    verdicts: Sequence[Verdict],
    votes: Votes,
    skipped: int,
) -> Metrics:
    rollouts = len(verdicts)
    outcomes = [verdict.outcome for verdict in verdicts]
    right = outcomes.count(Outcome.CORRECT)
    answered = sum(verdict.answered for verdict in verdicts)
    metrics: Metrics = dict.fromkeys(("reward", *kind.reward_names), sum([r.reward for r in verdicts]) / rollouts)
    names = list(kind.metrics)
    if kind.options.judge_model:
        names += ["judged", "judge_failed"]
    for name in names:
        if name == "accuracy_answered":
            metrics[name] = [right, answered]
        else:
            metrics[name] = sum(verdict.scores.get(name, 0.0) for verdict in verdicts) / rollouts
    metrics["answered"] = answered / rollouts
    metrics["refused"] = outcomes.count(Outcome.REFUSED) / rollouts
    metrics["truncated"] = _if_known([response.cut_off for response in responses])
    metrics["response_chars"] = sum([response.chars for response in responses]) / rollouts
    metrics["response_tokens"] = _if_known([response.tokens for response in responses])
    if rollouts > 1:
        for size in sorted({rollouts, *(2**n for n in range(rollouts.bit_length()))}):
            if kind.options.rotate_choices:  # where always answering A is right in one of the orders
                metrics[f"pass^{size}"] = _pass_in_every_order(size, verdicts, shown)
            else:
                metrics[f"pass@{size}"] = pass_at(size, rollouts, right)
        metrics[f"maj@{rollouts}"] = majority_at(rollouts, votes)
    if kind.options.too_long == "skip":
        metrics["skipped"] = skipped
    return metrics


def metric_names(kind: Kind) -> list[str]:
    rollouts = kind.options.rollouts
    nothing = Verdict(Outcome.EMPTY, "")
    return list(
        problem_metrics(
            kind,
            [Response("")] * rollouts,
            [Problem("", ["A"], [])] * rollouts,
            [nothing] * rollouts,
            Votes((), (), rollouts),
            0,
        )
    )


def share_of_answered(pairs: Sequence[Sequence[float]]) -> float:
    """NaN if nothing was answered: a 0 would look like a model that has forgotten."""
    right, answered = map(sum, zip(*pairs, strict=True))
    return right / answered if answered else math.nan


def mean_or_nan(values: Sequence[float | None]) -> float:
    return math.nan if (mean := _if_known(values)) is None else mean


# Every other metric is a plain mean over problems. Each problem repeats its task's count of skipped prompts.
SPECIAL_AGGREGATIONS: dict[str, Callable[[Any], float]] = {
    "accuracy_answered": share_of_answered,
    "skipped": max,
    "truncated": mean_or_nan,
    "response_tokens": mean_or_nan,
}


def of_task(name: str, values: Sequence[Any]) -> float:
    """From each problem's value, as lm-eval aggregates it in a live run. NaN is unknown."""
    return SPECIAL_AGGREGATIONS[name](values) if name in SPECIAL_AGGREGATIONS else sum(values) / len(values)


def of_group(name: str, members: Sequence[Mapping[str, float]], sizes: Sequence[int]) -> float:
    """From the metrics of its tasks, which weigh as their numbers of problems."""
    if name == "skipped":
        return sum(member.get(name, 0) for member in members)
    if name == "accuracy_answered":
        right = of_group("reward", members, sizes)
        answered = of_group("answered", members, sizes)
        return right / answered if answered else math.nan
    return sum(member[name] * size for member, size in zip(members, sizes, strict=True)) / sum(sizes)
