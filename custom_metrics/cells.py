"""What one cell of a row holds: text, a list, or chat messages."""

import ast
import json
import re
from typing import Any

from custom_metrics.text import as_text, encodable

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""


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


def _written_items(text: str, separators: str) -> list[Any]:
    if re.fullmatch(rf"\[\s*(?:(?:{_QUOTED})\s*)+\]", text):  # ['a' 'b'], as NumPy writes it
        return [literal_in(item) for item in re.findall(_QUOTED, text)]
    if not (text.startswith("[") and text.endswith("]")):  # a, b
        return text.split(next((mark for mark in separators if mark in text), None))
    literal = literal_in(text) if re.search("['\"]", text) else None
    if isinstance(literal, list):  # ["a", "b"]
        return literal
    if "," in separators:  # [a, b], or nodes with only spaces between them
        return re.split(r",|\s+(?=\w{10}\b)", text[1:-1])
    return text[1:-1].split(",")


def items_in(cell: Any, separators: str) -> list[str]:
    """A list, or a list written into one cell."""
    if isinstance(cell, dict):
        cell = cell.get("text", list(cell.values()))
    if not isinstance(cell, list | tuple | set | frozenset):
        cell = _written_items(text_in(cell), separators)
    return list(map(text_in, cell))


def is_chat(cell: Any) -> bool:
    return isinstance(cell, list) and bool(cell) and all(isinstance(each, dict) and "role" in each for each in cell)


def last_message(chat: list[dict[str, Any]], role: str) -> dict[str, Any]:
    return next((message for message in reversed(chat) if message["role"] == role), {})


def question_in(cell: Any) -> str:
    return text_in(as_text(last_message(cell, "user").get("content")) if is_chat(cell) else cell)
