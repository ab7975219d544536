"""Read the samples log of one of our tasks."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from custom_metrics.data.columns import Placed, Row
from custom_metrics.data.docs import RECORD, own_columns, problem_of
from custom_metrics.kinds import Kind
from custom_metrics.messages import UsageError
from custom_metrics.runs.entries import Entry, Rollout, digest
from custom_metrics.runs.setups import SavedFile
from custom_metrics.scoring import record
from custom_metrics.scoring.closers import NeedsCloser


@contextmanager
def complete_row(file: SavedFile, place: str) -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise UsageError(
            f"{file.path}, {place}, is not a complete row of a samples log ({error!r}). Fix or remove it."
        ) from None


def first_request(row: Row, file: SavedFile) -> tuple[str, dict[str, Any], str]:
    """Of a row's first request: its prompt, its settings as notes name them, and all that is known of its seed."""
    arguments = row.get("arguments") or [["", {}]]
    if isinstance(arguments, dict):  # {"gen_args_0": {"arg_0": prompt, "arg_1": settings}}
        arguments = [list(next(iter(arguments.values())).values())]
    prompt, given = str(arguments[0][0]), arguments[0][-1]
    if not isinstance(given, dict):  # a log-likelihood
        return prompt, {}, ""
    settings = {"generation settings": {k: v for k, v in given.items() if k not in ("seed", "until", "max_gen_toks")}}
    if "max_gen_toks" in given:
        settings["token limit"] = given["max_gen_toks"]
    return prompt, settings, f"{given.get('seed')} {file.seed if file.is_sampled else ''}"


def is_share(value: Any) -> bool:
    return isinstance(value, int | float) and 0 <= value <= 1


def _our_entry(row: Row, kind: Kind, file: SavedFile) -> Entry:
    doc, saved = own_columns(row["doc"]), row["doc"][RECORD]
    prompt, settings, seed = first_request(row, file)
    problem = problem_of(row["doc"])
    responses = record.responses_in(saved, [texts[0] for texts in row["resps"]])
    rollouts = []
    for number, (response, reading) in enumerate(zip(responses, saved["readings"], strict=True)):
        if not is_share(reading["reward"]):
            raise ValueError(f"a score of {reading['reward']}")
        shown, old = kind.for_rollout(problem, number), float(reading["reward"])
        rollouts.append(Rollout(response, shown, doc, old, reading.get("judge"), {}, hash((response, seed))))
    data = [saved["options"].get(name) for name in ("dataset_name", "dataset_config", "data_url")]
    return Entry(
        saved["task"],
        str(row["doc_id"]),
        kind,
        problem,
        rollouts,
        data_row=str(saved.get("row", row["doc_id"])),
        is_ours=True,
        groups=(saved["group"],) if saved["group"] else (),
        prefix=str(saved.get("prefix", "")),
        needs_closer=NeedsCloser[saved.get("needs_closer", "none").upper()],
        skipped=saved["skipped"],
        prompt=row.get("prompt_hash") or digest(prompt).hex(),
        settings=settings | {"version of the pack": saved["version"]},
        other_data=saved.get("data"),
        is_private=bool(saved.get("private")),
        origins=tuple(map(str, filter(None, data))),
    )


def is_ours(row: Row) -> bool:
    """Whether one of our tasks logged the row. Another task's data may have a column of our record's name."""
    saved = row["doc"].get(RECORD) if isinstance(row["doc"], dict) else None
    return isinstance(saved, dict) and not saved.keys().isdisjoint(["format", "readings"])


def our_entries(rows: Iterator[Placed], file: SavedFile) -> Iterator[Entry]:
    known, kind = None, None
    for place, row in rows:
        with complete_row(file, place):
            saved = row["doc"][RECORD]
            described = saved["format"], saved["kind"], saved["options"]
            if not kind or described != known:
                kind, known = record.kind_in(saved), described
            entry = _our_entry(row, kind, file)
        yield entry
