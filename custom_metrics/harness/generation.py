"""Get a result for every request, from the cache or the model, and save each as it finishes."""

import os
import secrets
import shlex
import time
from typing import Any

from custom_metrics.harness import resume
from custom_metrics.harness.backends.base import Backend
from custom_metrics.harness.backends.call import Halt
from custom_metrics.harness.plan import Plan
from custom_metrics.harness.requests import Request, Result, TooLong
from custom_metrics.harness.stores import Journal, UsersCache
from custom_metrics.messages import UsageError, log
from custom_metrics.scoring.responses import Response


def new_journal(backend: Backend) -> Journal:
    name = f"final-answer-{time.strftime('%Y-%m-%d')}-{backend.agreed(secrets.randbits(31)):08x}"
    return Journal(name, rank=backend.lm.rank or int(os.environ.get("LOCAL_RANK", 0)))  # as lm-eval numbers caches


def how_to_resume(store: UsersCache | Journal) -> str:
    if not store.path:
        return "No response could be saved."
    return f"To resume, run the same command with --use_cache {shlex.quote(store.path)}"


class Generation:
    def __init__(self, backend: Backend, store: UsersCache | Journal) -> None:
        self.backend, self.store = backend, store
        self.results: dict[Request, Result] = {}
        self._concessions: dict[str, Any] = {}  # of the responses that came from the cache

    def run(self, requests: list[Request]) -> None:
        if isinstance(self.store, UsersCache):
            self._recall(self.store, requests)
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

    def _recall(self, cache: UsersCache, requests: list[Request]) -> None:
        found = resume.recall(cache.entries, requests, self.backend.name(), needs_details=bool(self.backend.think_end))
        for request, (response, origin) in found.items():
            self.results[request] = response
            self._concessions |= origin.concessions

    def _take(self, finished: list[tuple[Request, Result]]) -> None:
        for request, result in finished:
            if isinstance(result, TooLong) and request.options.too_long == "stop":
                raise Halt(
                    f"{request.task}: the server finds the prompt of row {request.doc_id} too long ({result.cause}). "
                    """You can skip such prompts (--metadata '{"too_long": "skip"}'), lower the token limit """
                    "(--gen_kwargs max_gen_toks=N), or select shorter GraphWalks prompts (max_prompt_chars)."
                )
        responses = [(request, result) for request, result in finished if isinstance(result, Response)]
        self.store.update(resume.entries_for(responses, resume.Origin(self.backend.name(), self.backend.concessions())))
        self.results.update(finished)

    def progress(self, total: int, *, has_other_tasks: bool) -> str:
        done = sum(isinstance(result, Response) for result in self.results.values())
        scope = ", not counting the tasks from outside this pack" if has_other_tasks else ""
        return f"{done:,} of {total:,} responses are finished{scope}. {how_to_resume(self.store)}"

    def account(self, plan: Plan) -> dict[str, Any]:
        """For the results file: how the first problem was sent."""
        first = plan.requests[0]
        concessions = self._concessions | self.backend.concessions()
        seeds = [draw.seed for draw in plan.requests[: first.options.rollouts] if draw.sends_seed]
        if "seed" in concessions.get("dropped_fields", ()):
            seeds = []
        return {"seeds": seeds} | self.backend.account(first) | concessions
