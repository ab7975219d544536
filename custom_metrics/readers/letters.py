"""Read which option a response committed to: by a statement or, failing that, by a mention."""

import re
from collections.abc import Sequence

from custom_metrics.readers.boxed import boxes_in
from custom_metrics.readers.candidates import Candidate, Firmness
from custom_metrics.readers.choices import Choices, without_markup
from custom_metrics.readers.commitment import Claim, commit
from custom_metrics.readers.cues import MAX_CUES
from custom_metrics.readers.letter_mentions import by_letter, by_text, by_themselves, is_only_a_list, without_preamble
from custom_metrics.readers.letter_statements import statements
from custom_metrics.readers.reasoning import after_thinking
from custom_metrics.text import lowered, shorten

MAX_CHARS = 24_000  # read, from the start and the end
MAX_QUESTION = 1_500  # characters from the heading of a question to its options
ENDING = 200  # characters that are searched first

_NEW_QUESTION = re.compile(r"\n[ #]{0,8}(?:(?:next )?question|q|problem|human|user) ?\d{0,3} ?[:.]")
_OPTION_LIST = re.compile(r"\n[ -]{0,4}\(?A[.):] ?([^\n]*)\n\s?[ -]{0,4}\(?B[.):] ?([^\n]*)")
_LABELLED = re.compile(r"(?:\\\w+\{|[ (])*[A-Za-z](?:[).:]|[ }]*$)")


def _stated(text: str, options: Choices) -> list[Candidate[str]]:
    """The statements that matter. Most responses end on a firm one, and then nothing before it does."""
    if len(text) > ENDING:
        found = statements(text, options, len(text) - ENDING)
        claim = commit(text, found)
        if claim and claim.firmness >= (Firmness.FINAL if "final" in text.lower() else Firmness.STATED):
            return found
    return statements(text, options)


def _claim(text: str, options: Choices, *, cut_off: bool = False) -> Claim[str] | None:
    """What the text claims. Weaker kinds of candidate are looked for only while they could still count."""
    if not text.strip():
        return None
    found = _stated(text, options)
    if cut_off:
        found = [each for each in found if each.firmness >= Firmness.STATED or each.firmness is Firmness.LOOSE]
    claim = commit(text, found, cut_off=cut_off)
    if claim and claim.firmness > Firmness.ALONE:
        return claim
    text = without_preamble(text, options)
    if is_only_a_list(text, options):
        return None
    found += by_themselves(text, options, cut_off=cut_off)
    claim = commit(text, found, cut_off=cut_off)
    if claim and claim.firmness > Firmness.CLOSING:
        return claim
    if cut_off:
        return None
    found += by_letter(text, options)
    return commit(text, found) or commit(text, by_text(text, options))


def _answers(text: str, options: Choices, least: Firmness = Firmness.SUPPOSED) -> bool:
    claim = _claim(text, options)
    return claim is not None and claim.firmness >= least and bool(claim.values)


def _start_of_new_question(text: str, options: Choices, heading: int | None) -> int | None:
    """Where the model goes on to a question that it made up: under a heading, or with a list of options."""
    for listed in list(_OPTION_LIST.finditer(text))[:MAX_CUES]:
        line_above = text.rfind("\n", 0, listed.start() - 1) + 1
        is_question = text[line_above : listed.start()].rstrip().endswith("?")
        is_under_heading = heading is not None and 0 <= listed.start() - heading < MAX_QUESTION
        if is_question and text[line_above].isdigit() and _answers(text[:line_above], options, Firmness.PASSING):
            return line_above
        if options.resembles("A", listed[1]) and options.resembles("B", listed[2]):
            if is_under_heading:
                heading = None  # it only restates what was asked
        elif is_under_heading:
            return heading
        elif is_question and heading is None:
            # Without a heading this may be a review of our options, unless an answer came first.
            return line_above if _answers(text[:line_above], options) else None
    return heading if heading is not None and _answers(text[:heading], options) else None


def _own_part(text: str, options: Choices) -> str:
    """The text before any further question."""
    if "\n" not in text:
        return text
    heading = _NEW_QUESTION.search(lowered(text))
    if heading and _answers(text[: heading.start()], options, Firmness.PASSING):
        return text[: heading.start()]
    return text[: _start_of_new_question(text, options, heading.start() if heading else None)]


def _with_lettered_box(text: str, options: Choices) -> str:
    """The text with an option's letter in the place of its value in the last box."""
    boxes = boxes_in(text) if "\\boxed" in text else []
    if not boxes or _LABELLED.match(boxes[-1].content):
        return text
    start, end, content, _ = boxes[-1]
    letter = options.with_value(content)
    return rf"{text[:start]}\boxed{{({letter})}}{text[end:]}" if letter else text


def chosen_letter(text: str, choices: Sequence[str], question: str = "", *, cut_off: bool = False) -> str | None:
    options = Choices(choices)
    if len(question) > 20 or "\n" in question:  # a repeated question says nothing of the answer
        text = text.replace(question, "")
    text = without_markup(_with_lettered_box(shorten(text, MAX_CHARS), options)).strip()
    own = _own_part(text, options)
    claim = _claim(own, options, cut_off=cut_off and own == text)
    return claim.only_value if claim else None


def parse_letter(response: str, choices: Sequence[str]) -> str | None:
    """The letter of the one option that the response chose, right or not; otherwise None.

    Args:
        response: What the model wrote. Its reasoning is not read.
        choices: The options' texts, from A on.

    >>> parse_letter("Not (A). It must be neon.", ["iron", "neon"])
    'B'
    """
    return chosen_letter(after_thinking(response), choices)
