"""A boxed expression, compared by value."""

import re
from collections.abc import Hashable, Sequence

from custom_metrics.data.columns import Row
from custom_metrics.data.problems import Problem, refuse_control_characters
from custom_metrics.kinds.base import Kind
from custom_metrics.maths.compare import is_readable
from custom_metrics.readers.boxed import extract_boxed
from custom_metrics.readers.math import bare_gold, boxed_gold, listed_golds, read_math
from custom_metrics.text import literal_in, text_in
from custom_metrics.verdict import Verdict

_GSM8K_MARKS = re.compile(r"<<[^<>\n]*>>|####.*\Z")  # a calculator's note, and the line with the answer


class Math(Kind):
    name = "math"
    option_names = (*Kind.option_names, "require_box", "rounded_golds")

    def problem(self, row: Row, column: str, question: str) -> Problem | None:
        cell = row[column]
        if column == "verification_info" and not isinstance(cell, dict):
            info = literal_in(text_in(cell))
            cell = info if isinstance(info, dict) else None
        golds = []
        for each in listed_golds(cell):
            text = text_in(each)
            box = boxed_gold(text)
            refuse_control_characters(box or each, is_prose=not box and (column == "solution" or "####" in text))
            if box or column != "solution":
                golds.append(box or bare_gold(text))
        return Problem(question, list(filter(None, golds)), []) if any(golds) else None

    def is_readable(self, problem: Problem) -> bool:
        return any(is_readable(gold, problem.question) for gold in problem.gold)

    @classmethod
    def claim(cls, rows: Sequence[Row], golds: Sequence[str]) -> int:
        return 1

    def shown_gold(self, problem: Problem) -> str:
        return " or ".join(problem.gold)

    def example(self, working: str, problem: Problem) -> str:
        if extract_boxed(working):
            return working
        steps = _GSM8K_MARKS.sub("", working).strip()
        return f"{steps}\nThe answer is $\\boxed{{{problem.gold[0]}}}$.".lstrip()

    def read(self, text: str, problem: Problem, *, cut_off: bool = False) -> Verdict:
        require_box = self.options.require_box
        rounded_golds = self.options.rounded_golds
        return read_math(
            text, problem.gold, problem.question, require_box=require_box, cut_off=cut_off, rounded_golds=rounded_golds
        )

    @staticmethod
    def alike(ballots: Sequence[str], question: str) -> Sequence[Hashable]:
        from custom_metrics.maths.votes import leaders_of  # one rollout needs no parser

        leaders = leaders_of(ballots, question)
        return [leaders[ballot] for ballot in ballots]
