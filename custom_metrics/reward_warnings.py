"""Warnings of a reward that would be wrong in silence. Each is given once in a process, however long a run is."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from custom_metrics.messages import log
from custom_metrics.options import resembling
from custom_metrics.readers.math import unboxed_answer

NAMED_GOLDS = 3  # that cannot be read; after them only their count is given, at 10, 100 and so on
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
            self._once(gold, f"cannot read the gold answer {gold}: {why}. At most its exact spelling earns a reward.")
        elif count == NAMED_GOLDS + 1 or str(count).rstrip("0") == "1":
            self._once(gold, f"cannot read {count:,} different gold answers so far. The latest is {gold}.")

    def no_problem(self) -> None:
        self._once(
            "problem",
            "the reward was given no problem text, so a response that only copies the problem can earn credit. "
            "Pass it as `problem`, `question`, `raw_problem` or `prompt`; in verl, inside `extra_info`.",
        )

    def count_response(self, said_without_a_box: str | None, problem: str) -> None:
        """Call for each maths response that needs a box, with None if it has one."""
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
