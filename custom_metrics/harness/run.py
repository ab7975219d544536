"""A live run, from top to bottom: plan the requests, recall what is saved, generate the rest, and score.

lm-eval has every task build its requests, and then hands them all to the model's `generate_until`. That returns only
texts and saves nothing until the end, so the run stands in for it. Afterwards each task reports the scores from here.
"""

import os
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from lm_eval.api.model import CachingLM

from custom_metrics.data.columns import Row
from custom_metrics.data.docs import RECORD
from custom_metrics.frames import frames
from custom_metrics.harness import thinking
from custom_metrics.harness.advice import Advice
from custom_metrics.harness.automatic_cache import in_use, is_automatic, new_cache_file
from custom_metrics.harness.backends import backend_of
from custom_metrics.harness.backends.base import OurInstance
from custom_metrics.harness.cache import Cache, Cached
from custom_metrics.harness.identity import Identity
from custom_metrics.harness.internals import private, replaced, without_traceback
from custom_metrics.harness.logged_rows import ScoredRow, score_rows
from custom_metrics.harness.plan import Model, Plan, Task, plan, task_settings
from custom_metrics.harness.requests import Generation, Request, Seeding, TooLong
from custom_metrics.messages import UsageError, log
from custom_metrics.scoring.closers import NeedsCloser, closers_needed, ending_of
from custom_metrics.scoring.judge import Judge
from custom_metrics.scoring.responses import Response
from custom_metrics.scoring.verdicts import parts_of

_DEFAULT_SEEDS = (0, 1234, 1234)


