"""One call of a model's `generate_until`, from which each result is handed on as soon as it is finished.

lm-eval's back ends report through callbacks, so results go to a callback too. To yield them would take a thread.
"""

from collections import defaultdict, deque
from collections.abc import Callable
from functools import cached_property
from typing import Any

from custom_metrics.harness.backends.replies import silent_cut
from custom_metrics.harness.requests import Request, Result, TooLong
from custom_metrics.harness.settings import Settings
from custom_metrics.messages import counted
from custom_metrics.scoring.responses import INTERRUPTED, Response, plain

Deliver = Callable[[list[tuple[Request, Result]]], None]


class Halt(BaseException):
    """Ends a run with this message. It is no Exception, which lm-eval would answer by sending the request again."""


def _is_interrupted(result: Result) -> bool:
    return isinstance(result, Response) and result.finish_reason == INTERRUPTED


class Call:
    """Stands in as the model's cache hook, which hears of each finished text with its prompt and settings.

    Just before that, a tap has noted the whole result.
    """

    def __init__(
        self, requests: list[Request], deliver: Deliver, divided: Callable[[Response, Settings], Response]
    ) -> None:
        self.requests, self._deliver, self._divided = requests, deliver, divided
        self.settings = requests[0].settings
        self._noted: deque[tuple[Result, int | None]] = deque()
        self.results: dict[Request, Result] = {}
        self._texts: set[str] = set()

    @cached_property
    def _waiting(self) -> dict[tuple[str, Any], deque[Request]]:
        """Requests with one prompt and one seed can stand in for each other."""
        waiting: dict[tuple[str, Any], deque[Request]] = defaultdict(deque)
        for request in self.requests:
            prompt, settings = request.arguments()
            waiting[str(prompt), settings.get("seed")].append(request)
        return waiting

    def divided(self, response: Response) -> Response:
        return self._divided(response, self.settings)

    def note(self, result: Result, tokens_read: int | None = None) -> None:
        """`tokens_read` is the server's count for the prompt."""
        self._noted.append((result, tokens_read))

    def add_partial(self, request_type: str, arguments: Any, text: object) -> None:
        result, tokens_read = self._noted.popleft() if self._noted else (plain(text), None)
        self._texts.add(plain(text).text)
        if queue := self._waiting[str(arguments[0]), arguments[1].get("seed")]:
            request = queue.popleft()
            if tokens_read and request.options.check_prompt_tokens:
                result = silent_cut(request.prompt, tokens_read) or result
            self.results[request] = result
            if not _is_interrupted(result):
                self._deliver([(request, result)])
        elif isinstance(result, TooLong):  # a subclass has reworded the prompts, so we cannot tell which to skip
            raise Halt(f"The server finds a prompt too long ({result.cause}).")

    def finish(self, texts: list[object]) -> None:
        """Hand on what only the returned texts show: many back ends never report, and a subclass may rework a text."""
        if interrupted := sum(map(_is_interrupted, self.results.values())):  # only now, so that the others are kept
            raise Halt(f"The engine interrupted {counted(interrupted, 'request')}, and nothing was scored.")
        all_reported = all(request in self.results for request in self.requests)
        corrections: list[tuple[Request, Result]] = []
        for request, text in zip(self.requests, texts, strict=True):
            reported, returned = self.results.get(request), plain(text)
            if reported is None:
                corrections.append((request, returned))
            elif isinstance(reported, TooLong) or reported.text == returned.text:
                continue
            elif not all_reported:  # the report may have been for another draw on this prompt
                corrections.append((request, returned))
            elif returned.text not in self._texts:
                corrections.append((request, self.divided(reported)._replace(text=returned.text)))
        self._deliver(corrections)
