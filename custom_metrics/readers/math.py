"""The verdict on a maths response."""

from collections.abc import Sequence
from typing import NamedTuple

from custom_metrics.maths.compare import equate
from custom_metrics.outcome import Outcome, Reading
from custom_metrics.readers.boxed import boxed_answer, extract_boxed, stated_answer
from custom_metrics.readers.reasoning import after_thinking
from custom_metrics.text import as_text


class Verdict(NamedTuple):
    """`reason` starts with "correct", "wrong", "no answer" or "could not read"."""

    correct: bool
    answer: str | None
    reason: str

    def __bool__(self) -> bool:
        return self.correct


def grade_math(response: str, gold: str, problem: str = "", *, require_box: bool = True) -> Verdict:
    """Read the answer in `response` and compare it with `gold` by value."""
    if not (text := after_thinking(response)):
        return Verdict(False, None, "no answer: no text outside <think>")
    reading = read_math(text, [as_text(gold)], as_text(problem), require_box=require_box)
    return Verdict(reading.correct, reading.answer, reading.reason)


def read_math(text: str, golds: Sequence[str], problem: str, *, require_box: bool, cut_off: bool = False) -> Reading:
    """Any one of `golds` is right."""
    if "box" in problem:  # a box in a repeated problem is not the model's
        text = text.replace(problem, "")
    answer = boxed_answer(text)
    if answer is None and not require_box:
        answer = stated_answer(text, cut_off=cut_off)
    if answer is None:
        return Reading(Outcome.MISSING, "no complete box" if extract_boxed(text) is None else "it takes its box back")
    readings = [equate(answer, ("box" in gold and boxed_answer(gold)) or gold.strip(), problem) for gold in golds]
    best = next((reading for reading in readings if reading.correct), readings[0])
    return Reading(best.outcome, best.why, answer)
