"""From the verdicts of one problem to its metrics, and from those to a task's."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from custom_metrics.data.problems import Problem
from custom_metrics.kinds import Kind
from custom_metrics.scoring.majority import count_votes, majority_at
from custom_metrics.scoring.responses import Response
from custom_metrics.verdict import Outcome, Verdict

Metrics = dict[str, Any]

# None is for a neutral metric, such as length. Any other is a score: higher is better, unless it is to be unlearned.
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
    """Whether the metric counts something. Every other is a share, from 0 to 1."""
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


def _pass_in_every_order(size: int, correct: Sequence[bool], golds: Sequence[str], orders: int) -> float | None:
    """pass^k under rotate_choices. None if too few of the `orders` were tried to tell."""
    by_order = defaultdict(list)  # rollouts that saw the options in one order are one trial
    for is_right, gold in zip(correct, golds, strict=True):
        by_order[gold].append(is_right)
    if size > len(by_order) and len(by_order) < orders:
        return None
    return pass_all(min(size, len(by_order)), [sum(own) / len(own) for own in by_order.values()])


def rollouts_in(metric: str) -> int | None:
    """The k of pass@k, pass^k or maj@k."""
    found = re.fullmatch(r"(?:pass[@^]|maj@)([1-9]\d*)", metric)
    return int(found[1]) if found else None


def of_rollouts(metric: str, kind: type[Kind] | None, rollouts: Mapping[str, Any]) -> float | None:
    """pass@k, pass^k or maj@k of one problem. None if its rollouts cannot tell.

    `rollouts` has each one's `correct`, `ballot`, `gold` and `question`, and as `orders` the number of rotated options.
    """
    size, correct, orders = rollouts_in(metric) or 1, list(map(bool, rollouts["correct"])), rollouts["orders"][0]
    if size > len(correct):
        return None
    if metric.startswith("pass@"):
        return None if orders else pass_at(size, len(correct), sum(correct))
    if metric.startswith("pass^"):
        return _pass_in_every_order(size, correct, rollouts["gold"], orders) if orders else pass_all(size, correct)
    if not kind:  # a logged score has no answer
        return None
    return majority_at(size, count_votes(kind, rollouts["ballot"], correct, rollouts["question"][0] or ""))


def _if_known(values: Sequence[Any]) -> float | None:
    """The mean, if all values are known. One over only some would pass for one over all."""
    return None if None in values else float(sum(values) / len(values))


def response_scores(kind: Kind, response: Response, verdict: Verdict) -> Metrics:
    """What one response adds to each metric that is a mean. None is unknown."""
    scores: Metrics = dict.fromkeys(("reward", *kind.reward_names), verdict.reward)
    for name in kind.metrics:
        scores[name] = verdict.correct if name == "accuracy_answered" else verdict.scores.get(name, 0.0)
    if kind.options.judge_model:
        scores["judged"] = verdict.scores.get("judged", 0.0)
        scores["judge_failed"] = verdict.scores.get("judge_failed", 0.0)
    scores["answered"] = verdict.answered
    scores["refused"] = verdict.outcome is Outcome.REFUSED
    scores["truncated"] = response.cut_off
    scores["response_chars"] = response.chars
    scores["response_tokens"] = response.tokens
    return scores


def metric_names(kind: Kind, rollouts: int) -> list[str]:
    names = list(response_scores(kind, Response(""), Verdict(Outcome.EMPTY, "")))
    if rollouts > 1:
        sign = "^" if kind.options.rotate_choices else "@"  # where always answering A is right in one of the orders
        sizes = sorted({rollouts, *(2**n for n in range(rollouts.bit_length()))})
        names += [*(f"pass{sign}{size}" for size in sizes), f"maj@{rollouts}"]
    if kind.options.too_long == "skip":
        names.append("skipped")
    return names


def problem_metrics(
    kind: Kind, responses: Sequence[Response], shown: Sequence[Problem], verdicts: Sequence[Verdict], skipped: int
) -> Metrics:
    """One problem's metrics in a live run. `shown` has the problem as each response saw it."""
    scores = [response_scores(kind, *pair) for pair in zip(responses, verdicts, strict=True)]
    correct = [verdict.correct for verdict in verdicts]
    rollouts = {
        "correct": correct,
        "ballot": [kind.ballot(v, problem) if v.answered else None for v, problem in zip(verdicts, shown, strict=True)],
        "gold": [kind.target(problem) for problem in shown],
        "question": [shown[0].question],
        "orders": [len(shown[0].choices) if kind.options.rotate_choices else 0],
    }
    metrics: Metrics = {}
    for name in metric_names(kind, len(verdicts)):
        if name == "accuracy_answered":
            metrics[name] = [sum(correct), sum(verdict.answered for verdict in verdicts)]
        elif name == "skipped":
            metrics[name] = skipped
        elif name in scores[0]:
            metrics[name] = _if_known([each[name] for each in scores])
        else:
            metrics[name] = of_rollouts(name, type(kind), rollouts)
    return metrics


def share_of_answered(pairs: Sequence[Sequence[float]]) -> float:
    """Right responses over answered ones. NaN for none: a 0 would look like a model that has forgotten."""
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
    """A task's metric from each problem's value, as lm-eval aggregates it in a live run. NaN is unknown."""
    return SPECIAL_AGGREGATIONS[name](values) if name in SPECIAL_AGGREGATIONS else sum(values) / len(values)


def of_group(name: str, members: Sequence[Mapping[str, float]], sizes: Sequence[int]) -> float:
    """A group's metric from those of its tasks, which weigh as their numbers of problems."""
    if name == "skipped":
        return sum(member.get(name, 0) for member in members)
    if name == "accuracy_answered":
        right = of_group("reward", members, sizes)
        answered = of_group("answered", members, sizes)
        return right / answered if answered else math.nan
    return sum(member[name] * size for member, size in zip(members, sizes, strict=True)) / sum(sizes)
