"""Tell from a run's responses that its chat template opens the reasoning, which a chat API does not show.

Such a model writes </think> without <think>, and a response that lacks it is unfinished reasoning.
"""

from collections import Counter
from collections.abc import Mapping
from enum import IntEnum

from custom_metrics.readers.reasoning import Markers, Parts, split_reasoning
from custom_metrics.scoring.responses import REFUSAL, Response

STRAY = 0.1  # a smaller share of closers is a model's slip


class NeedsCloser(IntEnum):
    """Which responses have no answer unless they close their reasoning."""

    NONE = 0
    UNFINISHED = 1  # those that the model is not known to have ended by itself
    ALL = 2

    def applies_to(self, cut_off: bool | None) -> bool:
        if self is NeedsCloser.UNFINISHED:
            return cut_off is not False
        return self is NeedsCloser.ALL

    @property
    def caveat(self) -> str:
        which = "a response" if self is NeedsCloser.ALL else "a response that may have been cut off"
        return f"starts inside its reasoning, so {which} has no answer without </think> or the like"


def ending_of(response: Response, parts: Parts, markers: Markers, prefix: str) -> str | None:
    """How a response that opens no reasoning ends. None for any other, which shows nothing."""
    if prefix or not response.text or response.finish_reason == REFUSAL:
        return None
    if response.reasoning:
        parts = split_reasoning(response.reasoning + response.text, markers)
    if parts.opens:
        return None
    if parts.closes:
        return "closed"
    if response.reasoning:  # a server's parser has taken it out
        return "separate"
    return {None: "unknown", True: "cut off", False: "finished"}[response.cut_off]


def _show_reasoning(endings: Counter[str | None]) -> bool:
    # Those that were cut off show nothing. It takes two closers to cost a response that may be whole.
    evidence = endings["closed"] if endings["unknown"] else endings["closed"] + endings["separate"]
    least = 2 if endings["unknown"] else 1
    return evidence >= max(least, STRAY * (evidence + endings["finished"] + endings["unknown"]))


def closers_needed(endings: Mapping[str, Counter[str | None]]) -> dict[str, NeedsCloser]:
    """For each task of one run, from how often its responses have each ending."""
    # On a hard task every response may be cut off, so the run's other tasks count too.
    run_shows_reasoning = _show_reasoning(sum(endings.values(), Counter()))
    needed = {}
    for task, own in endings.items():
        if own["closed"] > max(1, own["finished"] + own["unknown"]):
            needed[task] = NeedsCloser.ALL
        elif (own["cut off"] or own["unknown"]) and (run_shows_reasoning or _show_reasoning(own)):
            needed[task] = NeedsCloser.UNFINISHED
        else:
            needed[task] = NeedsCloser.NONE
    return needed
