"""What one cell of a row holds: text, a list, or chat messages."""

import ast
import re
from typing import Any

from custom_metrics.data.files import parse_json
from custom_metrics.text import as_text, encodable

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""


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


def items_in(cell: Any, separators: str) -> list[str]:
    """A list, or a list written into one cell."""
    if isinstance(cell, dict):
        cell = cell.get("text", list(cell.values()))
    if not isinstance(cell, list | tuple | set | frozenset):
        text = text_in(cell)
        if re.fullmatch(rf"\[\s*(?:(?:{_QUOTED})\s*)+\]", text):  # NumPy writes no commas
            cell = [literal_in(item) for item in re.findall(_QUOTED, text)]
        elif text[:1] + text[-1:] != "[]":
            cell = text.split(next((mark for mark in separators if mark in text), None))
        elif not isinstance(cell := literal_in(text) if re.search("['\"]", text) else None, list):
            cell = re.split(r",|\s+(?=\w{10}\b)" if "," in separators else ",", text[1:-1])
    return list(map(text_in, cell))


def is_chat(cell: Any) -> bool:
    return isinstance(cell, list) and bool(cell) and all(isinstance(each, dict) and "role" in each for each in cell)


def last_message(chat: list[dict[str, Any]], role: str) -> dict[str, Any]:
    return next((message for message in reversed(chat) if message["role"] == role), {})


def question_in(cell: Any) -> str:
    return text_in(as_text(last_message(cell, "user").get("content")) if is_chat(cell) else cell)
