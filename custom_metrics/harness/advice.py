"""Say what cost a live run its answers, and what to do about it."""

import math
from collections import Counter
from collections.abc import Iterator

from custom_metrics.harness.plan import Plan
from custom_metrics.messages import some
from custom_metrics.scoring.responses import REPETITION, Response
from custom_metrics.scoring.verdicts import Attempt, Scored
from custom_metrics.verdict import Outcome

THRESHOLD = 0.2  # the share of responses without an answer that earns a warning, if none was cut off
WORTH_A_RUN = 1.1  # times the token limit: a smaller step is not advised

_READ = "Read a few with --log_samples"
_NAMES = {
    Outcome.CUT_OFF: "cut off",
    Outcome.THINKING: "with unfinished reasoning",
    Outcome.REFUSED: "refused",
    Outcome.EMPTY: "empty",
    Outcome.UNREADABLE: "unreadable",
    Outcome.MISSING: "not in the form asked for",
}
# CUT_OFF is absent: its remedy depends on the cause, and is in `_cuts`.
_REMEDIES = {
    Outcome.THINKING: "Raise the token limit (max_gen_toks), or drop use_think if the model writes no reasoning",
    Outcome.REFUSED: "The model refuses: see the metric `refused`",
    Outcome.EMPTY: "The responses are empty, as when a server filters them or reasoning uses up the token limit",
    Outcome.UNREADABLE: _READ,
    Outcome.MISSING: _READ,
}


class Advice:
    """Counts how one benchmark's responses ended."""

    def __init__(self, cache_flag: str | None) -> None:
        self._cache_flag = cache_flag  # with which the next run finds these responses
        self._cut_plans: dict[int, Plan] = {}  # of the tasks with responses at the token limit, by their id
        self.looping = 0  # of those at the token limit
        self.outcomes: Counter[Outcome] = Counter()
        self.at_token_limit = 0
        self.repeating = 0
        self.unknown_ends = 0  # responses without an answer that may have been cut off
        self.resampled = 0  # problems with several rollouts of one prompt
        self.always_alike = 0  # those of them whose responses are all the same
        self.ended_early: list[int] = []  # the tokens of each response that the server ended early
        self.unmet_limit = 0  # short of which they were ended
        self.strange_reasons: Counter[str] = Counter()

    def add(self, attempt: Attempt, scored: Scored, plan: Plan) -> None:
        if len(attempt.responses) > 1 and attempt.kind.for_rollout(attempt.problem, 1) is attempt.problem:
            self.resampled += 1
            if len(set(attempt.responses)) == 1:
                self.always_alike += 1
        for response, verdict in zip(attempt.responses, scored.verdicts, strict=True):
            self.outcomes[verdict.outcome] += 1
            self._add_finish_reason(response, plan)
            if response.cut_off is None and not verdict.answered:
                self.unknown_ends += 1

    def _add_finish_reason(self, response: Response, plan: Plan) -> None:
        token_limit = plan.settings["max_gen_toks"]
        if response.finish_reason == REPETITION:
            self.repeating += 1
        elif response.tokens and response.is_cut_below(token_limit):
            self.unmet_limit = token_limit
            self.ended_early.append(response.tokens)
        elif response.cut_off:
            self.at_token_limit += 1
            self.looping += response.is_looping
            self._cut_plans[id(plan)] = plan
        elif response.cut_off is None and response.finish_reason:
            self.strange_reasons[response.finish_reason[:40]] += 1

    def _again(self) -> str:
        if not self._cache_flag:
            return "run the command again"
        return f"run the command again with {self._cache_flag} to keep the finished responses"

    def _at_the_limit(self) -> str:
        if self.looping > self.at_token_limit / 2:
            return f"{self.looping:,} of them end by repeating themselves, so a higher limit will not help"
        plans = self._cut_plans.values()
        token_limit = max(plan.settings["max_gen_toks"] for plan in plans)
        higher = min(2 * token_limit, *(plan.highest_limit() or math.inf for plan in plans))
        if higher < WORTH_A_RUN * token_limit:
            remedy = f"If the model has a larger one, raise max_length and max_gen_toks, and {self._again()}"
            return f"The context window has no room for more. {remedy}"
        return f"Raise the token limit: put max_gen_toks={higher} into --gen_kwargs, and {self._again()}"

    def _cuts(self) -> Iterator[str]:
        """What cut responses off, each with its remedy."""
        if self.at_token_limit:
            yield f"{self.at_token_limit:,} reached the token limit. {self._at_the_limit()}"
        if self.ended_early:
            yield (
                f"The server cut off {len(self.ended_early):,} at {max(self.ended_early):,} tokens or "
                f"fewer, short of max_gen_toks={self.unmet_limit}. Give the server a larger context window or output "
                f"limit, such as vLLM's --max-model-len or Ollama's OLLAMA_CONTEXT_LENGTH, and {self._again()}"
            )
        if self.repeating:
            yield (
                f"The server cut off {self.repeating:,} for repetition. Sample at the temperature that the "
                "model's makers advise, or turn the server's check for repetition off"
            )

    def _of_answers(self, is_chat: bool) -> str | None:
        total, cuts = self.outcomes.total(), list(self._cuts())
        lost = Counter({outcome: self.outcomes[outcome] for outcome in _NAMES if self.outcomes[outcome]})
        if not total or (not cuts and lost.total() < THRESHOLD * total):
            return None
        if not lost:
            return f"Some of {total:,} responses were cut off after their answer. {'. '.join(cuts)}."
        commonest = lost.most_common(1)[0][0]
        remedies = [_REMEDIES[commonest]] if commonest in _REMEDIES else []
        remedies += cuts
        if not cuts and self.unknown_ends and lost[Outcome.MISSING]:
            remedies.append("The back end does not say whether the token limit (max_gen_toks) cut them off")
        if not is_chat:
            remedies.append("A chat model needs --apply_chat_template, and a base model --num_fewshot")
        counts = ", ".join(f"{count:,} {_NAMES[outcome]}" for outcome, count in lost.most_common())
        return f"{lost.total():,} of {total:,} responses hold no answer: {counts}. {'. '.join(remedies)}."

    def warnings(self, *, is_chat: bool) -> Iterator[str]:
        total = self.outcomes.total()
        if warning := self._of_answers(is_chat):
            yield warning
        if self.strange_reasons:
            yield (
                f"{self.strange_reasons.total():,} of {total:,} responses have a finish_reason that we do not know: "
                f"{some(list(map(repr, self.strange_reasons)))}. They are scored as they stand, and `truncated` is "
                "unknown. Check in the server's docs that they are whole."
            )
        if self.resampled and self.always_alike == self.resampled:
            yield (
                "Every problem got the very same response in all its rollouts, so the back end may not be sampling. "
                "`transformers serve` samples only if the model's generation_config.json has `do_sample`."
            )
        if blameless := self.outcomes[Outcome.UNREADABLE_GOLD]:
            yield (
                f"{blameless:,} of {total:,} responses earn nothing because we cannot read their gold answer, so the "
                "model may be better than its score. Rewrite those gold answers in LaTeX, or leave their rows out."
            )
