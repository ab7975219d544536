"""From a task's rows to its requests: prompts, the token limit and seeds."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from custom_metrics.data.columns import Row
from custom_metrics.data.docs import RECORD, problem_of, with_problem
from custom_metrics.data.problems import Problem
from custom_metrics.harness.config import Spec
from custom_metrics.harness.prompt_check import check_prompt
from custom_metrics.harness.requests import Prompt, Request, Seeding, Settings, is_sampled, merged
from custom_metrics.harness.window import ContextWindow, Guard
from custom_metrics.messages import UsageError, counted, log, some
from custom_metrics.readers.reasoning import opener_at_end

CHECKED_PROMPTS = 20  # the first rows, on which the template is tried


class Task(Protocol):
    """What a run asks of `FinalAnswerTask`."""

    spec: Spec
    user_settings: Settings

    def aggregation(self) -> dict[str, Any]: ...
    def set_prompting(self, how: dict[str, Any]) -> None: ...
    def prompt_for(self, doc: Row) -> Prompt: ...
    def own_text(self, doc: Row) -> str: ...
    def doc_to_prefix(self, doc: Row) -> str: ...


class Model(NamedTuple):
    """What planning must know of the model."""

    window: ContextWindow = ContextWindow()
    seeding: Seeding = Seeding()
    shows_reasoning: bool = True  # false where the back end removes it before we see it
    rank: int = 0  # of this process
    world_size: int = 1


@dataclass(frozen=True)
class Plan:
    """The work of this process."""

    requests: list[Request]  # a problem's rollouts stand together
    settings: Settings
    highest_limit: Callable[[], int | None]  # for which the context window has room. It tokenizes every prompt
    skipped: int  # problems of all processes whose prompts were too long
    is_idle: bool  # this process has no rows, so it repeats the first and drops the result


class _Prompted(NamedTuple):
    doc_id: int
    doc: Row
    prompts: list[Prompt]  # one or, if the rollouts differ, one for each
    seed_key: str | None  # None for greedy decoding


class _SeedKeys:
    """Names a problem by its question and not by its place, so that it keeps its seeds in another selection."""

    def __init__(self, task: str) -> None:
        self._task = task
        self._copies: Counter[str] = Counter()

    def of(self, problem: Problem) -> str:
        digest = hashlib.sha256(ascii((problem.question, problem.choices)).encode()).hexdigest()
        self._copies[digest] += 1
        return f"{self._task} {digest} {self._copies[digest]}"


def task_settings(spec: Spec, user: Settings, *, is_chat: bool) -> Settings:
    settings = merged(spec.config["generation_kwargs"], user)
    if is_chat and "until" not in user:
        # These stop a base model from inventing the next problem; a chat model may restate this one.
        openers = [stop for stop in settings["until"] if stop.strip() and spec.yaml_template.startswith(stop.strip())]
        settings["until"] = [stop for stop in settings["until"] if stop not in openers]
    if settings.get("do_sample") is False:  # the API back ends would drop it and sample
        settings["temperature"] = 0.0
    return settings


def _check_rollouts_differ(spec: Spec, settings: Settings, problem: Problem) -> None:
    rollouts = spec.kind.options.rollouts
    prompts_differ = spec.kind.for_rollout(problem, 1) is not problem and rollouts <= len(problem.choices)
    if rollouts > 1 and not is_sampled(settings) and not prompts_differ:
        raise UsageError(
            f"rollouts={rollouts} (or the YAML's `repeats`) with greedy decoding would give the same response "
            f"{rollouts} times. Set a temperature, as in --gen_kwargs temperature=0.7, and drop do_sample=false "
            "or top_k=1."
        )


def _prompts(task: Task, doc: Row, problem: Problem, model: Model) -> list[Prompt]:
    """The problem's prompts. It also notes in the doc how they begin the response."""
    kind = task.spec.kind
    prefix = task.doc_to_prefix(doc)
    prompts = [task.prompt_for(doc)]
    if kind.options.rollouts > 1 and kind.for_rollout(problem, 1) is not problem:
        for rollout in range(1, kind.options.rollouts):
            shown = kind.for_rollout(problem, rollout)
            prompts.append(task.prompt_for(with_problem(doc | {"choices": shown.choices}, shown)))
    if not prefix and isinstance(prompts[0], str):
        prefix = opener_at_end(prompts[0], kind.options.markers)
    if prefix and model.shows_reasoning:
        doc[RECORD]["prefix"] = prefix
    return prompts


def _warn_of_golds(task: str, unreadable: list[str]) -> None:
    if unreadable:
        log.warning(
            f"{task}: cannot read {counted(len(unreadable), 'gold answer')}, so only an answer spelled the same "
            f"way is right there. Rewrite them in LaTeX, or leave their rows out. By doc_id: {some(unreadable)}."
        )


def plan(
    task: Task, rows: Iterable[tuple[int, Row]], all_rows: Iterable[Row], settings: Settings, model: Model
) -> Plan:
    """The requests of this process. `all_rows` has the whole task if `rows` is a shard, and is otherwise empty."""
    # Every process looks at every row, so that all agree on the token limit and on what to skip.
    spec, options, user = task.spec, task.spec.kind.options, task.user_settings
    if options.use_think and not model.shows_reasoning:
        raise UsageError("On this back end think_end_token removes what use_think looks for. Drop one of the two.")
    defaults = frozenset(settings.keys() - user.keys())
    if "do_sample" in user:  # which is the user's word on the temperature
        defaults -= {"temperature"}
    guard = Guard(spec.name, model.window, settings["max_gen_toks"], is_default="max_gen_toks" in defaults)
    own: list[_Prompted] = []
    first: _Prompted | None = None
    admitted = 0
    unreadable = []
    seed_keys = _SeedKeys(spec.name)
    for doc_id, doc in rows:
        problem = problem_of(doc)
        if doc_id == 0:
            _check_rollouts_differ(spec, settings, problem)
        if doc_id < CHECKED_PROMPTS:
            check_prompt(spec, task.own_text, doc)
        if not spec.kind.is_readable(problem):
            unreadable.append(f"{doc_id} ({problem.gold[0][:40]!r})")
        seed_key = seed_keys.of(problem) if is_sampled(settings) else None
        row = _Prompted(doc_id, doc, _prompts(task, doc, problem, model), seed_key)
        if guard.admits(row.prompts):
            first = first or row
            if admitted % model.world_size == model.rank:
                own.append(row)
            admitted += 1
    _warn_of_golds(spec.name, unreadable)
    guard.fit_default_limit_to(map(task.prompt_for, all_rows))

    settings = settings | {"max_gen_toks": guard.token_limit(skip=options.too_long == "skip")}
    is_idle = not own
    if is_idle and first:  # lm-eval cannot do without a request
        own = [first]
    requests = []
    for doc_id, doc, prompts, seed_key in own:
        for rollout in range(options.rollouts):
            prompt = prompts[rollout % len(prompts)]
            seed = None if seed_key is None else model.seeding.for_rollout(settings, seed_key, rollout)
            requests.append(
                Request(spec.name, doc_id, rollout, doc, prompt, settings, defaults, options, model.seeding, seed)
            )
    return Plan(requests, settings, guard.highest_limit, len(guard.too_long), is_idle)
