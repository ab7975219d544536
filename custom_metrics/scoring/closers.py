"""Tell from a run's responses that its chat template opens the reasoning, which a chat API does not show.

Such a model writes </think> without <think>, and a response that lacks it is unfinished reasoning.
"""

from collections import defaultdict
from dataclasses import dataclass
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
        return f"starts inside its reasoning, so {which} has no answer without </think> or the like"


@dataclass
class _Counts:
    """Of responses that open no reasoning."""

    closed: int = 0
    separate: int = 0  # a server's parser has taken their reasoning out
    # Without any sign of reasoning:
    finished: int = 0
    cut_off: int = 0
    unknown: int = 0

    def show_reasoning(self) -> bool:
        """Those that were cut off show nothing. It takes two closers to cost a response that may be whole."""
        evidence = self.closed if self.unknown else self.closed + self.separate
        least = 2 if self.unknown else 1
        return evidence >= max(least, STRAY * (evidence + self.finished + self.unknown))


class Closers:
    """How the responses of one run end."""

    def __init__(self) -> None:
        self._of_run = _Counts()
        self._of_task: dict[str, _Counts] = defaultdict(_Counts)

    def add(self, task: str, response: Response, markers: Markers, prefix: str) -> None:
        if prefix or not response.text or response.finish_reason == REFUSAL:
            return
        parts = split_reasoning((response.reasoning or "") + response.text, markers)
        if parts.opens:
            return
        for counts in (self._of_run, self._of_task[task]):
            if parts.closes:
                counts.closed += 1
            elif response.reasoning:
                counts.separate += 1
            elif response.cut_off is None:
                counts.unknown += 1
            elif response.cut_off:
                counts.cut_off += 1
            else:
                counts.finished += 1

    def conclusion(self, task: str) -> NeedsCloser:
        own = self._of_task[task]
        if own.closed > max(1, own.finished + own.unknown):
            return NeedsCloser.ALL
        # On a hard task every response may be cut off, so the run's other tasks count too.
        if (own.cut_off or own.unknown) and (own.show_reasoning() or self._of_run.show_reasoning()):
            return NeedsCloser.UNFINISHED
        return NeedsCloser.NONE
