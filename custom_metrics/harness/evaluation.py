"""One call of `lm_eval.evaluate`, as our tasks share it: one model, whose responses are saved as they finish."""

import os
import secrets
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from lm_eval.api.model import CachingLM

from custom_metrics.data.docs import RECORD
from custom_metrics.harness import internals
from custom_metrics.harness.automatic_cache import in_use, new_cache_file
from custom_metrics.harness.backends import backend_of
from custom_metrics.harness.backends.base import Halt, OurInstance
from custom_metrics.harness.cache import Cache, Cached
from custom_metrics.harness.internals import private, replaced
from custom_metrics.harness.plan import Model, Plan
from custom_metrics.harness.requests import Generation, Request, Seeding, TooLong
from custom_metrics.harness.scores import Diagnosis
from custom_metrics.messages import UsageError, log
from custom_metrics.scoring.closers import Closers
from custom_metrics.scoring.responses import Response

_DEFAULT_SEEDS = (0, 1234, 1234)


def text_of(result: Generation) -> str:
    return result.text if isinstance(result, Response) else ""


def _seed_flag() -> str:
    """--seed, or "" if that has its default."""
    arguments = internals.arguments()
    seeds = tuple(arguments.get(f"{name}random_seed") for name in ("", "numpy_", "torch_"))
    return "" if not arguments or seeds == _DEFAULT_SEEDS else str(seeds)


