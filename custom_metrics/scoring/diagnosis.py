"""Say what cost a task its answers, and what to do about it."""

from collections import Counter
from collections.abc import Iterator

from custom_metrics.outcome import Outcome
from custom_metrics.scoring.scorer import Attempt, Scored, parts_of

THRESHOLD = 0.2  # the share of responses without an answer that earns a warning, if none was cut off

_RAISE = "Raise the token budget with --gen_kwargs max_gen_toks=N"
_REMEDIES = {
    Outcome.CUT_OFF: ("cut off", _RAISE),
    Outcome.THINKING: ("without an end to their reasoning", f"{_RAISE}; or, if the model writes none, drop use_think"),
    Outcome.REFUSED: ("refused", "The model refuses: see the metric `refused`"),
    Outcome.EMPTY: ("empty", "The responses are empty, as when a server filters them or reasoning uses up the budget"),
    Outcome.UNREADABLE: ("unreadable", "Read a few with --log_samples"),
    Outcome.MISSING: ("not in the form asked for", "Read a few with --log_samples"),
}


class Diagnosis:
    def __init__(self) -> None:
        self.outcomes: Counter[Outcome] = Counter()
        self.truncated = self.unknown_ends = self.only_close = 0

    def add(self, attempt: Attempt, scored: Scored) -> None:
        for response, reading in zip(attempt.responses, scored.readings, strict=True):
            self.outcomes[reading.outcome] += 1
            self.truncated += bool(response.cut_off)
            self.unknown_ends += response.cut_off is None and not reading.answered
            if not attempt.kind.options.use_think:
                parts = parts_of(response, attempt.kind, attempt.prefix)
                self.only_close += parts.closes and not parts.opens

    def warnings(self, *, is_chat: bool = True) -> Iterator[str]:
        total = self.outcomes.total()
        lost = Counter({outcome: self.outcomes[outcome] for outcome in _REMEDIES if self.outcomes[outcome]})
        if lost and (self.truncated or lost.total() >= THRESHOLD * total):
            counts = ", ".join(f"{count:,} {_REMEDIES[outcome][0]}" for outcome, count in lost.most_common())
            remedies = [_REMEDIES[lost.most_common(1)[0][0]][1]]
            if self.truncated:
                remedies += [f"The token budget ended {self.truncated:,} in all", _RAISE]
            elif self.unknown_ends and lost[Outcome.MISSING]:
                remedies += ["The back end does not say whether the token budget (max_gen_toks) cut them off"]
            if not is_chat:
                remedies += ["A chat model needs --apply_chat_template, and a base model --num_fewshot"]
            advice = ". ".join(reversed(dict.fromkeys(reversed(remedies))))
            yield f"{lost.total():,} of {total:,} responses hold no answer: {counts}. {advice}."
        elif self.truncated:
            yield f"The token budget ended {self.truncated:,} of {total:,} responses after their answer. {_RAISE}."
        if blameless := self.outcomes[Outcome.UNREADABLE_GOLD]:
            yield (
                f"{blameless:,} of {total:,} responses earn nothing because we cannot read their gold answer, so the "
                "model may be better than its score. Respell those gold answers, or leave their rows out."
            )
        if warning := self.hidden_opener():
            yield warning

    def hidden_opener(self) -> str | None:
        if not self.only_close:
            return None
        return (
            f"{self.only_close:,} of {self.outcomes.total():,} responses close reasoning that they never opened, so "
            "the chat template probably opens it, and unfinished reasoning in the others can pass for an answer. "
            """Pass --metadata '{"use_think": true}', to lm_eval or to `final-answer`."""
        )
