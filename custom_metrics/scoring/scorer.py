"""The one scoring path: responses in, readings and metrics out."""

from collections.abc import Sequence
from typing import NamedTuple

from custom_metrics.data.problems import Problem
from custom_metrics.kinds import Kind
from custom_metrics.kinds.letters import is_judged
from custom_metrics.messages import report_fault
from custom_metrics.readers.reasoning import Parts, split_reasoning
from custom_metrics.readers.refusals import is_refusal
from custom_metrics.scoring.judge import FAILED, NONE, Judge
from custom_metrics.scoring.metrics import Metrics, Votes, count_votes, problem_metrics
from custom_metrics.scoring.responses import REFUSAL, NeedsCloser, Response
from custom_metrics.text import shorten
from custom_metrics.verdict import FAULT, Outcome, Reading

OPENING = 200  # characters
MAX_SHOWN = 4_000  # characters of an answer that are kept


class Attempt(NamedTuple):
    """A problem and its responses."""

    kind: Kind
    problem: Problem
    responses: Sequence[Response]
    prefix: str = ""  # the start of the response that stood in the prompt, such as <think>
    skipped: int = 0  # prompts that the task left out
    rulings: Sequence[str | None] = ()  # what a judge said of each response earlier
    needs_closer: NeedsCloser = NeedsCloser.NONE  # as the whole run shows
    shown: Sequence[Problem] = ()  # the problem as each response saw it, if a saved run says so

    def as_shown(self) -> Sequence[Problem]:
        return self.shown or [self.kind.for_draw(self.problem, draw) for draw in range(len(self.responses))]


class Scored(NamedTuple):
    metrics: Metrics
    readings: list[Reading]
    rulings: list[str | None]
    votes: Votes


def parts_of(response: Response, kind: Kind, prefix: str = "") -> Parts:
    if not response.reasoning:
        return split_reasoning(prefix + response.text, kind.options.markers)
    parts = split_reasoning(response.text, kind.options.markers)
    return parts._replace(reasoning=response.reasoning + parts.reasoning, opens=True, closes=True)


def read(
    kind: Kind, response: Response, problem: Problem, prefix: str = "", needs_closer: NeedsCloser = NeedsCloser.NONE
) -> Reading:
    if response.finish_reason == REFUSAL:
        return Reading(Outcome.REFUSED, "refused")
    parts = parts_of(response, kind, prefix)
    cut_off = bool(response.cut_off) and parts.turn_end is None  # or only what followed the turn was cut
    is_blank = not parts.said or parts.said.isspace()
    must_close = kind.options.use_think or needs_closer.applies_to(response)
    if parts.unfinished or (must_close and not parts.closes and not is_blank):
        if cut_off:
            return Reading(Outcome.CUT_OFF, "cut off while still thinking")
        return Reading(Outcome.THINKING, "still thinking" if parts.unfinished else "no </think> or the like")
    try:
        reading = Reading(Outcome.EMPTY, "empty") if is_blank else kind.read(parts.said, problem, cut_off=cut_off)
    except Exception:  # an exception here would lose every generation of the run
        report_fault("the response counts as unread")
        return FAULT
    if reading.answer is not None:
        return reading._replace(answer=shorten(reading.answer, MAX_SHOWN)) if reading.answer[MAX_SHOWN:] else reading
    # A model that declines does so at once. Further into a response that ran out, "I can't do that" is about a step.
    if is_refusal(parts.said.lstrip()[:OPENING] if cut_off else parts.said):
        return reading._replace(outcome=Outcome.REFUSED, why="refused")
    return reading._replace(outcome=Outcome.CUT_OFF, why="cut off") if cut_off else reading


def _readings(attempt: Attempt) -> list[Reading]:
    return [
        read(attempt.kind, response, problem, attempt.prefix, attempt.needs_closer)
        for response, problem in zip(attempt.responses, attempt.as_shown(), strict=True)
    ]


def _with_ruling(reading: Reading, ruling: str | None, problem: Problem) -> Reading:
    if ruling is None:
        return reading
    if ruling == FAILED:
        return reading._replace(why=f"{reading.why}, and the judge failed", scores={"judge_failed": 1.0})
    if ruling == NONE:
        return reading._replace(scores={"judged": 1.0})
    outcome = Outcome.CORRECT if ruling in problem.gold else Outcome.WRONG
    return Reading(outcome, f"the judge read {ruling}", ruling, {"judged": 1.0})


def score(attempts: Sequence[Attempt], judge: Judge | None) -> list[Scored]:
    """Takes many attempts at once, so that a judge can work on them side by side."""
    readings = [_readings(attempt) for attempt in attempts]
    # A response that was cut off is not sent: the judge could only guess where it was heading.
    open_cases = {
        (at, draw): (parts_of(response, a.kind, a.prefix).said.strip(), a.as_shown()[draw].choices)
        for at, a in enumerate(attempts)
        if is_judged(a.kind.options)
        for draw, response in enumerate(a.responses)
        if readings[at][draw].outcome in (Outcome.MISSING, Outcome.REFUSED)
        and not (response.cut_off or response.finish_reason == REFUSAL)
    }
    rulings: dict[tuple[int, int], str | None]
    if judge:
        rulings = dict(zip(open_cases, judge.rule_on(list(open_cases.values())), strict=True))
    else:
        rulings = {(at, draw): attempts[at].rulings[draw] for at, draw in open_cases if attempts[at].rulings}
    for (at, draw), ruling in rulings.items():
        readings[at][draw] = _with_ruling(readings[at][draw], ruling, attempts[at].as_shown()[draw])
    scored = []
    for at, attempt in enumerate(attempts):
        votes = count_votes(attempt.kind, readings[at], attempt.as_shown())
        metrics = problem_metrics(
            attempt.kind, attempt.responses, attempt.as_shown(), readings[at], votes, attempt.skipped
        )
        own_rulings = [rulings.get((at, draw)) for draw in range(votes.draws)]
        scored.append(Scored(metrics, readings[at], own_rulings, votes))
    return scored
