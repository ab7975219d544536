"""Recognise a multiple-choice option, or several, at one place in a response."""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import NamedTuple

from custom_metrics.english import MAYBE, PROBABLY, THEREFORE, WordList
from custom_metrics.maths.words import NUMBERS, UNITS
from custom_metrics.text import without_layout

MAX_OPTION = 2_000  # characters of an option's text that are compared
MAX_VALUES = 2  # numbers in one response that are compared with the options by value
MAX_VALUE = 100  # characters of each

# Each pattern comes with a cheap test, since most texts need few of them.
_MARKUP = (
    ("\\", re.compile(r"\\(?:text\w*|math[a-z]{2}|mbox|displaystyle|left|right|q?quad|[,;! ()\[\]])"), ""),
    ("<", re.compile(r"<(?:/?(?:b|i|em|strong|s)|/(?:final_)?answer|\|\w{1,20}\|)>"), ""),
    ("", re.compile(r"[*`$~]"), ""),
    ("_", re.compile(r"(?<!\w)_{1,3}|_{1,3}(?!\w)"), ""),
    ("–", re.compile(r"–(?=\.?\d)"), "-"),
)
_WIDE = str.maketrans("【】“”‘’。\xa0−", "()\"\"''. -") | {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
# What may stand between "the answer is" and the letter.
FILLER = WordList(
    "option, choice, letter, the option, the choice, the letter, answer, statement, clearly, definitely, then, "
    "indeed, actually, still, simply, just, either, both, it is, it's"
)
_LEAD = re.compile(
    rf"(?:[\s:=\"'{{}}<>#–—]|\[(?=\[)|-(?=\s)|\\boxed|(?i:{FILLER | MAYBE | PROBABLY | THEREFORE}),?){{0,16}}"
)
_LETTER = re.compile(
    r"[(\[]\s?([A-Za-z])\s?(?:\)|\]\]?|(?=,| or | and |[.:] ))"
    r"|([A-Za-z])(?![-.^']?\w| ?[=<]| > | ?\\(?!boxed)[a-z])\)?"
)
_AFTER_LABEL = re.compile(r"[.:,]?[ }]*(?:[-–—] |\()?")
# After "A" and "I", these show a letter; any other word shows the article or the pronoun.
_AFTER_LETTER = re.compile(
    r" *(?:[^\w ]|$|(?:is|or|and|because|since|as|for|with|which|but|given|due|based|here|seems|fits)\b)"
)
_JOINT = re.compile(r"[ \"'}]*(?:,? ?\(?(?:and/or|or|and)\b|[,;/&+|]|\. Or\b)| ?(?=\([A-Z]\)|[A-Z][.)] )")
_NEW_CLAUSE = re.compile(r"\)? (?:is|was|has|does|would|can|cannot|fails|being|isn't|doesn't)\b")
_PLURAL_CLAUSE = re.compile(r"\)? (?:are|were|have|do|would|can|cannot|fail|aren't|don't)\b")
_ARTICLES = frozenset(["a", "an", "the"])
_NEXT_ITEM = re.compile(r"\.? ?\n ?(?:- |\d\. )?")
_NUMBER = re.compile(r"[-\d\\.](?:[^\n{}.]|\.\d|\{[^\n{}]*(?:\{[^\n{}]*\})?\}){0,40}")
_UNIT = re.compile(r"(?<=[\d)}])(?:\s|\\[, ])+(([A-Za-z]+)[A-Za-z\d/^ -]*)\.?$")
_TEXT_END = re.compile(r"\}|[ \"'})]*(?:$|\n|[.,;!](?!\d)|\(|(?:because|since|as|or|and|which)\b)")


def without_markup(text: str) -> str:
    """Drop Markdown and LaTeX markup, and squeeze spaces."""
    text = (text if text.isascii() else text.translate(_WIDE)).replace("\t", " ")
    for sign, pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text) if sign in text else text
    return re.sub("\n\n\n+", "\n\n", without_layout(text))


def _words(text: str) -> str:
    """The text's words, without articles and punctuation, and with small numbers in digits."""
    words = re.findall(r"[-+]?\d+(?:[.,/]\d+)*|[^\W\d]+|[%^=<>]", text.lower())
    return (
        "".join(f" {NUMBERS.get(word, word) if word != 'one' else word}" for word in words if word not in _ARTICLES)
        + " "
    )


def _with_unit_set_apart(text: str) -> str:
    """Among options, the s of "3 s" is a unit and no variable."""
    found = _UNIT.search(text)
    return rf"{text[: found.start()]} \text{{ {found[1]}}}" if found and found[2] in UNITS else text


class Pick(NamedTuple):
    letter: str | None  # None: several options, none, or a letter that is no option
    end: int = 0


