"""Grade each saved response as it is read, and keep a row of plain values for it.

| column | holds |
|---|---|
| run, task | places in the lists of runs and of `Facts` |
| problem, draw, seed | numbers for the problem, the rollout and the training seed |
| id, question_chars | the problem's name as it is shown, and its length |
| content, prompt | hashes of the problem and of its prompt |
| gold, answer, outcome, reason, ruling, old | the verdict, the judge's word, and the score that was saved |
| finish_reason, score.* | what the response adds to each metric |
| kind, ballot, orders | what maj@k and pass^k need |

`Wants` adds the rest. Texts stay out of the table. A few more columns serve only `merging` and `finishing`.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pandas

from custom_metrics.data.columns import Row, plain_name
from custom_metrics.data.docs import loggable
from custom_metrics.data.problems import Problem
from custom_metrics.data.storage import JsonLines
from custom_metrics.kinds import Kind
from custom_metrics.runs.breakdown import label_in
from custom_metrics.runs.entries import ID_COLUMNS, Entry, Rollout, cell_in
from custom_metrics.runs.facts import Facts
from custom_metrics.runs.graders import Graders
from custom_metrics.scoring.closers import ending_of
from custom_metrics.scoring.judge import Judge
from custom_metrics.scoring.metrics import response_scores
from custom_metrics.scoring.responses import Response
from custom_metrics.scoring.verdicts import if_closer_needed, is_for_the_judge, parts_of, read_parts, with_ruling
from custom_metrics.verdict import Outcome, Verdict

CHUNK = 4_096  # rows that wait as dicts, which take several times the memory
OPEN_CASES = 256  # that wait for the judge, so that it can work on them side by side
# Rows of a user's file that differ in one of these may be of other problems.
TELLING_COLUMNS = ("context", "passage", "image")


class Wants(NamedTuple):
    """What a view needs beyond the usual columns."""

    by: Sequence[str] = ()  # columns of the data, which become the labels by.*
    data: bool = False  # all of the data's columns, as data.*
    votes: bool = False  # `question`, since maths answers vote by their value in the problem
    texts: list[Any] | JsonLines | None = None  # takes each response's texts; the column `text` has their place
    progress: Callable[[int], object] = lambda count: None  # is told of each few responses that are done


def verdict_cells(verdict: Verdict) -> Row:
    return {"answer": verdict.answer, "outcome": verdict.outcome.value, "reason": verdict.reason}


def _graded(kind: Kind, response: Response, problem: Problem, verdict: Verdict) -> Row:
    cells = verdict_cells(verdict)
    cells["ballot"] = kind.ballot(verdict, problem) if verdict.answered else None
    for name, value in response_scores(kind, response, verdict).items():
        cells[f"score.{name}"] = value
    return cells


def _texts(entry: Entry, rollout: Rollout) -> dict[str, Any]:
    question, golds, choices = rollout.problem
    own_id = cell_in(rollout.row, *ID_COLUMNS)
    return {
        "question": question,
        "choices": choices,
        "golds": golds,
        "response": rollout.response.text,
        "reasoning": rollout.response.reasoning,
        "prefix": entry.prefix,
        "own_id": None if own_id is None else str(own_id),
        "origins": [entry.task, *entry.groups, *entry.origins],
        "is_private": entry.is_private,
        "is_other_data": bool(entry.other_data),
    }


def shown_texts(texts: dict[str, Any]) -> dict[str, Any]:
    """What a user needs of a response's texts to check its verdict."""
    return {
        "question": texts["question"] or None,
        "choices": texts["choices"] if any(texts["choices"]) else None,
        "response": texts["response"],
        "reasoning": texts["reasoning"],
    }


def _data_columns(doc: Row) -> Row:
    """Without the copies that we add under plain names, such as `problem` beside `Problem`."""
    copies = {plain_name(name) for name in doc if plain_name(name) != name}
    return {f"data.{name}": loggable(cell) for name, cell in doc.items() if name not in copies}


