"""Score a task's responses, and write the verdicts into the docs that lm-eval logs."""

from collections.abc import Sequence
from typing import NamedTuple

from custom_metrics.data.columns import Row
from custom_metrics.data.docs import RECORD, problem_of
from custom_metrics.harness.advice import Advice
from custom_metrics.harness.config import Spec
from custom_metrics.harness.plan import Plan
from custom_metrics.harness.requests import Generation, Request, TooLong
from custom_metrics.messages import UsageError, log
from custom_metrics.scoring import record
from custom_metrics.scoring.closers import NeedsCloser
from custom_metrics.scoring.judge import Judge
from custom_metrics.scoring.metrics import Metrics
from custom_metrics.scoring.responses import Response
from custom_metrics.scoring.verdicts import Attempt, score


class ScoredRow(NamedTuple):
    doc_id: int
    doc: Row
    metrics: Metrics


def _answered(spec: Spec, plan: Plan, results: Sequence[Generation]) -> list[tuple[Request, list[Response]]]:
    """The first request and the responses of each problem whose prompt the server took."""
    rollouts, kept = spec.kind.options.rollouts, []
    for at in range(0, len(results), rollouts):
        responses = [result for result in results[at : at + rollouts] if isinstance(result, Response)]
        if len(responses) == rollouts:
            kept.append((plan.requests[at], responses))
    cause = next((result.cause for result in results if isinstance(result, TooLong)), None)
    if not cause:
        return kept
    total = len(results) // rollouts
    facts = f"{spec.name}: the server finds {total - len(kept):,} of {total:,} prompts too long (of the first: {cause})"
    if not kept:
        raise UsageError(f"{facts}, which leaves nothing to score. Lower max_gen_toks in --gen_kwargs.")
    log.warning(f"{facts}. They are skipped, and the score covers the rest.")
    return kept


def score_rows(
    spec: Spec,
    plan: Plan,
    results: Sequence[Generation],
    judge: Judge | None,
    advice: Advice,
    needs_closer: NeedsCloser,
) -> list[ScoredRow]:
    """The task's rows with their metrics. `results` are in the order of the plan's requests."""
    if plan.is_idle:
        return []
    kept = _answered(spec, plan, results)
    skipped = plan.skipped + len(results) // spec.kind.options.rollouts - len(kept)
    attempts = [
        Attempt(
            spec.kind,
            problem_of(request.doc),
            responses,
            request.doc[RECORD].get("prefix", ""),
            skipped,
            needs_closer=needs_closer,
        )
        for request, responses in kept
    ]
    heading = record.heading(spec.name, spec.group, spec.kind, skipped, spec.other_data)
    if spec.is_private:
        heading["private"] = True
    if needs_closer:
        log.warning(f"{spec.name}: the model {needs_closer.caveat}.")
        heading["needs_closer"] = needs_closer.name.lower()
    rows = []
    for (request, responses), attempt, scored in zip(kept, attempts, score(attempts, judge), strict=True):
        request.doc[RECORD].update(heading, readings=record.logged(responses, scored))
        advice.add(attempt, scored, plan)
        rows.append(ScoredRow(request.doc_id, request.doc, scored.metrics))
    return rows
