"""Our readers as metrics for any ordinary lm-eval YAML: `metric: !function custom_metrics.math_match`.

Other keys of the metric's entry are options, such as `require_box: false`. Those of another metric are ignored.
"""

import re
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

from custom_metrics.data.columns import Row
from custom_metrics.frames import frames
from custom_metrics.kinds import KINDS
from custom_metrics.kinds.letters import UNKNOWN_CHOICES
from custom_metrics.messages import UsageError
from custom_metrics.readers.boxed import is_only_an_answer
from custom_metrics.scoring.responses import response_of
from custom_metrics.scoring.verdicts import parts_of, read
from custom_metrics.verdict import Outcome

_AS_ASKED = {"math": r"\boxed{%s}", "letters": "%s", "nodes": "Final Answer: %s"}


def _mean_reward(name: str, rows: Sequence[Row], predictions: Sequence[Any], options: Mapping[str, Any]) -> float:
    kind, rewards = KINDS[name].of(options), []
    for row, prediction in zip(rows, predictions, strict=True):
        try:
            if not (problem := kind.problem(row, "gold", "")):
                raise UsageError("it is empty")
        except UsageError as error:
            raise UsageError(
                f"Cannot use the target {str(row['gold'])[:40]!r}: {error}. Check doc_to_target."
            ) from None
        # Without `take_first`, a filter passes on every repeat.
        for response in map(response_of, prediction if isinstance(prediction, list) else [prediction]):
            verdict = read(kind, response, problem)
            if verdict.outcome is Outcome.MISSING and is_only_an_answer(said := parts_of(response, kind).said.strip()):
                verdict = kind.read(_AS_ASKED[name] % said, problem)  # as the task's own filter leaves it
            rewards.append(verdict.reward)
    return sum(rewards) / len(rewards)


def math_match(references: Sequence[Any], predictions: Sequence[Any], **options: Any) -> float:
    r"""1 if the boxed answer has the target's value.

    Args:
        references: The targets, one for each prediction.
        predictions: The responses.
        **options: Such as `require_box`, `rounded_golds` and `use_think`.

    >>> math_match(["1/2"], [r"So it is \boxed{0.5}."])
    1.0
    """
    return _mean_reward("math", [{"gold": gold} for gold in references], predictions, options)


def letter_match(references: Sequence[Any], predictions: Sequence[Any], **options: Any) -> float:
    """1 if the response chooses the target: a letter, an index from 0, or one of `doc_to_choice`.

    Args:
        references: The targets, one for each prediction.
        predictions: The responses.
        **options: `use_think` and `reasoning_markers`.

    >>> letter_match(["(B)"], ["Not A. The answer is **B**."])
    1.0
    """
    called = frames()  # lm-eval hands a metric only the target's text
    choices = called.choices
    index = called.scored_task.doc_to_target(called.doc) if choices else None
    if choices and isinstance(index, int):  # two options may have the same text
        row = {"gold": index, "choices": choices}
        return _mean_reward("letters", [row], predictions, options | {"gold_as": "index"})
    # Ten options unless a target shows more, so that the X of "Final Answer: X" is none.
    count = len(ascii_uppercase) if re.search(r"(?i)[k-z]|\d\d", "".join(map(str, references))) else UNKNOWN_CHOICES
    rows = [{"gold": gold, "choices": choices or [""] * count} for gold in references]
    return _mean_reward("letters", rows, predictions, options | {"gold_as": "text" if choices else None})


def nodes_f1(references: Sequence[Any], predictions: Sequence[Any], **options: Any) -> float:
    """The F1 of the final list against the target's nodes.

    Args:
        references: The targets, one for each prediction.
        predictions: The responses.
        **options: `use_think` and `reasoning_markers`.

    >>> nodes_f1(["a1, b2"], ["Final Answer: [b2, c3]"])
    0.5
    """
    if getattr(frames().scored_task, "multiple_target", False):
        raise UsageError(
            "lm-eval takes a list as several targets, and would give full marks for any one node. "
            """Make it one text: doc_to_target: "{{answer_nodes | join(', ')}}"."""
        )
    return _mean_reward("nodes", [{"gold": gold} for gold in references], predictions, options | {"scoring": "f1"})
