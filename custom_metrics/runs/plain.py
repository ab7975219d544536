"""Read a plain table of responses, such as the `results.jsonl` of `vf-eval`."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from custom_metrics.cells import text_in
from custom_metrics.data import columns
from custom_metrics.data.columns import Placed, Row, first_of
from custom_metrics.data.problems import Columns, Problem, read_problems
from custom_metrics.kinds import KINDS, Kind
from custom_metrics.messages import UsageError, some
from custom_metrics.runs.entries import ID_COLUMNS, Entry, cell_in, digest
from custom_metrics.runs.plain_responses import are_written_lists, responses_in, saved_score, written_list
from custom_metrics.scoring.responses import Response
from custom_metrics.scoring.scorer import Attempt
from custom_metrics.storage import Spool

COLUMN_OPTIONS = ("question_column", "gold_column", "gold_as")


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


def _finished(rows: Iterator[Placed], path: Path) -> Iterator[Placed]:
    for place, row in rows:
        if row.get("error") and "is_completed" in row:  # as vf-eval marks it
            raise UsageError(f"{path}, {place}, is a failed request. Run it again, or remove it.")
        yield place, row


class _Line(NamedTuple):
    """One usable row of the table."""

    row: Row  # without its responses
    problem: Problem
    own_id: str | None
    responses: list[Response]


def _lines(rows: Iterator[Placed], kind: Kind, layout: Layout, picker: Columns, *, has_lists: bool) -> Iterator[_Line]:
    for number, (row, problem) in enumerate(read_problems(kind, rows, picker.source, needs_question=False), 1):
        column = picker.pick(row, columns.RESPONSE, layout.response_column, "--response-column %s")
        cell = row.pop(column) if column else None
        if has_lists:
            cell = written_list(cell) or cell
        responses = responses_in(cell, row)
        picker.check_text(f"response {number}", responses[0].text)
        own_id = cell_in(row, *ID_COLUMNS)
        yield _Line(row, problem, None if own_id is None else text_in(own_id), responses)


def _by_problem(lines: Iterator[_Line], picker: Columns) -> Iterator[tuple[int, list[_Line]]]:
    """The lines that agree in id, question, options and gold answer, with the number of the first."""
    spool = Spool()  # on disk, because a problem's rows may stand far apart
    problems: dict[Hashable, list[int]] = defaultdict(list)
    ids: Counter[bytes] = Counter()  # under how many each question stands
    for line in lines:
        number, content = spool.add(line), digest(line.problem)
        can_be_told_apart = line.own_id or line.problem.question
        key = (content, line.own_id) if can_be_told_apart else number
        if key not in problems:
            ids[content] = ids[content] + 1 if line.problem.question else 1
        problems[key].append(number)
    if min(ids.values()) > 1:
        picker.warn(
            "ids",
            ": every problem stands under several ids, and counts as several. If the rows are rollouts, add a column "
            "problem_id.",
        )
    for numbers in problems.values():
        yield numbers[0] + 1, [spool[number] for number in numbers]


def _entry(kind: Kind, number: int, lines: list[_Line]) -> Entry:
    first = lines[0]
    responses = [response for line in lines for response in line.responses]
    saved = [score for line in lines if (score := saved_score(line.row)) is not None]
    return Entry(
        task=kind.name,
        group=None,
        id=first.own_id or f"#{number}",
        own_id=first.own_id,
        attempt=Attempt(kind, first.problem, responses),
        old=saved if len(saved) == len(responses) else None,
        doc=first.row,
        facts={},
        rows=[line.row for line in lines for _ in line.responses],
    )


def plain_entries(rows: Iterator[Placed], path: Path, layout: Layout) -> Iterator[Entry]:
    top = list(itertools.islice(rows, 20))
    head = [columns.with_plain_names(row) for _, row in top]
    names = [layout.response_column] if layout.response_column else columns.RESPONSE
    cells = [row[column] for row in head if (column := first_of(names, row))]
    if head and not cells:
        raise UsageError(
            f"{path} has no column with the response. Name it {', '.join(names)}, or name yours with "
            f"--response-column. The columns are: {some(list(head[0]))}."
        )
    kind, picker = _kind(head, layout), Columns(str(path))
    has_lists = path.suffix.lower() in (".csv", ".tsv") and are_written_lists(cells)
    lines = _lines(_finished(itertools.chain(top, rows), path), kind, layout, picker, has_lists=has_lists)
    for number, own in _by_problem(lines, picker):
        yield _entry(kind, number, own)
