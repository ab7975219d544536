"""The one scoring path: responses in, readings and metrics out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from custom_metrics.data.problems import Problem
from custom_metrics.options import Options
from custom_metrics.readers.text import after_thinking
from custom_metrics.scoring.judge import FAILED, NONE, Judge
from custom_metrics.scoring.metrics import Metrics, problem_metrics
from custom_metrics.scoring.reading import Reading, letter_reading, read

RECORD = "final_answer"  # the key in each logged doc under which we write
RECORD_FORMAT = 1


class Attempt(NamedTuple):
    """A problem and its responses."""

    kind: str
    options: Options
    problem: Problem
    responses: Sequence[str]
    skipped: int = 0  # prompts that the task left out
    rulings: Sequence[str | None] = ()  # what a judge said of each response earlier


class Scored(NamedTuple):
    metrics: Metrics
    readings: list[Reading]
    rulings: list[str | None]

    def logged(self) -> list[dict[str, Any]]:
        return [
            {"answer": r.answer, "reason": r.reason, "reward": r.reward} | ({"judge": ruling} if ruling else {})
            for r, ruling in zip(self.readings, self.rulings, strict=True)
        ]


def _with_ruling(reading: Reading, ruling: str | None, problem: Problem) -> Reading:
    if ruling is None:
        return reading
    if ruling == FAILED:
        return Reading(None, f"{reading.reason}, and the judge failed", reading.scores | {"judge_failed": 1.0})
    if ruling == NONE:
        return reading._replace(scores=reading.scores | {"judged": 1.0})
    return letter_reading(ruling, problem, "the judge read")._replace(scores={"judged": 1.0})


def score(attempts: Sequence[Attempt], judge: Judge | None) -> list[Scored]:
    """Takes many attempts at once, so that a judge can work on them side by side."""
    readings = [[read(a.kind, response, a.problem, a.options) for response in a.responses] for a in attempts]
    open_cases = {
        (at, draw): (text, attempt.problem.choices)
        for at, attempt in enumerate(attempts)
        if attempt.options.get("judge_model")
        for draw, response in enumerate(attempt.responses)
        if not readings[at][draw].answered
        and (text := after_thinking(response, required=attempt.options["use_think"]).strip())
    }
    rulings: dict[tuple[int, int], str | None]
    if judge:
        rulings = dict(zip(open_cases, judge.rule_on(list(open_cases.values())), strict=True))
    else:
        rulings = {(at, draw): attempts[at].rulings[draw] for at, draw in open_cases if attempts[at].rulings}

    results = []
    for at, (kind, options, problem, responses, skipped, _) in enumerate(attempts):
        ruled = [rulings.get((at, draw)) for draw in range(len(responses))]
        final = [_with_ruling(r, ruling, problem) for r, ruling in zip(readings[at], ruled, strict=True)]
        results.append(Scored(problem_metrics(kind, options, problem, responses, final, skipped), final, ruled))
    return results
