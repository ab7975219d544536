"""One call of `lm_eval.evaluate`, as our tasks share it. They step in between lm-eval and the model."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, wraps
from types import SimpleNamespace
from typing import Any

from lm_eval.api.model import CachingLM, hash_args

from custom_metrics.data.docs import RECORD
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
from custom_metrics.scoring.closers import Closers
from custom_metrics.scoring.diagnosis import Diagnosis
from custom_metrics.scoring.responses import Response
from custom_metrics.storage import can_write

_REQUEST_TYPES = ("generate_until", "loglikelihood", "loglikelihood_rolling")
_STEPS_OF_A_TASK = ("build_all_requests", "apply_filters", "process_results")


def text_of(result: Result) -> str:
    return result.text if isinstance(result, Response) else ""


class Evaluation:
    """lm-eval builds every task's requests, has the model answer them, scores each task, and aggregates."""

    def __init__(self, our_tasks: list[str], *, is_users_timeout: bool) -> None:
        self.tasks = frames.running_tasks()
        self._outer = frames.of_evaluate("lm")  # what lm-eval sends its requests to: the model, or a cache around it
        self._metric_tables = frames.of_evaluate("eval_results_acc") or {}
        self._lm = private(self._outer, "lm") if isinstance(self._outer, CachingLM) else self._outer
        self.backend = backend_of(self._lm, is_users_timeout=is_users_timeout)
        self.generation: Generation | None = None  # from the first request on
        self.is_chat = False
        self.closers = Closers()
        self._ours = our_tasks
        self._unbuilt = set(our_tasks)
        self._unscored = set(our_tasks)
        self._request_count = 0
        self._diagnoses: dict[str, Diagnosis] = defaultdict(Diagnosis)
        self._until_scoring, self._until_the_end = ExitStack(), ExitStack()

    # Stepping in

    def model(self, rank: int, world_size: int) -> Model:
        seeding = Seeding(self.backend.seed(), frames.run_seed(), self.backend.is_batched)
        return Model(self.backend.window(), seeding, self.backend.shows_reasoning(), rank, world_size)

    def awaits(self, task: str) -> bool:
        return task in self._unbuilt and self.tasks is frames.running_tasks()

    def note_built(self, task: str, plan: Plan, metrics: list[str]) -> None:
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
                steps["aggregation"] = partial(self._guarded_aggregation, task.aggregation)
                self._until_the_end.enter_context(replaced(task, **steps))
        last = list(tasks.values())[-1]

        def higher_is_better() -> Any:
            """The last thing that lm-eval asks of its last task, once all metrics are aggregated."""
            self._finish()
            return last.higher_is_better()

        self._until_the_end.enter_context(replaced(last, higher_is_better=higher_is_better))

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
        ours = [each for each in instances if isinstance(each, Draw)]
        others = [each for each in instances if not isinstance(each, Draw)]
        with self._stopping_cleanly():
            if self.generation is None:
                self.generation = self._begin()
            if ours:
                self.generation.run([each.request for each in ours])
                for request, result in self.generation.results.items():
                    if isinstance(result, Response):
                        self.closers.add(
                            request.task, result, request.options.markers, request.doc[RECORD].get("prefix", "")
                        )
            other_answers = iter(self._answer_others(self.generation.store, request_type, usual, others))
        answers = []
        for each in instances:
            if isinstance(each, Draw):
                answers.append(text_of(self.generation.results[each.request]))
            else:
                answers.append(next(other_answers))
        return answers

    def _answer_others(
        self, store: UsersCache | Journal, request_type: str, usual: Callable[..., list[Any]], instances: list[Any]
    ) -> list[Any]:
        """Other tasks' answers go into the journal as lm-eval would put them into a cache."""
        if not instances:
            return []
        if isinstance(store, UsersCache):
            return usual(instances)
        keys = [hash_args(request_type, each.args) for each in instances]
        # Repeats share a key, and would all come back as copies of one sample.
        unique = {key for key, count in Counter(keys).items() if count == 1}

        def save(pairs: Iterable[tuple[str, Any]]) -> None:
            store.update({key: answer for key, answer in pairs if key in unique and answer is not None})

        def add_partial(request_type: str, arguments: Any, answer: Any) -> None:
            if request_type == "generate_until":  # likelihoods are too many to save one by one
                save([(hash_args(request_type, arguments), answer)])

        with replaced(self._lm, cache_hook=SimpleNamespace(add_partial=add_partial)):
            answers = usual(instances)
        save(zip(keys, answers, strict=True))
        return answers

    # Scoring

    @contextmanager
    def scoring(self, task: str, benchmark: str) -> Iterator[Diagnosis]:
        """Hands the model back, and warns once the last of our tasks is scored."""
        self._until_scoring.close()
        with self._stopping_cleanly():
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

    def _finish(self) -> None:
        self._until_the_end.close()
        if not self.generation or not isinstance(journal := self.generation.store, Journal):
            return
        output = frames.output_path()
        if output and not can_write(output):
            log.warning(f"Cannot write to {output}, so the responses are kept. {how_to_resume(journal)}")
        else:
            journal.delete(self._lm.world_size)

    def _guarded(self, step: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(step)
        def guarded(*arguments: Any, **named: Any) -> Any:
            with self._stopping_cleanly():
                return step(*arguments, **named)

        return guarded

    def _guarded_aggregation(self, aggregation: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """lm-eval's own functions stay as they are, because it finds their standard errors by identity."""
        guarded = dict(aggregation())
        for name, function in guarded.items():
            if function and getattr(function, "__module__", "") != "lm_eval.api.metrics":
                guarded[name] = self._guarded(function)
        return guarded

    @contextmanager
    def _stopping_cleanly(self) -> Iterator[None]:
        """On an error, hand everything back and end on the flag that resumes."""
        try:
            yield
        except BaseException as error:
            self._until_scoring.close()
            self._until_the_end.close()
            if not self.generation:
                raise
            has_others = len(self.tasks or ()) > len(self._ours)
            end_with(error, self.generation.progress(self._request_count, has_other_tasks=has_others))
