"""One call of `lm_eval.evaluate`, as our tasks share it. They step in between lm-eval and the model."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

from lm_eval.api.model import CachingLM, hash_args

from custom_metrics.harness import resume
from custom_metrics.harness.backends import backend_of
from custom_metrics.harness.backends.base import Draw
from custom_metrics.harness.backends.call import Halt
from custom_metrics.harness.endings import end_with
from custom_metrics.harness.plan import Model, Plan
from custom_metrics.harness.requests import Request, Result, Seeding, TooLong
from custom_metrics.internals import gone, is_called_from, locals_of, private, replaced
from custom_metrics.messages import UsageError, log
from custom_metrics.scoring.diagnosis import Diagnosis
from custom_metrics.scoring.responses import Response

_DEFAULT_SEEDS = (0, 1234, 1234)


def _of_evaluate(name: str) -> Any:
    """lm-eval offers a task no route to the model or to the other tasks, so they are found in the caller's frame."""
    if not is_called_from("lm_eval.evaluator"):
        return None
    found = locals_of("lm_eval.evaluator", "evaluate")
    if name not in found:
        raise gone(f"the variable `{name}` of evaluate")
    return found[name]


def running_tasks() -> dict[str, Any] | None:
    tasks: dict[str, Any] | None = _of_evaluate("eval_tasks")
    return tasks


def requested_tasks() -> list[str]:
    tasks = locals_of("lm_eval.evaluator", "simple_evaluate").get("tasks") or []
    return [str(task.get("task") if isinstance(task, dict) else task) for task in tasks]


def _run_seed() -> str:
    call = locals_of("lm_eval.evaluator", "simple_evaluate")
    seeds = tuple(call.get(f"{name}random_seed") for name in ("", "numpy_", "torch_"))
    return "" if not call or seeds == _DEFAULT_SEEDS else str(seeds)


def text_of(result: Result) -> str:
    return result.text if isinstance(result, Response) else ""


class Evaluation:
    def __init__(self, our_tasks: list[str], *, is_users_timeout: bool) -> None:
        self.tasks = running_tasks()
        self._outer = _of_evaluate("lm")  # what lm-eval sends its requests to
        self._metric_tables = _of_evaluate("eval_results_acc") or {}
        is_cached = isinstance(self._outer, CachingLM)
        self._cache = private(self._outer, "dbdict") if is_cached else None
        self._lm = private(self._outer, "lm") if is_cached else self._outer
        self.backend = backend_of(self._lm, is_users_timeout=is_users_timeout)
        self.is_chat = False
        self.results: dict[Request, Result] = {}
        self._unbuilt, self._unscored = set(our_tasks), set(our_tasks)
        self._asked = 0
        self._others: dict[str, Any] = {}  # other tasks' responses, by cache key
        self._diagnoses: dict[str, Diagnosis] = defaultdict(Diagnosis)
        self._attached = ExitStack()

    def model(self, rank: int, world_size: int) -> Model:
        seeding = Seeding(self.backend.seed(), _run_seed(), self.backend.is_batched)
        return Model(self.backend.window(), seeding, self.backend.shows_reasoning(), rank, world_size)

    def account(self, plan: Plan) -> dict[str, Any]:
        """For the results file: how the first problem was sent."""
        first, concessions = plan.requests[0], self.backend.concessions()
        seeds = [draw.seed for draw in plan.requests[: first.options.rollouts] if draw.sends_seed]
        if "seed" in concessions.get("dropped_fields", ()):
            seeds = []
        if plan.lacks_system_role:
            concessions["system_role"] = False
        return {"seeds": seeds} | self.backend.account(first) | concessions

    def awaits(self, task: str) -> bool:
        return task in self._unbuilt and self.tasks is running_tasks()

    def built(self, task: str, metrics: list[str]) -> None:
        """Once all our tasks have their requests, step in."""
        # Gathering from several processes fails unless each has every metric, even one that has no rows.
        if task in self._metric_tables:
            self._metric_tables[task]["raw_metrics"].update({(name, "none"): [] for name in metrics})
        self._unbuilt.discard(task)
        if self._unbuilt or self._outer is None:
            return
        calls = {
            name: partial(self._guarded, getattr(self._outer, name))
            for name in ("loglikelihood", "loglikelihood_rolling", "barrier")
        }
        calls["generate_until"] = partial(self._guarded, partial(self._generate_until, self._outer.generate_until))
        self._attached.enter_context(replaced(self._outer, **calls))

    # Generation

    def _generate_until(self, usual: Callable[..., list[Any]], instances: list[Any]) -> list[Any]:
        self._generate([each.request for each in instances if isinstance(each, Draw)])
        others = [each for each in instances if not isinstance(each, Draw)]
        answers = iter(self._for_other_tasks(usual, others) if others else [])
        return [text_of(self.results[each.request]) if isinstance(each, Draw) else next(answers) for each in instances]

    def _generate(self, requests: list[Request]) -> None:
        self._asked = len(requests)
        if self._cache is not None:
            self.results.update(resume.recall(self._cache, requests, needs_details=bool(self.backend.think_end)))
            log.info(f"{len(self.results):,} of {len(requests):,} responses come from the cache.")
        self.backend.begin(cached=len(self.results))
        try:
            self.backend.generate([request for request in requests if request not in self.results], self._take)
        except UsageError:
            raise
        except Exception as error:
            cause = self.backend.explain(error)
            if not cause:
                raise
            log.debug("The request's error", exc_info=True)
            raise UsageError(cause) from None

    def _take(self, finished: list[tuple[Request, Result]]) -> None:
        for request, result in finished:
            if isinstance(result, TooLong) and request.options.too_long == "stop":
                raise Halt(
                    f"{request.task}: the server finds the prompt of row {request.doc_id} too long ({result.cause}). "
                    """You can skip such prompts (--metadata '{"too_long": "skip"}'), lower the budget (--gen_kwargs """
                    "max_gen_toks=N), or select shorter GraphWalks prompts (max_prompt_chars)."
                )
        self.results.update(finished)
        if self._cache is not None:
            resume.save(self._cache, [(each, result) for each, result in finished if isinstance(result, Response)])

    def _for_other_tasks(self, usual: Callable[..., list[Any]], instances: list[Any]) -> list[Any]:
        if self._cache is not None:
            return usual(instances)

        def keep(request_type: str, arguments: Any, text: Any) -> None:
            self._others[hash_args(request_type, arguments)] = text

        with replaced(self._lm, cache_hook=SimpleNamespace(add_partial=keep)):
            return usual(instances)

    def _guarded(self, call: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        with self._losing_nothing():
            return call(*arguments, **named)

    @contextmanager
    def _losing_nothing(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._attached.close()
            if not self._asked:
                raise
            finished = {request: result for request, result in self.results.items() if isinstance(result, Response)}
            if self._cache is None:
                path = resume.keep(finished, self._others, self._lm.rank, self._lm.world_size)
            else:
                path = private(self._outer, "cache_db").rpartition("_rank")[0]
                self._cache.commit()
            end_with(error, resume.advice(len(finished), self._asked, path))

    # Scoring

    @contextmanager
    def scoring(self, task: str, benchmark: str) -> Iterator[Diagnosis]:
        """Hands the model back, and warns once the last of our tasks is scored."""
        self._attached.close()
        with self._losing_nothing():
            yield self._diagnoses[benchmark]
        self._unscored.discard(task)
        if not self._unscored:
            for name, diagnosis in self._diagnoses.items():
                for warning in diagnosis.warnings(is_chat=self.is_chat):
                    log.warning(f"{name}: {warning}")
