"""The verdict on a maths response: its answer, against each that the gold accepts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from custom_metrics.english import BECAUSE, MAYBE
from custom_metrics.maths.compare import compare
from custom_metrics.maths.demands import Demands
from custom_metrics.maths.words import MEANINGFUL, SCALES, UNITS
from custom_metrics.readers import cues, stance
from custom_metrics.readers.boxed import NUMBER, Box, boxed_candidates, boxes_in, ends_inside_a_box, with_usual_boxes
from custom_metrics.readers.candidates import Candidate, Firmness
from custom_metrics.readers.commitment import OR, as_one_text, commit
from custom_metrics.readers.qualifiers import is_qualified
from custom_metrics.readers.reasoning import after_thinking
from custom_metrics.text import as_text, literal_in, lowered, text_in, without_layout
from custom_metrics.verdict import Outcome, Verdict

_RIVAL = rf"(?:{NUMBER})?(?:\\pi|\\sqrt\{{\d+\}})|\d{{1,3}}(?:,\d{{3}})+|{NUMBER}"  # a value that may vie with a box
_NOUN = r"(?: (?P<noun>[a-z]{2,}s)\b)?"  # the "apples" of "15 apples"
_LOOSE_BEFORE = re.compile(rf"(?:[a-z] |[=:])[ $]*(?P<value>{NUMBER})(?=(?:[ $,]|\\\))* or )")
# An equation that is then solved: "2x = 6, or x = ".
_STEP = re.compile(r"(?:[-+^/*}]|\d[a-z])[^=$,]*=[^=]* or [ $]*(?:\\\( ?)?\\?[A-Za-z]+ ?= ?$")
_LOOSE_AFTER = re.compile(  # a value by itself, or after "maybe"
    rf"(?P<value>{_RIVAL}|\b(?:more|less|fewer|greater|higher|lower))(?={_NOUN} ?(?:\\\)|[$);\n]|[.,](?!\d)|$))"
    rf"|{MAYBE} (?P<doubted>{NUMBER})"
)
_BARE_NUMBER = re.compile(rf"[ :$*]*(?:\\[($] ?)?({_RIVAL})(?: ?\\\))?{_NOUN}[ $*]*(?=\.(?!\d)|\n|$|, not)")
_JUST_SAID = re.compile(rf"(?<![\d.])({_RIVAL}), ?$")
_OPTION_OR_WORD = re.compile(r"\\text\w*\{[ (]*[A-Za-z]|(?:\\math\w+\{)?\(?[A-E]\b(?! ?=)")  # \text{odd}, (C)
_NAMED = re.compile(r"\w ?=")  # x = 3
_PERCENT = re.compile(r"[ $\\)]{0,4}(?:%|percent)")
# Fewer words than THEREFORE and BUT: "not 12 overall" and "not 12 however close" stay in their clause.
_NEXT_CLAUSE = re.compile(  # "not 12, nor 9" and "not 12, since 3 is odd" are each one clause
    rf"(?:[.,;:!?]\s|—)(?! ?(?:n?or\b|{BECAUSE}))|[\n。]|\b(?:but|so|therefore|thus|hence)\b"
)
_NEXT_PROBLEM = re.compile(r"\n[* ]{0,4}(?:Problem|Question|Q)\*{0,2}:")
_SOLUTION = re.compile(r"\n[* ]{0,4}(?:Solution|Answer|A)\*{0,2}:")
_QUOTED_LIST = re.compile(r"""\s*\[\s*["']""")


def grade_math(
    response: str, gold: Any, problem: str = "", *, require_box: bool = True, rounded_golds: bool = False
) -> Verdict:
    r"""Read the answer in a response, and compare it with the gold by value.

    Args:
        response: What the model wrote. Its reasoning is not read.
        gold: The right answer, a worked solution that ends in a box or `#### 18`, or a list of accepted answers.
        problem: The problem's text. Without it, a copy of the problem can be right.
        require_box: If false, a stated or concluded answer counts too.
        rounded_golds: If true, 1.63 is right for the gold 1.6.

    >>> grade_math(r"So it is \boxed{0.5}.", ["1/3", "1/2"])
    Verdict(correct=True, answer='0.5', reason='correct: the same value')
    >>> grade_math("The answer is 1.63.", "#### 1.6", require_box=False, rounded_golds=True).correct
    True
    """
    if not (text := after_thinking(response)):
        return Verdict(Outcome.EMPTY, "no text outside <think>")
    golds = [bare_gold(text_in(each)) for each in listed_golds(gold)] or [""]
    return read_math(text, golds, as_text(problem), require_box=require_box, rounded_golds=rounded_golds)


def listed_golds(cell: Any) -> list[Any]:
    """The accepted answers in a cell, such as `["15625"]`. Without quotes, `[1, 2]` is an interval."""
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    if isinstance(cell, str) and "ground_truth" in cell[:200]:
        cell = literal_in(cell.strip())
    elif isinstance(cell, str) and _QUOTED_LIST.match(cell):
        listed = literal_in(cell.strip())
        if isinstance(listed, list) and all(isinstance(each, str) for each in listed):
            cell = listed
    if isinstance(cell, dict):
        cell = cell.get("ground_truth")
    return list(cell) if isinstance(cell, list | tuple) else [cell]


def boxed_gold(text: str) -> str | None:
    """The last box of a worked solution, with those that form a list with it."""
    boxes = boxes_in(text) if "box" in text else []
    if not boxes:
        return None
    *_, last = boxed_candidates(text, boxes, Demands(""))
    return last.value or boxes[-1].content


def bare_gold(text: str) -> str:
    """The gold answer, without the working that stands before a box or before GSM8K's `####`."""
    return boxed_gold(text) or text.rpartition("####")[2].strip()


def _has_unit(found: re.Match[str]) -> bool:
    """Whether a number has a unit, and so is no rival: "1.5 hours" may restate a box of 90."""
    noun = found.groupdict().get("noun")
    return noun in UNITS or noun in SCALES or noun in MEANINGFUL


def _restates(text: str, number: str, box: Candidate[str]) -> bool:
    """Whether a number is the box's value again, as 0.25 is for 25% and 0.33 for 1/3."""
    if box.value is None:
        return False
    value = f"{box.value}%" if _PERCENT.match(text, box.end) else box.value
    return compare(value + OR + number, value, "").correct


def _forms_no_list(text: str, number: str, box: Candidate[str]) -> bool:
    """Whether "number, box" gives one answer: the box is displayed, holds an option or a word, or repeats it."""
    value = box.value or ""
    # A displayed box that names its unknown may still be a second value of it.
    is_displayed = text[: box.start].rstrip().endswith(("\\[", "$$")) and not _NAMED.match(value)
    is_option_or_word = bool(_OPTION_OR_WORD.match(value))
    return is_displayed or is_option_or_word or _restates(text, number, box)


def _beside(text: str, box: Candidate[str]) -> Iterator[Candidate[str]]:
    """The nearest number on each side, which may be the other half of a hedge."""
    before = _LOOSE_BEFORE.search(text, max(0, box.start - 40), box.start)
    if before and _STEP.search(text, max(0, box.start - 40), box.start):
        before = None
    after = _LOOSE_AFTER.search(text, box.end, box.end + stance.MAX_BEFORE)
    for found in (before, after):
        if found and not _has_unit(found):
            group = "value" if found["value"] else "doubted"
            if not _restates(text, found[group], box):
                yield Candidate(found[group], *found.span(group), Firmness.LOOSE)


def _afterthoughts(text: str, box: Candidate[str]) -> Iterator[Candidate[str]]:
    """Numbers that are stated as the answer soon after the last box. One that restates the box stands for it."""
    after = lowered(text[box.end : box.end + stance.MAX_AFTER])
    if not any(map(str.isdigit, after)):
        return
    for cue in [*cues.cues_in(after, cues.ANSWER), *cues.cues_in(after, cues.CORRECTION)][-4:]:
        found = _BARE_NUMBER.match(text, box.end + cue.end)
        if found and not _has_unit(found):
            restates = found[1] in re.findall(NUMBER, box.value or "") or _restates(text, found[1], box)
            yield Candidate(box.value if restates else found[1], box.end + cue.start, found.end(), cue.firmness)


def _boxed_answer(text: str, boxes: list[Box], demands: Demands) -> tuple[str | None, bool]:
    """What the boxes commit to, and whether the words round the last one qualify it."""
    near = text[max(0, boxes[0].start - stance.MAX_BEFORE) : boxes[-1].end + 2 * stance.MAX_AFTER]
    if (tidy := without_layout(near)) != near and (tidy_boxes := boxes_in(tidy)):
        text, boxes = tidy, tidy_boxes
    boxed = list(boxed_candidates(text, boxes, demands))
    last = boxed[-1]
    before = stance.sentence_before(text, last.start)
    said = _JUST_SAID.search(before)
    if said and _forms_no_list(text, said[1], last):
        before = before[: said.start()]
    if name := _NAMED.match(last.value or ""):  # \boxed{x = 3} is x = \boxed{3}
        before += name[0]
    has_qualifier = is_qualified(before, stance.words_after(text, last.end), demands)
    if has_qualifier:
        boxed[-1] = replace(last, value=None)
    claim = commit(text, [*boxed, *_beside(text, last), *_afterthoughts(text, last)])
    is_boxed = claim and any(box.value in claim.values for box in boxed)
    answer = as_one_text(claim) if is_boxed else None
    return answer, has_qualifier


def unboxed_answer(text: str, problem: str, *, cut_off: bool = False, only_stated: bool = False) -> str | None:
    from custom_metrics.readers.unboxed import unboxed_claim  # most runs never need its patterns

    if len(problem) > 20:  # a repeated problem states nothing
        text = text.replace(problem.strip(), "")
    claim = unboxed_claim(text, problem, cut_off=cut_off)
    if claim and only_stated and claim.firmness < Firmness.STATED:
        return None
    return as_one_text(claim)


def _own_part(text: str, problem: str) -> str:
    """A base model may go on to invent the next problem, and to solve it."""
    first_box = text.find("\\boxed")
    if first_box < 0:
        return text
    heading = _NEXT_PROBLEM.search(text, first_box)
    if not heading or not _SOLUTION.search(text, heading.end()):
        return text
    is_restated = problem and problem.strip()[:40] in text[heading.end() : heading.end() + 80]
    own = text[: heading.start()]
    return own if boxes_in(own) and not is_restated else text


def _answer_in_place_of(box: Box, text: str, problem: str, *, has_qualifier: bool, cut_off: bool) -> str | None:
    """What a response gives after a box that does not count.

    After a qualified box, or one whose clause names the answer, only a statement counts: other numbers may be rivals.
    Otherwise the rest of its clause is skipped, and a conclusion counts too.
    """
    after = text[box.end :][-stance.MAX_ENDING :]  # which bounds the search below
    next_clause = _NEXT_CLAUSE.search(after)
    end = next_clause.start() if next_clause else len(after)
    own_clause, rest = after[:end], after[end:]
    if has_qualifier or cues.ANSWER.search(lowered(own_clause)):
        return unboxed_answer(after, problem, cut_off=cut_off, only_stated=True)
    return unboxed_answer(rest, problem, cut_off=cut_off)


def _answer(text: str, problem: str, *, require_box: bool, cut_off: bool = False) -> tuple[str | None, str]:
    """What a response commits to and, if nothing, why."""
    text = _own_part(with_usual_boxes(text), problem)
    if boxes := boxes_in(text):
        answer, has_qualifier = _boxed_answer(text, boxes, Demands(problem))
        if answer is None and not require_box:
            answer = _answer_in_place_of(boxes[-1], text, problem, has_qualifier=has_qualifier, cut_off=cut_off)
        return answer, "it denies, qualifies or takes back its box"
    if require_box or ends_inside_a_box(text):
        return None, "no complete box"
    return unboxed_answer(text, problem, cut_off=cut_off), "no box, statement or conclusion"


def _merit(verdict: Verdict) -> tuple[bool, bool]:
    return verdict.correct, verdict.outcome is not Outcome.UNREADABLE_GOLD


def read_math(
    text: str,
    golds: Sequence[str],
    problem: str,
    *,
    require_box: bool,
    cut_off: bool = False,
    rounded_golds: bool = False,
) -> Verdict:
    """The verdict on a maths response, for which any one of `golds` is right."""
    if "box" in problem:  # a box in a repeated problem is not the model's
        text = text.replace(problem, "")
    answer, why = _answer(text, problem, require_box=require_box, cut_off=cut_off)
    if answer is None:
        return Verdict(Outcome.MISSING, why)
    verdicts = [compare(answer, gold, problem, rounded_golds=rounded_golds) for gold in golds]
    best = verdicts[0] if len(verdicts) == 1 else max(verdicts, key=_merit)
    return Verdict(best.outcome, best.why, answer)
