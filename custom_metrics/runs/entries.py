"""One row of a saved run, whatever file it comes from, and the rule for which rows hold the same problem."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from string import ascii_uppercase
from typing import Any, NamedTuple

from custom_metrics.data.columns import Row
from custom_metrics.data.problems import Problem
from custom_metrics.kinds import Kind
from custom_metrics.scoring.closers import NeedsCloser
from custom_metrics.scoring.responses import Response

ID_COLUMNS = ("example_id", "problem_id", "question_id", "unique_id", "doc_id", "id")  # the most telling first
# Rows that differ in one of these are of different runs. So are seeds, if they are to be pooled.
MODEL_COLUMNS = ("run_name", "model", "model_name", "model_id", "checkpoint", "ckpt", "global_step", "step", "seed")
COLUMN_OPTIONS = ("question_column", "gold_column", "gold_as")
LOGGED = "logged"  # as --kind: keep the scores that lm-eval logged


def digest(value: Any) -> bytes:
    return hashlib.sha256(repr(value).encode()).digest()[:12]


@lru_cache(maxsize=1024)  # asked for every column of every row
def _folded(name: str) -> str:
    return name.strip().lower().replace(" ", "_")


def cell_in(row: Row, *names: str) -> Any:
    """The first of these columns that holds something, in any case and with spaces for underscores."""
    cells = {_folded(name): cell for name, cell in row.items() if cell not in (None, "")}
    return next((cells[name] for name in map(_folded, names) if name in cells), None)


def _as_compared(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


class Layout(NamedTuple):
    """What the user says of a file, where its content does not."""

    kind: str | None = None
    response_column: str | None = None
    columns: Mapping[str, Any] = {}  # the COLUMN_OPTIONS
    pools_seeds: bool = False


class Rollout(NamedTuple):
    """One saved response."""

    response: Response
    problem: Problem  # with the options in the order that this response saw
    row: Row  # the data's own columns
    old: float | None = None  # its saved score
    ruling: str | None = None  # of a judge
    logged: Mapping[str, float] = {}  # the scores that another pack's task gave it, the main one first
    fingerprint: int = 0  # a hash of its text and seed, in a log of lm-eval


class Entry(NamedTuple):
    """One row of a file: a problem with its responses, and what the row says of its task."""

    task: str
    id: str  # as it is shown
    kind: Kind | None  # None if we cannot grade it, and keep its logged score
    problem: Problem
    rollouts: list[Rollout]
    own_id: str | None = None  # stands for the question where there is none
    data_row: str | None = None  # tells copies of a problem in the data set apart. None in a table
    is_ours: bool = False  # logged by one of our tasks
    groups: tuple[str, ...] = ()  # that hold the task, the widest first
    filter: str = ""  # lm-eval's, where a log has a row for each of several
    is_named: bool = True  # false where we made the task's name up
    model: tuple[str, ...] = ()  # a table's cells in the MODEL_COLUMNS
    asks_for_a_box: bool = False  # as a table's question or prompt shows
    prefix: str = ""
    needs_closer: NeedsCloser = NeedsCloser.NONE
    skipped: int = 0  # prompts that its task left out
    failed: int = 0  # requests in this row that gave no response
    prompt: str | None = None  # a hash
    settings: Mapping[str, Any] = {}  # as far as the file says
    other_data: str | None = None  # what the task ran on in the place of its own
    is_private: bool = False  # as its YAML says
    origins: tuple[str, ...] = ()  # the names of its environment and data, as far as the file says

    @property
    def is_from_a_table(self) -> bool:
        return self.data_row is None

    @property
    def content(self) -> bytes | None:
        """A hash of the problem: its question, its options in any order, and its gold. None if it is not told."""
        question, gold, choices = self.problem
        if not question and not self.own_id:
            return None
        options = list(map(_as_compared, choices))
        right_option = options[ascii_uppercase.index(gold[0])] if options else None
        golds = sorted(re.sub(r"\s+|\.0$", "", each) for each in gold)  # pandas writes 3.0 for 3
        return digest([_as_compared(question) or self.own_id, sorted(options), right_option or golds])
