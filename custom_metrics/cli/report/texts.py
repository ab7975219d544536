"""Each problem with its texts and verdicts, as the page shows it."""

import itertools
import math
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from custom_metrics.cli.report.privacy import private_in, question_of
from custom_metrics.data.columns import Row
from custom_metrics.data.problems import Problem
from custom_metrics.data.storage import JsonLines
from custom_metrics.kinds.letters import lettered_choices
from custom_metrics.messages import counted
from custom_metrics.pack import private_names
from custom_metrics.runs.collection import Collection
from custom_metrics.runs.facts import Facts
from custom_metrics.runs.reading import Saved
from custom_metrics.runs.stats import mean
from custom_metrics.scoring.responses import Response
from custom_metrics.scoring.verdicts import parts_of
from custom_metrics.text import shorten

MAX_QUESTION, MAX_RESPONSE, MAX_START, MAX_ID = 10_000, 400_000, 90, 400  # characters

_COLUMNS = """run task problem key seed id text kind gold answer outcome reason finish_reason
    score.reward score.response_tokens""".split()
_WORD_AT_START = re.compile(r"^\w{1,64}")
_WORD_AT_END = re.compile(r"\b\w{1,64}\Z")

Rollout = dict[str, Any]  # as the page gets it


@dataclass
class ListedProblem:
    """One problem across the runs."""

    runs: dict[int, list[Row]]  # its rows of the table
    facts: dict[int, Facts]
    name: str
    start: str  # of its question
    is_hidden: bool
    # Its chunk, and its number in that. None if the page has no room for its texts.
    place: tuple[int, int] | None = None

    @property
    def first(self) -> Row:
        return next(iter(self.runs.values()))[0]

    def reward(self, run: int) -> float:
        by_seed = itertools.groupby(self.runs[run], key=lambda row: row["seed"])
        return mean([mean([row["score.reward"] for row in rows]) for _, rows in by_seed])


def all_rollouts(runs: dict[int, list[Rollout]]) -> list[Rollout]:
    return [rollout for own in runs.values() for rollout in own]


def _without_middle(text: str, limit: int) -> str:
    """The text, shortened between words, so that no node or number passes for another."""
    if len(text) <= limit:
        return text
    start = _WORD_AT_END.sub("", text[: limit // 2])
    end = _WORD_AT_START.sub("", text[-limit // 2 :])
    return f"{start}\n[… {len(text) - len(start) - len(end):,} characters are left out of this report …]\n{end}"


def _question(problem: Problem) -> str:
    choices = lettered_choices(problem) if any(problem.choices) else ""
    return _without_middle(problem.question + choices, MAX_QUESTION)


def _start(question: str) -> str:
    """The question's first words. They never end inside a number, where 290 would read as 29."""
    text = " ".join(question[: 4 * MAX_START].split())
    if len(text) <= MAX_START:
        return text
    return text[:MAX_START].rstrip("0123456789.,") + "…"


def _without_text(rollout: Rollout) -> Rollout:
    """A letter gives nothing away. Any other answer, and the reason for its verdict, may."""
    kept = {name: rollout[name] for name in ("tokens", "finishReason", "seed") if name in rollout}
    if all(len(gold) == 1 for gold in rollout["golds"]) and len(rollout.get("answer", "")) <= 1:
        return kept | {name: rollout[name] for name in ("golds", "answer", "reason") if name in rollout}
    return kept | {"golds": []}


class Texts:
    """Joins the table's rows to their texts, and leaves out what is private."""

    def __init__(self, saved: Saved, texts: JsonLines, *, include_private: bool) -> None:
        self._tasks, self._texts = saved.tasks, texts
        self._private_tasks, self._private_questions = (set(), set()) if include_private else private_in(saved, texts)
        self._hidden: list[str] = []  # the benchmarks
        self._shortened = 0

    def listed(self, collection: Collection, benchmark: str) -> list[ListedProblem]:
        """The benchmark's problems. What one run shows to be private is hidden in all of them."""
        table = collection.rows_of(benchmark)
        is_private = not self._private_tasks.isdisjoint(table.task.unique())
        rows_by_problem: dict[int, dict[int, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for row in table[[name for name in table if name in _COLUMNS or name.startswith("by.")]].to_dict("records"):
            rows_by_problem[row["problem"]][row["run"]].append(row)
        problems = []
        for runs in rows_by_problem.values():
            first = next(iter(runs.values()))[0]
            task, texts = self._tasks[first["task"]], self._texts[first["text"]]
            number = "#" + shorten(first["id"].lstrip("#"), MAX_START)
            name = f"{task.task} {number}" if task.groups else number
            is_hidden = is_private or question_of(texts) in self._private_questions
            start = "" if is_hidden else _start(texts["question"])
            problems.append(ListedProblem(runs, collection.benchmarks[benchmark], name, start, is_hidden))
        if hidden := sum(problem.is_hidden for problem in problems):
            self._hidden.append(benchmark if is_private else f"{counted(hidden, 'problem')} in {benchmark}")
        return problems

    def _rollout(self, row: Row, seeds: tuple[str, ...]) -> Rollout:
        texts, kind = self._texts[row["text"]], self._tasks[row["task"]].kind
        reasoning, text = "", texts["response"]
        if kind:
            parts = parts_of(Response(text, texts["reasoning"]), kind, texts["prefix"])
            reasoning, text = parts.reasoning, parts.rest
        if max(len(text), len(reasoning)) > MAX_RESPONSE:
            self._shortened += 1
        golds = [row["gold"]] if kind and kind.name != "math" else texts["golds"]
        tokens = row["score.response_tokens"]
        rollout: Rollout = {
            "golds": [_without_middle(gold, MAX_QUESTION) for gold in golds],
            "answer": row["answer"],
            "reason": row["reason"],
            "tokens": None if math.isnan(tokens) else int(tokens),
            "finishReason": row["finish_reason"],
            "question": _question(Problem(texts["question"], golds, texts["choices"])),
            "text": _without_middle(text, MAX_RESPONSE),
            "reasoning": _without_middle(reasoning, MAX_RESPONSE),
            "seed": seeds[row["seed"]] if len(seeds) > 1 else None,
        }
        return {name: value for name, value in rollout.items() if value not in (None, "")}

    def problem(self, listed: ListedProblem) -> dict[str, Any]:
        """For a chunk. A rollout has a question and golds of its own only where they are not the problem's."""
        runs = {run: [self._rollout(row, listed.facts[run].seeds) for row in rows] for run, rows in listed.runs.items()}
        if listed.is_hidden:
            runs = {run: list(map(_without_text, own)) for run, own in runs.items()}
        rollouts = all_rollouts(runs)
        common = {name: rollouts[0].get(name) for name in ("question", "golds")}
        for rollout in rollouts:
            for name, value in common.items():
                if rollout.get(name) == value:
                    rollout.pop(name, None)
        own_id = self._texts[listed.first["text"]]["own_id"]  # such as MATH-500's `unique_id`
        telling_id = None if own_id in (None, listed.first["id"]) else shorten(own_id, MAX_ID)
        return common | {"id": telling_id, "isMaths": listed.first["kind"] == "math", "runs": runs}

    def left_out(self) -> list[str]:
        notes = []
        if self._hidden:
            notes.append(
                f"The questions and responses of {', '.join(self._hidden)} are left out, because reports get shared: "
                f"their YAML marks them as private, or a name or path has {' or '.join(sorted(private_names()))} "
                "in it. --include-private shows them."
            )
        if self._shortened:
            notes.append(
                f"The middle of {self._shortened:,} responses of over {MAX_RESPONSE:,} characters is left out."
            )
        return notes