class Choices:
    def __init__(self, choices: Sequence[str]) -> None:
        self.letters = tuple(ascii_uppercase[: len(choices)])
        self._choices = choices
        self._texts: dict[str, str] = {}
        self._tries = 0

    def text_end(self, letter: str, text: str, start: int) -> int | None:
        """Where this option's text ends, if it stands at `start`."""
        if letter not in self.letters:
            return None
        if letter not in self._texts:
            choice = without_markup(str(self._choices[self.letters.index(letter)])[:MAX_OPTION])
            self._texts[letter] = "".join(choice.split()).replace("{", "").replace("}", "").rstrip(".").lower()
        wanted, at = self._texts[letter], start
        for char in wanted:
            give_up = at + 8
            while text[at : at + 1] in (" ", "{", "}") and at < give_up:
                at += 1
            if text[at : at + 1].lower() != char:
                return None
            at += 1
        goes_on = text[at : at + 1].isalnum() or re.match(r"[.,/]\d", text[at : at + 2])
        return at if wanted and not goes_on else None

    def has_word(self, letter: str, word: str) -> bool:
        return word in str(self._choices[self.letters.index(letter)])[:MAX_OPTION].lower()

    def resembles(self, letter: str, line: str) -> bool:
        """Whether a line holds at least half of this option's words."""
        choice = str(self._choices[self.letters.index(letter)]) if letter in self.letters else ""
        own, said = (
            set(re.findall(r"\w+", without_markup(text[:MAX_OPTION]).lower())) - {"a", "the"} for text in (choice, line)
        )
        return 2 * len(own & said) >= len(own)

    def _by_text(self, text: str, start: int) -> Pick | None:
        ends = {letter: self.text_end(letter, text, start) for letter in self.letters}
        found = {letter: end for letter, end in ends.items() if end and _TEXT_END.match(text, end)}
        if not found:
            return None
        longest = [letter for letter, end in found.items() if end == max(found.values())]
        return Pick(longest[0] if len(longest) == 1 else None, found[longest[0]])

    def _by_value(self, text: str, start: int) -> Pick | None:
        found = _NUMBER.match(text, start)
        if not found or not _TEXT_END.match(text, found.end()):
            return None
        letter = self.with_value(found[0])
        return Pick(letter, found.end()) if letter else None

    def with_value(self, said: str) -> str | None:
        """The one option that is spelled so in the same case or, failing that, equals it as a maths answer would."""
        texts = dict(zip(self.letters, map(str, self._choices), strict=False))
        alike = [letter for letter, text in texts.items() if text.split() == said.split()]
        if not alike and self._tries < MAX_VALUES and len(said) < MAX_VALUE:
            from custom_metrics.maths.votes import equals_among  # most responses need no parser

            self._tries += 1
            short = {letter: _with_unit_set_apart(text) for letter, text in texts.items() if len(text) < MAX_VALUE}
            alike = equals_among(_with_unit_set_apart(said), short)
        return alike[0] if len(alike) == 1 else None

    def spoken_in(self, sentence: str) -> set[str]:
        """The options whose whole text stands in a sentence, other than inside a longer option's."""
        said = _words(sentence)
        own = {
            letter: _words(without_markup(str(text)[:MAX_OPTION]))
            for letter, text in zip(self.letters, self._choices, strict=False)
        }
        found = set()
        for text in sorted(own.values(), key=len, reverse=True):
            if text.strip() and text in said:
                found |= {other for other in own if own[other] == text}
                said = said.replace(text, " ")
        return found

    def _one(self, text: str, start: int, by_text: bool) -> Pick | None:
        lead = _LEAD.match(text, start)
        at = lead.end() if lead else start
        if text[at + 1 : at + 2] == "." and (end := self.text_end(text[at], text, at + 2)):
            return Pick(text[at], end)  # a label with its own text, even with no space between
        found = _LETTER.match(text, at)
        if found and text[found.end() : found.end() + 3] in ("", ".") and (found[1] or found[2]) in self.letters:
            return Pick(found[1] or found[2], found.end())  # the usual ending, which needs no option's text
        worded = self._by_text(text, start) if by_text else None
        if by_text and not worded and at > start:
            worded = self._by_text(text, at)
        if by_text and not worded and not found and text[start - 1 : start] not in ("", "\n"):
            worded = self._by_value(text, at)
        if not found:
            return worded
        if worded and (worded.end > found.end() + 1 or found[0].islower()):  # "E. coli", or the g of "2g, g"
            return worded
        letter, end = found[1] or found[2], found.end()
        label = _AFTER_LABEL.match(text, end)
        own_text = self.text_end(letter.upper(), text, label.end() if label else end)
        may_be_word = found[0] == letter and (letter in "AI" or letter.islower())
        if may_be_word and not own_text and not _AFTER_LETTER.match(text, end):
            return worded
        if letter.upper() not in self.letters:
            return worded or Pick(None, end)
        return Pick(letter.upper(), own_text or end)

    def pick(self, text: str, start: int = 0, *, by_text: bool = True) -> Pick | None:
        """The option named at `start`, by its letter or its text."""
        first = self._one(text, start, by_text)
        joint = _JOINT.match(text, first.end) if first else None
        if first and not joint and "\n" in text[start : start + 4] and (item := _NEXT_ITEM.match(text, first.end)):
            below = self.alone(text[item.end() : item.end() + MAX_OPTION].partition("\n")[0])
            return Pick(None, item.end()) if below and below.letter not in (None, first.letter) else first
        if not first or not joint:
            return first
        is_or = "or" in joint[0].lower()
        second = self._one(text, joint.end(), by_text and is_or)
        if not second or second.letter in (None, first.letter):
            return first
        if not is_or and _NEW_CLAUSE.match(text, second.end):
            return first  # "B, and C is wrong"
        end = self._end_of_list(text, second.end)
        if ";" in joint[0] and _PLURAL_CLAUSE.match(text, end):
            return first  # "B; C and D are metals"
        return Pick(None, end)

    def _end_of_list(self, text: str, end: int) -> int:
        """Where a list of letters ends, so that the last of "A, B, C" is no answer of its own."""
        for _ in self.letters:
            joint = _JOINT.match(text, end)
            if not joint or not (following := self._one(text, joint.end(), by_text=False)):
                break
            end = following.end
        return end

    def alone(self, text: str) -> Pick | None:
        """The option that is all of `text`."""
        pick = self.pick(text)
        return pick if pick and not text[pick.end :].strip(" .!)}>\"'") else None
