"""The column names that we know, the most telling first."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

Row = dict[str, Any]

QUESTION = ("problem", "question", "prompt")
GOLD = (
    *("gold", "gold_answer", "verification_info", "answer_nodes", "ground_truth", "correct_answer"),
    *("answer", "target", "reference", "label", "solution"),
)
CHOICES = ("choices", "options")
RESPONSE = ("response", "model_response", "completion", "output", "model_output", "generation", "prediction")
KNOWN = frozenset([*QUESTION, *GOLD, *CHOICES, *RESPONSE, "problem_type", "subject", "level", "question_id"])


@lru_cache(maxsize=1024)  # asked for every column of every row
def plain_name(name: str) -> str:
    """`Gold Answer` and `goldAnswer` are `gold_answer`. Names that we do not know stay."""
    if name in KNOWN:
        return name
    plain = re.sub(r"[\s-]+|(?<=[a-z])(?=[A-Z])", "_", name.strip()).lower()
    return plain if plain in KNOWN else name.strip()


def first_of(names: Iterable[str], row: Row) -> str | None:
    return next((name for name in names if name in row), None)
