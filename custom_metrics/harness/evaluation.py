"""One call of `lm_eval.evaluate`, as our tasks share it. They step in between lm-eval and the model."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

from lm_eval.api.model import CachingLM, hash_args

from custom_metrics.harness import frames
from custom_metrics.harness.backends import backend_of
from custom_metrics.harness.backends.base import Draw
from custom_metrics.harness.endings import end_with, last_words
from custom_metrics.harness.generation import Generation, how_to_resume, new_journal
from custom_metrics.harness.plan import Model, Plan
from custom_metrics.harness.requests import Result, Seeding
from custom_metrics.harness.stores import Journal, UsersCache
from custom_metrics.internals import private, replaced
from custom_metrics.messages import log
from custom_metrics.scoring.diagnosis import Diagnosis
from custom_metrics.scoring.responses import Response

_REQUEST_TYPES = ("generate_until", "loglikelihood", "loglikelihood_rolling")
_STEPS_OF_A_TASK = ("build_all_requests", "apply_filters", "process_results")


def text_of(result: Result) -> str:
    return result.text if isinstance(result, Response) else ""


class Evaluation:
    """Its life: every task of ours is `built`, the model answers, each task is `scoring`, and the run `_has_ended`."""

    def __init__(self, our_tasks: list[str], *, is_users_timeout: bool) -> None:
        self.tasks = frames.running_tasks()
        self._outer = frames.of_evaluate("lm")  # what lm-eval sends its requests to: the model, or a cache around it
        self._metric_tables = frames.of_evaluate("eval_results_acc") or {}
        self._lm = private(self._outer, "lm") if isinstance(self._outer, CachingLM) else self._outer
        self.backend = backend_of(self._lm, is_users_timeout=is_users_timeout)
        self.generation: Generation | None = None  # from the first request on
        self.is_chat = False
        self._ours, self._unbuilt, self._unscored = our_tasks, set(our_tasks), set(our_tasks)
        self._request_count = 0
        self._diagnoses: dict[str, Diagnosis] = defaultdict(Diagnosis)
        self._until_scoring, self._until_the_end = ExitStack(), ExitStack()

    # Stepping in

    def model(self, rank: int, world_size: int) -> Model:
        seeding = Seeding(self.backend.seed(), frames.run_seed(), self.backend.is_batched)
        return Model(self.backend.window(), seeding, self.backend.shows_reasoning(), rank, world_size)

    def awaits(self, task: str) -> bool:
        return task in self._unbuilt and self.tasks is frames.running_tasks()

    def built(self, task: str, plan: Plan, metrics: list[str]) -> None:
        # Gathering from several processes fails unless each has every metric, even one that has no rows.
        if task in self._metric_tables:
            self._metric_tables[task]["raw_metrics"].update({(name, "none"): [] for name in metrics})
        self._request_count += len(plan.requests)
        self._unbuilt.discard(task)
        if self.tasks and not self._unbuilt:
            self._step_in(self.tasks)

    def _step_in(self, tasks: dict[str, Any]) -> None:
        calls = {name: partial(self._answer, name, getattr(self._outer, name)) for name in _REQUEST_TYPES}
        self._until_scoring.enter_context(replaced(self._outer, barrier=self._guarded(self._outer.barrier), **calls))
        for name, task in tasks.items():
            if name not in self._ours:
                steps = {step: self._guarded(getattr(task, step)) for step in _STEPS_OF_A_TASK}
                self._until_the_end.enter_context(replaced(task, **steps))
        # This is the last thing that lm-eval asks of its last task, after the metrics are aggregated.
        last = list(tasks.values())[-1]
        self._until_the_end.enter_context(replaced(last, higher_is_better=partial(self._has_ended, last)))

    # Generation

    def _begin(self) -> Generation:
        store: UsersCache | Journal
        if isinstance(self._outer, CachingLM):
            store = UsersCache(private(self._outer, "dbdict"), private(self._outer, "cache_db"))
        else:
            store = new_journal(self.backend)
            self._until_the_end.callback(store.close)
        if store.path:
            log.info(f"Responses are saved as they finish, in case the run stops. {how_to_resume(store)}")
        self._until_the_end.enter_context(last_words(partial(how_to_resume, store)))
        return Generation(self.backend, store)

    def _answer(self, request_type: str, usual: Callable[..., list[Any]], instances: list[Any]) -> list[Any]:
        with self._losing_nothing():
            generation = self.generation = self.generation or self._begin()
            if ours := [each.request for each in instances if isinstance(each, Draw)]:
                generation.run(ours)
            others = [each for each in instances if not isinstance(each, Draw)]
            if others and isinstance(generation.store, Journal):
                usual = partial(self._journaled, generation.store, request_type, usual)
            answers = iter(usual(others) if others else [])
        results = generation.results
        return [text_of(results[each.request]) if isinstance(each, Draw) else next(answers) for each in instances]

    def _journaled(
        self, journal: Journal, request_type: str, usual: Callable[..., list[Any]], instances: list[Any]
    ) -> list[Any]:
        """Other tasks' answers, which are saved as lm-eval's cache would save them."""

        def add_partial(request_type: str, arguments: Any, answer: Any) -> None:
            if request_type == "generate_until":  # likelihoods are too many to save one by one
                journal.update({hash_args(request_type, arguments): answer})

        keys = [hash_args(request_type, each.args) for each in instances]
        with replaced(self._lm, cache_hook=SimpleNamespace(add_partial=add_partial)):
            answers = usual(instances)
        journal.update({key: answer for key, answer in zip(keys, answers, strict=True) if answer is not None})
        return answers

    # Scoring

    @contextmanager
    def scoring(self, task: str, benchmark: str) -> Iterator[Diagnosis]:
        """Hands the model back, and warns once the last of our tasks is scored."""
        self._until_scoring.close()
        with self._losing_nothing():
            yield self._diagnoses[benchmark]
        self._unscored.discard(task)
        if self._unscored:
            return
        for name, diagnosis in self._diagnoses.items():
            for warning in diagnosis.warnings(is_chat=self.is_chat):
                log.warning(f"{name}: {warning}")
        if self.tasks and self._lm.rank:  # only the first process aggregates
            self._until_the_end.close()

    # The end

    def _has_ended(self, last_task: Any) -> Any:
        self._until_the_end.close()
        if self.generation and isinstance(self.generation.store, Journal):
            self.generation.store.delete(self._lm.world_size)
        return last_task.higher_is_better()

    def _guarded(self, step: Callable[..., Any]) -> Callable[..., Any]:
        return self._losing_nothing()(step)

    @contextmanager
    def _losing_nothing(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._until_scoring.close()
            self._until_the_end.close()
            if not self.generation:
                raise
            end_with(error, self.generation.progress(self._request_count))
