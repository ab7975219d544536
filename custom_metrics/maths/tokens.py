"""The tokens that an answer is split into.

They are tuples, which the parser compares much faster than dataclasses. `kind` keeps the word m from equalling the
letter m.
"""

import re
from typing import NamedTuple, TypeAlias


class Number(NamedTuple):
    """Without separators. Digits that repeat follow an `r`, so a sixth is `0.1r6`."""

    text: str
    kind: str = "number"


class Letter(NamedTuple):
    """A variable or a constant."""

    text: str
    kind: str = "letter"


class Word(NamedTuple):
    """In lower case, unless it is the symbol of a unit."""

    text: str
    kind: str = "word"


class InBase(NamedTuple):
    """Digits with their base as a subscript."""

    digits: str
    base: str

    @property
    def text(self) -> str:
        return f"{self.digits}_{self.base}"


Token: TypeAlias = Number | Letter | Word | InBase | str  # a string is an operator, a bracket or a command
Tokens: TypeAlias = list[Token]


def text_of(token: Token) -> str:
    return token if isinstance(token, str) else token.text


def joined(tokens: Tokens) -> str:
    return " ".join([token if isinstance(token, str) else token.text for token in tokens])


def spelling(tokens: Tokens) -> str:
    """The tokens as text, without the braces round a single token."""
    text = joined(tokens)
    return re.sub(r"\{ (\S+) \}", r"\1", text) if "{" in text else text


def words_in(tokens: Tokens) -> list[str]:
    return [token.text for token in tokens if isinstance(token, Word)]


def is_whole(token: Token) -> bool:
    return isinstance(token, Number) and token.text.isdigit()
