"""The responses in one row of a plain table, with what the row says of them."""

import re
from typing import Any

from custom_metrics.cells import is_chat, last_message, literal_in, text_in
from custom_metrics.data.columns import DETAILS, Row
from custom_metrics.scoring.responses import LENGTH, STOP, Response, from_message, plain

_YES_OR_NO = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


def _share(cell: Any) -> float | None:
    """A number from 0 to 1, or a yes or no, however a spreadsheet has saved it."""
    text = text_in(cell).lower().replace(",", ".")
    return float(text) if re.fullmatch(r"0(?:\.\d+)?|1(?:\.0+)?", text) else _YES_OR_NO.get(text)


def saved_score(row: Row) -> float | None:
    saved = (value for name, value in row.items() if name.lower() in ("correct", "is_correct", "score", "reward"))
    return _share(next(saved, ""))


def written_list(cell: Any) -> list[Any] | None:
    """The list that pandas has written into a CSV cell as text."""
    if not isinstance(cell, str) or not cell.startswith("["):
        return None
    found = literal_in(cell)
    return found if isinstance(found, list) else None


def are_written_lists(cells: list[Any]) -> bool:
    """Whether a column of responses holds lists of rollouts or messages. ['a1', 'b2'] is one response's nodes."""
    lists = [written_list(cell) for cell in cells if cell]
    if None in lists:
        return False
    items = [item for found in lists for item in found or []]
    return any(isinstance(item, dict) or re.search(r"[\s\\]", str(item)) for item in items)


def _finish_reason(row: Row) -> str | None:
    if reason := text_in(row.get("finish_reason")):
        return reason
    is_truncated = _share(row.get("is_truncated"))
    if is_truncated is None:
        return None
    return LENGTH if is_truncated else STOP


def _tokens(row: Row) -> int | None:
    usage = row.get("token_usage")
    if isinstance(usage, str):  # in a CSV
        usage = literal_in(usage)
    tokens = usage.get("output_tokens") if isinstance(usage, dict) else row.get("completion_tokens")
    found = re.fullmatch(r"(\d{1,15})(?:\.0)?", text_in(tokens))
    return int(found[1]) if found else None


def _response(cell: Any, row: Row) -> Response:
    if isinstance(cell, str) and DETAILS.isdisjoint(row):
        return plain(cell)
    message = last_message(cell, "assistant") if is_chat(cell) else cell
    if not isinstance(message, dict) or not {"role", "content"} & message.keys():
        message = {"content": cell}
    return from_message(message, message.get("finish_reason") or _finish_reason(row), _tokens(row))


def _details_of(draw: int, draws: int, row: Row) -> Row:
    """Beside a list of responses, a column of details must be a list too."""
    details = {}
    for name in DETAILS & row.keys():
        cell = written_list(row[name]) or row[name]
        if isinstance(cell, list) and len(cell) == draws:
            details[name] = cell[draw]
        elif draws == 1:
            details[name] = row[name]
    return details


def responses_in(cell: Any, row: Row) -> list[Response]:
    """A list is several draws, unless it is one chat or one message's typed parts."""
    is_one = not isinstance(cell, list) or is_chat(cell) or all(isinstance(p, dict) and "type" in p for p in cell)
    if is_one:
        return [_response(cell, row)]
    return [_response(each, _details_of(draw, len(cell), row)) for draw, each in enumerate(cell)]
