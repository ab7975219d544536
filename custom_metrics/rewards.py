"""Our readers as rewards, in the signatures that verifiers, TRL and verl call.

Each takes the keyword `kind` ("math", "letters" or "nodes") and the options that decide how a response is read,
such as `use_think`. They keep no state but for their warnings, so any thread or process may call them.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, update_wrapper
from typing import Any

from custom_metrics.data import columns as known
from custom_metrics.data.columns import Row, is_chat, last_message, question_in
from custom_metrics.data.problems import Problem
from custom_metrics.kinds import KINDS, Kind
from custom_metrics.kinds.math import Math
from custom_metrics.maths.choices import find_options
from custom_metrics.messages import UsageError, log, some
from custom_metrics.options import resembling
from custom_metrics.readers.math import unboxed_answer
from custom_metrics.readers.reasoning import opener_at_end
from custom_metrics.scoring.replies import from_message
from custom_metrics.scoring.responses import Response, response_of
from custom_metrics.scoring.verdicts import parts_of, read
from custom_metrics.text import literal_in
from custom_metrics.verdict import Outcome

__all__ = ["compute_score", "configured", "reward", "trl_reward"]

NAMED_GOLDS = 3  # that cannot be read
COUNTED_GOLDS = (4, 10, 100, 1_000, 10_000, 100_000)  # after those, only these counts are given
MIN_UNBOXED = 8  # responses that state an answer outside a box, before they earn a warning
UNBOXED_SHARE = 0.2  # and their share of all responses


class Warnings:
    def __init__(self) -> None:
        self._given: set[str] = set()
        self._golds: set[str] = set()
        self._responses = self._unboxed = 0

    def _once(self, topic: str, message: str) -> None:
        if topic not in self._given:
            self._given.add(topic)
            log.warning(f"final-answer: {message}")

    def unreadable_gold(self, gold: str, why: str) -> None:
        if gold in self._golds:
            return
        self._golds.add(gold)
        count = len(self._golds)
        if count <= NAMED_GOLDS:
            self._once(gold, f"cannot read the gold answer {gold}: {why}.")
        elif count in COUNTED_GOLDS:
            self._once(gold, f"cannot read {count:,} different gold answers so far. The latest is {gold}.")

    def of_maths(self, said_without_answer: str | None, problem: str, *, require_box: bool) -> None:
        """Call for each maths response, with None if an answer was found in it."""
        if not problem:
            self._no_problem()
        if require_box:
            self._count_unboxed(said_without_answer, problem)

    def _no_problem(self) -> None:
        self._once(
            "problem",
            "the reward was given no problem text, so a response that only copies the problem can earn credit. "
            "Pass it as `problem`, `question`, `raw_problem` or `prompt`; in verl, inside `extra_info`.",
        )

    def _count_unboxed(self, said_without_a_box: str | None, problem: str) -> None:
        self._responses += 1
        if "box" in self._given or not said_without_a_box or unboxed_answer(said_without_a_box, problem) is None:
            return
        self._unboxed += 1
        if self._unboxed >= max(MIN_UNBOXED, UNBOXED_SHARE * self._responses):
            self._once(
                "box",
                f"{self._unboxed:,} of {self._responses:,} responses state an answer outside \\boxed{{}}, and earn 0. "
                'If the prompt asks for "#### 72" or "Answer: 34", set require_box to false.',
            )

    def near_misses(self, keywords: Iterable[str], settings: tuple[str, ...]) -> None:
        for keyword in keywords:
            if keyword not in settings and (meant := _meant(keyword, settings)):
                self._once(keyword, f"the reward ignores the keyword {keyword!r}. Did you mean {meant!r}?")


@lru_cache(maxsize=256)  # trainers pass the same keywords with every response
def _meant(keyword: str, settings: Sequence[str]) -> str | None:
    return resembling(keyword, settings, 0.8)


_OPTIONS = ("use_think", "reasoning_markers", "require_box", "rounded_golds", "scoring", "gold_as")
_SETTINGS = ("kind", "gold_column", "tokenizer", *_OPTIONS)
_QUESTION = ("problem", "question", "raw_problem", "prompt")  # verl's AIME file has the third

_warnings = Warnings()


def _plain(value: Any) -> Any:
    """NumPy's arrays and Hydra's lists as lists, and verifiers' messages as dicts."""
    if isinstance(value, str | bytes):
        return value
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return list(map(_plain, value))
    return value.model_dump() if hasattr(value, "model_dump") else value


