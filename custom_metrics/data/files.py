"""Read JSON, JSONL, CSV, TSV and Parquet as people save them, one row at a time."""

import codecs
import csv
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from custom_metrics.data.columns import KNOWN, QUESTION, Placed, plain_name, refuse_twins
from custom_metrics.messages import UsageError, warn
from custom_metrics.text import parse_json

MAX_PIECE = 256 * 2**20  # of a line or a cell in characters, and of a JSON file that is not JSONL in bytes
MAX_TITLE_LINES = 30
SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet")

_OF_INSPECT = (
    "is a log of Inspect, which final-answer does not read. "
    "Save its samples as JSONL, with the columns question, gold and response."
)
_FORMATS = "Give JSON, JSONL, CSV, TSV or Parquet"
# A decoder fails a whole buffer at once. A mark in the text lets us name the line.
_DAMAGE = "\udcff"
codecs.register_error("final_answer", lambda error: (_DAMAGE, error.end))

Values = Iterator[tuple[str, Any]]


def read_rows(path: Path, *, may_be_cut: bool = False) -> Iterator[Placed]:
    """A file's rows, each with its place. With `may_be_cut`, an unfinished last line is only a warning."""
    try:
        names = None
        for place, row in _values(path, may_be_cut):
            if not isinstance(row, dict):
                raise UsageError(f"{path}, {place}, is not an object with named fields. {_FORMATS}.")
            if tuple(row) != names:
                names = tuple(row)
                refuse_twins(names, f"{path}, {place},")
            yield place, row
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from None
    except MemoryError:
        raise UsageError(f"{path} is past the limit of this machine's memory. Save it with one row per line.") from None


def _values(path: Path, may_be_cut: bool) -> Values:
    suffix = path.suffix.lower()
    if suffix == ".eval":
        raise UsageError(f"{path} {_OF_INSPECT}")
    if suffix in (".xlsx", ".xls", ".ods", ".zip", ".gz"):
        raise UsageError(f"{path} is a spreadsheet or an archive. {_FORMATS}.")
    if suffix not in SUFFIXES:  # a pipe's copy, or a URL without a file name
        suffix = _guessed_suffix(_start(path))
    if suffix == ".parquet":
        return _parquet(path)
    return _table(path) if suffix in (".csv", ".tsv") else _json(path, may_be_cut)


def _guessed_suffix(start: str) -> str:
    if start.startswith("PAR1"):
        return ".parquet"
    return ".json" if start.startswith(("{", "[")) else ".csv"


def _parquet(path: Path) -> Values:
    import pyarrow
    import pyarrow.parquet

    try:
        # Page by page and a few rows at a time: one GraphWalks row can hold megabytes.
        with pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            batches = file.iter_batches(batch_size=8, use_threads=False)
            yield from numbered(row for batch in batches for row in batch.to_pylist())
    except pyarrow.ArrowException as error:
        raise UsageError(f"{path} is not a whole Parquet file ({error}). Save or fetch it again.") from None


def numbered(rows: Iterable[Any]) -> Values:
    return ((f"row {number}", row) for number, row in enumerate(rows, 1))


def _opened(path: Path) -> TextIO:
    with path.open("rb") as start:
        encoding = json.detect_encoding(start.read(4))  # UTF-8, 16 or 32. Older code pages can only be guessed.
    return path.open(encoding=encoding, errors="final_answer")


def _start(path: Path) -> str:
    with _opened(path) as file:
        return file.read(10_000).lstrip("\ufeff").lstrip()


def _lines(path: Path, *, may_be_cut: bool = False) -> Iterator[str]:
    with _opened(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_PIECE + 2), ""), 1):
            if len(line) > MAX_PIECE + 1:  # with its line break
                raise UsageError(
                    f"{path}, line {number}, is past the limit of {MAX_PIECE:,} characters. "
                    "Save it with one row per line."
                )
            if _DAMAGE in line and (line.endswith("\n") or not may_be_cut):
                raise UsageError(f"{path}, line {number}, is not UTF-8 or UTF-16, or is damaged. Save it as UTF-8.")
            yield line.lstrip("\ufeff")


def _parsed(text: str, path: Path, line: int) -> Any:
    try:
        return parse_json(text.rstrip())
    except json.JSONDecodeError as error:
        line, cause = line + error.lineno - 1, error.msg
    except (ValueError, RecursionError):
        cause = "nested too deeply, or a number too long"
    raise UsageError(f"{path}, line {line}, is not valid JSON ({cause}). Fix or remove that line.")


def _json(path: Path, may_be_cut: bool) -> Values:
    """A value on each line or, if the first line is none, one value in all."""
    is_large = path.stat().st_size > MAX_PIECE
    too_large = UsageError(f"{path} is past the limit of {MAX_PIECE:,} bytes for JSON. Save it as JSONL.")
    if is_large and _start(path).startswith("["):  # before its one line is read
        raise too_large
    is_first = True
    for number, line in enumerate(_lines(path, may_be_cut=may_be_cut), 1):
        if not line.strip():
            continue
        try:
            value = _parsed(line, path, number)
        except UsageError:
            if is_first and (path.suffix.lower() != ".jsonl" or line.strip() in ("[", "{") or line.lstrip()[0] == "["):
                break
            if line.endswith("\n") or not may_be_cut:
                raise
            warn(f"{path}, line {number}, was cut off. Scoring the lines before it.")
            return
        rows = _rows_inside(value, path) if is_first else None
        yield from [(f"line {number}", value)] if rows is None else numbered(rows)
        is_first = False
    else:
        return
    if is_large:
        raise too_large
    value = _parsed("".join(_lines(path)), path, 1)
    rows = _rows_inside(value, path)
    yield from numbered([value] if rows is None else rows)


