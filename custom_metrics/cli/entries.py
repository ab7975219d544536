"""Read saved responses: our samples logs, those of lm-eval's own tasks, and plain tables."""

import hashlib
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from custom_metrics.data import columns
from custom_metrics.data.columns import Row, first_of
from custom_metrics.data.files import Placed, read_rows, with_plain_names
from custom_metrics.data.problems import Problem, question_of, read_problem, read_problems
from custom_metrics.kinds import KINDS, Reader
from custom_metrics.messages import UsageError, some
from custom_metrics.options import in_force
from custom_metrics.readers.boxed import extract_boxed
from custom_metrics.readers.text import as_text, encodable
from custom_metrics.scoring.scorer import RECORD, RECORD_FORMAT, Attempt, Scored

LOG_NAME = re.compile(r"samples_(?P<task>.+)_(?P<time>\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl")
_BUILT_IN = re.compile(r"hendrycks_math|minerva_math|gsm8k|graphwalks")
_OLD_SCORES = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


class OtherTask(UsageError):
    """A samples log of a task that we cannot score."""


def digest(value: Any) -> bytes:
    return hashlib.sha256(json.dumps(value).encode()).digest()[:16]


class Entry(NamedTuple):
    """One problem of a saved run."""

    task: str
    group: str | None
    id: str
    attempt: Attempt
    old: list[float] | None  # the saved score of each response
    doc: Row
    facts: dict[str, Any]  # how the responses came about, as far as the file says

    @property
    def benchmark(self) -> str:
        return self.group or self.task

    def content_key(self) -> bytes | None:
        """The same for one problem in any run, whatever its position or the order of its options."""
        question, _, choices = self.attempt.problem
        if question:
            return digest([" ".join(question.split()), sorted(choices)])
        return None if self.id.startswith("#") else digest(self.id)

    def changes(self, result: Scored) -> dict[int, str]:
        """For each draw whose score is no longer the saved one, "up" or "down"."""
        gains = (reading.reward - old for old, reading in zip(self.old or [], result.readings, strict=False))
        return {draw: "up" if gain > 0 else "down" for draw, gain in enumerate(gains) if abs(gain) > 1e-9}


def _responses(value: Any) -> list[str]:
    each = (value or [None]) if isinstance(value, list) else [value]
    return [encodable(as_text(response)) for response in each]


def _request(row: Row) -> tuple[str, dict[str, Any]]:
    """The first prompt of a logged row, and the facts about its request."""
    arguments = row.get("arguments") or [["", {}]]
    prompt, settings = (
        list(next(iter(arguments.values())).values())[:2] if isinstance(arguments, dict) else arguments[0][:2]
    )
    sampling = {k: v for k, v in settings.items() if k not in ("seed", "until")} if isinstance(settings, dict) else {}
    hashed = row.get("prompt_hash") or digest(prompt).hex()
    return str(prompt), {"prompt": hashed, "generation settings": sampling}


def _saved_score(value: Any) -> float:
    if not 0 <= float(value) <= 1:
        raise ValueError(f"a score of {value}")
    return float(value)


def _ours(row: Row) -> Entry:
    record = row["doc"][RECORD]
    if int(record["format"]) > RECORD_FORMAT:
        raise UsageError(f"This log comes from final-answer {record['version']}. Upgrade the pack to read it.")
    kind, readings = record["kind"], record["readings"]
    problem = Problem(question_of(row["doc"]), list(record["gold"]), list(record["choices"]))
    responses = _responses([draw[0] for draw in row["resps"]])
    if kind not in KINDS or len(responses) != len(readings):
        raise ValueError("an unknown kind, or responses without readings")
    options = in_force(kind, record["options"])
    attempt = Attempt(kind, options, problem, responses, record["skipped"], [r.get("judge") for r in readings])
    facts = _request(row)[1] | {"version of the pack": record["version"]}
    old = [_saved_score(reading["reward"]) for reading in readings]
    return Entry(record["task"], record["group"], str(row["doc_id"]), attempt, old, row["doc"], facts)


