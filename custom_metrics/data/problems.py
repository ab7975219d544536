"""Find the question, the gold answer and the options in a row."""

import ast
import re
from collections.abc import Iterable, Iterator
from string import ascii_uppercase
from typing import Any, NamedTuple

from custom_metrics.data import columns
from custom_metrics.data.columns import Row, first_of
from custom_metrics.data.files import Placed, parse_json
from custom_metrics.kinds import Reader
from custom_metrics.messages import UsageError, log, some
from custom_metrics.readers.boxed import extract_boxed
from custom_metrics.readers.text import encodable

_OPTION_LINE = re.compile(r"^[ \t]*\(?([A-Z])[.)][ \t]*(.*)", re.M)
_OPTION_COLUMN = re.compile(r"(?:(?:choice|option)s?[ _.]?([a-z]|\d\d?)|([a-j]))", re.I)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""


class Problem(NamedTuple):
    question: str
    gold: list[str]  # the accepted maths answers, the one right letter, or the nodes
    choices: list[str]


def _text(value: Any) -> str:
    """A cell as it was typed. None and NaN are empty."""
    return "" if value is None or value != value else encodable(str(value)).strip()


def _literal(text: str) -> Any:
    """JSON or a Python literal; None if it is neither."""
    for parse in (parse_json, ast.literal_eval):
        try:
            return parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def _items(value: Any, separators: str) -> list[str]:
    """A list, or a list written into one cell."""
    if isinstance(value, dict):
        value = value.get("text", list(value.values()))
    if not isinstance(value, list | tuple):
        text = _text(value)
        if re.fullmatch(rf"\[\s*(?:(?:{_QUOTED})\s*)+\]", text):  # NumPy writes no commas
            value = [_literal(item) for item in re.findall(_QUOTED, text)]
        elif text[:1] + text[-1:] == "[]":
            quoted = _literal(text) if re.search("['\"]", text) else None
            value = (
                quoted
                if isinstance(quoted, list)
                else re.split(r",|\s+(?=\w{10}\b)" if "," in separators else ",", text[1:-1])
            )
        else:
            value = text.split(next((mark for mark in separators if mark in text), None))
    return list(map(_text, value))


def _math_gold(value: Any, column: str) -> list[str]:
    if column == "verification_info":
        info = _literal(value.strip()) if isinstance(value, str) else value
        value = info.get("ground_truth") if isinstance(info, dict) else None
    texts = map(_text, value if isinstance(value, list | tuple) else [value])
    if column == "solution":
        return [box for text in texts if (box := extract_boxed(text))]
    return [gold for text in texts if (gold := extract_boxed(text) or text.rpartition("####")[2].strip())]


def options_in(question: str) -> list[str]:
    """The last run of lines that start with A, B, C and so on."""
    found: list[str] = []
    for letter, text in _OPTION_LINE.findall(question):
        if letter == "A":
            found = []
        if letter == ascii_uppercase[len(found) % 26]:
            found.append(text.strip())
    return found


def _choices(row: Row, question: str) -> list[str]:
    if column := first_of(columns.CHOICES, row):
        if isinstance(row[column], list) or _text(row[column]):
            return _items(row[column], "\n|;\0")
        return options_in(question)
    labelled = {m[1] or m[2]: _text(cell) for name, cell in row.items() if (m := _OPTION_COLUMN.fullmatch(name))}
    cells = [labelled[label] for label in sorted(labelled, key=lambda label: label.lower().zfill(2))]
    while cells and not cells[-1]:
        cells.pop()
    return cells if len(cells) > 1 else options_in(question)


def _letter_gold(text: str, choices: list[str]) -> str:
    letters = ascii_uppercase[: len(choices)]
    if (letter := re.fullmatch(r"\(?([A-Za-z])[.)]?", text)) and letter[1].upper() in letters:
        return letter[1].upper()
    if index := re.fullmatch(r"(\d{1,9})(?:[.,]0+)?", text):
        if int(index[1]) < len(letters):
            return letters[int(index[1])]
    elif choices.count(text) == 1:
        return letters[choices.index(text)]
    raise UsageError(
        f"the answer {text[:40]!r} is no option. Give a letter from A to {letters[-1]}, or an index from 0"
    )


def question_of(row: Row) -> str:
    column = first_of(columns.QUESTION, row)
    return _text(row[column]) if column else ""


def read_problem(reader: Reader, row: Row, *, blank_choices: int = 0) -> Problem | None:
    """None for a row without a gold answer."""
    column = first_of(columns.GOLD, row)
    if not column or not _text(value := row[column]):
        return None
    question = question_of(row)
    if reader == "math":
        return Problem(question, gold, []) if (gold := _math_gold(value, column)) else None
    if reader == "nodes":
        return Problem(question, sorted(set(_items(value, ",;|")) - {""}), [])
    choices = _choices(row, question) or [""] * blank_choices
    if not 2 <= len(choices) <= len(ascii_uppercase):
        raise UsageError(
            f"found {len(choices)} options, and 2 to 26 are needed. Give a list in a column `choices`, "
            f'columns A, B, C…, or lines "A. …" in the question. The columns are: {some(list(row))}'
        )
    return Problem(question, [_letter_gold(_text(value), choices)], choices)


def read_problems(
    reader: Reader, rows: Iterable[Placed], source: str, *, needs_question: bool = True
) -> Iterator[tuple[Row, Problem]]:
    """The usable rows. Those without a gold answer are named in one warning."""
    usable, left_out = 0, []
    seen: Row = {}
    for place, row in rows:
        seen |= dict.fromkeys(row)
        try:
            problem = read_problem(reader, row, blank_choices=0 if needs_question else 10)
        except UsageError as error:
            raise UsageError(f"{source}, {place}: {error}.") from None
        if problem is None:
            left_out.append(f"{place} ({question_of(row)[:40]!r})" if question_of(row) else place)
        elif needs_question and not problem.question:
            raise UsageError(
                f"{source}, {place}, has no question. Put it in a column named {' or '.join(columns.QUESTION)}. "
                f"The columns are: {some(list(row))}."
            )
        else:
            usable += 1
            yield row, problem
    if seen and not first_of(columns.GOLD, seen):
        raise UsageError(
            f"{source} has no column with the gold answer. Name it one of: {', '.join(columns.GOLD)}. "
            f"The columns are: {some(list(seen))}."
        )
    if not usable:
        cause = f"none of its {len(left_out):,} rows has a gold answer" if left_out else "it is empty"
        raise UsageError(f"{source} has no usable row: {cause}. Check the data.")
    if left_out:
        log.warning(f"{source}: left out {len(left_out):,} row(s) without a gold answer: {some(left_out)}.")
