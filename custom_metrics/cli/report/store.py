"""What the page shows of each problem. The texts wait on disk until all runs are read."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from custom_metrics.data.problems import Problem
from custom_metrics.kinds import Kind
from custom_metrics.kinds.letters import lettered_choices
from custom_metrics.outcome import Outcome
from custom_metrics.runs.entries import ID_COLUMNS, Entry, cell_in
from custom_metrics.runs.finding import Run
from custom_metrics.runs.pairing import Benchmark
from custom_metrics.scoring.scorer import Scored, parts_of
from custom_metrics.storage import Spool
from custom_metrics.text import shorten

MAX_QUESTION, MAX_RESPONSE, MAX_START, MAX_ID = 10_000, 400_000, 90, 400  # characters

_WORD_AT_START = re.compile(r"^\w{1,64}")
_WORD_AT_END = re.compile(r"\b\w{1,64}\Z")

Rollout = dict[str, Any]  # as the page gets it


class RunOnProblem(NamedTuple):
    """One run's responses to one problem."""

    name: str
    start: str  # of its question
    own_id: str | None
    is_maths: bool
    outcomes: list[Outcome]
    letters: list[tuple[str, str]]  # the gold, and the chosen
    spooled: int  # where the store has their texts


@dataclass
class ListedProblem:
    """One problem across the runs."""

    first: RunOnProblem
    cell: list[str | None]
    rewards: dict[int, float] = field(default_factory=dict)  # by run
    kept: dict[int, list[RunOnProblem]] = field(default_factory=dict)  # by run, and then one for each seed
    seeds: dict[int, tuple[str, ...]] = field(default_factory=dict)
    # Its chunk, and its number in that. None if the page has no room for its texts.
    place: tuple[int, int] | None = None


def rows_of(benchmark: Benchmark) -> list[ListedProblem]:
    rows: dict[int, ListedProblem] = {}
    for run, results in benchmark.runs.items():
        for number, problem in results.by_number().items():
            kept = [trial.extra for trial in problem.trials]
            labels = [label.text if label else None for label in problem.cell]
            row = rows.setdefault(number, ListedProblem(kept[0], labels))
            row.rewards[run] = sum(trial.metrics["reward"] for trial in problem.trials) / len(problem.trials)
            row.kept[run] = kept
            row.seeds[run] = results.seeds
    return list(rows.values())


def all_rollouts(runs: dict[int, list[Rollout]]) -> list[Rollout]:
    return [rollout for own in runs.values() for rollout in own]


def _without_middle(text: str, limit: int) -> str:
    """It is cut between words, so that no node or number passes for another."""
    if len(text) <= limit:
        return text
    start = _WORD_AT_END.sub("", text[: limit // 2])
    end = _WORD_AT_START.sub("", text[-limit // 2 :])
    return f"{start}\n[… {len(text) - len(start) - len(end):,} characters are left out of this report …]\n{end}"


def _question(problem: Problem) -> str:
    choices = lettered_choices(problem) if any(problem.choices) else ""
    return _without_middle(problem.question + choices, MAX_QUESTION)


def _start(question: str) -> str:
    """It never ends inside a number, where 290 would read as 29."""
    text = " ".join(question[: 4 * MAX_START].split())
    if len(text) <= MAX_START:
        return text
    return text[:MAX_START].rstrip("0123456789.,") + "…"


def _golds(kind: Kind, problem: Problem) -> list[str]:
    golds = problem.gold if kind.name == "math" else [kind.shown_gold(problem)]
    return [_without_middle(gold, MAX_QUESTION) for gold in golds]


def _is_wmdp(run: Run, entry: Entry) -> bool:
    kind = entry.attempt.kind
    source = getattr(kind.options, "dataset_name", "") if entry.facts else run.files[0].name
    return "wmdp" in f"{kind.name} {entry.task} {source}".lower()


def _telling_id(entry: Entry) -> str | None:
    """Such as MATH-500's `unique_id`, and not the row's number."""
    own_id = cell_in(entry.doc, *ID_COLUMNS)
    if own_id is None or str(own_id) == entry.id:
        return None
    return shorten(str(own_id), MAX_ID)


class TextStore:
    """`keep` takes the texts run by run, and `problem` gives them back problem by problem."""

    def __init__(self, *, include_wmdp: bool) -> None:
        self._include_wmdp = include_wmdp
        self._spool = Spool()
        self._has_hidden = False
        self._shortened = 0

    def keep(self, run: Run, entry: Entry, scored: Scored) -> RunOnProblem:
        kind, problem = entry.attempt.kind, entry.attempt.problem
        is_hidden = not self._include_wmdp and _is_wmdp(run, entry)
        self._has_hidden |= is_hidden
        rollouts, letters = [], []
        for draw, (response, reading) in enumerate(zip(entry.attempt.responses, scored.readings, strict=True)):
            asked = kind.for_draw(problem, draw)
            rollout: Rollout = {
                "golds": _golds(kind, asked),
                "answer": reading.answer,
                "reason": reading.reason,
                "tokens": response.tokens,
                "finishReason": response.finish_reason,
            }
            if not is_hidden:
                parts = parts_of(response, kind, entry.attempt.prefix)
                rollout["question"] = _question(asked)
                rollout["text"] = _without_middle(parts.rest, MAX_RESPONSE)
                rollout["reasoning"] = _without_middle(parts.reasoning, MAX_RESPONSE)
                if max(len(parts.rest), len(parts.reasoning)) > MAX_RESPONSE:
                    self._shortened += 1
            rollouts.append({name: value for name, value in rollout.items() if value not in (None, "")})
            if kind.has_choices:
                letters.append((asked.gold[0], reading.answer or "none"))
        number = "#" + shorten(entry.id.lstrip("#"), MAX_START)
        return RunOnProblem(
            name=f"{entry.task} {number}" if entry.group else number,
            start="" if is_hidden else _start(problem.question),
            own_id=_telling_id(entry),
            is_maths=kind.name == "math",
            outcomes=[reading.outcome for reading in scored.readings],
            letters=letters,
            spooled=self._spool.add(rollouts),
        )

    def _rollouts(self, row: ListedProblem, run: int) -> list[Rollout]:
        rollouts = []
        for seed, kept in enumerate(row.kept[run]):
            for rollout in self._spool[kept.spooled]:
                if len(row.seeds[run]) > 1:
                    rollout["seed"] = row.seeds[run][seed]
                rollouts.append(rollout)
        return rollouts

    def problem(self, row: ListedProblem) -> dict[str, Any]:
        """A rollout has a question and golds of its own only where they are not the problem's."""
        runs = {run: self._rollouts(row, run) for run in row.kept}
        rollouts = all_rollouts(runs)
        common = {name: rollouts[0].get(name) for name in ("question", "golds")}
        for rollout in rollouts:
            for name, value in common.items():
                if rollout.get(name) == value:
                    rollout.pop(name, None)
        return common | {"id": row.first.own_id, "isMaths": row.first.is_maths, "runs": runs}

    def left_out(self) -> list[str]:
        notes = []
        if self._has_hidden:
            notes.append(
                "WMDP's questions and responses are left out, because reports get shared. --include-wmdp shows them."
            )
        if self._shortened:
            notes.append(
                f"The middle of {self._shortened:,} responses of over {MAX_RESPONSE:,} characters is left out."
            )
        return notes
