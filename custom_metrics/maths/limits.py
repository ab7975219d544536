"""Bounds on the work for one verdict. They count steps, so a verdict never depends on the clock."""

MAX_CHARS = 2_000
MAX_TOKENS = 800
MAX_DEPTH = 24
MAX_MEMBERS = 64
MAX_SIGNS = 3  # independent ± in one member
MAX_BITS = 32_768  # of one exact number
MAX_MAGNITUDE = 2_200  # bits above or below 1, of anything evaluated numerically
MAX_WORK = 4_000  # steps of a few microseconds each


class Unreadable(Exception):
    """The text is not maths that we know."""


class PastLimit(Exception):
    """The text needs more work than one verdict may take."""


class Contradiction(Exception):
    """The text claims that two different numbers are equal."""


class Budget:
    def __init__(self, steps: float = MAX_WORK) -> None:
        self._left = steps

    def spend(self, steps: float) -> None:
        self._left -= steps
        if self._left < 0:
            raise PastLimit("too much work")
