"""A task's rows as lm-eval docs, kept out of memory until they are used."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from custom_metrics.data import columns
from custom_metrics.data.columns import Placed, Row, question_in
from custom_metrics.data.dice import shuffled
from custom_metrics.data.problems import Problem, RowReader, read_problems
from custom_metrics.data.storage import Spool
from custom_metrics.messages import UsageError
from custom_metrics.text import encodable

RECORD = "final_answer"  # the key in each doc under which we write

_DISPLACED = "displaced"
_OWN = "final_answer_own"  # the row as it came, while the YAML's view of it is read


class Fields(NamedTuple):
    """Where a YAML finds things in a row, if not in columns that we know."""

    gold: Callable[[Row], Any] | None = None
    choices: Callable[[Row], Any] | None = None
    question: Callable[[Row], Any] | None = None
    computes_gold: Callable[[Any], bool] = bool  # whether such a gold was worked out, and not taken from a column


class Docs:
    """A sequence that builds each doc afresh, so that scoring can write into it."""

    def __init__(self, fetch: Callable[[int], Row], ids: Sequence[int]) -> None:
        self.fetch, self.ids = fetch, ids

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, place: int) -> Row:
        return self.fetch(self.ids[place])

    def __iter__(self) -> Iterator[Row]:
        return map(self.fetch, self.ids)

    @property
    def features(self) -> Row:
        return dict.fromkeys(self[0])

    def selected(self, seed: int | None, count: int) -> "Docs":
        ids = self.ids if seed is None else shuffled(self.ids, seed)
        return Docs(self.fetch, ids[:count] if count > 0 else ids)


def loggable(value: Any) -> Any:
    """The value without the lone surrogates on which lm-eval's log and pandas would fail."""
    if isinstance(value, str):
        return encodable(value)
    if isinstance(value, dict):
        return {loggable(key): loggable(inner) for key, inner in value.items()}
    return [loggable(inner) for inner in value] if isinstance(value, list) else value


def _usual_question(row: Row) -> str:
    column = columns.first_of(columns.QUESTION, row)
    return question_in(row[column]) if column else ""


def make_doc(row: Row, problem: Problem) -> Row:
    """The row as it came, with what we found in it."""
    doc: Row = loggable(row)
    record = {"gold": problem.gold, "choices": problem.choices}
    if RECORD in doc:  # OlympiadBench has a column of that name
        record[_DISPLACED] = doc[RECORD]
    doc[RECORD] = record
    if problem.question != _usual_question(doc):  # otherwise a long prompt would be logged once more
        doc[RECORD]["question"] = problem.question
    return doc


def own_columns(doc: Row) -> Row:
    """The data's own row: without our record, and with the column that this displaced."""
    record = doc.get(RECORD)
    if not isinstance(record, dict) or "gold" not in record:  # a row that is no doc yet
        return doc
    if _DISPLACED in record:
        return doc | {RECORD: record[_DISPLACED]}
    return {name: cell for name, cell in doc.items() if name != RECORD}


def problem_of(doc: Row) -> Problem:
    record = doc[RECORD]
    return Problem(record.get("question") or _usual_question(doc), list(record["gold"]), list(record["choices"]))


def with_problem(doc: Row, problem: Problem) -> Row:
    """A copy in which `problem_of` finds this problem."""
    return doc | {RECORD: doc[RECORD] | problem._asdict()}


def _as_the_yaml_says(row: Row, fields: Fields, kind: RowReader) -> Row:
    row = columns.with_plain_names(row)
    found = {name: find(row) for name, find in (("gold", fields.gold), ("choices", fields.choices)) if find}
    if fields.question and not kind.options.question_column and not columns.first_of(columns.QUESTION, row):
        found["problem"] = fields.question(row)
    labels = columns.labels_in(found) or columns.labels_in(row)
    if "gold" in found and fields.computes_gold(found["gold"]):
        labels = []  # it is an index, as from lm-eval's {{choices.label.index(answerKey)}}
    return row | found | {columns.LABELS: labels, _OWN: found | row}


def load_docs(kind: RowReader, rows: Iterable[Placed], source: str, fields: Fields) -> Docs:
    """Every usable row that the kind's options select."""
    if kind.options.gold_column:
        fields = fields._replace(gold=None)
    elif fields.gold:
        kind = type(kind)(replace(kind.options, gold_column="gold"))
    if fields.gold or fields.choices or fields.question:
        rows = ((place, _as_the_yaml_says(row, fields, kind)) for place, row in rows)
    pairs = ((row.get(_OWN, row), problem) for row, problem in read_problems(kind, rows, source))
    docs = Spool(make_doc(*kind.arranged(*pair)) for pair in pairs if kind.keeps(*pair))
    if not docs:
        raise UsageError(
            f"No row of {source} matches the options that select rows, such as max_prompt_chars. Loosen them."
        )
    return Docs(docs.__getitem__, range(len(docs)))
