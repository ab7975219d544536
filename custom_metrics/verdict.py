"""What came of reading one response."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum


class Outcome(Enum):
    CORRECT = "correct"
    WRONG = "wrong"
    UNREADABLE = "unreadable"
    UNREADABLE_GOLD = "unreadable gold"  # the data's fault, or ours, and not the model's
    MISSING = "missing"  # a finished response that states no answer
    EMPTY = "empty"
    REFUSED = "refused"
    CUT_OFF = "cut_off"
    THINKING = "thinking"  # its reasoning never ends

    @property
    def logged(self) -> str:
        """As samples logs have it. There the reason tells whether the gold or the response was unreadable."""
        return Outcome.UNREADABLE.value if self is Outcome.UNREADABLE_GOLD else self.value


ANSWERED = (Outcome.CORRECT, Outcome.WRONG, Outcome.UNREADABLE_GOLD)

_LABELS = {Outcome.CORRECT: "correct", Outcome.WRONG: "wrong"}
_LABELS |= dict.fromkeys([Outcome.UNREADABLE, Outcome.UNREADABLE_GOLD], "could not read")


@dataclass(frozen=True, repr=False)
class Verdict:
    """What a reader made of one response. It is true if the answer is correct."""

    outcome: Outcome
    why: str  # only ever shown
    answer: str | None = None
    scores: Mapping[str, float] = field(default_factory=dict, hash=False)

    def __bool__(self) -> bool:
        return self.correct

    def __repr__(self) -> str:
        return f"Verdict(correct={self.correct}, answer={self.answer!r}, reason={self.reason!r})"

    @property
    def correct(self) -> bool:
        return self.outcome is Outcome.CORRECT

    @property
    def answered(self) -> bool:
        return self.outcome in ANSWERED

    @property
    def reward(self) -> float:
        return self.scores.get("reward", float(self.correct))

    @property
    def reason(self) -> str:
        """It starts with "correct", "wrong", "no answer" or "could not read"."""
        return f"{_LABELS.get(self.outcome, 'no answer')}: {self.why}"


FAULT = Verdict(Outcome.UNREADABLE, "the reader failed")
