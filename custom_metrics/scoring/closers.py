"""Tell from a run's responses that its chat template opens the reasoning, which a chat API does not show.

Such a model writes </think> without <think>, and a response that lacks it is unfinished reasoning.
"""

from collections import Counter, defaultdict
from enum import IntEnum

from custom_metrics.readers.reasoning import Markers, split_reasoning
from custom_metrics.scoring.responses import REFUSAL, Response

STRAY = 0.1  # a smaller share of closers is a model's slip


class NeedsCloser(IntEnum):
    """Which responses have no answer unless they close their reasoning."""

    NONE = 0
    UNFINISHED = 1  # those that the model is not known to have ended by itself
    ALL = 2

    def applies_to(self, response: Response) -> bool:
        if self is NeedsCloser.UNFINISHED:
            return response.cut_off is not False
        return self is NeedsCloser.ALL

    @property
    def caveat(self) -> str:
        which = "a response" if self is NeedsCloser.ALL else "a response that may have been cut off"
        return f"closes reasoning that its chat template opens, so {which} has no answer without </think> or the like"


def _conclusion(counts: Counter[str]) -> NeedsCloser:
    closed, finished, unknown = counts["closed"], counts["finished"], counts["unknown"]
    if not closed or closed < STRAY * counts.total():
        return NeedsCloser.NONE
    if closed == 1:  # too few to cost a response that may be whole
        return NeedsCloser.NONE if unknown else NeedsCloser.UNFINISHED
    if closed > finished + unknown:
        return NeedsCloser.ALL
    return NeedsCloser.UNFINISHED


class Closers:
    """How the responses of one run that open no reasoning end. Those cut off without a closer show nothing."""

    def __init__(self) -> None:
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, task: str, response: Response, markers: Markers, prefix: str) -> None:
        if prefix or response.reasoning or not response.text or response.finish_reason == REFUSAL:
            return
        parts = split_reasoning(response.text, markers)
        if parts.opens:
            return
        if parts.closes:
            self._counts[task]["closed"] += 1
        elif response.cut_off is None:
            self._counts[task]["unknown"] += 1
        elif not response.cut_off:
            self._counts[task]["finished"] += 1

    def conclusion(self, task: str) -> NeedsCloser:
        """On a hard task every response may be cut off, so for those the run's other tasks count too."""
        of_run = _conclusion(sum(self._counts.values(), Counter[str]()))
        return max(_conclusion(self._counts[task]), min(of_run, NeedsCloser.UNFINISHED))
