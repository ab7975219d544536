"""Our readers as rewards, in the signatures that verifiers, TRL and verl call.

Each takes the keyword `kind` ("math", "letters" or "nodes") and the options that decide how a response is read,
such as `use_think`. They keep no state that matters, so any thread or process may call them.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial, update_wrapper
from typing import Any

from custom_metrics.data import columns as known
from custom_metrics.data.cells import is_chat, last_message, question_in
from custom_metrics.data.columns import Row
from custom_metrics.kinds import KINDS, Kind
from custom_metrics.messages import UsageError, log, some
from custom_metrics.options import check
from custom_metrics.readers.reasoning import opener_at_end
from custom_metrics.scoring.responses import from_message
from custom_metrics.scoring.scorer import read

__all__ = ["compute_score", "configured", "reward", "trl_reward"]

_SETTINGS = ("use_think", "reasoning_markers", "require_box", "scoring", "gold_as")


def _kind(given: Mapping[str, Any]) -> Kind:
    if (name := given.get("kind", "math")) not in KINDS:
        raise UsageError(f"The kind of a reward must be math, letters or nodes, not {name!r}.")
    about = KINDS[name].options_type.about()
    settings = {key: given[key] for key in _SETTINGS if key in given and key in about}
    for key, value in settings.items():
        check(key, value, about[key])
    return KINDS[name].of(settings)


def _plain(value: Any) -> Any:
    """NumPy's arrays as lists, and verifiers' messages as dicts."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.model_dump() if hasattr(value, "model_dump") else value


@lru_cache(maxsize=100_000)
def _report_once(gold: str, why: str) -> None:
    log.warning(f"final-answer cannot read the gold answer {gold}: {why}. At most its exact spelling earns a reward.")


def _reward(kind: Kind, completion: Any, gold: Any, context: Row) -> float | None:
    """None if the gold answer cannot be read."""
    row = {name: _plain(context[name]) for name in (*known.QUESTION, *known.CHOICES) if context.get(name) is not None}
    question = question_in(row.get(known.first_of(known.QUESTION, row) or ""))
    gold, completion, why = _plain(gold), _plain(completion), "it is empty, or no answer of this kind"
    if isinstance(gold, dict):  # as verl's `reward_model`, or `verification_info`
        gold = gold.get(known.first_of(known.GOLD, gold) or "")
    try:
        problem = None if gold in (None, "") else kind.problem(row | {"gold": gold, "response": ""}, "gold", question)
    except UsageError as error:
        problem, why = None, str(error)
    if not (is_readable := problem and kind.is_readable(problem)):
        _report_once(repr(gold)[:200], why)
    if not problem:
        return None
    message = last_message(completion, "assistant") if is_chat(completion) else completion
    message = message if isinstance(message, dict) and "content" in message else {"content": message}
    prefix = opener_at_end(prompt, kind.options.markers) if isinstance(prompt := row.get("prompt"), str) else ""
    reading = read(kind, from_message(message, message.get("finish_reason")), problem, prefix)
    return reading.reward if is_readable or reading.correct else None


def reward(completion: Any, answer: Any, **ignored: Any) -> float:
    r"""For a verifiers `Rubric`.

    >>> reward([{"role": "assistant", "content": r"So it is \boxed{0.5}."}], "1/2")
    1.0
    >>> reward(r"\boxed{\binom94}", "126", prompt=r"Compute $\binom{9}{4}$.")
    0.0
    """
    info = dict(ignored["info"]) if isinstance(ignored.get("info"), Mapping) else {}
    if isinstance(answer, str | None) and not answer:
        answer = info.get(known.first_of(known.GOLD, info) or "")
    return _reward(_kind(ignored), completion, answer, info | ignored) or 0.0


def trl_reward(completions: Sequence[Any], **columns: Any) -> list[float | None]:
    r"""For TRL's trainers. None, for a gold answer that cannot be read, tells them that the reward does not apply.

    >>> trl_reward([r"\boxed{42}", r"\boxed{41}"], answer=["#### 42", "#### 42"])
    [1.0, 0.0]
    """
    per_row = {
        "prompt" if name == "prompts" else known.plain_name(name): values
        for name, values in columns.items()
        if hasattr(values, "__len__") and not isinstance(values, str | dict) and len(values) == len(completions)
    }
    per_row.pop("reasoning_markers", None)  # a pair, even in a batch of two
    kind = _kind({name: value for name, value in columns.items() if name not in per_row})
    if not (column := columns.get("gold_column") or known.first_of((*known.GOLD, "reward_model"), per_row)):
        raise UsageError(
            f"Name the column with the gold answer `answer`, or set gold_column. Found: {some(list(per_row))}."
        )
    rows = [{name: values[at] for name, values in per_row.items()} for at in range(len(completions))]
    return [
        _reward(kind, each, row[known.plain_name(column)], row) for each, row in zip(completions, rows, strict=True)
    ]


def compute_score(
    data_source: Any, solution_str: Any, ground_truth: Any, extra_info: Mapping[str, Any] | None = None, **settings: Any
) -> float:
    """For verl, whose `reward_kwargs` arrive as `settings`. The problem's text is taken from `extra_info`.

    >>> compute_score("quiz", "Final Answer: B", "B", kind="letters")
    1.0
    """
    return _reward(_kind(settings), solution_str, ground_truth, dict(extra_info or {})) or 0.0


def configured(function: Callable[..., Any], **settings: Any) -> Callable[..., Any]:
    """One of the three under these settings. Unlike a bare `partial`, it has the name that trainers log.

    >>> configured(reward, kind="nodes", scoring="f1")("Final Answer: [a1, b2]", ["a1", "c3"])
    0.5
    """
    if unknown := settings.keys() - {"kind", "gold_column", *_SETTINGS}:
        raise UsageError(f"Unknown setting {min(unknown)!r}. Choose from: kind, gold_column, {', '.join(_SETTINGS)}.")
    _kind(settings)
    return update_wrapper(partial(function, **settings), function)
