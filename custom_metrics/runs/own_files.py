"""Read a table of responses: the user's own, or one that verifiers or verl has saved."""

import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from custom_metrics.data import columns
from custom_metrics.data.columns import DETAILS, Placed, Row, first_of, is_chat, last_message
from custom_metrics.data.problems import Columns, read_problems
from custom_metrics.kinds import KINDS, Kind
from custom_metrics.messages import UsageError, some
from custom_metrics.readers.reasoning import opener_at_end
from custom_metrics.runs.entries import ID_COLUMNS, MODEL_COLUMNS, Entry, Layout, Rollout, cell_in
from custom_metrics.scoring.replies import from_message, from_reply
from custom_metrics.scoring.responses import INTERRUPTED, LENGTH, STOP, Response, finish_reason_of
from custom_metrics.text import literal_in, text_in

_YES_OR_NO = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_PROMPTS = (*columns.QUESTION, "input", "example", "full_prompt", "system_prompt")
MAX_NAME = 80  # characters of a cell that may name a task or a data set
_OF_A_REPLY = re.compile("'role': '(?:assistant|model)'|'finish_reason':|'object': 'response'|'done': True")
_FAILED = Response("", finish_reason=INTERRUPTED)
# Every task of verifiers 0.4 has these in its data, to set up its sandbox.
_SANDBOX = ("skills", "network_allow", "network_block", "artifacts", "artifact_max_bytes", "timeout", "resources")


def _share(cell: Any) -> float | None:
    """A number from 0 to 1, or a yes or no, however a spreadsheet has saved it."""
    text = text_in(cell).lower().replace(",", ".")
    return float(text) if re.fullmatch(r"0(?:\.\d+)?|1(?:\.0+)?", text) else _YES_OR_NO.get(text)


def _saved_score(row: Row) -> float | None:
    saved = (value for name, value in row.items() if name.lower() in ("correct", "is_correct", "score", "reward"))
    return _share(next(saved, ""))


def _written_list(cell: Any) -> list[Any] | None:
    """The list that pandas has written into a CSV cell as text."""
    found = literal_in(cell) if isinstance(cell, str) and cell.startswith("[") else None
    return found if isinstance(found, list) else None


def _are_written_lists(cells: list[Any]) -> bool:
    """Whether a column of responses holds lists of rollouts or messages. ['a1', 'b2'] is one response's nodes."""
    lists = [_written_list(cell) for cell in cells if cell]
    if None in lists:
        return False
    items = [item for found in lists for item in found or []]
    return any(isinstance(item, dict) or re.search(r"[\s\\]", str(item)) for item in items)


def _finish_reason(row: Row) -> str | None:
    if reason := text_in(row.get("finish_reason")):
        return finish_reason_of(reason)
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


def _has_error(row: Row) -> bool:
    error = row.get("error")
    return bool(error) and text_in(error).lower() not in ("", "none", "null", "false", "0", "nan")


def _in_an_object(cell: Row) -> list[Response]:
    """A message, or the reply of a chat or Responses API."""
    if isinstance(cell.get("body"), dict):  # as OpenAI's batch API wraps it
        return _in_an_object(cell["body"])
    if _has_error(cell):
        return [_FAILED]
    if "choices" in cell or isinstance(cell.get("output"), list):
        return from_reply(cell) or [_FAILED]
    if isinstance(cell.get("message"), dict):  # one choice, or Ollama's reply
        return [from_message(cell["message"], cell.get("finish_reason") or cell.get("done_reason"))]
    if ("content" in cell or cell.get("role") == "assistant") and not isinstance(cell.get("content"), dict):
        reason = cell.get("finish_reason") or cell.get("stop_reason")
        return [from_message(cell, reason, (cell.get("usage") or {}).get("output_tokens"))]
    if isinstance(text := cell.get("text", cell.get("response")), str):  # one choice of a completion, or Ollama's
        return [from_message({"content": text}, cell.get("finish_reason") or cell.get("done_reason"))]
    raise LookupError(f"its keys are {some(list(map(str, cell)))}")


def _written_reply(text: str) -> Row | None:
    """A reply that was saved as text, as in a CSV. Any other JSON is the model's own."""
    found = literal_in(text) if text.startswith("{") else None
    if not isinstance(found, dict):
        return None
    return found if _OF_A_REPLY.search(repr(found)) else None


def _in_one_cell(cell: Any) -> list[Response]:
    if isinstance(cell, str):
        cell = _written_reply(cell) or cell
    if isinstance(cell, dict):
        return _in_an_object(cell)
    if isinstance(cell, list) and any(part.get("type") == "message" for part in cell):
        return _in_an_object({"output": cell})
    if is_chat(cell):
        return _in_an_object(last_message(cell, "assistant") or last_message(cell, "model") or {"content": None})
    if isinstance(cell, list) and not all("type" in part for part in cell):
        raise LookupError("it is a list of other objects")
    return [from_message({"content": cell})]


def _with_details(response: Response, row: Row) -> Response:
    if _has_error(row) and (not response.chars or "is_completed" in row):  # the latter is how vf-eval marks it
        return _FAILED
    tokens = _tokens(row) if response.tokens is None else response.tokens
    return response._replace(finish_reason=response.finish_reason or _finish_reason(row), tokens=tokens)


