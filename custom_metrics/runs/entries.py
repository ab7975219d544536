"""One problem of a saved run, and how samples logs give it: ours, and those of lm-eval's own tasks."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from custom_metrics.cells import question_in
from custom_metrics.data.columns import GOLD, QUESTION, Placed, Row, first_of, with_plain_names
from custom_metrics.data.docs import RECORD, own_columns
from custom_metrics.kinds import KINDS, Kind
from custom_metrics.messages import UsageError, log
from custom_metrics.readers.boxed import extract_boxed, is_only_an_answer
from custom_metrics.readers.reasoning import split_reasoning
from custom_metrics.scoring import record
from custom_metrics.scoring.responses import Response, plain
from custom_metrics.scoring.scorer import Attempt, Scored

LOG_NAME = re.compile(r"samples_(?P<task>.+)_(?P<time>\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl")
ID_COLUMNS = ("example_id", "problem_id", "question_id", "unique_id", "doc_id", "id")  # the most telling first

_BUILT_IN = re.compile(r"hendrycks_math|minerva_math|gsm8k|graphwalks")
_BUILT_IN_KINDS = {name: KINDS[name].of({"require_box": False, "scoring": "f1"}) for name in ("math", "nodes")}


class OtherTask(UsageError):
    """A samples log of a task that we cannot score."""


def digest(value: Any) -> bytes:
    return hashlib.sha256(repr(value).encode()).digest()[:12]


@lru_cache(maxsize=1024)  # asked for every column of every row
def _folded(name: str) -> str:
    return name.strip().lower().replace(" ", "_")


def cell_in(row: Row, *names: str) -> Any:
    """The first of these columns that holds something, in any case and with spaces for underscores."""
    cells = {_folded(name): cell for name, cell in row.items() if cell not in (None, "")}
    return next((cells[name] for name in map(_folded, names) if name in cells), None)


class Entry(NamedTuple):
    task: str
    group: str | None
    id: str  # as it is shown
    own_id: str | None  # what the data calls the problem, or its place there
    attempt: Attempt
    old: list[float] | None  # the saved score of each response
    doc: Row
    facts: dict[str, Any]  # how the responses came about, as far as the file says
    other_data: str | None = None  # what the task ran on in the place of its own
    failed: int = 0  # requests in its file that gave no response
    rows: Sequence[Row] = ()  # of a plain table: the one that each response stands in

    @property
    def benchmark(self) -> str:
        return self.group or self.task

    def changes(self, result: Scored) -> dict[int, str]:
        """For each draw whose score is no longer the saved one, "up" or "down"."""
        gains = (reading.reward - old for old, reading in zip(self.old or [], result.readings, strict=False))
        return {draw: "up" if gain > 0 else "down" for draw, gain in enumerate(gains) if abs(gain) > 1e-9}


def _request(row: Row) -> tuple[str, dict[str, Any]]:
    """The first prompt of a logged row, and the facts about its request."""
    arguments = row.get("arguments") or [["", {}]]
    if isinstance(arguments, dict):  # {"gen_args_0": {"arg_0": prompt, "arg_1": settings}}
        arguments = [list(request.values()) for request in arguments.values()]
    prompt, settings = arguments[0][:2]
    if not isinstance(settings, dict):
        settings = {}
    facts = {
        "prompt": row.get("prompt_hash") or digest(prompt).hex(),
        "generation settings": {k: v for k, v in settings.items() if k not in ("seed", "until", "max_gen_toks")},
    }
    if "max_gen_toks" in settings:
        facts["token limit"] = settings["max_gen_toks"]
    return str(prompt), facts


def _saved_score(value: Any) -> float:
    if not 0 <= float(value) <= 1:
        raise ValueError(f"a score of {value}")
    return float(value)


def _ours(row: Row, kind: Kind) -> Entry:
    doc, saved = row["doc"], row["doc"][RECORD]
    _, facts = _request(row)
    own_id = cell_in(doc, *ID_COLUMNS)
    return Entry(
        task=saved["task"],
        group=saved["group"],
        id=str(row["doc_id"]),
        own_id=str(saved.get("row") if own_id is None else own_id),
        attempt=record.attempt_in(doc, kind, [draw[0] for draw in row["resps"]]),
        old=[_saved_score(reading["reward"]) for reading in saved["readings"]],
        doc=own_columns(doc),
        facts=facts | {"version of the pack": saved["version"]},
        other_data=saved.get("data"),
    )


def _built_in_attempt(doc: Row, prompt: str, response: Any) -> Attempt:
    kind = _BUILT_IN_KINDS["nodes" if "answer_nodes" in doc else "math"]
    # The `answer` of minerva_math has been through its normaliser, which loses meaning.
    column = "solution" if extract_boxed(doc.get("solution") or "") else first_of(GOLD, doc) or "gold"
    problem = kind.problem(doc, column, question_in(doc.get(first_of(QUESTION, doc) or "")))
    if not problem:
        raise ValueError("no gold answer")
    text = plain(response).text
    parts = split_reasoning(text)
    # hendrycks_math asks for the bare answer. A base model goes on from "Answer:", and a chat model may.
    goes_on = prompt.rstrip().endswith("Answer:") and not _is_gsm8k(doc)
    if kind.name == "math" and parts.said and (goes_on or is_only_an_answer(parts.said.strip())):
        text = f"{parts.reasoning}Answer: {parts.said}"
    return Attempt(kind, problem, [Response(text)])


def _is_gsm8k(doc: Row) -> bool:
    return "####" in str(doc.get("answer"))


def _built_in(row: Row, path: Path) -> Entry:
    """A row of one of lm-eval's own tasks. If the log was renamed, only its columns tell which."""
    doc = with_plain_names(row["doc"])
    response = row["resps"][0][0]
    named = LOG_NAME.fullmatch(path.name)
    task = named["task"] if named else path.stem
    family = _BUILT_IN.match(task) if named else None
    has_other_name = named and not family
    has_known_columns = _is_gsm8k(doc) or "problem" in doc or "answer_nodes" in doc
    is_log_likelihood = isinstance(response, list)
    if has_other_name or is_log_likelihood or not has_known_columns:
        raise OtherTask(
            f"{path} is the log of a task that final-answer cannot score. "
            "It reads its own tasks, hendrycks_math*, minerva_math*, gsm8k* and graphwalks*."
        )
    prompt, facts = _request(row)
    metric = first_of(("exact_match", "f1"), row)
    has_filter = row.get("filter", "none") != "none"  # the log then has a row for each
    return Entry(
        task=f"{task} ({row['filter']})" if has_filter else task,
        group=family[0] if family and family[0] not in (task, "gsm8k") else None,
        id=str(row["doc_id"]),
        own_id=str(row["doc_id"]),
        attempt=_built_in_attempt(doc, prompt, response),
        old=[_saved_score(row[metric])] if metric else None,
        doc=doc,
        facts=facts,
    )


