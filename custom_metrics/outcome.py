"""What came of reading one response."""

from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple


class Outcome(Enum):
    """The values stand in samples logs."""

    CORRECT = "correct"
    WRONG = "wrong"
    UNREADABLE = "unreadable"
    MISSING = "missing"  # a finished response that states no answer
    EMPTY = "empty"
    REFUSED = "refused"
    CUT_OFF = "cut_off"
    THINKING = "thinking"  # its reasoning never ends


_LABELS = {Outcome.CORRECT: "correct", Outcome.WRONG: "wrong", Outcome.UNREADABLE: "could not read"}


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
        return self.outcome is Outcome.CORRECT or self.outcome is Outcome.WRONG

    @property
    def reward(self) -> float:
        return self.scores.get("reward", float(self.correct))

    @property
    def reason(self) -> str:
        return f"{_LABELS.get(self.outcome, 'no answer')}: {self.why}"


FAULT = Reading(Outcome.UNREADABLE, "the reader failed")
