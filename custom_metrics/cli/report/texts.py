"""The problems' texts: kept on disk until all runs are read, then packed into chunks that the page opens on demand."""

import base64
import gzip
import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from custom_metrics.cli.report.typeset import FORMULA, Tree, symbol_of, typeset
from custom_metrics.data.problems import Problem
from custom_metrics.data.storage import Spool
from custom_metrics.kinds.letters import lettered_choices
from custom_metrics.messages import counted
from custom_metrics.pack import pack_names, private_names
from custom_metrics.runs.collection import Benchmark
from custom_metrics.runs.entries import ID_COLUMNS, Entry, cell_in, digest
from custom_metrics.runs.finding import Run
from custom_metrics.runs.merging import SavedTask
from custom_metrics.scoring.scorer import Scored, parts_of
from custom_metrics.text import shorten
from custom_metrics.verdict import Outcome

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
        for (response, asked, *_), verdict in zip(entry.rollouts, scored.verdicts, strict=True):
            reasoning, text = "", response.text
            if entry.kind:
                parts = parts_of(response, entry.kind, entry.prefix)
                reasoning, text = parts.reasoning, parts.rest
            rollout: Rollout = {
                "golds": _golds(entry, asked),
                "answer": verdict.answer,
                "reason": verdict.reason,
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
                letters.append((asked.gold[0], verdict.answer or "none"))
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
            outcomes=[verdict.outcome for verdict in scored.verdicts],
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


MAX_PAGE = 40_000_000  # bytes of text in the page
MAX_TYPESET = 4_000_000  # characters of the responses' formulas. Those of questions and answers are always typeset
CHUNK = 300_000  # characters that are packed together
UNPACKED = 2_000_000  # bytes at the start that stay plain, so that a small page can be searched as a file

_FORMULA = re.compile(FORMULA)
_COMMAND = re.compile(r"\\[A-Za-z]{2,20}")


def as_json(value: Any) -> str:
    """With no "<" left, model text cannot close the script element that holds it."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).replace("<", "\\u003c")


def _by_interest(benchmarks: list[list[ListedProblem]]) -> list[ListedProblem]:
    """Problems on which the runs differ come first, then those that they miss. The benchmarks take turns."""

    def rank(row: ListedProblem) -> int:
        rewards = set(row.rewards.values())
        if len(rewards) > 1:
            return 0
        return 2 if rewards == {1} else 1

    return sorted((row for turn in itertools.zip_longest(*benchmarks) for row in turn if row), key=rank)


def _formulas_of_question_and_answers(problem: dict[str, Any]) -> list[str]:
    formulas = []
    for part in (problem, *all_rollouts(problem["runs"])):
        formulas += _FORMULA.findall(part.get("question") or "")
        if problem["isMaths"]:
            formulas += [*part.get("golds", []), part.get("answer", "")]
    return formulas


def _formulas_of_responses(problem: dict[str, Any]) -> list[str]:
    formulas = []
    for rollout in all_rollouts(problem["runs"]):
        formulas += _FORMULA.findall(rollout.get("text", ""))
        formulas += _FORMULA.findall(rollout.get("reasoning", ""))
    return formulas


class Texts:
    def __init__(self, store: TextStore) -> None:
        self._store = store
        self._commands: set[str] = set()
        self._bytes_written = 0
        self._chars_typeset = 0
        self._problems_left_out = 0
        self._problems_as_source = 0

    def _formulas_to_typeset(self, problem: dict[str, Any]) -> list[str]:
        """Those of the responses count against MAX_TYPESET."""
        if self._chars_typeset >= MAX_TYPESET:
            self._problems_as_source += 1
            return _formulas_of_question_and_answers(problem)
        of_responses = _formulas_of_responses(problem)
        self._chars_typeset += sum(map(len, of_responses))
        return _formulas_of_question_and_answers(problem) + of_responses

    def _script(self, name: str, text: str) -> str:
        form = "json"
        if self._bytes_written + len(text) > UNPACKED:
            form = "gzip"
            text = base64.b64encode(gzip.compress(text.encode(errors="replace"), 4, mtime=0)).decode()
        self._bytes_written += len(text)
        return f'<script id="{name}" type="application/{form}">{text}</script>\n'

    def _chunk(self, number: int, problems: list[str], formulas: dict[str, Tree | None]) -> str:
        """Two scripts, so that a search need not open the formulas."""
        text = f"[{','.join(problems)}]"
        self._commands.update(_COMMAND.findall(text))
        trees = [(source, tree) for source, tree in formulas.items() if tree]
        return self._script(f"chunk{number}", text) + self._script(f"formulas{number}", as_json(trees))

    def chunks(self, benchmarks: list[list[ListedProblem]]) -> Iterator[str]:
        """The scripts that hold the texts. It sets `place` in each row that has found room."""
        rows = _by_interest(benchmarks)
        problems: list[str] = []
        formulas: dict[str, Tree | None] = {}
        number = chars = 0
        for done, row in enumerate(rows, 1):
            row.place = number, len(problems)
            problem = self._store.problem(row)
            problems.append(as_json(problem))
            formulas |= {source: typeset(source) for source in self._formulas_to_typeset(problem) if source}
            chars += len(problems[-1])
            if chars < CHUNK and done < len(rows):
                continue
            yield self._chunk(number, problems, formulas)
            problems, formulas, chars = [], {}, 0
            number += 1
            if self._bytes_written >= MAX_PAGE:
                self._problems_left_out = len(rows) - done
                return

    def symbols(self) -> dict[str, str]:
        r"""For the search: the commands in the texts that show as one character, such as \le."""
        return {command: symbol for command in sorted(self._commands) if (symbol := symbol_of(command))}

    def left_out(self) -> Iterator[str]:
        yield from self._store.left_out()
        if self._problems_left_out:
            yield (
                f"The text of {self._problems_left_out:,} problems is left out to keep the page small, and is not "
                "searched. They count in every number. Problems on which the runs differ were put in first."
            )
        if self._problems_as_source:
            yield (
                f"To keep the page small, the responses to {self._problems_as_source:,} problems show their maths "
                "as source."
            )
