"""Send requests to an API side by side, and send each again where that helps."""

import itertools
import logging
import os
import queue
import re
import threading
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from custom_metrics.harness.backends.dialect import Dialect
from custom_metrics.harness.backends.failures import ServerError, server_error
from custom_metrics.harness.requests import Generation, Request, TooLong
from custom_metrics.harness.thinking import SERVER_FIELD, SWITCH
from custom_metrics.messages import UsageError, log
from custom_metrics.scoring.responses import REFUSAL, Response

MAX_BACKOFF = 60  # seconds between tries, where a server with a rate limit names no wait
PATIENCE = 3600  # seconds for which a rate limit may let no request through
MIN_KEY = 6  # characters. A shorter one is a placeholder, and would be found in ordinary words
MAX_QUOTE = 300  # characters

_THREAD = "final-answer request"
_HOLDS_A_KEY = re.compile(r"(?:key|token|secret|authorization)$", re.I)

# lm-eval would log each failed reply, which may quote the key. We report those of our requests ourselves.
for _name in ("lm_eval.models.api_models", "lm_eval.models.litellm_llms"):
    logging.getLogger(_name).addFilter(lambda record: record.threadName != _THREAD)


def _keys_of(lm: Any) -> list[str]:
    """The secrets that a server's error may quote, the longest first."""
    url = urlsplit(str(lm.base_url))
    named = [*os.environ.items(), *parse_qsl(url.query), ("key", url.password or "")]
    with suppress(ValueError):  # no key is set
        named += lm.header.items()
    keys = {str(value).strip().rpartition(" ")[2] for name, value in named if _HOLDS_A_KEY.search(name)}
    return sorted((key for key in keys if len(key) >= MIN_KEY), key=len, reverse=True)


class Sender:
    """For requests with the same settings. `ask` makes one try, and raises if that fails."""

    def __init__(self, lm: Any, dialect: Dialect, ask: Callable[[Request], Generation]) -> None:
        self._dialect, self._ask = dialect, ask
        self._most_tries = lm.max_retries
        self._keys = _keys_of(lm)
        self._last_reply = time.monotonic()
        self._announced_until = 0.0  # the end of the last wait that the user was told of
        self._has_stopped = False

    def results(self, requests: list[Request], in_flight: int) -> Generator[tuple[Request, Generation], None, None]:
        """Each request's result, as it finishes. The next request starts once a result has been taken."""
        finished: queue.SimpleQueue[tuple[Request, Generation | BaseException]] = queue.SimpleQueue()

        def work(request: Request) -> None:
            try:
                finished.put((request, self._result(request)))
            except BaseException as error:
                finished.put((request, error))

        waiting = iter(requests)

        def start(count: int) -> None:
            for request in itertools.islice(waiting, count):
                # Not a ThreadPoolExecutor, for whose requests Python would wait after Ctrl-C.
                threading.Thread(target=work, args=[request], name=_THREAD, daemon=True).start()

        try:
            start(in_flight)
            for _ in requests:
                request, result = finished.get()
                if isinstance(result, BaseException):
                    raise result
                yield request, result
                start(1)
        finally:
            self._has_stopped = True

    def _result(self, request: Request) -> Generation:
        """The server's last word on this prompt."""
        failures = waits = 0
        while not self._has_stopped:
            sent_with = self._dialect.notes()
            try:
                result = self._ask(request)
                self._last_reply = time.monotonic()
                return result
            except UsageError:
                raise
            except Exception as raised:
                error, failure = raised, server_error(raised)
            if self._has_stopped:
                break
            if failure:
                if failure.is_rate_limit():
                    self._wait_out(failure, waits)
                    waits += 1
                    continue
                if failure.blocks_the_content():
                    return Response("", finish_reason=REFUSAL, tokens=0)
                if self._dialect.adapts_to(failure, sent_with):
                    continue
                self._check_token_limit(failure, request.settings["max_gen_toks"])
                if failure.blames_the_prompt():
                    return TooLong(self._quoted(failure.body))
            failures += 1
            if failures >= self._most_tries:
                raise UsageError(self._last_words(error, failure))
            log.warning(
                f"A request failed, and is sent again: {self._quoted(failure.body if failure else repr(error))}"
            )
            time.sleep(min(2 ** (failures - 1), 10))
        raise UsageError("The run has stopped.")  # which nobody is left to read

    def _wait_out(self, failure: ServerError, earlier_waits: int) -> None:
        seconds = failure.seconds_to_wait()
        if not seconds > 0:
            seconds = float(min(2**earlier_waits, MAX_BACKOFF))
        now = time.monotonic()
        said = f"status {failure.status}: {self._quoted(failure.body)}"
        if now + seconds - self._last_reply > PATIENCE:
            raise UsageError(f"The server's rate limit lets no request through for over an hour ({said}).")
        if now >= self._announced_until:  # once for all requests that wait together
            self._announced_until = now + seconds
            log.warning(f"Waiting {seconds:,.1f} s for the server's rate limit ({said}).")
        time.sleep(seconds)

    def _check_token_limit(self, failure: ServerError, token_limit: int) -> None:
        if failure.blames_the_token_limit(token_limit):
            window = failure.window()
            raise UsageError(
                f"The server refuses the token limit max_gen_toks={token_limit} ({self._quoted(failure.body)}). "
                f"Lower it with --gen_kwargs max_gen_toks={window // 2 if window else 'N'}, "
                "or raise the server's own limit."
            )

    def _last_words(self, error: Exception, failure: ServerError | None) -> str:
        cause = f"A request failed ({type(error).__name__}: {self._quoted(str(error))}), and nothing was scored."
        if not failure:
            return cause
        cause += f" The server last said: {self._quoted(failure.body)}."
        if failure.rejects_field(SERVER_FIELD):
            return f"{cause} That field carries {SWITCH}, which this server cannot honour."
        if failure.status in (400, 422):
            return f"{cause} To leave out a field that it rejects, pass --gen_kwargs FIELD=None."
        return cause

    def _quoted(self, text: str) -> str:
        for key in self._keys:
            text = text.replace(key, "***")
        return repr(text[:MAX_QUOTE])