class Evaluation:
    """lm-eval builds every task's requests, hands them all to the model's `generate_until`, and scores each task."""

    def __init__(self, our_tasks: list[str], *, is_users_timeout: bool) -> None:
        self._tasks = internals.of_evaluate("eval_tasks")
        self._metric_tables = internals.of_evaluate("eval_results_acc") or {}
        self._outer = internals.of_evaluate("lm")  # the model, or a cache around it
        lm = private(self._outer, "lm") if isinstance(self._outer, CachingLM) else self._outer
        # If another task's error ended the last run before it generated, that run's patch is still on the model.
        earlier = getattr(getattr(lm, "generate_until", None), "__self__", None)
        if isinstance(earlier, Evaluation):
            earlier._patch.close()
        self.backend = backend_of(lm, is_users_timeout=is_users_timeout)
        self.is_chat = False
        self.results: dict[Request, Generation] = {}
        self.notes: dict[str, dict[str, Any]] = defaultdict(dict)  # of each task's cache entries
        self.closers = Closers()
        self._unbuilt = set(our_tasks)
        self._unscored = set(our_tasks)
        self._request_count = 0
        self._diagnoses: dict[str, Diagnosis] = defaultdict(Diagnosis)
        self._cache: Cache | None = None
        self._patch: ExitStack = ExitStack()
        if isinstance(self._outer, CachingLM) and len(self._tasks) > len(our_tasks):
            self._claim_cache()

    @cached_property
    def _identity(self) -> str | None:
        return self.backend.identity()

    def _claim_cache(self) -> None:
        """Now, because other packs' tasks may reach the cache before ours do."""
        if self._identity:
            with closing(Cache(Path(private(self._outer, "cache_db")), self._identity, None)) as cache:
                cache.claim_for_other_packs()

    # Planning

    def model(self, rank: int, world_size: int) -> Model:
        seeding = Seeding(self.backend.seed(), _seed_flag(), self.backend.is_batched)
        return Model(self.backend.window(), seeding, self.backend.shows_reasoning, rank, world_size)

    def awaits(self, task: str) -> bool:
        return task in self._unbuilt and self._tasks is internals.of_evaluate("eval_tasks")

    def note_built(self, task: str, plan: Plan, metrics: list[str]) -> None:
        # Gathering from several processes fails unless each has every metric, even one that has no rows.
        if task in self._metric_tables:
            self._metric_tables[task]["raw_metrics"].update({(name, "none"): [] for name in metrics})
        self._request_count += len(plan.requests)
        self._unbuilt.discard(task)
        if self._tasks and not self._unbuilt:
            self._patch.enter_context(replaced(self._outer, generate_until=self._generate_until))

    # Generation

    def _generate_until(self, instances: list[Any]) -> list[str]:
        """Stands in for the model's, once. Other packs' requests go on to it as they are."""
        self._patch.close()
        ours = [each.request for each in instances if isinstance(each, OurInstance)]
        others = [each for each in instances if not isinstance(each, OurInstance)]
        if ours:
            with internals.without_traceback(), self._resumable():
                self._generate(ours)
        for request, result in self.results.items():
            if isinstance(result, Response):
                self.closers.add(request.task, result, request.options.markers, request.doc[RECORD].get("prefix", ""))
        other_texts = iter(self._outer.generate_until(others) if others else [])
        return [
            text_of(self.results[each.request]) if isinstance(each, OurInstance) else next(other_texts)
            for each in instances
        ]

    def _cache_file(self) -> Path | None:
        if isinstance(self._outer, CachingLM):
            if not self._identity:
                log.warning("A model in memory may have changed by the next run, so its responses are not cached.")
            return Path(private(self._outer, "cache_db"))
        if not self._identity:
            return None
        rank = self.backend.lm.rank or int(os.environ.get("LOCAL_RANK", 0))  # as lm-eval numbers its caches
        file = new_cache_file(self.backend.from_first_process(secrets.randbits(31)), rank)
        if not file:
            log.warning("No folder can be written, so responses are not saved. Set FINAL_ANSWER_CACHE or --use_cache.")
        return file

    def _generate(self, requests: list[Request]) -> None:
        file = self._cache_file()
        if not file:
            self.backend.generate(requests, self._take)
            return
        with in_use(file), closing(Cache(file, self._identity, self.backend.name())) as cache:
            self._cache = cache
            if isinstance(self._outer, CachingLM):
                self._recall(cache, requests)
            else:
                log.warning(f"Responses are saved as they finish. To resume or extend this run, add {cache.flag}")
            self.backend.generate([request for request in requests if request not in self.results], self._take)

    def _recall(self, cache: Cache, requests: list[Request]) -> None:
        for request, entry in cache.recall(requests, needs_reasoning=bool(self.backend.think_end)).items():
            if self.backend.accepts(request, entry):
                self._keep(request, entry)
        log.info(f"{len(self.results):,} of {len(requests):,} responses come from the cache.")

    def _keep(self, request: Request, entry: Cached) -> None:
        """A response from the cache and a fresh one are read alike from here on."""
        self.results[request] = self.backend.divided(entry.response, request)
        self.notes[request.task] |= entry.notes

    def _take(self, finished: list[tuple[Request, Generation]]) -> None:
        entries = {}
        for request, result in finished:
            if isinstance(result, Response):
                entries[request] = Cached(result, self.backend.notes())
            elif request.options.too_long == "skip":
                self.results[request] = result
            else:
                raise Halt(_too_long(request, result))
        if self._cache:
            self._cache.save(entries)
        for request, entry in entries.items():
            self._keep(request, entry)

    @contextmanager
    def _resumable(self) -> Iterator[None]:
        """Whatever stops the block, our last words say how to go on."""
        try:
            yield
        except (UsageError, Halt) as error:
            raise UsageError(f"{error} {self._progress()}") from None
        except BaseException:
            log.error(f"The run has stopped. {self._progress()}")
            raise

    def _progress(self) -> str:
        done = sum(isinstance(result, Response) for result in self.results.values())
        progress = f"{done:,} of {self._request_count:,} responses are finished"
        if not self._cache or not self._identity:
            return f"{progress}, and none is saved."
        if self._cache.unsaved:
            progress += f", of which {self._cache.unsaved:,} could not be saved"
        return f"{progress}. To resume, run the same command with {self._cache.flag}"

    # Scoring

    @contextmanager
    def scoring(self, task: str, benchmark: str) -> Iterator[Diagnosis]:
        """Warns once the last of our tasks is scored."""
        with internals.without_traceback(), self._resumable():
            yield self._diagnoses[benchmark]
        self._unscored.discard(task)
        if self._unscored:
            return
        for name, diagnosis in self._diagnoses.items():
            for warning in diagnosis.warnings(is_chat=self.is_chat):
                log.warning(f"{name}: {warning}")

    def account(self, plan: Plan) -> dict[str, Any]:
        """For the results file: which model got the task's first problem, and how that was sent."""
        first = plan.requests[0]
        notes = self.notes[first.task]
        dropped = notes.get("dropped_fields", [])
        seeds = [request.seed for request in plan.requests[: first.options.rollouts] if request.sends_seed]
        account = {"model_identity": self._identity, "seeds": [] if "seed" in dropped else seeds}
        if needs_closer := self.closers.conclusion(first.task):
            account["needs_closer"] = needs_closer.name.lower()
        return account | self.backend.account(first, dropped) | notes


def _too_long(request: Request, result: TooLong) -> str:
    return (
        f"{request.task}: the server finds the prompt of row {request.doc_id} too long ({result.cause}). "
        """You can skip such prompts (--metadata '{"too_long": "skip"}'), lower the token limit """
        "(--gen_kwargs max_gen_toks=N), or select shorter GraphWalks prompts (max_prompt_chars)."
    )
