"""The `final_answer` object of a samples log: how it is written, and read back in every format."""

from collections.abc import Mapping, Sequence
from typing import Any

from custom_metrics.kinds import KINDS, Kind
from custom_metrics.messages import UsageError
from custom_metrics.scoring.responses import Response, restored
from custom_metrics.scoring.verdicts import Scored
from custom_metrics.version import __version__

FORMAT = 2  # format 1 lacks `prefix`, `question`, and each verdict's outcome and details


def heading(task: str, group: str | None, kind: Kind, skipped: int, other_data: str | None) -> dict[str, Any]:
    """The part that a task's rows share."""
    place = {"task": task, "group": group, "kind": kind.name, "options": kind.option_values(), "skipped": skipped}
    if other_data:
        place["data"] = other_data
    return {"format": FORMAT, "version": __version__} | place


def logged(responses: Sequence[Response], scored: Scored) -> list[dict[str, Any]]:
    """The `readings` of one row. Details that are unknown are left out."""
    return [
        {
            "answer": verdict.answer,
            "outcome": verdict.outcome.logged,
            "reason": verdict.reason,
            "reward": verdict.reward,
        }
        | {name: value for name, value in (response.details() | {"judge": ruling}).items() if value is not None}
        for response, verdict, ruling in zip(responses, scored.verdicts, scored.rulings, strict=True)
    ]


def kind_in(record: Mapping[str, Any]) -> Kind:
    if int(record["format"]) > FORMAT:
        raise UsageError(f"This log comes from final-answer {record['version']}. Upgrade the pack to read it.")
    return KINDS[record["kind"]].of(record["options"])


def responses_in(record: Mapping[str, Any], texts: Sequence[object]) -> list[Response]:
    responses = [restored(text, saved) for text, saved in zip(texts, record["readings"], strict=True)]
    if not responses or not all(
        isinstance(each.reasoning, str | None) and isinstance(each.tokens, int | None) for each in responses
    ):
        raise ValueError("a verdict is missing or damaged")
    return responses
