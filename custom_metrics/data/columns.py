"""The column names that we know, the most telling first."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from custom_metrics.messages import UsageError

Row = dict[str, Any]
Placed = tuple[str, Row]  # where the row stands, for messages, and the row

QUESTION = ("problem", "question", "prompt")
GOLD = (
    *("gold", "gold_answer", "verification_info", "answer_nodes", "ground_truth", "correct_answer"),
    *("answer", "target", "reference", "label", "gts", "solution"),
)
CHOICES = ("choices", "options")
RESPONSE = ("response", "model_response", "completion", "output", "model_output", "generation", "prediction")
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
