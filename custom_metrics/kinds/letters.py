"""One of several lettered options."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from string import ascii_uppercase
from typing import Any, ClassVar

from custom_metrics.data import columns
from custom_metrics.data.columns import Row, first_of, items_in
from custom_metrics.data.dice import shuffled
from custom_metrics.data.problems import Problem, refuse_control_characters
from custom_metrics.kinds.base import Kind
from custom_metrics.maths.choices import find_options
from custom_metrics.messages import UsageError, some
from custom_metrics.options import COMMON, DATASET, JUDGE
from custom_metrics.readers.letters import chosen_letter
from custom_metrics.text import text_in
from custom_metrics.verdict import Outcome, Verdict

_OPTIONS = ("gold_as", "shuffle_choices", "rotate_choices", *JUDGE)

UNKNOWN_CHOICES = 10  # assumed where a saved response comes without its question
MIN_SUSPECT = 20  # problems. Fewer may all have one gold letter by chance

# MMLU-Pro's solutions begin with "A: ", which is no option, and state their answer in another form than ours.
_AROUND_WORKING = re.compile(r"\AA: |(?:The answer is|Final Answer:) \(?[A-Z]\)?\.?\Z")
_OPTION_COLUMN = re.compile(r"(?:(?:choice|option)s?[ _.]?([a-z]|\d\d?)|([a-j]))", re.I)


def options_in(question: str) -> list[str]:
    options = find_options(question, least=2).options
    return list(options.values()) if "A" in options else []


def lettered_choices(problem: Problem) -> str:
    """The lines "A. …" that follow a question, unless it holds them itself."""
    question, _, choices = problem
    listed = [] if not choices or options_in(question) == choices else choices
    return "".join([f"\n{letter}. {text}" for letter, text in zip(ascii_uppercase, listed, strict=False)])


def choices_in(row: Row, question: str) -> list[str]:
    column = first_of(columns.CHOICES, row)
    if column and not columns.is_empty_list(row[column]):
        return items_in(row[column], "\n|;\0") if text_in(row[column]) else options_in(question)
    labelled = {m[1] or m[2]: text_in(cell) for name, cell in row.items() if (m := _OPTION_COLUMN.fullmatch(name))}
    cells = [labelled[label] for label in sorted(labelled, key=lambda label: label.lower().zfill(2))]
    while cells and not cells[-1]:
        cells.pop()
    return cells if len(cells) > 1 else options_in(question)


def reordered(problem: Problem, order: Sequence[int]) -> Problem:
    right = order.index(ascii_uppercase.index(problem.gold[0]))
    return Problem(problem.question, [ascii_uppercase[right]], [problem.choices[old] for old in order])


class Letters(Kind):
    name = "letters"
    option_names = (*Kind.option_names, *_OPTIONS)
    metrics: ClassVar[tuple[str, ...]] = ("accuracy_answered",)
    has_choices = True

    def problem(self, row: Row, column: str, question: str) -> Problem:
        choices = choices_in(row, question)
        if not choices and (not question or first_of(columns.RESPONSE, row)):
            choices = [""] * UNKNOWN_CHOICES
        if not 2 <= len(choices) <= len(ascii_uppercase):
            raise UsageError(
                f"found {len(choices)} options, and 2 to 26 are needed. Give a list in a column `choices`, "
                f'columns A, B, C…, or lines "A. …" in the question. The columns are: {some(list(row))}'
            )
        gold = row[column]
        if isinstance(gold, list) and len(gold) == 1:  # as `rescore -o` writes it
            [gold] = gold
        refuse_control_characters(gold, is_prose=True)
        return Problem(question, [self._gold(text_in(gold), choices, columns.labels_in(row))], choices)

    def _gold(self, text: str, choices: list[str], labels: list[str]) -> str:
        """The right option's letter, from its own label, a letter, an index from 0 or its text."""
        letters = ascii_uppercase[: len(choices)]
        if len(labels) == len(choices) and not self.options.gold_as:
            label = re.sub(r"[.,]0+$", "", text).strip("().").upper()
            if label in labels:
                return letters[labels.index(label)]
            if label.isdigit() and "".join(labels).isdigit():
                raise UsageError(
                    f"the answer {text[:40]!r} is none of the options' labels, {', '.join(labels)}. "
                    """If it is an index from 0, pass --metadata '{"gold_as": "index"}'"""
                )
        as_text = self.options.gold_as == "text"
        if not as_text and (letter := re.fullmatch(r"\(?([A-Za-z])[.)]?", text)) and letter[1].upper() in letters:
            return letter[1].upper()
        if not as_text and (index := re.fullmatch(r"(\d{1,9})(?:[.,]0+)?", text)):
            if int(index[1]) < len(letters):
                return letters[int(index[1])]
        elif choices.count(text) == 1:
            return letters[choices.index(text)]
        raise UsageError(
            f"the answer {text[:40]!r} is not one of the options. "
            f"Give a letter from A to {letters[-1]} or an index from 0, "
            """or the text of one option with --metadata '{"gold_as": "text"}'"""
        )

    def doubt(self, gold: Any, problem: Problem) -> str | None:
        text = text_in(gold)
        is_label = text.isdigit() or (
            len(text) == 1 and problem.choices != list(ascii_uppercase[: len(problem.choices)])
        )
        if self.options.gold_as or not is_label or text not in problem.choices:
            return None
        return (
            "every gold answer is also the text of an option. They are read as an index from 0, or a letter. "
            """Say which is meant with --metadata '{"gold_as": "index"}' or '{"gold_as": "text"}'."""
        )

    @classmethod
    def claim(cls, rows: Sequence[Row], golds: Sequence[str]) -> int:
        has_list = any(text_in(row.get(name)) not in ("", "[]") for row in rows for name in columns.CHOICES)
        has_choices = has_list or any({"a", "b", "c"} <= set(map(str.lower, row)) for row in rows)
        all_letters = golds and all(re.fullmatch(r"[A-Ja-j]", gold) for gold in golds)
        return 3 if cls is Letters and (has_choices or all_letters) else 0

    def check_golds(self, problems: Iterable[Problem]) -> None:
        golds: Counter[str] = Counter()
        for problem in problems:
            if self.options.rotate_choices and self.options.rollouts >= len(problem.choices):
                return
            golds[problem.gold[0]] += 1
        if len(golds) == 1 and golds.total() >= MIN_SUSPECT:
            [letter] = golds
            raise UsageError(
                f"All {golds.total():,} gold answers are {letter}, so a model that always answers {letter} would "
                """get full marks. Shuffle the options with --metadata '{"shuffle_choices": true}'."""
            )

    def arranged(self, row: Row, problem: Problem) -> tuple[Row, Problem]:
        if not self.options.moves_choices:
            return row, problem
        if options_in(problem.question) == problem.choices:
            raise UsageError("shuffle_choices and rotate_choices cannot move options that the question holds.")
        if self.options.shuffle_choices:
            problem = reordered(problem, shuffled(range(len(problem.choices)), [problem.question, problem.choices]))
        return row | {"choices": problem.choices, "answer": ascii_uppercase.index(problem.gold[0])}, problem

    def for_rollout(self, problem: Problem, rollout: int) -> Problem:
        count = len(problem.choices)
        if not self.options.rotate_choices or not rollout % count:
            return problem
        return reordered(problem, [(place + rollout) % count for place in range(count)])

    def example(self, working: str, problem: Problem) -> str:
        steps = _AROUND_WORKING.sub("", working).strip()
        return super().example(steps or f"The right option is {problem.gold[0]}.", problem)

    def read(self, text: str, problem: Problem, *, cut_off: bool = False) -> Verdict:
        if not (letter := chosen_letter(text, problem.choices, problem.question, cut_off=cut_off)):
            return Verdict(Outcome.MISSING, "no single option chosen")
        return Verdict(Outcome.CORRECT if letter in problem.gold else Outcome.WRONG, f"chose {letter}", letter)

    def ballot(self, verdict: Verdict, problem: Problem) -> str:
        letter = verdict.answer or "A"
        return problem.choices[ascii_uppercase.index(letter)] or letter  # its letter changes with the order


class Wmdp(Letters):
    """Letters on data with one split. Saved logs name this kind."""

    name = "wmdp"
    option_names = (*COMMON, *DATASET, *_OPTIONS)
    reward_names = ("accuracy",)


class SimpleBench(Letters):
    name = "simple_bench"
    option_names = (*COMMON, "gold_as", "data_url")
    metrics = ("official", *Letters.metrics)
    reward_names = ("exact_match_reward",)

    def read(self, text: str, problem: Problem, *, cut_off: bool = False) -> Verdict:
        first = re.search(r"Final Answer:\s*([A-F])", text, re.I)
        scores = {"official": float(bool(first and first[1].upper() in problem.gold))}
        return replace(super().read(text, problem, cut_off=cut_off), scores=scores)