def _rows_inside(value: Any, path: Path) -> list[Any] | None:
    """A list of rows; one under a key, as SimpleBench has it; or columns. None for what is one row itself."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else None
    if {"eval", "status"} <= value.keys() and isinstance(value["eval"], dict):
        raise UsageError(f"{path} {_OF_INSPECT}")
    known = {plain_name(name): cell for name, cell in value.items() if plain_name(name) in KNOWN}
    if not known:
        lists = [cell for cell in value.values() if cell and isinstance(cell, list) and isinstance(cell[0], dict)]
        is_saved_run = "doc" in value or "traces" in value  # a row of lm-eval's log, or of verifiers'
        return lists[0] if len(lists) == 1 and not is_saved_run else None
    first = next(iter(known.values()))
    if all(isinstance(cell, dict) and cell and cell.keys() == first.keys() for cell in value.values()):
        return [{name: column[key] for name, column in value.items()} for key in first]
    # One row has lists too: of messages, of rollouts and of accepted answers. But it has one question.
    questions = [cell for name, cell in known.items() if name in QUESTION]
    if not questions and path.suffix.lower() != ".json":
        return None
    telling = questions or list(value.values())
    if not all(isinstance(cell, list) and cell and not isinstance(cell[0], dict) for cell in telling):
        return None
    if any(not isinstance(cell, list) or len(cell) != len(telling[0]) for cell in known.values()):
        raise UsageError(
            f"{path} holds columns of different lengths: {', '.join(known)}. Make them equally long or, if this is "
            "one row, put [ ] around it."
        )
    if not questions and len(first) > 1 and len(known) == len(value):
        warn(
            f"{path} can be read in two ways. It is read as columns, with {len(first):,} problems. If it is one "
            "problem with several accepted answers and responses, put [ ] around it."
        )
    lists_of = {name: cell for name, cell in value.items() if isinstance(cell, list) and len(cell) == len(first)}
    return [dict(zip(lists_of, cells, strict=True)) for cells in zip(*lists_of.values(), strict=True)]


def _header(top: list[str]) -> tuple[int, str]:
    """The first line that names columns we know, and its separator. A title above it names none."""

    def fitness(candidate: tuple[int, str]) -> int:
        line, separator = candidate
        cells = next(csv.reader([top[line].replace("\0", "")], delimiter=separator), [])
        names = {plain_name(cell) for cell in cells} - {""}
        if len(names) < 2:
            return -1
        return min(2, len(names & KNOWN))

    return max(itertools.product(range(len(top)), ",\t;|"), key=fitness)


def _records(path: Path, skipped: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row, with the number of its first line."""

    def body() -> Iterator[str]:
        return itertools.islice(_lines(path), skipped, None)

    csv.field_size_limit(MAX_PIECE)
    if separator == "\t" and len({line.count("\t") for line in body() if line.strip()}) == 1:
        # Each line is a whole row, so a quote is text unless it wraps its cell.
        for number, line in enumerate(body(), skipped + 1):
            quoted = ((cell, re.fullmatch(r' *"([^"]*(?:""[^"]*)*)"', cell)) for cell in line.rstrip("\n").split("\t"))
            yield number, [found[1].replace('""', '"') if found else cell for cell, found in quoted]
        return
    reader = csv.reader(body(), delimiter=separator, strict=True, skipinitialspace=True)
    number = skipped + 1
    try:
        for cells in reader:
            if separator == "\t" and any("\t" in cell and "\n" in cell for cell in cells):
                warn(f"{path}, line {number}: a quote joins this line to the next. Check that they are one row.")
            yield number, cells
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        raise UsageError(f"{path}, line {number}, is not valid CSV ({error}). Check its quotes.") from None


def _is_a_total(cells: list[str]) -> bool:
    """The row with which a spreadsheet closes a table: the word Total, and beside it only numbers."""
    label, *others = [cell.strip() for cell in cells if cell.strip()] or [""]
    is_labelled = re.fullmatch(r"(?i)(?:grand )?totals?:?", label)
    return bool(is_labelled) and all(re.fullmatch(r"[-+\d.,%/ ]+", cell) for cell in others)


def _table(path: Path) -> Values:
    top = [line[:10_000] for line in itertools.islice(_lines(path), MAX_TITLE_LINES)]
    if not "".join(top).strip():
        return
    skipped, separator = _header(top)
    records = _records(path, skipped, separator)
    header = [cell.strip() for cell in next(records)[1]]
    refuse_twins(header, str(path))
    for line, cells in records:
        if _is_a_total(cells):
            continue
        if "".join(cells[len(header) :]).strip():
            raise UsageError(
                f"{path}, line {line}, has more cells than the header. Put quotes around cells that hold {separator!r}."
            )
        if "".join(cells).strip() and [cell.strip() for cell in cells] != header:
            row = {name: cell for name, cell in itertools.zip_longest(header, cells, fillvalue="") if name}
            yield f"line {line}", row
