"""A place in a response that may hold its answer, and how firmly it is put."""

from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Generic, TypeVar

V = TypeVar("V")


class Firmness(IntEnum):
    """How firmly a value is put forward, the weakest first."""

    LOOSE = auto()  # the C of "B, or maybe C", which counts only beside another
    SUPPOSED = auto()  # "if it floats, the answer is B"
    MENTIONED = auto()  # "(B) has gills"
    CLOSING = auto()  # the same in the last sentence
    PASSING = auto()  # "B is correct", which may be one line of a review
    ALONE = auto()  # "B" as the first or the last line
    INFERRED = auto()  # "so B is correct"
    STATED = auto()  # "the answer is B"
    FINAL = auto()  # "Final Answer: B"
    BOXED = auto()  # a box, where one was asked for

    @property
    def is_a_mention(self) -> bool:
        """Such a candidate spans its whole clause, and counts only in a finished response."""
        return self in (Firmness.MENTIONED, Firmness.CLOSING)

    @property
    def is_tentative(self) -> bool:
        """Of two such claims, the later does not overrule the earlier."""
        return self <= Firmness.PASSING

    @property
    def is_final(self) -> bool:
        """Such a claim stands in spite of an "if" before it, or an unfinished check after it."""
        return self >= Firmness.FINAL


@dataclass(frozen=True, slots=True)
class Candidate(Generic[V]):
    value: V | None  # None where the statement names no single answer: "the answer is none of these"
    start: int  # of the words that introduce the value
    end: int
    firmness: Firmness
