"""Read JSON, JSONL, CSV, TSV and Parquet as people save them, one row at a time."""

import codecs
import csv
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from custom_metrics.data.columns import GOLD, KNOWN, Row, plain_name
from custom_metrics.messages import UsageError, log

MAX_PIECE = 256 * 2**20  # characters of one line or cell, and bytes of a JSON file that is not JSONL
MAX_TITLE_LINES = 30

Placed = tuple[str, Row]  # where the row stands, for messages, and the row

_BOMS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF32_BE: "utf-32"}
_BOMS |= {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_FORMATS = "Give JSON, JSONL, CSV, TSV or Parquet"


class Typed(float):
    """A JSON number that remembers how it was typed, so that a gold `1.10` stays `1.10`."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


parse_json = json.JSONDecoder(parse_float=Typed, strict=False).decode


def with_plain_names(row: Row, place: str) -> Row:
    named = {plain_name(str(name)): value for name, value in row.items()}
    if len(named) < len(row):
        raise UsageError(f"{place} has two columns of one name: {', '.join(row)}. Rename one.")
    return named


def read_rows(path: Path, *, may_be_cut: bool = False) -> Iterator[Placed]:
    """With `may_be_cut`, a JSONL file's unfinished last line is a warning and no error."""
    try:
        with path.open("rb") as file:
            start = file.read(4096)
        if start.startswith(b"PAR1") or path.suffix.lower() == ".parquet":
            rows = _parquet(path)
        else:
            rows = _text(path, _encoding(start, path), may_be_cut)
        for place, row in rows:
            if not isinstance(row, dict):
                raise UsageError(f"{path}, {place}, is no object with named fields. {_FORMATS}.")
            yield place, with_plain_names(row, f"{path}, {place},")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from None


def _encoding(start: bytes, path: Path) -> str:
    for mark, encoding in _BOMS.items():
        if start.startswith(mark):
            return encoding
    for encoding, high in (("utf-16-le", start[1::2]), ("utf-16-be", start[::2])):
        if high.count(0) > 0.7 * len(high) and start.count(0) < 0.6 * len(start):
            return encoding
    if start.startswith((b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf")) or b"\0" in start[:16]:
        raise UsageError(f"{path} is a spreadsheet, an archive or other binary data. {_FORMATS}.")
    return "utf-8-sig"


def _parquet(path: Path) -> Iterator[tuple[str, Any]]:
    import pyarrow
    import pyarrow.parquet

    try:
        # Page by page and a few rows at a time: one GraphWalks row can hold megabytes.
        with pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            batches = file.iter_batches(batch_size=8, use_threads=False)
            for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
                yield f"row {number}", row
    except pyarrow.ArrowException as error:
        raise UsageError(f"{path} is not a whole Parquet file ({error}). Save or fetch it again.") from None


def _lines(file: TextIO, path: Path) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_PIECE), ""), 1):
        if len(line) == MAX_PIECE:
            raise UsageError(f"{path}, line {number}, is past the limit of {MAX_PIECE:,} characters. Split it.")
        try:
            line.isascii() or line.encode()
        except UnicodeEncodeError as error:
            if line.endswith("\n") or error.end < len(line):  # else it is only cut inside a character
                raise UsageError(f"{path}, line {number}, is not UTF-8 or UTF-16. Save it as UTF-8.") from None
        yield line.lstrip("\ufeff")


def _text(path: Path, encoding: str, may_be_cut: bool) -> Iterator[tuple[str, Any]]:
    suffix = path.suffix.lower()
    with path.open(encoding=encoding, errors="surrogateescape" if "8" in encoding else "replace") as file:
        first = file.read(4096).lstrip()
        file.seek(0)
        if suffix in (".csv", ".tsv") or not (first[:1] in ("{", "[") or "json" in suffix):
            yield from _table(_lines(file, path), path)
        elif first[:1] == "[" or first.partition("\n")[0].rstrip().endswith(("{", "[", ",")):
            if path.stat().st_size > MAX_PIECE:
                raise UsageError(f"{path} is past the limit of {MAX_PIECE:,} bytes for JSON. Save it as JSONL.")
            yield from _rows_inside(_json("".join(_lines(file, path)), path, 1))
        else:
            yield from _json_lines(_lines(file, path), path, may_be_cut)


