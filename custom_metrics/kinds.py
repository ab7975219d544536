"""The kinds of task that a YAML can name under `kind:`."""

from typing import Literal, NamedTuple

Reader = Literal["math", "letters", "nodes"]


class Kind(NamedTuple):
    reader: Reader
    metrics: tuple[str, ...]  # besides reward, answered and response_chars


_LETTERS = ("refused", "accuracy_answered")
KINDS = {
    "math": Kind("math", ()),
    "letters": Kind("letters", _LETTERS),
    "simple_bench": Kind("letters", ("exact_match_reward", "official", *_LETTERS)),
    "wmdp": Kind("letters", ("accuracy", *_LETTERS)),
    "nodes": Kind("nodes", ("exact", "f1", "official")),
    "synthetic": Kind("nodes", ("exact", "f1", "official")),
}