class TaskRows:
    """Collects the rows and the facts of one task in one run."""

    def __init__(self, facts: Facts, graders: Graders, wants: Wants) -> None:
        self.facts, self._graders, self._wants = facts, graders, wants
        self.is_gradable = True
        self._chunks: list[pandas.DataFrame] = []
        self._rows: list[Row] = []
        self._entries = 0
        self._setup: Any = None  # that of the last entry, which most repeat
        self._judge: Judge | None = None
        self._open: list[tuple[Row, Kind, Rollout, Verdict, str]] = []  # each with what the response said

    def _take_setup(self, entry: Entry) -> None:
        setup = entry.kind, entry.settings, entry.other_data, entry.groups, entry.needs_closer
        if setup == self._setup:
            return
        self._ask_the_judge()
        facts, self._setup = self.facts, setup
        facts.kind, self._judge = self._graders.of(entry.kind, entry.task, entry.groups) if entry.kind else (None, None)
        facts.note_settings(entry, facts.kind)
        facts.groups = max(facts.groups, entry.groups, key=len)
        facts.is_named, facts.is_from_a_table = entry.is_named, entry.is_from_a_table
        facts.needs_closer = max(facts.needs_closer, entry.needs_closer)
        self.is_gradable &= entry.kind is not None

    def add(self, entry: Entry, file_number: int) -> None:
        self._take_setup(entry)
        self._entries += 1
        self.facts.counts["failed"] += entry.failed
        content = entry.content
        # For `merging`, which drops these columns, and any row that has no `draw`.
        place = {"file": file_number, "entry": self._entries, "data_row": entry.data_row, "skipped": entry.skipped}
        shared = place | {"id": entry.id, "content": content and content.hex(), "prompt": entry.prompt}
        shared["question_chars"] = len(entry.problem.question)
        if not entry.rollouts:
            self._rows.append(shared | {"draw": -1})
        for draw, rollout in enumerate(entry.rollouts):
            row = shared | {"draw": draw, "old": rollout.old, "fingerprint": rollout.fingerprint}
            row["finish_reason"] = rollout.response.finish_reason
            row["wording"] = hash((rollout.response.text, rollout.response.reasoning))
            for name, value in rollout.logged.items():
                row[f"logged.{name}"] = value
            self._grade(row, entry, rollout)
            self._add_wanted(row, entry, rollout)
            self._rows.append(row)
        self._wants.progress(len(entry.rollouts))
        if len(self._open) >= OPEN_CASES:
            self._ask_the_judge()
        if len(self._rows) >= CHUNK:
            self._pack()

    def _grade(self, row: Row, entry: Entry, rollout: Rollout) -> None:
        kind, response, problem = self.facts.kind, rollout.response, rollout.problem
        if not kind:
            row["gold"] = " or ".join(problem.gold)
            return
        parts = parts_of(response, kind, entry.prefix)
        verdict = read_parts(kind, response, parts, problem, entry.needs_closer)
        if is_for_the_judge(kind, response, verdict):
            if self._judge:
                self._open.append((row, kind, rollout, verdict, parts.said.strip()))
            else:
                verdict = with_ruling(verdict, rollout.ruling, problem)
                row["ruling"] = rollout.ruling
        if verdict.outcome is Outcome.MISSING and entry.is_from_a_table and not entry.asks_for_a_box:
            self._try_without_a_box(kind, parts.said, problem)
        row |= _graded(kind, response, problem, verdict)
        row["kind"], row["gold"] = kind.name, kind.shown_gold(problem)
        row["orders"] = len(problem.choices) if kind.options.rotate_choices else 0
        # Only the whole run shows whether its responses had to close their reasoning.
        unclosed = if_closer_needed(response, parts)
        row["if_unclosed"] = None if unclosed is None else unclosed.why
        row["ending"] = ending_of(response, parts, kind.options.markers, entry.prefix)

    def _try_without_a_box(self, kind: Kind, said: str, problem: Problem) -> None:
        """Note whether the demand for a box costs this task a right answer."""
        if kind.name == "math" and not self.facts.loses_unboxed_answers:
            lenient = kind.of(kind.option_values() | {"require_box": False})
            self.facts.loses_unboxed_answers = lenient.read(said, problem).correct

    def _add_wanted(self, row: Row, entry: Entry, rollout: Rollout) -> None:
        wants = self._wants
        if entry.is_from_a_table:
            for name in rollout.row.keys() & TELLING_COLUMNS:
                row[f"telling.{name}"] = hash(str(rollout.row[name]))
        for name in wants.by:
            row[f"by.{name}"] = label_in(name, rollout.row, entry)
        if wants.by and list(rollout.row) != self.facts.columns:
            self.facts.columns = list(dict.fromkeys([*self.facts.columns, *rollout.row]))
        if wants.data:
            row |= _data_columns(rollout.row)
        row["question"] = entry.problem.question if wants.votes and row.get("kind") == "math" else None
        if wants.texts is not None:
            row["text"] = len(wants.texts)
            wants.texts.append(_texts(entry, rollout))

    def _ask_the_judge(self) -> None:
        if not self._judge or not self._open:
            return
        rulings = self._judge.rule_on([(said, rollout.problem.choices) for _, _, rollout, _, said in self._open])
        for (row, kind, rollout, verdict, _), ruling in zip(self._open, rulings, strict=True):
            row |= _graded(kind, rollout.response, rollout.problem, with_ruling(verdict, ruling, rollout.problem))
            row["ruling"] = ruling
        self._open = []

    def _pack(self) -> None:
        self._ask_the_judge()
        chunk = pandas.DataFrame(self._rows, dtype=object)  # pandas' own strings cannot hold every text
        types: dict[str, type] = {
            name: float for name in chunk if name.startswith(("score.", "logged.")) or name == "old"
        }
        types |= dict.fromkeys(["file", "entry", "skipped", "question_chars", "draw"], int)
        self._chunks.append(chunk.astype(types))
        self._rows = []

    def table(self) -> pandas.DataFrame:
        """Call once, after the last entry."""
        if self._rows:
            self._pack()
        chunks, self._chunks = self._chunks, []
        return pandas.concat(chunks, ignore_index=True) if chunks else pandas.DataFrame()