class LiveRun:
    """One call of `lm_eval.evaluate`, as our tasks in it share it."""

    def __init__(self, our_tasks: list[Task], *, is_users_timeout: bool) -> None:
        self._called = frames()
        self._outer = self._called.lm  # the model, or a cache around it
        self._has_users_cache = isinstance(self._outer, CachingLM)
        lm = private(self._outer, "lm") if self._has_users_cache else self._outer
        self._backend = backend_of(lm, is_users_timeout=is_users_timeout)
        self._tasks = {task.spec.name: task for task in our_tasks}
        self._plans: dict[str, Plan] = {}
        self._judges: dict[str, Judge] = {}
        self._is_chat = False
        self._cache: Cache | None = None
        self._first_draws: dict[Request, Response] = {}  # sampled, saved, and of no use under this token limit
        self._other_draws: dict[Request, Cached] = {}  # that took their place, and are plainly other samples
        self._results: dict[Request, Generation] = {}
        self._notes: dict[str, dict[str, Any]] = defaultdict(dict)  # of each task's cache entries
        self._needs_closer: dict[str, NeedsCloser] = {}
        self.scored: dict[str, list[ScoredRow]] = {}  # by task

        self._stand_in = ExitStack()
        # If another task's error ended the last run before it generated, that run still stands in.
        earlier = getattr(getattr(lm, "generate_until", None), "__self__", None)
        if isinstance(earlier, LiveRun):
            earlier._stand_in.close()
        has_other_packs = len(self._called.tasks or {}) > len(our_tasks)
        if self._has_users_cache and has_other_packs and self._identity:  # now, since they may reach it first
            with closing(Cache(Path(private(self._outer, "cache_db")), self._identity, None)) as cache:
                cache.claim_for_other_packs()

    # 1. Plan the requests

    def awaits(self, task: str) -> bool:
        """Whether this is the run under way, and the task has yet to be planned in it."""
        return task not in self._plans and self._called.tasks is frames().tasks

    def plan(self, task: Task, rows: Iterable[tuple[int, Row]], all_rows: Iterable[Row], how: dict[str, Any]) -> Plan:
        """Make one task's requests. `how` has lm-eval's arguments for `build_all_requests`."""
        spec, user, backend = task.spec, task.user_settings, self._backend
        if spec.group in self._called.samples:  # lm-eval would run every row
            raise UsageError(f"--samples cannot divide the group {spec.group}. Name its tasks, such as {spec.name}.")
        self._is_chat = bool(how.get("apply_chat_template"))
        settings = task_settings(spec, user, is_chat=self._is_chat)
        template, settings = thinking.switched(backend.lm, how.get("chat_template"), settings, spec.kind.options)
        task.set_prompting(how | {"chat_template": template})
        settings = backend.as_sent(spec.name, settings, user)

        seed_flag = "" if self._called.seeds in ((), _DEFAULT_SEEDS) else str(self._called.seeds)
        seeding = Seeding(backend.seed(), seed_flag, backend.is_batched)
        model = Model(backend.window(), seeding, backend.shows_reasoning, how.get("rank", 0), how.get("world_size", 1))
        self._plans[spec.name] = plan(task, rows, all_rows, settings, model)

        metrics = list(task.aggregation())
        if spec.kind.options.judge_model and "bypass" not in metrics:  # now, so that a faulty one costs no generation
            self._judges[spec.name] = Judge(spec.kind.options)
        # Gathering from several processes fails unless each has every metric, even one that has no rows.
        if table := self._called.metric_tables.get(spec.name):
            table["raw_metrics"].update({(name, "none"): [] for name in metrics})
        if self._outer is not None and len(self._plans) == len(self._tasks):
            self._stand_in.enter_context(replaced(self._outer, generate_until=self._generate_until))
        return self._plans[spec.name]

    def _generate_until(self, instances: list[Any]) -> list[str]:
        """Stands in for the model's, once. Other packs' requests go on to it as they are."""
        self._stand_in.close()
        ours = [each.request for each in instances if isinstance(each, OurInstance)]
        others = [each for each in instances if not isinstance(each, OurInstance)]
        with without_traceback(), self._resumable():
            with self._opened_cache():
                self._recall(ours)
                self._generate(ours)
            self._score()
        other_texts = iter(self._outer.generate_until(others) if others else [])
        return [self._as_logged(each) if isinstance(each, OurInstance) else next(other_texts) for each in instances]

    # 2. Recall what is saved

    @cached_property
    def _identity(self) -> Identity | None:
        """What caches know the model by. None for a model in memory."""
        traits = self._backend.traits()
        return Identity.of(traits) if traits else None

    def _cache_file(self) -> Path | None:
        """That of --use_cache, or else a new one."""
        if self._has_users_cache:
            if not self._identity:
                log.warning("A model in memory may have changed by the next run, so its responses are not cached.")
            return Path(private(self._outer, "cache_db"))
        if not self._identity:
            return None
        rank = self._backend.lm.rank or int(os.environ.get("LOCAL_RANK", 0))  # as lm-eval numbers its caches
        file = new_cache_file(self._backend.from_first_process(secrets.randbits(31)), rank)
        if not file:
            log.warning("No folder can be written, so responses are not saved. Set FINAL_ANSWER_CACHE or --use_cache.")
        return file

    @contextmanager
    def _opened_cache(self) -> Iterator[None]:
        with ExitStack() as stack:
            if file := self._cache_file():
                stack.enter_context(in_use(file))
                self._cache = stack.enter_context(closing(Cache(file, self._identity, self._backend.name())))
            yield

    def _recall(self, requests: list[Request]) -> None:
        if not self._cache:
            return
        if not self._has_users_cache:
            log.warning(f"Responses are saved as they finish. To resume or extend this run, add {self._cache.flag}")
            return
        if is_automatic(self._cache.file) and self._cache.is_empty:
            log.warning(f"{self._cache.flag} is empty: it was deleted for its age or size, or never got a response.")
        backend, window = self._backend, self._backend.window().size
        for request in requests:
            saved = self._cache.entries(request, window=window, needs_reasoning=bool(backend.think_end))
            entries = [entry for entry in saved if backend.accepts(request, entry)]
            limit = request.settings["max_gen_toks"]
            entries.sort(key=lambda entry: (entry.token_limit == limit, entry.token_limit), reverse=True)
            for entry in entries:
                if response := backend.take_up(request, entry):
                    self._keep(request, entry._replace(response=response))
                    break
                if request.seed is not None:  # to look on for a shorter draw would favour short responses
                    self._first_draws[request] = entry.response
                    break
        log.info(f"{len(self._results):,} of {len(requests):,} responses come from the cache.")

    def _keep(self, request: Request, entry: Cached) -> None:
        """A response from the cache and a fresh one are read alike from here on."""
        self._results[request] = self._backend.divided(entry.response._replace(token_ids=None), request)
        self._notes[request.task] |= entry.notes

    # 3. Generate the rest

    def _generate(self, requests: list[Request]) -> None:
        """Generate what the cache lacks, or all of a task if its samples turn out not to repeat.

        To keep short responses and give the long ones another draw would favour short ones.
        """
        recalled = list(self._results)
        self._backend.generate([request for request in requests if request not in self._results], self._take)
        if not self._other_draws or not self._cache:
            return
        tasks = {request.task for request in self._other_draws}
        again = [request for request in recalled if request.task in tasks]
        if again:
            log.warning(
                f"This back end samples other responses from the same seed, so the {len(again):,} from the cache are "
                "sampled again too. Otherwise the score would favour short responses."
            )
            for request in again:
                del self._results[request]
            self._backend.generate(again, self._take)
        self._cache.save(self._other_draws)  # only now, so that a resumed run notices the same

    def _take(self, finished: list[tuple[Request, Generation]]) -> None:
        """The back end hands in results here as soon as they are finished."""
        entries = {}
        for request, result in finished:
            if isinstance(result, Response):
                entries[request] = Cached(result, self._backend.notes(), request.settings["max_gen_toks"])
            elif request.options.too_long == "skip":
                self._results[request] = result
            else:
                raise _too_long(request, result)
        for request, entry in entries.items():
            if request in self._first_draws and entry.response.ends_before(self._first_draws[request]):
                self._other_draws[request] = entry
        if self._cache:
            self._cache.save({request: entry for request, entry in entries.items() if request not in self._other_draws})
        for request, entry in entries.items():
            self._keep(request, entry)

    @contextmanager
    def _resumable(self) -> Iterator[None]:
        """Whatever stops the block, our last words say how to go on."""
        try:
            yield
        except UsageError as error:
            raise UsageError(f"{error} {self._progress()}") from None
        except BaseException:
            log.error(f"The run has stopped. {self._progress()}")
            raise

    def _progress(self) -> str:
        done = sum(isinstance(result, Response) for result in self._results.values())
        progress = f"{done:,} of {sum(len(each.requests) for each in self._plans.values()):,} responses are finished"
        if not self._cache or not self._identity:
            return f"{progress}, and none is saved."
        if self._cache.unsaved:
            progress += f", of which {self._cache.unsaved:,} could not be saved"
        return f"{progress}. To resume, run the same command with {self._cache.flag}"

    # 4. Score

    def _score(self) -> None:
        # It takes all responses to tell whether the model starts inside its reasoning.
        endings: dict[str, Counter[str | None]] = {name: Counter() for name in self._plans}
        for request, result in self._results.items():
            if isinstance(result, Response):
                parts, prefix = (
                    parts_of(result, self._tasks[request.task].spec.kind),
                    request.doc[RECORD].get("prefix", ""),
                )
                endings[request.task][ending_of(result, parts, request.options.markers, prefix)] += 1
        self._needs_closer = closers_needed(endings)
        cache_flag = self._cache.flag if self._cache and self._identity else None
        advice: dict[str, Advice] = defaultdict(lambda: Advice(cache_flag))  # by benchmark
        for name, planned in self._plans.items():
            spec = self._tasks[name].spec
            results = [self._results[request] for request in planned.requests]
            judge, needs_closer = self._judges.get(name), self._needs_closer[name]
            self.scored[name] = score_rows(spec, planned, results, judge, advice[spec.group or name], needs_closer)
        for benchmark, given in advice.items():
            for warning in given.warnings(is_chat=self._is_chat):
                log.warning(f"{benchmark}: {warning}")

    def _as_logged(self, instance: OurInstance) -> str:
        """The text for lm-eval's log, which also gets the settings that were really in force."""
        for name in self._notes[instance.request.task].get("dropped_fields", []):
            instance.args[1].pop(name, None)
        result = self._results[instance.request]
        return result.text if isinstance(result, Response) else ""

    def account(self, task: str) -> dict[str, Any]:
        """For the results file: which model got the task's first problem, and how that was sent."""
        requests, notes = self._plans[task].requests, self._notes[task]
        dropped = notes.get("dropped_fields", [])
        seeds = [request.seed for request in requests[: requests[0].options.rollouts] if request.sends_seed]
        account = {
            "model_identity": self._identity and self._identity.current,
            "seeds": [] if "seed" in dropped else seeds,
        }
        if needs_closer := self._needs_closer[task]:
            account["needs_closer"] = needs_closer.name.lower()
        return account | self._backend.account(requests[0], dropped) | notes


def _too_long(request: Request, result: TooLong) -> UsageError:
    return UsageError(
        f"{request.task}: the server finds the prompt of row {request.doc_id} too long ({result.cause}). "
        """You can skip such prompts (--metadata '{"too_long": "skip"}'), lower the token limit """
        "(--gen_kwargs max_gen_toks=N), or select shorter GraphWalks prompts (max_prompt_chars)."
    )
