"""A row of a data set: the column names that we know, the most telling first, and what a cell may hold."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from custom_metrics.messages import UsageError
from custom_metrics.text import as_text, literal_in, text_in

Row = dict[str, Any]
Placed = tuple[str, Row]  # where the row stands, for messages, and the row

QUESTION = ("problem", "question", "prompt")
GOLD = (
    *("gold", "gold_answer", "verification_info", "answer_nodes", "ground_truth", "correct_answer"),
    *("gt", "expected_answer", "answer", "target", "reference", "label", "gts", "solution"),
    *("gt_answer", "reference_answer", "true_answer", "golden_answer", "groundtruth", "expected", "reward_model"),
)
CHOICES = ("choices", "options")
LABELS = "final_answer_labels"  # set by us, where `choices` does not show what the gold answer refers to
RESPONSE = (
    "response",
    "model_response",
    "completion",
    "output",
    "model_output",
    "generation",
    "prediction",
    "predictions",
)
DETAILS = frozenset(["finish_reason", "is_truncated", "token_usage", "completion_tokens"])  # of a response
KNOWN = frozenset([*QUESTION, *GOLD, *CHOICES, *RESPONSE, "problem_type", "subject", "level", "question_id"])


@lru_cache(maxsize=1024)  # asked for every column of every row
def plain_name(name: str) -> str:
    """`Gold Answer` and `goldAnswer` are `gold_answer`. Names that we do not know stay."""
    plain = re.sub(r"[\s-]+|(?<=[a-z])(?=[A-Z])", "_", name.strip()).lower()
    return plain if plain in KNOWN or plain in DETAILS else name.strip()


def with_plain_names(row: Row) -> Row:
    """The row's own columns, and each again under its plain name where that is free."""
    renamed = {plain_name(str(name)): value for name, value in row.items()}
    return row | {name: value for name, value in renamed.items() if name not in row}


def refuse_twins(names: Iterable[str], place: str) -> None:
    names = list(filter(None, names))
    if len(set(map(plain_name, names))) < len(names):
        raise UsageError(f"{place} has two columns of one name: {', '.join(names)}. Rename one.")


def first_of(names: Iterable[str], row: Row) -> str | None:
    for name in names:
        if name in row:
            return name
    return None


def is_empty_list(cell: Any) -> bool:
    return text_in(cell) == "[]"


_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""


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


def _labelled(cell: Any) -> tuple[Any, Any]:
    """The labels that a cell's items carry, if any, and the items."""
    if isinstance(cell, str) and cell.startswith(("{", "[{")):  # as a CSV holds them
        cell = literal_in(re.sub(r"array\((?=\[)|(?<=\]),\s+dtype=object\)", "", cell)) or cell
    if isinstance(cell, dict) and "text" in cell:  # as ARC has them
        return cell.get("label", []), cell["text"]
    if isinstance(cell, dict):  # Parquet gives every row the keys of all
        present = {label: item for label, item in cell.items() if item is not None}
        are_short = all(len(str(label)) == 1 for label in present)
        labels = sorted(present) if are_short else list(present)  # so that the option under B is shown as B
        return labels, [present[label] for label in labels]
    if isinstance(cell, list) and all(isinstance(each, dict) and {"label", "text"} <= each.keys() for each in cell):
        return [each["label"] for each in cell], [each["text"] for each in cell]
    return [], cell


def labels_in(row: Row) -> list[str]:
    """The labels that the row's options carry, such as 1 to 4. Empty if they have none."""
    if LABELS in row:
        return list(row[LABELS])
    labels, _ = _labelled(row.get(first_of(CHOICES, row) or ""))
    return [text_in(label).upper() for label in labels]


def items_in(cell: Any, separators: str) -> list[str]:
    """A list, or a list written into one cell."""
    _, cell = _labelled(cell)
    if not isinstance(cell, list | tuple | set | frozenset):
        cell = _written_items(text_in(cell), separators)
    return list(map(text_in, cell))


def is_chat(cell: Any) -> bool:
    return isinstance(cell, list) and bool(cell) and all(isinstance(each, dict) and "role" in each for each in cell)


def last_message(chat: list[dict[str, Any]], role: str) -> dict[str, Any]:
    return next((message for message in reversed(chat) if message["role"] == role), {})


def question_in(cell: Any) -> str:
    return text_in(as_text(last_message(cell, "user").get("content")) if is_chat(cell) else cell)
