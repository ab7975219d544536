"""Send requests to an API side by side, and send each again where that helps."""

import itertools
import logging
import math
import os
import queue
import re
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from custom_metrics.harness.backends.dialect import Dialect
from custom_metrics.harness.backends.failures import ServerError, server_error
from custom_metrics.harness.backends.patience import QUIET, Patience
from custom_metrics.harness.requests import Generation, Request, TooLong
from custom_metrics.harness.thinking import SERVER_FIELD, SWITCH
from custom_metrics.messages import UsageError, counted, log
from custom_metrics.scoring.responses import REFUSAL, Response

MAX_BACKOFF = 60  # seconds between tries, where a server with a rate limit names no wait
LONGEST_WAIT = 3600  # seconds for which a rate limit may let no request through
OUTAGE = 60  # seconds for which all requests may fail, on a server that has replied before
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


def _words_of(error: Exception) -> str:
    failure = server_error(error)
    return failure.body if failure else repr(error)


class Sender:
    """For requests with the same settings. `ask` makes one try, and raises if that fails."""

    def __init__(
        self, lm: Any, dialect: Dialect, ask: Callable[[Request], Generation], most_in_flight: int, patience: Patience
    ) -> None:
        self._dialect, self._ask, self._most_in_flight = dialect, ask, most_in_flight
        self._most_tries, self._patience = lm.max_retries, patience
        self._keys = _keys_of(lm)
        self._finished: queue.SimpleQueue[tuple[threading.Thread, Generation | Exception]] = queue.SimpleQueue()
        self._in_flight: dict[threading.Thread, Request] = {}
        self._crowds: dict[Request, int] = {}  # the most in flight when each was started
        self._sent_at: dict[threading.Thread, float] = {}  # of those that are not waiting to be sent again
        self._last_reply = self._last_probe = time.monotonic()
        self._announced_until = 0.0  # the end of the last wait that the user was told of
        self._failures_in_a_row = 0
        self._has_stopped = False

    def send(self, requests: list[Request], take: Callable[[Request, Generation], None]) -> None:
        """Hand each result to `take` as it finishes, and only then start the next request."""
        waiting = deque(requests)
        failures: Counter[Request] = Counter()
        has_replied = False
        last_error = None  # after which we only wait for the requests in flight, so as not to lose their work
        try:
            while self._in_flight or (waiting and not last_error):
                while waiting and not last_error and len(self._in_flight) < self._most_in_flight:
                    self._start(waiting.popleft())
                request, result = self._next()
                if isinstance(result, UsageError):
                    raise result
                if not isinstance(result, Exception):
                    self._failures_in_a_row, has_replied = 0, True
                    take(request, result)
                    continue
                if self._thin_the_crowd(request, result):
                    waiting.appendleft(request)
                    continue
                failures[request] += 1
                self._failures_in_a_row += 1
                all_fail = self._failures_in_a_row >= self._most_tries * self._most_in_flight
                may_come_back = has_replied and time.monotonic() - self._last_reply < OUTAGE
                if failures[request] >= self._most_tries or (all_fail and not may_come_back):
                    last_error = last_error or result
                elif not last_error:
                    log.warning(f"A request failed, and will be sent again: {self._quoted(_words_of(result))}")
                    waiting.append(request)  # at the back, so that one bad prompt holds up no other
        finally:
            self._has_stopped = True
        if last_error:
            raise UsageError(self._last_words(last_error))

    def _start(self, request: Request) -> None:
        rounds = math.ceil(self._failures_in_a_row / self._most_in_flight)

        def work() -> None:
            if rounds:
                time.sleep(min(2 ** (rounds - 1), 10))
            try:
                self._finished.put((thread, self._result(request)))
            except Exception as error:
                self._finished.put((thread, error))

        # Not a ThreadPoolExecutor, for whose requests Python would wait after Ctrl-C.
        thread = threading.Thread(target=work, name=_THREAD, daemon=True)
        self._in_flight[thread], self._crowds[request] = request, self._most_in_flight
        thread.start()

    def _next(self) -> tuple[Request, Generation | Exception]:
        """The next request that finishes, fails or runs out of time."""
        while True:
            with suppress(queue.Empty):
                thread, result = self._finished.get(timeout=1)
                if thread in self._in_flight:  # and was not given up
                    return self._in_flight.pop(thread), result
            now, timeout = time.monotonic(), self._patience.timeout
            # `requests` only times the silence between two bytes, which a gateway may never let happen.
            for thread, sent_at in list(self._sent_at.items()):
                if thread in self._in_flight and now - sent_at > timeout:
                    return self._in_flight.pop(thread), TimeoutError(f"no whole reply in {timeout:,} s")
            silence = now - self._last_reply
            if min(silence, now - self._last_probe) > QUIET:
                if self._patience.is_dead(silence):
                    raise UsageError(f"The server has not replied for {silence:,.0f} s, and answers no probe.")
                log.warning(f"No reply for {silence:,.0f} s. We wait on; timeout=SECONDS in --model_args limits that.")
                self._last_probe = time.monotonic()

    def _thin_the_crowd(self, request: Request, error: Exception) -> bool:
        """Send fewer requests at once from now on, if this one failed for want of the server's memory. Says if so."""
        failure, crowd = server_error(error), self._crowds[request]
        if not failure or not failure.is_crowded_out() or crowd == 1:
            return False
        fewer = max(1, min(crowd, len(self._in_flight) + 1) // 2)
        if crowd == self._most_in_flight:  # the others of that crowd fail too, and must not halve it again
            self._most_in_flight = fewer
            log.warning(f"The server's cache is full, so we go on with {counted(fewer, 'request')} at a time.")
        return True

    def _result(self, request: Request) -> Generation:
        """The server's last word on this prompt. Raises what may be worth another try later."""
        thread = threading.current_thread()
        for waits in itertools.count():
            if self._has_stopped:
                break
            sent_with = self._dialect.notes()
            self._sent_at[thread] = time.monotonic()
            try:
                result = self._ask(request)
                self._last_reply = time.monotonic()
                return result
            except Exception as raised:
                error, failure = raised, server_error(raised)
            finally:
                del self._sent_at[thread]
            if not failure or self._has_stopped:
                raise error
            if failure.is_rate_limit():
                self._wait_out(failure, waits)
            elif failure.blocks_the_content():
                return Response("", finish_reason=REFUSAL, tokens=0)
            elif not self._dialect.adapts_to(failure, sent_with):
                self._check_token_limit(failure, request.settings["max_gen_toks"])
                if failure.blames_the_prompt():
                    return TooLong(self._quoted(failure.body))
                raise error
        raise UsageError("The run has stopped.")  # which nobody is left to read

    def _wait_out(self, failure: ServerError, earlier_waits: int) -> None:
        seconds = failure.seconds_to_wait()
        if not seconds > 0:
            seconds = float(min(2**earlier_waits, MAX_BACKOFF))
        now = time.monotonic()
        said = f"status {failure.status}: {self._quoted(failure.body)}"
        if now + seconds - self._last_reply > LONGEST_WAIT:
            raise UsageError(f"The server lets no request through for over an hour ({said}).")
        if now >= self._announced_until:  # once for all requests that wait together
            self._announced_until = now + seconds
            log.warning(f"Waiting {seconds:,.1f} s, since the server is busy or limits our rate ({said}).")
        time.sleep(seconds)

    def _check_token_limit(self, failure: ServerError, token_limit: int) -> None:
        if failure.blames_the_token_limit(token_limit):
            window = failure.window()
            raise UsageError(
                f"The server refuses the token limit max_gen_toks={token_limit} ({self._quoted(failure.body)}). "
                f"Lower it with --gen_kwargs max_gen_toks={window // 2 if window else 'N'}, "
                "or raise the server's own limit."
            )

    def _last_words(self, error: Exception) -> str:
        failure = server_error(error)
        cause = f"A request failed ({type(error).__name__}: {self._quoted(str(error))}), and nothing was scored."
        if not failure:
            return cause
        cause += f" The server last said: {self._quoted(failure.body)}."
        if failure.rejects_field(SERVER_FIELD):
            return f"{cause} That field carries {SWITCH}, which this server cannot honour."
        if failure.is_crowded_out():
            return f"{cause} Give the server a larger context window, or lower max_gen_toks."
        if failure.status in (400, 422):
            return f"{cause} To leave out a field that it rejects, pass --gen_kwargs FIELD=None."
        return cause

    def _quoted(self, text: str) -> str:
        for key in self._keys:
            text = text.replace(key, "***")
        return repr(text[:MAX_QUOTE])
