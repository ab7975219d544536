"""What came of reading one response."""

from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple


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


class Reading(NamedTuple):
    outcome: Outcome
    why: str  # only ever shown
    answer: str | None = None
    scores: Mapping[str, float] = {}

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
        return f"{_LABELS.get(self.outcome, 'no answer')}: {self.why}"


FAULT = Reading(Outcome.UNREADABLE, "the reader failed")
