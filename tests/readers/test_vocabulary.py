"""Walks through every word list: each word must decide a reading that another word would not."""

from importlib import import_module
from pkgutil import iter_modules

import pytest

from custom_metrics import english, grade_math, parse_letter, readers
from custom_metrics.english import WordList
from custom_metrics.readers import choices, conclusion, cues, letter_statements, results, unboxed


def letter(text):
    return parse_letter(text, ["iron", "neon", "tin", "zinc"])


def number(text):
    return grade_math(text, "7", require_box=False).answer


def is_seven(text):
    return grade_math(text, "7", "Add 3 and 4.", require_box=False).correct


# A word list, a reader, a response with a gap for the word, and what is then read.
FRAMES = [
    (english.MAYBE, letter, "Final Answer: B, %s C.", None),
    (english.PROBABLY, letter, "The answer is %s B", "B"),
    (english.MIGHT, letter, "Final Answer: B. It %s also be C.", None),
    (english.IF, letter, "The answer is B. Then %s rusts, the answer is A.", "B"),
    (english.HEARSAY, letter, "The answer is B. Here %s the answer is A.", "B"),
    (english.ANOTHER, letter, "The answer is B. The %s answer is A.", "B"),
    (english.GIVING_UP, letter, "Option B glows. Still, %s to say.", None),
    (english.NOT, number, r"It %s \boxed{7}.", None),
    (english.OTHER_THAN, number, r"It is \boxed{7} %s \boxed{8}.", "7"),
    (english.DISBELIEF, number, r"%s the answer is \boxed{7}.", None),
    (english.WRONG, number, r"\boxed{7} is %s.", None),
    (english.SLIP, number, r"\boxed{7} was a silly %s.", None),
    (english.RULED_OUT, letter, "Here %s option B.", None),
    (english.WAIT, letter, "Final Answer: A. %s, it's B.", "B"),
    (english.RETHINKING, letter, "Final Answer: A. Then %s. The answer is B.", "B"),
    (english.CHECKING, letter, "The answer is B. Let me %s the", None),
    (english.RETRACTING, number, r"\boxed{7}. %s.", None),
    (english.STANDING_BY, number, r"\boxed{7}. Wait, I made a mistake, but it %s.", "7"),
    (english.THEREFORE, letter, "Final Answer: A. %s the answer is B.", "B"),
    (english.BUT, letter, "The answer is A. Maybe it rusts, %s the answer is B.", "B"),
    (english.BECAUSE, number, r"It is not \boxed{8}, %s the total is 7.", None),
    (cues.IS, letter, "The answer %s B and that is that", "B"),
    (cues.ANSWER_ABROAD, letter, "Ja %s: B und so", "B"),
    (choices.FILLER, letter, "Answer: %s B and that is that", "B"),
    (letter_statements.BEST, letter, "The %s option is B and that is that", "B"),
    (letter_statements.OPTION, letter, "The best %s is B and that is that", "B"),
    (letter_statements.CHOOSING, letter, "I %s B and that is that", "B"),
    (letter_statements.HEADING, letter, "Well, %s: B and that is that", "B"),
    (results.POINTING, number, "We add 3 and 4.\nWith 3 more the total %s 7.", "7"),
    (results.BEFORE_RESULT, number, "We add 3 and 4.\nThe total is %s 7.", "7"),
    (results.SUBORDINATING, number, "So the total is 7, %s the part is 3.", "7"),
    (results.BOUNDING, number, "So she has %s 7.", None),
    (results.COMPARING, number, "So it is 7 %s part.", None),
    (results.OPERATING, is_seven, "So the total is 7 %s 3.", False),
    (conclusion.PLANNING, number, "So the side is 7. Then %s square it.", None),
    (unboxed.ASSESSING, number, "The answer is %s.", None),
]


@pytest.mark.parametrize(("words", "read", "frame", "expected"), FRAMES, ids=[frame for _, _, frame, _ in FRAMES])
def test_every_word_decides(words, read, frame, expected):
    assert [word for word in words.phrases if read(frame % word) != expected] == []
    assert read(frame % "blue") != expected


def test_the_whole_vocabulary_is_walked_through():
    modules = [
        english,
        *(import_module(found.name) for found in iter_modules(readers.__path__, f"{readers.__name__}.")),
    ]
    lists = [
        each
        for module in modules
        for name, each in vars(module).items()
        if isinstance(each, WordList) and name[0] != "_"
    ]
    assert {id(each) for each in lists} <= {id(words) for words, *_ in FRAMES}
