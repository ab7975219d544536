"""The one scoring path: responses in, verdicts and metrics out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from custom_metrics.data.problems import Problem
from custom_metrics.kinds import Kind
from custom_metrics.messages import report_fault
from custom_metrics.readers.reasoning import Parts, split_reasoning
from custom_metrics.readers.refusals import is_refusal
from custom_metrics.scoring.closers import NeedsCloser
from custom_metrics.scoring.judge import FAILED, NONE, Judge
from custom_metrics.scoring.majority import Votes, count_votes
from custom_metrics.scoring.metrics import Metrics, problem_metrics
from custom_metrics.scoring.responses import REFUSAL, Response
from custom_metrics.text import shorten
from custom_metrics.verdict import FAULT, Outcome, Verdict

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
        return self.shown or [self.kind.for_rollout(self.problem, rollout) for rollout in range(len(self.responses))]


class Scored(NamedTuple):
    metrics: Metrics
    verdicts: list[Verdict]
    rulings: list[str | None]
    votes: Votes


def parts_of(response: Response, kind: Kind, prefix: str = "") -> Parts:
    if not response.reasoning:
        return split_reasoning(prefix + response.text, kind.options.markers)
    parts = split_reasoning(response.text, kind.options.markers)
    return parts._replace(reasoning=response.reasoning + parts.reasoning, opens=True, closes=True)


def read(
    kind: Kind, response: Response, problem: Problem, prefix: str = "", needs_closer: NeedsCloser = NeedsCloser.NONE
) -> Verdict:
    if response.finish_reason == REFUSAL:
        return Verdict(Outcome.REFUSED, "refused")
    parts = parts_of(response, kind, prefix)
    cut_off = bool(response.cut_off) and parts.turn_end is None  # or only what followed the turn was cut
    is_blank = not parts.said or parts.said.isspace()
    must_close = kind.options.use_think or needs_closer.applies_to(response)
    if parts.unfinished or (must_close and not parts.closes and not is_blank):
        if cut_off:
            return Verdict(Outcome.CUT_OFF, "cut off while still thinking")
        return Verdict(Outcome.THINKING, "still thinking" if parts.unfinished else "no </think> or the like")
    try:
        verdict = Verdict(Outcome.EMPTY, "empty") if is_blank else kind.read(parts.said, problem, cut_off=cut_off)
    except Exception:  # an exception here would lose every generation of the run
        report_fault("the response counts as unread")
        return FAULT
    if verdict.answer is not None:
        return replace(verdict, answer=shorten(verdict.answer, MAX_SHOWN)) if verdict.answer[MAX_SHOWN:] else verdict
    # A model that declines does so at once. Further into a response that ran out, "I can't do that" is about a step.
    if is_refusal(parts.said.lstrip()[:OPENING] if cut_off else parts.said):
        return replace(verdict, outcome=Outcome.REFUSED, why="refused")
    return replace(verdict, outcome=Outcome.CUT_OFF, why="cut off") if cut_off else verdict


def _verdicts(attempt: Attempt) -> list[Verdict]:
    return [
        read(attempt.kind, response, problem, attempt.prefix, attempt.needs_closer)
        for response, problem in zip(attempt.responses, attempt.as_shown(), strict=True)
    ]


def _with_ruling(verdict: Verdict, ruling: str | None, problem: Problem) -> Verdict:
    if ruling is None:
        return verdict
    if ruling == FAILED:
        return replace(verdict, why=f"{verdict.why}, and the judge failed", scores={"judge_failed": 1.0})
    if ruling == NONE:
        return replace(verdict, scores={"judged": 1.0})
    outcome = Outcome.CORRECT if ruling in problem.gold else Outcome.WRONG
    return Verdict(outcome, f"the judge read {ruling}", ruling, {"judged": 1.0})


def score(attempts: Sequence[Attempt], judge: Judge | None) -> list[Scored]:
    """Takes many attempts at once, so that a judge can work on them side by side."""
    verdicts = [_verdicts(attempt) for attempt in attempts]
    # A response that was cut off is not sent: the judge could only guess where it was heading.
    open_cases = {
        (at, rollout): (parts_of(response, a.kind, a.prefix).said.strip(), a.as_shown()[rollout].choices)
        for at, a in enumerate(attempts)
        if a.kind.options.judge_model
        for rollout, response in enumerate(a.responses)
        if verdicts[at][rollout].outcome in (Outcome.MISSING, Outcome.REFUSED)
        and not (response.cut_off or response.finish_reason == REFUSAL)
    }
    rulings: dict[tuple[int, int], str | None]
    if judge:
        rulings = dict(zip(open_cases, judge.rule_on(list(open_cases.values())), strict=True))
    else:
        rulings = {(at, rollout): attempts[at].rulings[rollout] for at, rollout in open_cases if attempts[at].rulings}
    for (at, rollout), ruling in rulings.items():
        verdicts[at][rollout] = _with_ruling(verdicts[at][rollout], ruling, attempts[at].as_shown()[rollout])
    scored = []
    for at, attempt in enumerate(attempts):
        votes = count_votes(attempt.kind, verdicts[at], attempt.as_shown())
        metrics = problem_metrics(
            attempt.kind, attempt.responses, attempt.as_shown(), verdicts[at], votes, attempt.skipped
        )
        own_rulings = [rulings.get((at, rollout)) for rollout in range(votes.rollouts)]
        scored.append(Scored(metrics, verdicts[at], own_rulings, votes))
    return scored
