"""Read the `traces.jsonl` of verifiers 0.4, by making a plain table of it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from custom_metrics.data.columns import Placed, Row
from custom_metrics.messages import UsageError, counted, log, some
from custom_metrics.runs.entries import Entry
from custom_metrics.runs.plain import Layout, plain_entries

# Every task of verifiers has these in its data, to set up its sandbox.
_SETUP = frozenset(
    ["skills", "network_allow", "network_block", "artifacts", "artifact_max_bytes", "timeout", "resources"]
)


def _row(trace: dict[str, Any]) -> Row:
    row = {name: cell for name, cell in trace["task"]["data"].items() if name not in _SETUP}
    said = [
        node["message"] for node in trace["nodes"] if node.get("sampled") and node["message"]["role"] == "assistant"
    ]
    row["response"] = said[-1] if said else ""
    row["example_id"] = row.get("idx")
    row["completion_tokens"] = trace.get("num_output_tokens")
    if calls := trace.get("calls"):
        row["finish_reason"] = calls[-1].get("finish_reason")
    rewards = list(trace.get("rewards", {}).values())
    if len(rewards) == 1:  # of several, none need be about the answer
        row["reward"] = rewards[0]["score"]
    return row


def trace_entries(episodes: Iterator[Placed], path: Path, layout: Layout) -> Iterator[Entry]:
    """A rollout that failed says nothing of the model, and is left out."""
    failed: list[str] = []

    def rows() -> Iterator[Placed]:
        has_any = False
        for place, episode in episodes:
            try:
                found = [_row(trace) for trace in episode["traces"] if trace["ok"]]
                failed.extend([place] * (max(1, len(episode["traces"])) - len(found)))
            except (LookupError, TypeError, AttributeError) as error:
                raise UsageError(f"{path}, {place}, is not a complete episode of verifiers 0.4 ({error!r}).") from None
            for row in found:
                has_any = True
                yield place, row
        if not has_any:
            raise UsageError(f"Every request in {path} has failed, so there is nothing to score. Run it again.")
        if failed:
            log.warning(f"{path}: left out {counted(len(failed), 'failed request')}: {some(failed)}.")

    for entry in plain_entries(rows(), path, layout._replace(response_column="response")):
        yield entry._replace(failed=len(failed))
