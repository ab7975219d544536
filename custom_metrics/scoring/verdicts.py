"""From a response to its verdict: set the reasoning aside, read the rest, and ask the judge if that finds nothing."""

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
from custom_metrics.scoring.metrics import Metrics, problem_metrics
from custom_metrics.scoring.responses import REFUSAL, Response
from custom_metrics.text import shorten
from custom_metrics.verdict import FAULT, Outcome, Verdict

OPENING = 200  # characters
MAX_SHOWN = 4_000  # characters of an answer that are kept

CUT_WHILE_THINKING = Verdict(Outcome.CUT_OFF, "cut off while still thinking")
LOOPING = Verdict(Outcome.CUT_OFF, "cut off while repeating itself")
NEVER_CLOSED = Verdict(Outcome.THINKING, "no </think> or the like")


class Attempt(NamedTuple):
    """A problem and its responses."""

    kind: Kind
    problem: Problem
    responses: Sequence[Response]
    prefix: str = ""  # the start of the response that stood in the prompt, such as <think>
    skipped: int = 0  # prompts that the task left out
    needs_closer: NeedsCloser = NeedsCloser.NONE  # as the whole run shows

    def as_shown(self) -> list[Problem]:
        """The problem as each response saw it."""
        return [self.kind.for_rollout(self.problem, rollout) for rollout in range(len(self.responses))]


class Scored(NamedTuple):
    metrics: Metrics
    verdicts: list[Verdict]
    rulings: list[str | None]


def parts_of(response: Response, kind: Kind, prefix: str = "") -> Parts:
    if not response.reasoning:
        return split_reasoning(prefix + response.text, kind.options.markers)
    parts = split_reasoning(response.text, kind.options.markers)
    return parts._replace(reasoning=response.reasoning + parts.reasoning, opens=True, closes=True)


def read(
    kind: Kind, response: Response, problem: Problem, prefix: str = "", needs_closer: NeedsCloser = NeedsCloser.NONE
) -> Verdict:
    return read_parts(kind, response, parts_of(response, kind, prefix), problem, needs_closer)


def _is_cut_off(response: Response, parts: Parts) -> bool:
    return bool(response.cut_off) and parts.turn_end is None  # or only what followed the turn was cut


def _cut_while_thinking(response: Response) -> Verdict:
    return LOOPING if response.is_looping else CUT_WHILE_THINKING


def if_closer_needed(response: Response, parts: Parts) -> Verdict | None:
    """The verdict on a response that had to close its reasoning. None if that would make no difference."""
    if parts.closes or parts.unfinished or not parts.said or parts.said.isspace() or response.finish_reason == REFUSAL:
        return None
    return _cut_while_thinking(response) if _is_cut_off(response, parts) else NEVER_CLOSED


def read_parts(kind: Kind, response: Response, parts: Parts, problem: Problem, needs_closer: NeedsCloser) -> Verdict:
    if response.finish_reason == REFUSAL:
        return Verdict(Outcome.REFUSED, "refused")
    cut_off = _is_cut_off(response, parts)
    if parts.unfinished:
        return _cut_while_thinking(response) if cut_off else Verdict(Outcome.THINKING, "still thinking")
    must_close = kind.options.use_think or needs_closer.applies_to(response.cut_off)
    if must_close and (unclosed := if_closer_needed(response, parts)) is not None:
        return unclosed
    is_blank = not parts.said or parts.said.isspace()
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
    if not cut_off:
        return verdict
    return replace(verdict, outcome=Outcome.CUT_OFF, why=LOOPING.why if response.is_looping else "cut off")


def is_for_the_judge(kind: Kind, response: Response, verdict: Verdict) -> bool:
    if not kind.options.judge_model or verdict.outcome not in (Outcome.MISSING, Outcome.REFUSED):
        return False
    return not response.cut_off and response.finish_reason != REFUSAL  # it could only guess where that was heading


def with_ruling(verdict: Verdict, ruling: str | None, problem: Problem) -> Verdict:
    if ruling is None:
        return verdict
    if ruling == FAILED:
        return replace(verdict, why=f"{verdict.why}, and the judge failed", scores={"judge_failed": 1.0})
    if ruling == NONE:
        return replace(verdict, scores={"judged": 1.0})
    outcome = Outcome.CORRECT if ruling in problem.gold else Outcome.WRONG
    return Verdict(outcome, f"the judge read {ruling}", ruling, {"judged": 1.0})


def score(attempts: Sequence[Attempt], judge: Judge | None) -> list[Scored]:
    """The verdicts and metrics of a live run's problems. It takes them all, so that a judge can work side by side."""
    shown = [attempt.as_shown() for attempt in attempts]
    verdicts: list[list[Verdict]] = [[] for _ in attempts]
    cases = {}  # by the attempt's number and the rollout's
    for at, (kind, _, responses, prefix, _, needs_closer) in enumerate(attempts):
        for rollout, (response, problem) in enumerate(zip(responses, shown[at], strict=True)):
            parts = parts_of(response, kind, prefix)
            verdicts[at].append(read_parts(kind, response, parts, problem, needs_closer))
            if is_for_the_judge(kind, response, verdicts[at][-1]):
                cases[at, rollout] = parts.said.strip(), problem.choices
    rulings = dict(zip(cases, judge.rule_on(list(cases.values())), strict=True)) if judge else {}
    for (at, rollout), ruling in rulings.items():
        verdicts[at][rollout] = with_ruling(verdicts[at][rollout], ruling, shown[at][rollout])
    scored = []
    for at, attempt in enumerate(attempts):
        metrics = problem_metrics(attempt.kind, attempt.responses, shown[at], verdicts[at], attempt.skipped)
        own_rulings = [rulings.get((at, rollout)) for rollout in range(len(attempt.responses))]
        scored.append(Scored(metrics, verdicts[at], own_rulings))
    return scored
