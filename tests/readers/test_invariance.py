"""What must change no verdict: bold type, line ends, spacing, a harmless sentence, and the order of the options."""

import random
import re

import pytest
import test_letters
import test_math
import test_nodes
import test_unboxed

from custom_metrics import grade_math, parse_letter, parse_nodes


def bold(text):
    """The last line, or its last sentence."""
    return re.sub(r"(?:(?<=[a-z]\. )|^)((?:(?![a-z]\. )[^\n*<`])+)\Z", r"**\1**", text, count=1, flags=re.M)


CHANGES = {
    "bold": bold,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "spaces at line ends": lambda text: text.replace("\n", "  \n") + " \n",
    "double spaces": lambda text: re.sub(r"(?<![\d\\]) | (?!\d)(?<!\\ )", "  ", text),
    "a harmless sentence": lambda text: f"That is a good question.\n\n{text}" if "think>" not in text else text,
    "the same on one line": lambda text: f"Let me see. {text}" if "think>" not in text else text,
}
every_change = pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)


@every_change
def test_a_change_changes_the_text(change):
    text = "It glows.\nSo the answer is B."
    assert change(text) != text


@every_change
def test_boxes(change):
    for response, gold, correct in test_math.BOXES:
        assert grade_math(change(response), gold).correct is correct, change(response)


@every_change
def test_answers_without_a_box(change):
    for problem, response, gold in test_unboxed.ANSWERED:
        assert grade_math(change(response), gold, problem, require_box=False), change(response)
    for problem, response in test_unboxed.UNANSWERED:
        assert not test_unboxed.numbers_credited(problem, change(response)), change(response)


@every_change
def test_a_letter(change):
    cases = [(test_letters.CHOICES, text, letter) for letter, texts in test_letters.CASES.items() for text in texts]
    cases += test_letters.ASIDES
    changed = [change(text) for choices, text, letter in cases if parse_letter(change(text), choices) != letter]
    assert not changed, changed


@every_change
def test_a_list_of_nodes(change):
    for response in test_nodes.TWO_NODES:
        assert parse_nodes(change(response)) == {"a1", "b2"}, change(response)
    for response in filter(None, test_nodes.NO_ANSWER):
        assert parse_nodes(change(response)) is None, change(response)


# {0} is the chosen option's letter and {1} its text; {2} and {3} are another's.
CHOSEN = [
    "{0}", "({0})", "{0}. {1}", "{1}", "Final Answer: {0}", "The answer is {1}.", "{0} is the correct answer.",
    "The answer is {2}. Wait, no. It's {0}.", "Not ({2}). That leaves ({0}).", "Answer: {0}\n\nOption {2} is wrong.",
    "{0}. {1}\n\nThe others are wrong:\n{2}. {3} - no.", "Therefore, they should buy {1}.", r"So \boxed{{{0}}}.",
    "Final Answer: {0}\nIf it had to fly, the answer would be {2}.", "I choose {0} because {3} is too large.",
]  # fmt: skip
UNDECIDED = ["Final Answer: {0} or {2}", "{0}. {1}\n{2}. {3}", "The answer is not {0}.", "It is {1} or {3}."]


def test_options_reordered_with_their_letters():
    rng, texts = random.Random(0), "hamsters horses goldfish parrots rabbits mice snakes ferrets newts doves".split()
    for _ in range(40):
        order = rng.sample(texts, len(texts))
        named = [each for text in texts[:2] for each in ("ABCDEFGHIJ"[order.index(text)], text)]
        for template in CHOSEN + UNDECIDED:
            response = template.format(*named)
            assert parse_letter(response, order) == (named[0] if template in CHOSEN else None), response
