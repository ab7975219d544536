"""Pack the problems' texts into chunks, which the page opens as it needs them."""

import base64
import gzip
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from custom_metrics.cli.report.shown import Row, Shown
from custom_metrics.cli.report.typeset import FORMULA, Tree, symbol_of, typeset

MAX_PAGE = 40_000_000  # bytes of text in the page
MAX_TYPESET = 4_000_000  # characters of the responses' formulas. Those of questions and answers are always typeset
CHUNK = 300_000  # characters that are packed together
UNPACKED = 2_000_000  # bytes at the start that stay plain, so that a small page can be searched as a file

_FORMULA = re.compile(FORMULA)
_COMMAND = re.compile(r"\\[A-Za-z]{2,20}")


def as_json(value: Any) -> str:
    """With no "<" left, model text cannot close the script element that holds it."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).replace("<", "\\u003c")


def _by_interest(benchmarks: list[list[Row]]) -> list[Row]:
    """Problems on which the runs differ come first, then those that they miss. The benchmarks take turns."""

    def rank(row: Row) -> int:
        rewards = set(row.rewards.values())
        if len(rewards) > 1:
            return 0
        return 2 if rewards == {1} else 1

    return sorted((row for turn in itertools.zip_longest(*benchmarks) for row in turn if row), key=rank)


class Texts:
    def __init__(self, shown: Shown) -> None:
        self._shown = shown
        self._commands: set[str] = set()
        self._written = self._typeset = self._dropped = self._as_source = 0

    def _formulas_in(self, problem: dict[str, Any]) -> list[str]:
        rollouts = [rollout for own in problem["runs"].values() for rollout in own]
        formulas = []
        for part in (problem, *rollouts):
            formulas += _FORMULA.findall(part.get("question") or "")
            if problem["isMaths"]:
                formulas += [*part.get("golds", []), part.get("answer", "")]
        if self._typeset >= MAX_TYPESET:
            self._as_source += 1
            return formulas
        for rollout in rollouts:
            found = _FORMULA.findall(rollout.get("text", "")) + _FORMULA.findall(rollout.get("reasoning", ""))
            self._typeset += sum(map(len, found))
            formulas += found
        return formulas

    def _script(self, name: str, text: str) -> str:
        form = "json"
        if self._written + len(text) > UNPACKED:
            form = "gzip"
            text = base64.b64encode(gzip.compress(text.encode(errors="replace"), 4, mtime=0)).decode()
        self._written += len(text)
        return f'<script id="{name}" type="application/{form}">{text}</script>\n'

    def _chunk(self, number: int, problems: list[str], formulas: dict[str, Tree | None]) -> str:
        """Two scripts, so that a search need not open the formulas."""
        text = f"[{','.join(problems)}]"
        self._commands.update(_COMMAND.findall(text))
        trees = [(source, tree) for source, tree in formulas.items() if tree]
        return self._script(f"chunk{number}", text) + self._script(f"formulas{number}", as_json(trees))

    def chunks(self, benchmarks: list[list[Row]]) -> Iterator[str]:
        """Notes each row's place in it."""
        rows = _by_interest(benchmarks)
        problems: list[str] = []
        formulas: dict[str, Tree | None] = {}
        number = chars = 0
        for done, row in enumerate(rows, 1):
            row.place = number, len(problems)
            problem = self._shown.problem(row)
            problems.append(as_json(problem))
            formulas |= {source: typeset(source) for source in self._formulas_in(problem) if source}
            chars += len(problems[-1])
            if chars < CHUNK and done < len(rows):
                continue
            yield self._chunk(number, problems, formulas)
            problems, formulas, chars = [], {}, 0
            number += 1
            if self._written >= MAX_PAGE:
                self._dropped = len(rows) - done
                return

    def symbols(self) -> dict[str, str]:
        r"""For the search: the commands in the texts that show as one character, such as \le."""
        return {command: symbol for command in sorted(self._commands) if (symbol := symbol_of(command))}

    def left_out(self) -> Iterator[str]:
        yield from self._shown.left_out()
        if self._dropped:
            yield (
                f"The text of {self._dropped:,} problems is left out to keep the page small, and is not searched. They "
                "count in every number. Problems on which the runs differ were put in first."
            )
        if self._as_source:
            yield f"To keep the page small, the responses to {self._as_source:,} problems show their maths as source."
