"""The rows of a task as lm-eval docs, kept out of memory until they are used."""

import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from string import ascii_uppercase
from typing import Any

from custom_metrics.data.columns import Row
from custom_metrics.data.graphs import shuffled
from custom_metrics.data.problems import Problem, options_in, question_of
from custom_metrics.messages import UsageError
from custom_metrics.options import Options
from custom_metrics.readers.text import encodable
from custom_metrics.scoring.scorer import RECORD

MAX_IN_MEMORY = 16 * 2**20  # bytes of rows; the rest goes to a temporary file


class Docs:
    """A sequence that builds each doc afresh, so that scoring can write into it."""

    def __init__(self, fetch: Callable[[int], Row], ids: Sequence[int]) -> None:
        self.fetch, self.ids = fetch, ids

    @classmethod
    def spooled(cls, docs: Iterable[Row]) -> "Docs":
        spool = tempfile.SpooledTemporaryFile(MAX_IN_MEMORY)  # noqa: SIM115 (closed with `fetch`)
        offsets = [0]

        def fetch(number: int) -> Row:
            spool.seek(offsets[number])
            doc: Row = pickle.loads(spool.read(offsets[number + 1] - offsets[number]))
            return doc

        weakref.finalize(fetch, spool.close)
        for doc in docs:
            offsets.append(offsets[-1] + spool.write(pickle.dumps(doc)))
        return cls(fetch, range(len(offsets) - 1))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, place: int) -> Row:
        return self.fetch(self.ids[place])

    def __iter__(self) -> Iterator[Row]:
        return map(self.fetch, self.ids)

    @property
    def features(self) -> Row:
        return dict.fromkeys(self[0])

    def selected(self, options: Options) -> "Docs":
        seed, count = options["shuffle_seed"], options["num_examples"]
        ids = self.ids if seed is None else shuffled(self.ids, seed)
        return Docs(self.fetch, ids[:count] if count > 0 else ids)


def _loggable(value: Any) -> Any:
    if isinstance(value, dict):
        return {_loggable(key): _loggable(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_loggable(inner) for inner in value]
    return encodable(value) if isinstance(value, str) else value


def make_doc(row: Row, problem: Problem, options: Options) -> Row:
    """The row as it came, with the gold answer and the options that we found in it."""
    question, gold, choices = problem
    if options.get("shuffle_choices"):
        if options_in(question) == choices:
            raise UsageError("shuffle_choices cannot move options that stand inside the question. Turn it off.")
        order = shuffled(range(len(choices)), [question, choices])
        right = order.index(ascii_uppercase.index(gold[0]))
        gold, choices = [ascii_uppercase[right]], [choices[old] for old in order]
        row = row | {"choices": choices, "answer": right}
    doc: Row = _loggable(row)
    return doc | {RECORD: {"gold": gold, "choices": choices}}


def problem_of(doc: Row) -> Problem:
    return Problem(question_of(doc), doc[RECORD]["gold"], doc[RECORD]["choices"])


def is_wanted(row: Row, problem: Problem, options: Options) -> bool:
    if wanted := options.get("problem_type"):
        if "problem_type" not in row:
            raise UsageError("The option problem_type needs a column of that name, and the data has none.")
        if str(row["problem_type"]).strip().lower() != wanted:
            return False
    length = len(problem.question)
    return (options.get("min_prompt_chars") or 0) <= length <= (options.get("max_prompt_chars") or length)
