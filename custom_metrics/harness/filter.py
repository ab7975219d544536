"""Score a task's responses in lm-eval's filter step, the one place that sees them all."""

from typing import Any

from lm_eval.api.filter import Filter

from custom_metrics.data.columns import Row
from custom_metrics.data.docs import RECORD, problem_of
from custom_metrics.harness.backends import Text, response_in
from custom_metrics.harness.run import Run
from custom_metrics.harness.spec import Spec
from custom_metrics.messages import UsageError, log
from custom_metrics.scoring import record
from custom_metrics.scoring.judge import Judge
from custom_metrics.scoring.responses import TOO_LONG
from custom_metrics.scoring.scorer import Attempt, score


class Scoring(Filter):  # type: ignore[misc]
    """Passes each text on with its problem's scores, and writes the readings into the doc, which lm-eval logs."""

    def __init__(self, spec: Spec, run: Run, judge: Judge | None, skipped: int) -> None:
        self.spec, self.run, self.judge, self.skipped = spec, run, judge, skipped

    def apply(self, resps: list[list[Any]], docs: list[Row]) -> list[Text]:
        spec, draws = self.spec, self.spec.kind.options.rollouts
        texts = [given[0] if isinstance(given[0], Text) else Text.of(response_in(given[0])) for given in resps]
        for given, text in zip(resps, texts, strict=True):
            given[:] = [text.response.text]  # with several processes, padding adds responses to the last request
        problems = [(docs[at], texts[at : at + draws]) for at in range(0, len(docs), draws)]
        with self.run.scoring(spec.name, spec.group or spec.name) as diagnosis:
            kept = [pair for pair in problems if all(text.response.finish_reason != TOO_LONG for text in pair[1])]
            if refused := len(problems) - len(kept):
                facts = f"{spec.name}: the server finds {refused:,} of {len(problems):,} prompts too long"
                if not kept:
                    raise UsageError(f"{facts}, which leaves nothing to score. Lower max_gen_toks in --gen_kwargs.")
                log.warning(f"{facts}. They are skipped, and the score covers the rest.")
            skipped = self.skipped + refused
            attempts = [
                Attempt(spec.kind, problem_of(doc), [t.response for t in own], doc[RECORD].get("prefix", ""), skipped)
                for doc, own in kept
            ]
            heading = record.heading(spec.name, spec.group, spec.kind, skipped)
            for (doc, own), attempt, scored in zip(kept, attempts, score(attempts, self.judge), strict=True):
                own[0].scored = scored
                doc[RECORD].update(heading, readings=record.logged(attempt.responses, scored))
                diagnosis.add(attempt, scored)
        return texts
