"""Read a plain table of responses, such as the `results.jsonl` of `vf-eval`."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from custom_metrics.data import columns
from custom_metrics.data.cells import is_chat, last_message, literal_in, text_in
from custom_metrics.data.columns import Placed, Row, first_of
from custom_metrics.data.problems import Columns, Problem, read_problems
from custom_metrics.kinds import KINDS, Kind
from custom_metrics.messages import UsageError, some
from custom_metrics.runs.entries import ID_COLUMNS, Entry, cell_in, digest
from custom_metrics.scoring.responses import LENGTH, STOP, Response, from_message, plain
from custom_metrics.scoring.scorer import Attempt
from custom_metrics.storage import Spool

COLUMN_OPTIONS = ("question_column", "gold_column", "gold_as")

_YES_OR_NO = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


class Layout(NamedTuple):
    """What the user says of a table, where its columns do not."""

    kind: str | None = None
    response_column: str | None = None
    options: Mapping[str, Any] = {}


def _kind(head: list[Row], layout: Layout) -> Kind:
    names = [layout.options["gold_column"]] if layout.options.get("gold_column") else columns.GOLD
    golds = [text_in(row[column]) for row in head if (column := first_of(names, row)) and row[column]]
    kind = KINDS[layout.kind] if layout.kind else max(KINDS.values(), key=lambda kind: kind.claim(head, golds))
    return kind.of({name: layout.options.get(name) for name in COLUMN_OPTIONS})


def _share(cell: Any) -> float | None:
    """A number from 0 to 1, or a yes or no, however a spreadsheet has saved it."""
    text = text_in(cell).lower().replace(",", ".")
    return float(text) if re.fullmatch(r"0(?:\.\d+)?|1(?:\.0+)?", text) else _YES_OR_NO.get(text)


def _ending(row: Row) -> str | None:
    if reason := text_in(row.get("finish_reason")):
        return reason
    is_truncated = _share(row.get("is_truncated"))
    if is_truncated is None:
        return None
    return LENGTH if is_truncated else STOP


def _tokens(row: Row) -> int | None:
    usage = row.get("token_usage")
    if isinstance(usage, str):  # in a CSV
        usage = literal_in(usage)
    tokens = usage.get("output_tokens") if isinstance(usage, dict) else row.get("completion_tokens")
    found = re.fullmatch(r"(\d{1,15})(?:\.0)?", text_in(tokens))
    return int(found[1]) if found else None


def _response(cell: Any, row: Row) -> Response:
    if isinstance(cell, str) and columns.DETAILS.isdisjoint(row):
        return plain(cell)
    message = last_message(cell, "assistant") if is_chat(cell) else cell
    if not isinstance(message, dict) or not {"role", "content"} & message.keys():
        message = {"content": cell}
    return from_message(message, message.get("finish_reason") or _ending(row), _tokens(row))


def _details_of(draw: int, draws: int, row: Row) -> Row:
    """Beside a list of responses, a column of details must be a list too."""
    details = {}
    for name in columns.DETAILS & row.keys():
        if isinstance(row[name], list) and len(row[name]) == draws:
            details[name] = row[name][draw]
        elif draws == 1:
            details[name] = row[name]
    return details


def _responses(cell: Any, row: Row) -> list[Response]:
    """A list is several draws, unless it is one chat or one message's typed parts."""
    is_one = not isinstance(cell, list) or is_chat(cell) or all(isinstance(p, dict) and "type" in p for p in cell)
    if is_one:
        return [_response(cell, row)]
    return [_response(each, _details_of(draw, len(cell), row)) for draw, each in enumerate(cell)]


def _old_score(row: Row) -> float | None:
    saved = (value for name, value in row.items() if name.lower() in ("correct", "is_correct", "score", "reward"))
    return _share(next(saved, ""))


def _finished(rows: Iterator[Placed], path: Path) -> Iterator[Placed]:
    for place, row in rows:
        if row.get("error") and "is_completed" in row:  # as vf-eval marks it
            raise UsageError(f"{path}, {place}, is a request that failed, and no response. Run it again, or remove it.")
        yield place, row


def plain_entries(rows: Iterator[Placed], path: Path, layout: Layout) -> Iterator[Entry]:
    """Rows are draws of one problem if they agree in id, question, options and gold answer."""
    head = [(place, columns.with_plain_names(row)) for place, row in itertools.islice(rows, 20)]
    names, picker = [layout.response_column] if layout.response_column else columns.RESPONSE, Columns(str(path))
    if head and not any(first_of(names, row) for _, row in head):
        raise UsageError(
            f"{path} has no column with the response. Name it {', '.join(names)}, or name yours with "
            f"--response-column. The columns are: {some(list(head[0][1]))}."
        )
    kind = _kind([row for _, row in head], layout)
    problems: dict[bytes | int, list[int]] = defaultdict(list)
    ids_of: Counter[bytes] = Counter()

    def draws() -> Iterator[tuple[Any, ...]]:
        found = read_problems(kind, _finished(itertools.chain(head, rows), path), str(path), needs_question=False)
        for number, (row, problem) in enumerate(found):
            column = picker.pick(row, columns.RESPONSE, layout.response_column, "--response-column %s") or ""
            responses, own_id = _responses(row.pop(column, None), row), cell_in(row, *ID_COLUMNS)
            own_id, content = None if own_id is None else text_in(own_id), digest(problem)
            picker.check_text(f"response {number + 1}", responses[0].text)
            key = content + (own_id or "").encode() if own_id or problem.question else number
            ids_of[content] += bool(problem.question) and key not in problems
            problems[key].append(number)
            yield row, tuple(problem), own_id, list(map(tuple, responses))  # plain tuples pickle faster

    spool = Spool(draws())  # on disk, because a problem's rows may stand far apart
    if min(ids_of.values()) > 1:
        picker.warn("ids", ": every problem stands under several ids, and counts as several. If the rows are draws, "
                    "add a column problem_id.")  # fmt: skip
    for numbers in problems.values():
        parts = [spool[number] for number in numbers]
        row, problem, own_id, _ = parts[0]
        responses = [Response(*response) for part in parts for response in part[-1]]
        saved = [one for part in parts if (one := _old_score(part[0])) is not None]
        old, attempt = saved if len(saved) == len(responses) else None, Attempt(kind, Problem(*problem), responses)
        yield Entry(kind.name, None, own_id or f"#{numbers[0] + 1}", own_id, attempt, old, row, {})
