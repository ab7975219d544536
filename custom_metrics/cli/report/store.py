"""What the page shows of each problem. The texts wait on disk until all runs are read."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from custom_metrics.cli.listing import private_names
from custom_metrics.data.problems import Problem
from custom_metrics.kinds.letters import lettered_choices
from custom_metrics.messages import counted
from custom_metrics.options import pack_names
from custom_metrics.outcome import Outcome
from custom_metrics.runs.collection import Benchmark
from custom_metrics.runs.entries import ID_COLUMNS, Entry, cell_in, digest
from custom_metrics.runs.finding import Run
from custom_metrics.runs.merging import SavedTask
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
    question: bytes | None  # a digest
    is_private: bool
    is_maths: bool
    outcomes: list[Outcome]
    letters: list[tuple[str, str]]  # the gold, and the chosen
    spooled: int  # where the store has their texts


@dataclass
class ListedProblem:
    """One problem across the runs."""

    key: str  # the same in every report
    first: RunOnProblem
    is_hidden: bool
    cell: list[str | None]
    rewards: dict[int, float] = field(default_factory=dict)  # by run
    kept: dict[int, list[RunOnProblem]] = field(default_factory=dict)  # by run, and then one for each seed
    seeds: dict[int, tuple[str, ...]] = field(default_factory=dict)
    # Its chunk, and its number in that. None if the page has no room for its texts.
    place: tuple[int, int] | None = None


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


def _golds(entry: Entry, problem: Problem) -> list[str]:
    golds = [entry.kind.shown_gold(problem)] if entry.kind and entry.kind.name != "math" else problem.gold
    return [_without_middle(gold, MAX_QUESTION) for gold in golds]


def _without_text(rollout: Rollout) -> Rollout:
    """A letter gives nothing away. Any other answer, and the reason for its verdict, may."""
    kept = {name: rollout[name] for name in ("tokens", "finishReason", "seed") if name in rollout}
    if all(len(gold) == 1 for gold in rollout["golds"]) and len(rollout.get("answer", "")) <= 1:
        return kept | {name: rollout[name] for name in ("golds", "answer", "reason") if name in rollout}
    return kept | {"golds": []}


def _telling_id(entry: Entry) -> str | None:
    """Such as MATH-500's `unique_id`, and not the row's number."""
    own_id = cell_in(entry.rollouts[0].row, *ID_COLUMNS)
    if own_id is None or str(own_id) == entry.id:
        return None
    return shorten(str(own_id), MAX_ID)


class TextStore:
    """`keep` takes the texts run by run, and `problem` gives them back problem by problem."""

    def __init__(self, *, include_private: bool) -> None:
        self._include_private = include_private
        self._private_names, self._pack_names = private_names(), pack_names()
        self._private_questions: set[bytes] = set()
        self._paths: dict[SavedTask, str] = {}
        self._spool = Spool()
        self._hidden: list[str] = []  # the benchmarks
        self._shortened = 0

    def _is_private(self, task: SavedTask, entry: Entry) -> bool:
        """As its YAML says, or by any name or path that it goes under."""
        if task not in self._paths:
            yamls = [file.setup.config.get("metadata", {}).get("config_source") for file in task.files]
            self._paths[task] = str([yamls, [(file.path.absolute(), file.path.resolve()) for file in task.files]])
        names = [entry.task, *entry.groups, *entry.origins]
        if entry.task not in self._pack_names or entry.other_data:  # otherwise we know what the data is
            names.append(self._paths[task])
        return entry.is_private or any(name in " ".join(names).lower() for name in self._private_names)

    def keep(self, run: Run, task: SavedTask, entry: Entry, scored: Scored) -> RunOnProblem:
        rollouts, letters = [], []
        for (response, asked, *_), reading in zip(entry.rollouts, scored.readings, strict=True):
            reasoning, text = "", response.text
            if entry.kind:
                parts = parts_of(response, entry.kind, entry.prefix)
                reasoning, text = parts.reasoning, parts.rest
            rollout: Rollout = {
                "golds": _golds(entry, asked),
                "answer": reading.answer,
                "reason": reading.reason,
                "tokens": response.tokens,
                "finishReason": response.finish_reason,
                "question": _question(asked),
                "text": _without_middle(text, MAX_RESPONSE),
                "reasoning": _without_middle(reasoning, MAX_RESPONSE),
            }
            if max(len(text), len(reasoning)) > MAX_RESPONSE:
                self._shortened += 1
            rollouts.append({name: value for name, value in rollout.items() if value not in (None, "")})
            if entry.kind and entry.kind.has_choices:
                letters.append((asked.gold[0], reading.answer or "none"))
        question = digest(entry.problem.question.split()) if entry.problem.question else None
        is_private = not self._include_private and self._is_private(task, entry)
        if is_private and question:
            self._private_questions.add(question)
        number = "#" + shorten(entry.id.lstrip("#"), MAX_START)
        return RunOnProblem(
            name=f"{entry.task} {number}" if task.groups else number,
            start=_start(entry.problem.question),
            own_id=_telling_id(entry),
            question=question,
            is_private=is_private,
            is_maths=bool(entry.kind and entry.kind.name == "math"),
            outcomes=[reading.outcome for reading in scored.readings],
            letters=letters,
            spooled=self._spool.add(rollouts),
        )

    def rows_of(self, benchmark: Benchmark) -> list[ListedProblem]:
        """What one run shows to be private is hidden in all of them."""
        rows: dict[bytes, ListedProblem] = {}
        for run, scores in benchmark.runs.items():
            for key, problem in scores.problems.items():
                kept = [seed.extra for seed in problem.seeds]
                labels = [label.text if label else None for label in problem.cell]
                is_hidden = kept[0].question in self._private_questions
                row = rows.setdefault(key, ListedProblem(key.hex()[:12], kept[0], is_hidden, labels))
                row.rewards[run] = sum(seed.metrics["reward"] for seed in problem.seeds) / len(problem.seeds)
                row.kept[run] = kept
                row.seeds[run] = scores.seeds
        is_private = any(kept.is_private for row in rows.values() for seeds in row.kept.values() for kept in seeds)
        for row in rows.values():
            row.is_hidden |= is_private
        if hidden := sum(row.is_hidden for row in rows.values()):
            self._hidden.append(benchmark.name if is_private else f"{counted(hidden, 'problem')} in {benchmark.name}")
        return list(rows.values())

    def _rollouts(self, row: ListedProblem, run: int) -> list[Rollout]:
        rollouts = []
        for seed, kept in enumerate(row.kept[run]):
            for rollout in self._spool[kept.spooled]:
                if len(row.seeds[run]) > 1:
                    rollout["seed"] = row.seeds[run][seed]
                rollouts.append(_without_text(rollout) if row.is_hidden else rollout)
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
        if self._hidden:
            notes.append(
                f"The questions and responses of {', '.join(self._hidden)} are left out, because reports get shared: "
                f"their YAML marks them as private, or a name or path has {' or '.join(sorted(self._private_names))} "
                "in it. --include-private shows them."
            )
        if self._shortened:
            notes.append(
                f"The middle of {self._shortened:,} responses of over {MAX_RESPONSE:,} characters is left out."
            )
        return notes
