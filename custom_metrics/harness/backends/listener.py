"""Hear of each response that lm-eval's own `generate_until` finishes."""

from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from custom_metrics.harness.requests import Generation, Request
from custom_metrics.messages import UsageError, counted
from custom_metrics.scoring.responses import INTERRUPTED, Response, response_of

Deliver = Callable[[list[tuple[Request, Generation]]], None]  # takes results as they finish


class Listener:
    """Hands on each response as soon as it is finished, where lm-eval's own `generate_until` does the work.

    That tells the model's `cache_hook` of each finished text, with its prompt and seed, so this takes the hook's place.
    Just before, a back end's patch may have noted the whole response.
    """

    def __init__(
        self, requests: list[Request], deliver: Deliver, divided: Callable[[Response, Request], Response]
    ) -> None:
        self.requests, self._deliver, self._divided = requests, deliver, divided
        self.settings = requests[0].settings
        self.noted: deque[Response] = deque()
        self.reported: dict[Request, Response] = {}
        self._texts: set[str] = set()
        # Requests with one prompt and one seed can stand in for each other.
        self._waiting: dict[tuple[str, Any], deque[Request]] = defaultdict(deque)
        for request in requests:
            prompt, settings = request.arguments()
            self._waiting[str(prompt), settings.get("seed")].append(request)

    def add_partial(self, request_type: str, arguments: Any, text: object) -> None:
        response = self.noted.popleft() if self.noted else response_of(text)
        self._texts.add(response_of(text).text)
        if queue := self._waiting[str(arguments[0]), arguments[1].get("seed")]:
            request = queue.popleft()
            self.reported[request] = response
            if response.finish_reason != INTERRUPTED:
                self._deliver([(request, response)])

    def finish(self, texts: list[object]) -> None:
        """Hand on what only the returned texts show: many back ends never report, and a subclass may rework a text."""
        interrupted = sum(response.finish_reason == INTERRUPTED for response in self.reported.values())
        if interrupted:  # only now, so that the others are kept
            raise UsageError(f"The engine interrupted {counted(interrupted, 'request')}, and nothing was scored.")
        all_reported = all(request in self.reported for request in self.requests)
        corrections: list[tuple[Request, Generation]] = []
        for request, text in zip(self.requests, texts, strict=True):
            reported, returned = self.reported.get(request), response_of(text)
            if reported is not None and reported.text == returned.text:
                continue
            if reported is None or not all_reported:  # a report may have been for another rollout on this prompt
                corrections.append((request, returned))
            elif returned.text not in self._texts:
                corrections.append(
                    (request, self._divided(reported, request)._replace(text=returned.text, token_ids=None))
                )
        self._deliver(corrections)