def _built_in(row: Row, path: Path) -> Entry:
    doc, named = with_plain_names(row["doc"], str(path)), LOG_NAME.fullmatch(path.name)
    task, family = (named["task"], _BUILT_IN.match(named["task"])) if named else (path.stem, None)
    response, (prompt, facts) = row["resps"][0][0], _request(row)
    is_gsm8k = "####" in str(doc.get("answer"))
    if (
        (named and not family)
        or isinstance(response, list)
        or not (is_gsm8k or doc.keys() & {"problem", "answer_nodes"})
    ):
        raise OtherTask(
            f"{path} is the log of a task that final-answer cannot score. "
            "It reads its own tasks, hendrycks_math*, minerva_math*, gsm8k* and graphwalks*."
        )
    kind: Reader = "nodes" if "answer_nodes" in doc else "math"
    # The `answer` of minerva_math has been through its normaliser, which loses meaning.
    boxed = extract_boxed(doc.get("solution") or "")
    if not (problem := read_problem(kind, doc | {"gold": boxed} if boxed else doc)):
        raise ValueError("no gold answer")
    [text] = _responses([response])
    if prompt.rstrip().endswith("Answer:") and not is_gsm8k and kind == "math":
        text = f"Answer: {text}"  # hendrycks_math asks for the bare answer
    options = in_force(kind, {"require_box": False, "scoring": "f1"})
    metric = next((name for name in ("exact_match", "f1") if name in row), None)
    group = family[0] if family and family[0] not in (task, "gsm8k") else None
    if row.get("filter", "none") != "none":  # one row for each filter
        task = f"{task} ({row['filter']})"
    old = [_saved_score(row[metric])] if metric else None
    return Entry(task, group, str(row["doc_id"]), Attempt(kind, options, problem, [text]), old, doc, facts)


def _guess_reader(rows: list[Row]) -> Reader:
    golds = [row[column] for row in rows if (column := first_of(columns.GOLD, row)) and row[column]]
    if any("answer_nodes" in row for row in rows):
        return "nodes"
    has_choices = any(first_of(columns.CHOICES, row) or {"a", "b", "c"} <= set(map(str.lower, row)) for row in rows)
    if has_choices or (golds and all(re.fullmatch(r"[A-Ja-j]", str(gold).strip()) for gold in golds)):
        return "letters"
    return "nodes" if any(re.search(r"\[\W?[0-9a-f]{10}\b", str(gold)) for gold in golds) else "math"


def _old_score(row: Row) -> float | None:
    saved = (value for name, value in row.items() if name.lower() in ("correct", "is_correct", "score", "reward"))
    text = str(next(saved, "")).strip().lower().replace(",", ".")
    return float(text) if re.fullmatch(r"0(?:\.\d+)?|1(?:\.0+)?", text) else _OLD_SCORES.get(text)


def _plain(rows: Iterator[Placed], path: Path, reader: Reader | None) -> Iterator[Entry]:
    head = list(itertools.islice(rows, 20))
    if head and not any(first_of(columns.RESPONSE, row) for _, row in head):
        raise UsageError(
            f"{path} has no column with the response. Name it one of: {', '.join(columns.RESPONSE)}. "
            f"The columns are: {some(list(head[0][1]))}."
        )
    reader = reader or _guess_reader([row for _, row in head])
    options = in_force(reader, {})
    problems = read_problems(reader, itertools.chain(head, rows), str(path), needs_question=False)
    for number, (row, problem) in enumerate(problems, 1):
        responses, old = _responses(row.get(first_of(columns.RESPONSE, row) or "")), _old_score(row)
        own_id = next((str(value) for name, value in row.items() if name.lower() in ("id", "question_id")), None)
        attempt = Attempt(reader, options, problem, responses)
        saved = None if old is None or len(responses) > 1 else [old]
        yield Entry(reader, None, encodable(own_id or f"#{number}"), attempt, saved, row, {})


def read_entries(path: Path, reader: Reader | None) -> Iterator[Entry]:
    """`reader` says what a plain table holds, where its columns do not."""
    rows = read_rows(path, may_be_cut=True)
    first = list(itertools.islice(rows, 1))
    rows = itertools.chain(first, rows)
    if not first or not {"doc", "resps"} <= first[0][1].keys():
        yield from _plain(rows, path, reader)
        return
    for place, row in rows:
        try:
            entry = _ours(row) if RECORD in row["doc"] else _built_in(row, path)
        except UsageError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise UsageError(
                f"{path}, {place}, is no whole row of a samples log ({error!r}). Mend or remove it."
            ) from None
        yield entry
