"""Small helpers for untrusted text."""

import ast
import json
import re
from typing import Any, NamedTuple

_BOLD = re.compile(r"\*\*(?:(?<![\w)]..)|(?![\w(-]))")  # but not the power in 2**8


def as_text(response: object) -> str:
    """Whatever a back end or a trainer gave, as a string. Of typed parts, only the text counts."""
    if isinstance(response, str):
        return response
    if isinstance(response, dict):
        is_text = response.get("type", "text") in ("text", "output_text")
        return as_text(response.get("text")) if is_text else ""
    if isinstance(response, list | tuple):
        return "".join(map(as_text, response))
    if isinstance(response, bytes):
        return response.decode(errors="replace")
    return "" if response is None else str(response)


def encodable(text: str) -> str:
    """Replace lone surrogates, which make lm-eval write an empty samples log."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode(errors="replace").decode()
    return text  # not a copy, which would double a run's memory


class Typed(float):
    """A JSON number that remembers how it was typed, so that a gold `1.10` stays `1.10`."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


parse_json = json.JSONDecoder(parse_float=Typed, strict=False).decode


def text_in(cell: Any) -> str:
    """A cell as it was typed. None and NaN are empty."""
    return "" if cell is None or cell != cell else encodable(str(cell)).strip()


def literal_in(text: str) -> Any:
    """JSON or a Python literal; None if it is neither."""
    for parse in (parse_json, ast.literal_eval):
        try:
            return parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def ascii_lower(text: str) -> str:
    """For finding English words quickly: every character keeps its position."""
    return text.encode("ascii", "replace").lower().decode()


def shorten(text: str, limit: int) -> str:
    """Keep the start and the end, where questions and answers stand."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n[… {len(text) - limit:,} characters …]\n{text[-limit // 2 :]}"


def without_layout(text: str) -> str:
    """Without bold type, carriage returns and needless spaces, none of which may change a verdict."""
    if "**" in text:
        text = _BOLD.sub("", text)
    text = text.replace("\r", "")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace(" \n", "\n")


def lowered(text: str) -> str:
    """Lower case, with every character in its old position."""
    return text.replace("İ", "i").lower()


class Span(NamedTuple):
    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]


def pieces(text: str, divider: re.Pattern[str], start: int = 0, end: int | None = None) -> list[Span]:
    """Like `divider.split`, but it keeps the positions, trims each piece and drops the blank ones."""
    end = len(text) if end is None else min(end, len(text))
    found = []
    for stop, resume in [*(mark.span() for mark in divider.finditer(text, start, end)), (end, end)]:
        piece = text[start:stop]
        if trimmed := piece.strip():
            first = start + len(piece) - len(piece.lstrip())
            found.append(Span(first, first + len(trimmed)))
        start = resume
    return found


def one_line(text: object, limit: int = 400) -> str:
    """The text as one line without escape codes, which a terminal would obey."""
    return "".join(char if char.isprintable() else " " for char in shorten(str(text), limit))