def _kind(keywords: Mapping[str, Any]) -> Kind:
    """The kind under these settings. Trainers pass keywords of their own too, which are ignored."""
    _warnings.near_misses(keywords, _SETTINGS)
    name = keywords.get("kind", "math")
    if not isinstance(name, str) or name not in KINDS:
        raise UsageError(f"The kind of a reward must be math, letters or nodes, not {name!r}.")
    return KINDS[name].of({key: _plain(keywords[key]) for key in _OPTIONS if key in keywords})


def _question(kind: Kind, row: Row) -> str:
    """The options may stand only in the prompt, and not in the column of the bare question."""
    texts = [question_in(row[name]) for name in _QUESTION if name in row]
    if kind.has_choices and not known.first_of(known.CHOICES, row):
        texts = [text for text in texts if find_options(text, least=2).options] or texts
    return next(filter(None, texts), "")


def _problem(kind: Kind, gold: Any, row: Row) -> Problem | None:
    """The problem with this gold. None if the gold is no answer of this kind."""
    if isinstance(gold, Mapping):  # as verl's `reward_model`, or `verification_info`
        gold = _plain(gold.get(known.first_of(known.GOLD, dict(gold)) or ""))
    question = _question(kind, row)
    try:
        problem = None if gold in (None, "") else kind.problem(row | {"gold": gold, "response": ""}, "gold", question)
    except UsageError as error:
        _warnings.unreadable_gold(repr(gold)[:200], str(error))
        return None
    if not problem:
        _warnings.unreadable_gold(repr(gold)[:200], "it is empty")
    return problem


def _response(completion: Any, token_ids: Any, tokenizer: Any) -> Response:
    """The response, from its token ids if we can: trainers strip the special tokens that mark reasoning."""
    completion = _plain(completion)
    has_several_turns = is_chat(completion) and len(completion) > 1  # with tools' replies among its ids
    if tokenizer is not None and not has_several_turns:
        if token_ids is None:
            raise UsageError("The setting tokenizer needs completion_ids, which this trainer does not pass. Remove it.")
        token_ids = _plain(token_ids)
        if token_ids[-1:] == [getattr(tokenizer, "eos_token_id", None)]:
            token_ids = token_ids[:-1]
        return response_of(tokenizer.decode(token_ids, skip_special_tokens=False))
    message = last_message(completion, "assistant") if is_chat(completion) else completion
    if not isinstance(message, dict) or "content" not in message:
        message = {"content": message}
    return from_message(message, message.get("finish_reason"))


def _reward(kind: Kind, completion: Any, gold: Any, context: Row, tokenizer: Any) -> float | None:
    """One response's reward. None if the gold answer cannot be read."""
    row = {name: _plain(context[name]) for name in (*_QUESTION, *known.CHOICES) if context.get(name) is not None}
    if not (problem := _problem(kind, _plain(gold), row)):
        return None
    response = _response(completion, context.get("completion_ids"), tokenizer)
    prefix = opener_at_end(row["prompt"], kind.options.markers) if isinstance(row.get("prompt"), str) else ""
    verdict = read(kind, response, problem, prefix)
    if not kind.is_readable(problem):
        _warnings.unreadable_gold(
            repr(problem.gold[0])[:200], "it is not maths that we know, so only its exact spelling earns a reward"
        )
        return verdict.reward if verdict.correct else None
    if isinstance(kind, Math):
        said = parts_of(response, kind, prefix).said if verdict.outcome is Outcome.MISSING else None
        _warnings.of_maths(said, problem.question, require_box=kind.options.require_box)
    return verdict.reward


def _gold_column(columns: Row, chosen: str | None) -> str:
    names = [chosen, known.plain_name(chosen)] if chosen else [*known.GOLD, "reward_model"]
    if column := known.first_of(names, columns):
        return column
    found = f"Found: {some(list(columns))}."
    if chosen:
        raise UsageError(f"gold_column is {chosen!r}, but there is no such column. {found}")
    raise UsageError(f"Name the column with the gold answer `answer`, or set gold_column. {found}")


