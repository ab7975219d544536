"""From rows to problems: a question, its options and its gold answer."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from custom_metrics.data import columns
from custom_metrics.data.columns import Placed, Row, first_of, plain_name, question_in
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

    options: Options

    def __init__(self, options: Options) -> None: ...
    def problem(self, row: Row, column: str, question: str) -> Problem | None: ...
    def doubt(self, gold: Any, problem: Problem) -> str | None: ...
    def keeps(self, row: Row, problem: Problem) -> bool: ...
    def arranged(self, row: Row, problem: Problem) -> tuple[Row, Problem]: ...


def refuse_control_characters(cell: Any, *, is_prose: bool = False) -> None:
    for text in cell if isinstance(cell, list | tuple) else [cell]:
        if isinstance(text, str) and (found := (_LOST_BACKSLASH if is_prose else _LOST_IN_GOLD).search(text)):
            raise DamagedGold(f"the gold answer holds the control character {found[0][0]!r}, {_DOUBLE_IT}")


class Columns:
    """Picks a row's column for each role, and warns once where another would have said otherwise."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._warned: set[str] = set()

    def warn(self, topic: str, message: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            warn(f"{self.source}{message}")

    def pick(self, row: Row, names: Sequence[str], chosen: str | None, how: str) -> str | None:
        """The column to use. `how` tells the user how to choose another, with %s for a name."""
        if chosen:
            return first_of([chosen, plain_name(chosen)], row)
        present = [name for name in names if name in row]
        # A worked solution beside the answer is usual, and so is a whole prompt beside the question.
        for other in present[1:]:
            if other not in ("solution", "prompt") and text_in(row[other]) not in ("", text_in(row[present[0]])):
                both = f"`{present[0]}` and `{other}`"
                self.warn(both, f" has the columns {both}, and the first is used. To choose, pass {how % other}.")
        return present[0] if present else None

    def check_text(self, place: str, text: str) -> None:
        if ("\x0c" in text or "\x08" in text) and _LOST_BACKSLASH.search(text):
            self.warn("backslash", f", {place}, holds a control character, {_DOUBLE_IT}.")


def read_problems(
    kind: RowReader, rows: Iterable[Placed], source: str, *, needs_question: bool = True
) -> Iterator[tuple[Row, Problem]]:
    """The usable rows. Those without a usable gold answer are named in a warning."""
    options, picker = kind.options, Columns(source)
    usable, left_out, has_gold = 0, [], False
    damaged, damage = [], ""
    doubts: set[str | None] = set()
    row: Row = {}
    for place, row in rows:
        row = columns.with_plain_names(row)
        asked = picker.pick(row, columns.QUESTION, options.question_column, """'{"question_column": "%s"}'""")
        column = picker.pick(row, columns.GOLD, options.gold_column, """--metadata '{"gold_column": "%s"}'""")
        question = question_in(row[asked]) if asked else ""
        has_gold = has_gold or bool(column)
        try:
            problem = kind.problem(row, column, question) if column and text_in(row[column]) else None
        except DamagedGold as error:
            damaged.append(place)
            damage = damage or str(error)
            continue
        except UsageError as error:
            raise UsageError(f"{source}, {place}: {error}.") from None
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
            yield row, problem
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