def _record_of(doc: Row) -> Row | None:
    """None for another task's doc, which may have a column of the same name."""
    saved = doc.get(RECORD)
    return saved if isinstance(saved, dict) and not saved.keys().isdisjoint(["format", "readings"]) else None


def log_entries(rows: Iterator[Placed], path: Path) -> Iterator[Entry]:
    known, kind, count = None, None, 0
    voting: dict[str, None] = {}
    for place, row in rows:
        try:
            if saved := _record_of(row["doc"]):
                described = saved["format"], saved["kind"], saved["options"]
                if not kind or described != known:
                    kind, known = record.kind_in(saved), described
                entry = _ours(row, kind)
            else:
                entry = _built_in(row, path)
                if len(row["resps"][0]) > 1 and not re.search("first|^none$", str(row.get("filter", "none"))):
                    voting[str(row["filter"])] = None
                    continue
        except UsageError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise UsageError(
                f"{path}, {place}, is not a complete row of a samples log ({error!r}). Fix or remove it."
            ) from None
        count += 1
        yield entry
    if voting:
        facts = f"{path}: cannot score the filter {' or '.join(voting)}, which may vote over several responses"
        if not count:
            raise OtherTask(f"{facts}. Use the option `rollouts` of our tasks.")
        log.warning(f"{facts}. Its rows are left out.")
