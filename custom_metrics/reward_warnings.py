"""Warnings of a reward that would be wrong in silence. They stay few, however long a run is."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from custom_metrics.messages import log
from custom_metrics.options import resembling
from custom_metrics.readers.math import unboxed_answer

NAMED_GOLDS = 3  # that cannot be read
COUNTED_GOLDS = (4, 10, 100, 1_000, 10_000, 100_000)  # after those, only these counts are given
MIN_UNBOXED = 8  # responses that state an answer outside a box, before they earn a warning
UNBOXED_SHARE = 0.2  # and their share of all responses


class Warnings:
    def __init__(self) -> None:
        self._given: set[str] = set()
        self._golds: set[str] = set()
        self._responses = self._unboxed = 0

    def _once(self, topic: str, message: str) -> None:
        if topic not in self._given:
            self._given.add(topic)
            log.warning(f"final-answer: {message}")

    def unreadable_gold(self, gold: str, why: str) -> None:
        if gold in self._golds:
            return
        self._golds.add(gold)
        count = len(self._golds)
        if count <= NAMED_GOLDS:
            self._once(gold, f"cannot read the gold answer {gold}: {why}.")
        elif count in COUNTED_GOLDS:
            self._once(gold, f"cannot read {count:,} different gold answers so far. The latest is {gold}.")

    def of_maths(self, said_without_answer: str | None, problem: str, *, require_box: bool) -> None:
        """Call for each maths response, with None if an answer was found in it."""
        if not problem:
            self._no_problem()
        if require_box:
            self._count_unboxed(said_without_answer, problem)

    def _no_problem(self) -> None:
        self._once(
            "problem",
            "the reward was given no problem text, so a response that only copies the problem can earn credit. "
            "Pass it as `problem`, `question`, `raw_problem` or `prompt`; in verl, inside `extra_info`.",
        )

    def _count_unboxed(self, said_without_a_box: str | None, problem: str) -> None:
        self._responses += 1
        if "box" in self._given or not said_without_a_box or unboxed_answer(said_without_a_box, problem) is None:
            return
        self._unboxed += 1
        if self._unboxed >= max(MIN_UNBOXED, UNBOXED_SHARE * self._responses):
            self._once(
                "box",
                f"{self._unboxed:,} of {self._responses:,} responses state an answer outside \\boxed{{}}, and earn 0. "
                'If the prompt asks for "#### 72" or "Answer: 34", set require_box to false.',
            )

    def near_misses(self, keywords: Iterable[str], settings: tuple[str, ...]) -> None:
        for keyword in keywords:
            if keyword not in settings and (meant := _meant(keyword, settings)):
                self._once(keyword, f"the reward ignores the keyword {keyword!r}. Did you mean {meant!r}?")


@lru_cache(maxsize=256)  # trainers pass the same keywords with every response
def _meant(keyword: str, settings: Sequence[str]) -> str | None:
    return resembling(keyword, settings, 0.8)
