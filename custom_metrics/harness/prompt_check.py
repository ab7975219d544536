"""Refuse a prompt that leaves out the question or the options: change them, and see whether the prompt follows."""

from collections.abc import Callable
from functools import partial
from typing import Any

from custom_metrics.data.columns import Row
from custom_metrics.data.docs import problem_of, with_problem
from custom_metrics.data.problems import Problem
from custom_metrics.harness.config import Spec
from custom_metrics.kinds.letters import lettered_choices
from custom_metrics.messages import UsageError


def _changed(value: Any, is_meant: Callable[[str], bool]) -> Any:
    """A row or a cell, in which every text or number that is meant has changed."""
    if isinstance(value, dict):
        return {name: _changed(inner, is_meant) for name, inner in value.items()}
    if isinstance(value, list):
        return [_changed(inner, is_meant) for inner in value]
    if isinstance(value, str) and is_meant(value):
        return f"Changed {value} too"
    if isinstance(value, int | float) and is_meant(str(value)):
        return value + 1
    return value


class _Trial:
    def __init__(self, own_text: Callable[[Row], str], doc: Row) -> None:
        self.own_text, self.doc, self.problem = own_text, doc, problem_of(doc)
        self.text = own_text(doc)

    def _differs(self, doc: Row, problem: Problem) -> bool:
        try:
            return self.own_text(with_problem(doc, problem)) != self.text
        except Exception:  # the template cannot bear the change, and so has noticed it
            return True

    def _follows(self, is_meant: Callable[[str], bool]) -> bool:
        question, gold, choices = self.problem
        changed = Problem(_changed(question, is_meant), gold, _changed(choices, is_meant))
        return self._differs(_changed(self.doc, is_meant), changed)

    def shows_question(self) -> bool:
        question = self.problem.question.strip()
        if question in self.text:  # it may be put together from several columns, or be the template's own words
            return self._follows(lambda cell: True)
        return self._follows(lambda cell: question in cell)

    def shows_choices(self) -> bool:
        question, _, choices = self.problem
        if not lettered_choices(self.problem):  # there are none, or the question lists them
            return True
        beside_question = self.text.replace(question, "").lower()
        # An option that is there needs no trial: the template may spell out "yes" and "no".
        unseen = [choice for choice in choices if choice.lower() not in beside_question]
        return all(self._follows(partial(self._holds, choice)) for choice in unseen)

    def _holds(self, choice: str, cell: str) -> bool:
        """Whether the cell is this option, or lists all options beside the question."""
        rest = cell.replace(self.problem.question, "")
        return cell.strip() == choice or all(each in rest for each in self.problem.choices)

    def shows_moved_choices(self) -> bool:
        """Whether the prompt follows when the options move. One that lists them its own way does not."""
        moved = self.problem._replace(choices=[f"{choice}?" for choice in self.problem.choices])
        return self._differs(self.doc | {"choices": moved.choices}, moved)


def check_prompt(spec: Spec, own_text: Callable[[Row], str], doc: Row) -> None:
    """Refuse a prompt that hides its problem. `own_text` gives all that a prompt says of that."""
    trial = _Trial(own_text, doc)
    template = "prompt_template" if spec.kind.options.prompt_template else "doc_to_text"
    if not trial.shows_question():
        raise UsageError(
            f"{spec.name}: the prompt stays the same when the question changes: {trial.text[-200:]!r}. "
            f"Put {{{{problem}}}} into {template}, with double braces; or, if the question is in another column, "
            "name that with the option question_column."
        )
    if not trial.shows_choices():
        raise UsageError(
            f"{spec.name}: the prompt stays the same when the options change, so the model would have to guess. "
            f"Put {{{{lettered_choices}}}} into {template}."
        )
    if spec.kind.options.moves_choices and not trial.shows_moved_choices():
        raise UsageError(f"{spec.name}: to move the options, {template} must use {{{{lettered_choices}}}}.")