def _is_column(name: str, value: Any) -> bool:
    """Whether one of TRL's keywords is a column. The two reasoning markers are none, even in a batch of two."""
    if name in ("reasoning_markers", "tokenizer"):
        return False
    return hasattr(value, "__len__") and not isinstance(value, str | Mapping)


def reward(completion: Any, answer: Any, **keywords: Any) -> float:
    r"""For verifiers: in a `Rubric` of 0.3, or called from a `Task` of 0.4.

    Args:
        completion: The response, as text or as chat messages.
        answer: The gold answer. If it is empty, it is taken from `info`.
        **keywords: The `problem` or `prompt`, any `choices`, and settings such as `kind` or `require_box`.

    >>> reward([{"role": "assistant", "content": r"So it is \boxed{0.5}."}], "1/2")
    1.0
    >>> reward(r"\boxed{\binom94}", "126", prompt=r"Compute $\binom{9}{4}$.")
    0.0
    """
    info = dict(keywords["info"]) if isinstance(keywords.get("info"), Mapping) else {}
    if isinstance(answer, str | None) and not answer:
        chosen = keywords.get("gold_column")
        answer = info.get(_gold_column(info, chosen) if chosen else known.first_of(known.GOLD, info) or "")
    return _reward(_kind(keywords), completion, answer, info | keywords, keywords.get("tokenizer")) or 0.0


def trl_reward(completions: Sequence[Any], **columns: Any) -> list[float | None]:
    r"""For TRL's trainers. None, for a gold answer that cannot be read, tells them that the reward does not apply.

    Args:
        completions: The responses, as texts or as chat messages.
        **columns: The data's columns, each with a value for every response, and settings such as `tokenizer`.

    >>> trl_reward([r"\boxed{42}", r"\boxed{41}"], answer=["#### 42", "#### 42"])
    [1.0, 0.0]
    """
    per_row = {
        "prompt" if name == "prompts" else known.plain_name(name): values
        for name, values in columns.items()
        if _is_column(name, values) and len(values) == len(completions)
    }
    settings = {name: value for name, value in columns.items() if not _is_column(name, value)}
    kind = _kind(settings)
    column = _gold_column(per_row, settings.get("gold_column"))
    rows = [{name: values[at] for name, values in per_row.items()} for at in range(len(completions))]
    tokenizer = settings.get("tokenizer")
    return [_reward(kind, each, row[column], row, tokenizer) for each, row in zip(completions, rows, strict=True)]


def compute_score(
    data_source: Any, solution_str: Any, ground_truth: Any, extra_info: Any = None, **settings: Any
) -> float:
    """For verl.

    Args:
        data_source: Not used.
        solution_str: The response.
        ground_truth: The gold answer.
        extra_info: Holds the `problem` or `question`, and any `choices`.
        **settings: verl's `reward_kwargs`.

    >>> compute_score("quiz", "Final Answer: B", "B", kind="letters")
    1.0
    """
    info = literal_in(extra_info) if isinstance(extra_info, str) else extra_info  # some files store it as JSON
    context = dict(info) if isinstance(info, Mapping) else {}
    return _reward(_kind(settings), solution_str, ground_truth, context, settings.get("tokenizer")) or 0.0


class _Configured:
    """A reward with its settings. Not a `partial`, which TRL looks through for the name that it logs."""

    def __init__(self, function: Callable[..., Any], settings: Row) -> None:
        update_wrapper(self, function)
        self._function = function
        self._settings = settings

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        """A keyword replaces a setting, as with `partial`. A data column that bears the setting's name does not."""
        merged = dict(self._settings)
        for name, value in keywords.items():
            if name not in self._settings or not _is_column(name, value):
                merged[name] = value
        return self._function(*arguments, **merged)


def configured(function: Callable[..., Any], **settings: Any) -> Callable[..., Any]:
    """One of the three under these settings. Unlike a bare `partial`, it has the name that trainers log.

    Args:
        function: `reward`, `trl_reward` or `compute_score`.
        **settings: Such as `kind`, `use_think` or `require_box`. An unknown one is refused.

    >>> configured(reward, kind="nodes", scoring="f1")("Final Answer: [a1, b2]", ["a1", "c3"])
    0.5
    """
    if unknown := settings.keys() - _SETTINGS:
        raise UsageError(f"Unknown setting {min(unknown)!r}. Choose from: {', '.join(_SETTINGS)}.")
    _kind(settings)
    return _Configured(function, settings)