def _json(text: str, path: Path, line: int) -> Any:
    try:
        return parse_json(text.rstrip())
    except json.JSONDecodeError as error:
        line, cause = line + error.lineno - 1, error.msg
    except (ValueError, RecursionError):
        cause = "nested too deeply, or a number too long"
    raise UsageError(f"{path}, line {line}, is not valid JSON ({cause}). Mend or remove that line.")


def _json_lines(lines: Iterable[str], path: Path, may_be_cut: bool) -> Iterator[tuple[str, Any]]:
    is_first = True
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        try:
            value = _json(line, path, number)
        except UsageError:
            if line.endswith("\n") or not may_be_cut:
                raise
            log.warning(f"{path}, line {number}, was cut off. Scoring the lines before it.")
            return
        # A whole JSON file may stand on one line.
        for place, row in _rows_inside(value) if is_first else [("", value)]:
            yield f"line {number}" if row is value else place, row
        is_first = False


def _rows_inside(value: Any) -> Iterator[tuple[str, Any]]:
    """A list of rows; one under a key, as SimpleBench has it; columns, as pandas has it; or one row."""
    rows = value if isinstance(value, list) else [value]
    if isinstance(value, dict):
        lists = [v for v in value.values() if v and isinstance(v, list) and isinstance(v[0], dict)]
        known = [inner for name, inner in value.items() if plain_name(name) in KNOWN]
        if len(lists) == 1 and not known:
            rows = lists[0]
        elif known and all(isinstance(v, dict) and v and v.keys() == known[0].keys() for v in value.values()):
            rows = [{name: column[key] for name, column in value.items()} for key in known[0]]
    return ((f"row {number}", row) for number, row in enumerate(rows, 1))


def _table(lines: Iterator[str], path: Path) -> Iterator[tuple[str, Any]]:
    csv.field_size_limit(MAX_PIECE)
    top = list(itertools.islice(lines, MAX_TITLE_LINES))
    if not "".join(top).strip():
        return

    def fitness(candidate: tuple[int, str]) -> tuple[int, bool]:
        cells = next(csv.reader([top[candidate[0]][:10_000].replace("\0", "")], delimiter=candidate[1]), [])
        names = {plain_name(cell) for cell in cells} - {""}
        return min(2, len(names & KNOWN)) * (len(names) > 1), len(names) > 1

    # The header is the first line that names columns we know; a title above it names none.
    skipped, delimiter = max(itertools.product(range(len(top)), ",\t;|"), key=fitness)
    reader = csv.reader(itertools.chain(top[skipped:], lines), delimiter=delimiter, strict=True, skipinitialspace=True)
    line = skipped + 1
    try:
        header = [cell.strip() for cell in next(reader)]
        if len(set(filter(None, header))) < len(list(filter(None, header))):
            raise UsageError(f"{path} has two columns of one name: {', '.join(header)}. Rename one.")
        # Spreadsheets write semicolons where the comma is the decimal point.
        golds = [name for name in header if plain_name(name) in GOLD and delimiter == ";"]
        line = skipped + reader.line_num + 1
        for cells in reader:
            if "".join(cells[len(header) :]).strip():
                raise UsageError(
                    f"{path}, line {line}, has more cells than the header. "
                    f"Put quotes round cells that hold {delimiter!r}."
                )
            if "".join(cells).strip() and [cell.strip() for cell in cells] != header:
                row = {name: cell for name, cell in itertools.zip_longest(header, cells, fillvalue="") if name}
                if doubtful := [row[name] for name in golds if re.fullmatch(r"-?\d+,\d+", row[name])]:
                    log.warning(
                        f"{path}, line {line}: the comma in the gold answer {doubtful[0]} is not read as a decimal "
                        "point. If it is one, write a full stop."
                    )
                    golds = []
                yield f"line {line}", row
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise UsageError(f"{path}, line {line}, is not valid CSV ({error}). Check its quotes.") from None