def _details_of(number: int, count: int, row: Row) -> Row:
    """One response's details. Beside a list of responses, a column of details must be a list too."""
    details = {}
    for name in row.keys() & {*DETAILS, "error"}:
        cell = _written_list(row[name]) or row[name]
        if isinstance(cell, list) and len(cell) == count:
            details[name] = cell[number]
        elif count == 1 or name == "error":
            details[name] = row[name]
    return details


def _responses(cell: Any, row: Row) -> list[Response]:
    """A list is several rollouts, unless it is one chat or one reply's typed parts."""
    is_unexplained = cell is None and not _finish_reason(row) and "error" not in row
    if (cell == [] or is_unexplained) and _finish_reason(row) != LENGTH and not _tokens(row):  # no reply at all
        return [_FAILED]
    is_one = not isinstance(cell, list) or is_chat(cell) or all(isinstance(p, dict) and "type" in p for p in cell)
    if is_one:
        return [_with_details(response, row) for response in _in_one_cell(cell)]
    return [
        _with_details(response, _details_of(number, len(cell), row))
        for number, each in enumerate(cell)
        for response in _in_one_cell(each)
    ]


def _kind(head: list[Row], layout: Layout) -> Kind:
    options = dict(layout.columns)
    for name in ("input", "example"):  # as verl and lighteval call the question
        if not options.get("question_column") and all(
            name in row and not first_of(columns.QUESTION, row) for row in head
        ):
            options["question_column"] = name
    names = [options["gold_column"]] if options.get("gold_column") else columns.GOLD
    golds = [text_in(row[column]) for row in head if (column := first_of(names, row)) and row[column]]
    return (KINDS.get(layout.kind or "") or max(KINDS.values(), key=lambda kind: kind.claim(head, golds))).of(options)


def _environment_beside(path: Path) -> str:
    """The name of the verifiers environment that wrote the file, or ""."""
    try:
        return str(json.loads(path.with_name("metadata.json").read_bytes())["env_id"])
    except (OSError, ValueError, LookupError, TypeError):
        return ""


def table_entries(rows: Iterator[Placed], path: Path, layout: Layout) -> Iterator[Entry]:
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
    environment = _environment_beside(path)
    spelled = {name.strip().lower().replace(" ", "_"): name for row in head for name in row}
    model_columns = [spelled.get(name, name) for name in MODEL_COLUMNS if name != "seed" or layout.pools_seeds]
    has_lists = path.suffix.lower() in (".csv", ".tsv") and _are_written_lists(cells)
    problems = read_problems(kind, itertools.chain(top, rows), str(path), needs_question=False)
    for number, (row, problem) in enumerate(problems, 1):
        column, rivals = picker.pick(row, columns.RESPONSE, layout.response_column)
        if rivals:
            raise UsageError(
                f"{path}, response {number}: the columns `{column}` and `{rivals[0]}` differ, and either could be the "
                f"response. Name the right one, as in --response-column {column}."
            )
        cell = row.pop(column) if column else []
        if has_lists and columns.is_empty_list(cell):
            cell = []
        elif has_lists and cell:
            cell = _written_list(cell) or cell
        try:
            responses = _responses(cell, row)
        except (LookupError, TypeError, AttributeError) as error:
            raise UsageError(
                f"{path}: response {number} is an object, and no reply of a chat or Responses API ({error}). "
                "Save the model's text in that column."
            ) from None
        picker.check_text(f"response {number}", responses[0].text)
        old = _saved_score(row) if len(responses) == 1 else None
        rollouts = [Rollout(each, problem, row, old) for each in responses if each.finish_reason != INTERRUPTED]
        own_id = text_in(cell_in(row, *ID_COLUMNS)) or None
        yield Entry(
            kind.name,
            own_id or f"#{number}",
            kind,
            problem,
            rollouts,
            own_id,
            is_named=False,
            asks_for_a_box=any("\\boxed" in str(row.get(name)) for name in _PROMPTS),
            model=tuple(text_in(row.get(name)) for name in model_columns),
            prefix=opener_at_end(problem.question, kind.options.markers),
            failed=len(responses) - len(rollouts),
            origins=(environment, *(each for each in row.values() if isinstance(each, str) and len(each) <= MAX_NAME)),
        )


def _row_of_trace(episode: Row, trace: Row) -> Row:
    row = {name: cell for name, cell in episode["task"]["data"].items() if name not in _SANDBOX}
    row |= {"example_id": row.get("idx"), "env_id": episode.get("env", {}).get("id")}
    if not trace.get("ok"):
        return row | {"response": None, "error": "failed"}
    messages = [node["message"] for node in trace["nodes"] if node.get("sampled")]
    row["response"] = last_message(messages, "assistant") or ""
    row["completion_tokens"] = trace.get("num_output_tokens")
    if calls := trace.get("calls"):
        row["finish_reason"] = calls[-1].get("finish_reason")
    rewards = list(trace.get("rewards", {}).values())
    if len(rewards) == 1:  # of several, none need be about the answer
        row["reward"] = rewards[0]["score"]
    return row


def rows_of_traces(episodes: Iterator[Placed], path: Path) -> Iterator[Placed]:
    """The `traces.jsonl` of verifiers 0.4 as a table."""
    for place, episode in episodes:
        try:
            rows = [_row_of_trace(episode, trace) for trace in episode["traces"] or [{}]]
        except (LookupError, TypeError, AttributeError) as error:
            raise UsageError(f"{path}, {place}, is not a complete episode of verifiers 0.4 ({error!r}).") from None
        yield from ((place, row) for row in rows)
