"""The verdict on a maths response."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from custom_metrics.maths.compare import equate
from custom_metrics.outcome import Outcome, Reading
from custom_metrics.readers import context, cues
from custom_metrics.readers.boxed import NUMBER, Box, boxed_candidates, boxes_in, ends_inside_a_box, with_usual_boxes
from custom_metrics.readers.candidates import Candidate, Firmness
from custom_metrics.readers.commitment import Claim, commit
from custom_metrics.readers.reasoning import after_thinking, before_end_token
from custom_metrics.text import as_text, lowered, without_layout
from custom_metrics.vocabulary import MAYBE

OR = r" \text{ or } "

# How most responses end, which leaves nothing to decide.
_USUAL_BEFORE = re.compile(r"(?:(?:The|(?:Therefore|Thus|So), the) (?:final )?answer is (?:\$|\\\()|:\n\n?\\\[\n)\Z")
_USUAL_AFTER = frozenset(["", "$", "$.", "\\).", "\n\\]"])
_LOOSE_BEFORE = re.compile(rf"(?:\bis|\bbe|either|[=:])[ $]*({NUMBER})(?=[ $,]* or )")
_LOOSE_AFTER = re.compile(  # a number by itself, or after "maybe"; the 1.5 of "90, or 1.5 hours" is none
    rf"({NUMBER}|\b(?:more|less|fewer|greater|higher|lower))(?= ?(?:\\\)|[$);\n]|[.,](?!\d)|$))|{MAYBE} ({NUMBER})"
)
_BARE_NUMBER = re.compile(rf"[ :$*]*(?:\\\( ?)?({NUMBER})(?: ?\\\))?[ $*]*(?=\.(?!\d)|\n|$|, not)")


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


def _as_text(claim: Claim[str] | None) -> str | None:
    """The sides of a hedge are joined by "or", since they may list solutions."""
    if not claim or None in claim.values:
        return None
    return OR.join(dict.fromkeys(filter(None, claim.values))) or None


def _beside(text: str, box: Candidate[str]) -> Iterator[Candidate[str]]:
    """The nearest number on each side, which may be the other half of a hedge."""
    before = _LOOSE_BEFORE.search(text, max(0, box.start - 40), box.start)
    after = _LOOSE_AFTER.search(text, box.end, box.end + context.MAX_BEFORE)
    for found in filter(None, (before, after)):
        number = found.lastindex or 0
        yield Candidate(found[number], *found.span(number), Firmness.LOOSE)


def _afterthoughts(text: str, box: Candidate[str]) -> Iterator[Candidate[str]]:
    """Numbers that are stated as the answer soon after the last box. One that restates the box stands for it."""
    after = lowered(text[box.end : box.end + context.MAX_AFTER])
    if not any(map(str.isdigit, after)):
        return
    for cue in [*cues.cues_in(after, cues.ANSWER), *cues.cues_in(after, cues.CORRECTION)][-4:]:
        if found := _BARE_NUMBER.match(text, box.end + cue.end):
            restates = box.value and (
                found[1] in re.findall(NUMBER, box.value) or equate(box.value + OR + found[1], box.value, "").correct
            )
            yield Candidate(box.value if restates else found[1], box.end + cue.start, found.end(), cue.firmness)


def _boxed_answer(text: str, boxes: list[Box]) -> str | None:
    start, end, content, _ = boxes[0]
    if text[end : end + 8] in _USUAL_AFTER and _USUAL_BEFORE.search(text, start - 40, start):
        return content
    near = text[max(0, start - context.MAX_BEFORE) : boxes[-1].end + 2 * context.MAX_AFTER]
    if (tidy := without_layout(near)) != near and (tidy_boxes := boxes_in(tidy)):
        text, boxes = tidy, tidy_boxes
    boxed = list(boxed_candidates(text, boxes))
    claim = commit(text, [*boxed, *_beside(text, boxed[-1]), *_afterthoughts(text, boxed[-1])])
    is_boxed = claim and any(box.value in claim.values for box in boxed)
    return _as_text(claim) if is_boxed else None


def unboxed_answer(text: str, problem: str, *, cut_off: bool = False) -> str | None:
    from custom_metrics.readers.unboxed import unboxed_claim  # most runs never need its patterns

    if len(problem) > 20:  # a repeated problem states nothing
        text = text.replace(problem.strip(), "")
    return _as_text(unboxed_claim(text, problem, cut_off=cut_off))


def _answer(text: str, problem: str, *, require_box: bool, cut_off: bool = False) -> tuple[str | None, str]:
    """What a response commits to and, if nothing, why."""
    text = with_usual_boxes(before_end_token(text))
    if boxes := boxes_in(text):
        answer = _boxed_answer(text, boxes)
        if answer is None and not require_box:
            answer = unboxed_answer(text[boxes[-1].end :], problem, cut_off=cut_off)
        return answer, "it denies its box or takes it back"
    if require_box or ends_inside_a_box(text):
        return None, "no complete box"
    return unboxed_answer(text, problem, cut_off=cut_off), "no box, statement or conclusion"


def _unboxed_gold(gold: str) -> str:
    boxed = _answer(gold, "", require_box=True)[0] if "box" in gold else None
    return boxed or gold.strip()


def _merit(reading: Reading) -> tuple[bool, bool]:
    return reading.correct, reading.outcome is not Outcome.UNREADABLE_GOLD


def read_math(text: str, golds: Sequence[str], problem: str, *, require_box: bool, cut_off: bool = False) -> Reading:
    """Any one of `golds` is right."""
    if "box" in problem:  # a box in a repeated problem is not the model's
        text = text.replace(problem, "")
    answer, why = _answer(text, problem, require_box=require_box, cut_off=cut_off)
    if answer is None:
        return Reading(Outcome.MISSING, why)
    readings = [equate(answer, _unboxed_gold(gold), problem) for gold in golds]
    best = readings[0] if len(readings) == 1 else max(readings, key=_merit)
    return Reading(best.outcome, best.why, answer)
