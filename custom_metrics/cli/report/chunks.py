"""Pack the problems' texts into chunks, which the page opens on demand."""

import base64
import gzip
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from custom_metrics.cli.report.texts import ListedProblem, Texts, all_rollouts
from custom_metrics.cli.report.typeset import FORMULA, Tree, symbol_of, typeset

MAX_PAGE = 40_000_000  # bytes of text in the page
MAX_TYPESET = 4_000_000  # characters of the responses' formulas. Those of questions and answers are always typeset
CHUNK = 300_000  # characters that are packed together
UNPACKED = 2_000_000  # bytes at the start that stay plain, so that a small page can be searched as a file

_FORMULA = re.compile(FORMULA)
_COMMAND = re.compile(r"\\[A-Za-z]{2,20}")


def as_json(value: Any) -> str:
    """JSON without any "<", so that model text cannot close the script element that holds it."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).replace("<", "\\u003c")


def _by_interest(benchmarks: list[list[ListedProblem]]) -> list[ListedProblem]:
    """The problems on which runs differ, then those that they miss, then the rest. Benchmarks take turns."""

    def rank(row: ListedProblem) -> int:
        rewards = set(map(row.reward, row.runs))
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


class Chunks:
    def __init__(self, texts: Texts) -> None:
        self._texts = texts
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
        """A chunk's texts and formulas, as two scripts, so that a search need not open the formulas."""
        text = f"[{','.join(problems)}]"
        self._commands.update(_COMMAND.findall(text))
        trees = [(source, tree) for source, tree in formulas.items() if tree]
        return self._script(f"chunk{number}", text) + self._script(f"formulas{number}", as_json(trees))

    def scripts(self, benchmarks: list[list[ListedProblem]]) -> Iterator[str]:
        """The scripts that hold the texts. It sets `place` in each row that has found room."""
        rows = _by_interest(benchmarks)
        problems: list[str] = []
        formulas: dict[str, Tree | None] = {}
        number = chars = 0
        for done, row in enumerate(rows, 1):
            row.place = number, len(problems)
            problem = self._texts.problem(row)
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
        yield from self._texts.left_out()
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
