"""A boxed expression, compared by value."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from custom_metrics.cells import literal_in, text_in
from custom_metrics.data.columns import Row
from custom_metrics.data.problems import Problem, refuse_control_characters
from custom_metrics.kinds.base import Kind
from custom_metrics.maths.compare import is_readable
from custom_metrics.options import FLAG, SplitOptions, option
from custom_metrics.outcome import Reading
from custom_metrics.readers.boxed import extract_boxed
from custom_metrics.readers.math import read_math

_QUOTED_LIST = re.compile(r"""\s*\[\s*["']""")


def _texts_in(cell: str) -> list[str] | str:
    """`["15625"]` is a list of accepted answers, as in Skywork-OR1. Without quotes, `[1, 2]` is an interval."""
    listed = literal_in(cell.strip())
    return listed if isinstance(listed, list) and all(isinstance(each, str) for each in listed) else cell


@dataclass(frozen=True)
class MathOptions(SplitOptions):
    require_box: bool = option(True, FLAG, "when false, also read a stated or concluded answer", rescorable=True)
    rounded_golds: bool = option(False, FLAG, "an answer that rounds to a decimal gold is right", rescorable=True)


class Math(Kind):
    name = "math"
    options_type = MathOptions
    options: MathOptions

    def problem(self, row: Row, column: str, question: str) -> Problem | None:
        cell = row[column]
        if isinstance(cell, str) and (column == "verification_info" or "ground_truth" in cell[:200]):
            cell = literal_in(cell.strip())
        elif isinstance(cell, str) and _QUOTED_LIST.match(cell):
            cell = _texts_in(cell)
        if isinstance(cell, dict) or column == "verification_info":
            cell = cell.get("ground_truth") if isinstance(cell, dict) else None
        golds = []
        for each in cell if isinstance(cell, list | tuple) else [cell]:
            text = text_in(each)
            box = extract_boxed(text) if "box" in text else None
            refuse_control_characters(box or each, is_prose=not box and (column == "solution" or "####" in text))
            golds.append(box or ("" if column == "solution" else text.rpartition("####")[2].strip()))
        return Problem(question, list(filter(None, golds)), []) if any(golds) else None

    def is_readable(self, problem: Problem) -> bool:
        return any(is_readable(gold, problem.question) for gold in problem.gold)

    @classmethod
    def claim(cls, rows: Sequence[Row], golds: Sequence[str]) -> int:
        return 1

    def shown_gold(self, problem: Problem) -> str:
        return " or ".join(problem.gold)

    def example(self, row: Row, problem: Problem) -> str:
        solution = str(row.get("solution") or "")
        return solution if extract_boxed(solution) else rf"The answer is $\boxed{{{problem.gold[0]}}}$."

    def read(self, text: str, problem: Problem, *, cut_off: bool = False) -> Reading:
        require_box = self.options.require_box
        rounded_golds = self.options.rounded_golds
        return read_math(
            text, problem.gold, problem.question, require_box=require_box, cut_off=cut_off, rounded_golds=rounded_golds
        )

    def ballots(self, readings: Mapping[int, Reading], problem: Problem) -> list[Hashable]:
        """The right answers vote together, whatever their form."""
        from custom_metrics.maths.votes import leaders_of  # one draw needs no parser

        leaders = leaders_of((r.answer or "" for r in readings.values() if not r.correct), problem.question)
        return [None if reading.correct else leaders[reading.answer or ""] for reading in readings.values()]
