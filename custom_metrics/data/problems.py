"""From rows to problems: a question, its options and its gold answer."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

from custom_metrics.data import columns
from custom_metrics.data.columns import Placed, Row, first_of, plain_name, question_in
from custom_metrics.data.spreadsheets import SpreadsheetCheck
from custom_metrics.messages import UsageError, counted, some, warn
from custom_metrics.options import Options
from custom_metrics.text import text_in

# What JSON makes of \frac, \beta, \times, \rho and \neq with one backslash.
_LOST_BACKSLASH = re.compile(r"[\x07\x08\x0b\x0c][a-z]")
_LOST_IN_GOLD = re.compile(r"[\x07\x08\x0b\x0c]|[\t\r][a-z]{2}|\to\b|\n(?:eq?|u|ot|otin|abla)(?![a-z])")
_DOUBLE_IT = r"as when JSON reads \frac with one backslash. Write \\frac"


class DamagedGold(UsageError):
    """A gold answer that has lost a backslash. In a file, only its own row is lost."""


class Problem(NamedTuple):
    question: str
    gold: list[str]  # the accepted maths answers, the one right letter, or the nodes
    choices: list[str]


class RowReader(Protocol):
    """What loading asks of a kind of answer. `kinds.base.Kind` explains each."""

    name: ClassVar[str]
    options: Options

    def __init__(self, options: Options) -> None: ...
    def problem(self, row: Row, column: str, question: str) -> Problem | None: ...
    def agree(self, problem: Problem, rival: Problem) -> bool: ...
    def doubt(self, gold: Any, problem: Problem) -> str | None: ...
    def keeps(self, row: Row, problem: Problem) -> bool: ...
    def arranged(self, row: Row, problem: Problem) -> tuple[Row, Problem]: ...


def refuse_control_characters(cell: Any, *, is_prose: bool = False) -> None:
    for text in cell if isinstance(cell, list | tuple) else [cell]:
        if isinstance(text, str) and (found := (_LOST_BACKSLASH if is_prose else _LOST_IN_GOLD).search(text)):
            raise DamagedGold(f"the gold answer holds the control character {found[0][0]!r}, {_DOUBLE_IT}")


class Columns:
    """Picks a row's column for each role, and says each doubt once."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._warned: set[str] = set()

    def warn(self, topic: str, message: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            warn(f"{self.source}{message}")

    def pick(self, row: Row, names: Sequence[str], chosen: str | None) -> tuple[str | None, list[str]]:
        """The column to use, and the others of these names that hold something else."""
        if chosen:
            return first_of([chosen, plain_name(chosen)], row), []
        first, *others = [name for name in names if name in row] or [""]
        return first or None, [name for name in others if text_in(row[name]) not in ("", text_in(row[first]))]

    def question(self, row: Row, chosen: str | None) -> str:
        column, rivals = self.pick(row, columns.QUESTION, chosen)
        if "question" in rivals:  # a whole prompt beside the question is usual
            how = """'{"question_column": "question"}'"""
            self.warn(
                "question", f" has the columns `{column}` and `question`, and the first is used. To choose, pass {how}."
            )
        return question_in(row[column]) if column else ""

    def check_text(self, place: str, text: str) -> None:
        if ("\x0c" in text or "\x08" in text) and _LOST_BACKSLASH.search(text):
            self.warn("backslash", f", {place}, holds a control character, {_DOUBLE_IT}.")


def _problem_in(kind: RowReader, row: Row, column: str | None, question: str) -> Problem | None:
    if not column or text_in(row[column]) in ("", "NaN", "nan"):  # as pandas and R write a gap into a CSV
        return None
    return kind.problem(row, column, question)


def _could_be_the_gold(kind: RowReader, row: Row, rival: str, problem: Problem | None, question: str) -> bool:
    """Whether the column holds another gold answer than the problem's."""
    if rival == "answer" and {"gold", "draw", "reason"} <= row.keys():  # as `rescore -o` writes the model's
        return False
    if rival == "solution" and len(text_in(row[rival]).split()) == 1:  # no working, so it needs no box
        row, rival = row | {"gold": row[rival]}, "gold"
    try:
        other = _problem_in(kind, row, rival, question)
    except UsageError:
        return False
    return other is not None and not (problem and kind.agree(problem, other))


def read_problems(
    kind: RowReader, rows: Iterable[Placed], source: str, *, needs_question: bool = True
) -> Iterator[tuple[Row, Problem]]:
    """The usable rows. Those without a usable gold answer are named in a warning."""
    options, picker = kind.options, Columns(source)
    spreadsheet = SpreadsheetCheck(source)
    usable, left_out, has_gold = 0, [], False
    damaged, damage = [], ""
    doubts: set[str | None] = set()
    row: Row = {}
    for place, row in rows:
        row = columns.with_plain_names(row)
        question = picker.question(row, options.question_column)
        column, rivals = picker.pick(row, columns.GOLD, options.gold_column)
        has_gold = has_gold or bool(column)
        try:
            problem = _problem_in(kind, row, column, question)
        except DamagedGold as error:
            damaged.append(place)
            damage = damage or str(error)
            continue
        except UsageError as error:
            raise UsageError(f"{source}, {place}: {error}.") from None
        for rival in rivals:
            if rival == "solution" and needs_question:  # without responses, `answer` is no model's
                continue
            if _could_be_the_gold(kind, row, rival, problem, question):
                raise UsageError(
                    f"{source}, {place}: the columns `{column}` and `{rival}` differ, and either could be the gold "
                    f"""answer. Pass --metadata '{{"gold_column": "{column}"}}' or '{{"gold_column": "{rival}"}}', """
                    "whichever is not the model's."
                )
        if not problem or not column:
            # The notes on a saved run go into reports, which must not show a private question.
            left_out.append(f"{place} ({question[:40]!r})" if question and needs_question else place)
        elif not question and (needs_question or options.question_column):
            names = options.question_column or " or ".join(columns.QUESTION)
            raise UsageError(
                f"{source}, {place}, has no question. Put it in a column named {names}, or name yours in the option "
                f"question_column. The columns are: {some(list(row))}."
            )
        else:
            usable += 1
            picker.check_text(place, question)
            doubts.add(kind.doubt(row[column], problem))
            if kind.name == "math":
                spreadsheet.add(place, question, problem.gold[0])
            yield row, problem
    spreadsheet.finish()
    if damaged and not usable:
        raise UsageError(f"{source}, {damaged[0]}: {damage}.")
    if damaged:
        warn(f"{source}: left out {counted(len(damaged), 'row')}, {some(damaged)}. In {damaged[0]}, {damage}.")
    if left_out and not has_gold:
        raise UsageError(
            f"{source} has no column with the gold answer. Name it {options.gold_column or ', '.join(columns.GOLD)}, "
            f"or name yours in the option gold_column. The columns are: {some(list(row))}."
        )
    if not usable:
        cause = f"none of its {len(left_out):,} rows has a gold answer" if left_out else "it is empty"
        raise UsageError(f"{source} has no usable row: {cause}. Check the data.")
    if left_out:
        warn(f"{source}: left out {counted(len(left_out), 'row')} without a gold answer: {some(left_out)}.")
    if None not in doubts:
        warn(f"{source}: {doubts.pop()}")
