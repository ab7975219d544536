"""One request to an API: fit it to the server, send it again where that helps, and read the whole reply."""

import asyncio
import itertools
import logging
import os
import re
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from custom_metrics.harness.backends.base import Call, Halt
from custom_metrics.harness.backends.replies import ServerError, check_for_error, responses_in, tokens_read
from custom_metrics.harness.internals import private
from custom_metrics.harness.requests import (
    KEEP_MARKERS,
    Generation,
    Prompt,
    Request,
    Settings,
    TooLong,
    without_system_role,
)
from custom_metrics.messages import counted, log
from custom_metrics.scoring.responses import REFUSAL, Response

MIN_KEY = 6  # characters. A shorter one is a placeholder, and would be found in ordinary words
MAX_QUOTE = 300  # characters

_HOLDS_A_KEY = re.compile(r"(?:key|token|secret|authorization)$", re.I)
_LOGGERS = ("lm_eval.models.api_models", "lm_eval.models.litellm_llms")  # which quote each failed reply


class Keys(logging.Filter):
    """Hides API keys in our messages and in lm-eval's log, since a server's error may quote one."""

    def __init__(self, lm: Any) -> None:
        super().__init__()
        url = urlsplit(str(lm.base_url))
        named = [*os.environ.items(), *parse_qsl(url.query), ("key", url.password or "")]
        with suppress(ValueError):  # no key is set
            named += lm.header.items()
        keys = {str(value).strip().rpartition(" ")[2] for name, value in named if _HOLDS_A_KEY.search(name)}
        self._keys = sorted((key for key in keys if len(key) >= MIN_KEY), key=len, reverse=True)

    def _hidden(self, text: str) -> str:
        for key in self._keys:
            text = text.replace(key, "***")
        return text

    def quoted(self, text: str) -> str:
        return repr(self._hidden(text)[:MAX_QUOTE])

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self._hidden(record.getMessage()), ()
        return True

    @contextmanager
    def out_of_the_log(self) -> Iterator[None]:
        for name in _LOGGERS:
            logging.getLogger(name).addFilter(self)
        try:
            yield
        finally:
            for name in _LOGGERS:
                logging.getLogger(name).removeFilter(self)


# Fit requests to one server, which shows by its errors what it does not take.

# Sent although the user has not asked for them, each with what is lost without it. An error that names several
# costs only the first: some models take either top_p or the temperature.
_DROPPABLE = {
    KEEP_MARKERS: "If it drops reasoning markers that are special tokens, unfinished reasoning can earn credit.",
    "seed": "Sampled responses cannot be reproduced.",
    "top_p": "The server's own value applies.",
    "temperature": "The server's own value applies, so responses may be sampled.",
}
_NO_STOPS: tuple[Any, ...] = ([], [None])


class Dialect:
    """For the requests that share these settings."""

    def __init__(self, request: Request, *, asks_for_markers: bool, dropped: Sequence[str] = ()) -> None:
        settings = request.settings
        self._asks_for_markers = asks_for_markers
        self._left_out = [name for name, value in settings.items() if value is None]
        if request.seeding.is_batched:
            self._left_out.append("seed")
        ours = {KEEP_MARKERS, "seed"} - settings.keys()
        of_yaml = {"top_p", "temperature"} & request.defaults
        self._droppable = [name for name in _DROPPABLE if name in ours | of_yaml]
        self._dropped = list(dropped)
        self._has_system_role = True

    def adapted(self, payload: Settings) -> Settings:
        fields = payload.get("sampling_params", payload)  # where SGLang's own endpoint has them
        if self._asks_for_markers:
            fields.setdefault(KEEP_MARKERS, False)
        for name in self._left_out + self._dropped:
            fields.pop(name, None)
        if not self._has_system_role and "messages" in payload:
            payload["messages"] = without_system_role(payload["messages"])
        # `transformers serve` refuses `"stop": []`, and Anthropic `"stop_sequences": [null]`.
        for name in ("stop", "stop_sequences"):
            if payload.get(name) in _NO_STOPS:
                payload.pop(name, None)
        return payload

    def adapts_to(self, error: ServerError, sent_with: dict[str, Any]) -> bool:
        """Whether a request that was sent with these `notes` would now be another."""
        if self.notes() != sent_with:  # another request has met this error first
            return True
        if self._has_system_role and error.rejects_system_role():
            log.warning("The server's chat template has no system role, so the instruction goes into the user's turn.")
            self._has_system_role = False
            return True
        for name in self._droppable:
            if name not in self._dropped and error.rejects_field(name):
                log.warning(f"The server rejects the field `{name}`, so requests go without it. {_DROPPABLE[name]}")
                self._dropped.append(name)
                return True
        return False

    def notes(self) -> dict[str, Any]:
        """What requests go without."""
        made: dict[str, Any] = {}
        if self._dropped:
            made["dropped_fields"] = sorted(self._dropped)
        if not self._has_system_role:
            made["system_role"] = False
        return made


# The patches on an API back end. They see each request before it is sent, and each reply before it is cut to its text.

MAX_BACKOFF = 60  # seconds between tries, where a server with a rate limit names no wait
PATIENCE = 3600  # seconds for which a rate limit may let no request through

_STANDARD_PARSERS = ("LocalCompletionsAPI", "LocalChatCompletion", "AnthropicChat", "SGLANGGENERATEAPI")
_prompt_count: ContextVar[int] = ContextVar("prompt_count")  # of the request at hand, also among concurrent ones


def has_standard_parser(lm: Any) -> bool:
    """Whether we can read this back end's replies. A subclass with a parser of its own knows better."""
    return bool(private(lm, "parse_generations").__qualname__.startswith(_STANDARD_PARSERS))


class _Retry(NamedTuple):
    after: float  # seconds


class _Texts(list[Any]):
    """A reply that was parsed early, so that a faulty one is tried again."""


async def _raise_with_body(reply: Any) -> None:
    """aiohttp's own error leaves the body out."""
    if not reply.ok:
        raise ServerError(reply.status, await reply.text(), reply.headers.get("Retry-After"))


def server_error(error: Exception) -> ServerError | None:
    if isinstance(error, ServerError):
        return error
    reply = getattr(error, "response", None)
    headers = getattr(error, "litellm_response_headers", None) or getattr(reply, "headers", {})
    if isinstance(status := getattr(error, "status_code", None), int):  # LiteLLM's
        return ServerError(status, f"{error} {getattr(error, 'body', None) or ''}", headers.get("retry-after"))
    return None if reply is None else ServerError(reply.status_code, reply.text, headers.get("retry-after"))


class _Seeds:
    """lm-eval sends requests at the same time only if their settings are equal, so their seeds are added later."""

    def __init__(self, requests: list[Request]) -> None:
        self._by_prompt: dict[str, deque[int | None]] = defaultdict(deque)
        for request in requests:
            self._by_prompt[str(request.prompt)].append(request.seed)
        self._in_order = itertools.cycle(request.seed for request in requests)  # for a subclass that rewords prompts
        self._by_sender: dict[object, int | None] = {}

    def take(self, prompt: Prompt) -> int | None:
        """Each request is an asyncio task, and so keeps its seed when it is tried again."""
        sender = asyncio.current_task()
        if sender not in self._by_sender:
            seeds = self._by_prompt[str(prompt)]
            self._by_sender[sender] = seeds.popleft() if seeds else next(self._in_order)
        return self._by_sender[sender]


class ApiCalls:
    """The public methods stand in for the model's own, during one call."""

    def __init__(
        self, lm: Any, call: Call, dialect: Dialect, keys: Keys, check_model: Callable[[object], None]
    ) -> None:
        self._call, self._dialect, self._keys, self._check_model = call, dialect, keys, check_model
        self._last_reply = time.monotonic()
        self._announced_until = 0.0  # the end of the last wait that the user was told of
        self._is_batched = call.requests[0].seeding.is_batched
        self._has_standard_parser = has_standard_parser(lm)
        self._own_payload = private(lm, "_create_payload")
        self._own_parser = private(lm, "parse_generations")
        self._send = private(lm, "model_call")
        self._send_concurrently = private(lm, "amodel_call")
        self._seeds = _Seeds(call.requests) if call.requests[0].sends_seed else None

    def create_payload(self, *given: Any, **named: Any) -> Settings:
        return self._dialect.adapted(self._own_payload(*given, **named))

    def parse_generations(self, outputs: Any, **_: Any) -> _Texts:
        if isinstance(outputs, _Texts):
            return outputs
        check_for_error(outputs)
        if not self._has_standard_parser:
            texts = self._own_parser(outputs=outputs)
            self._note_reply(outputs)
            return _Texts(texts)
        responses = responses_in(outputs)
        if len(responses) != _prompt_count.get():  # they would be scored against the wrong problems
            raise ServerError(200, f"{len(responses)} choices for {counted(_prompt_count.get(), 'prompt')}")
        self._note_reply(outputs)
        for response in responses:
            self._call.note(response, tokens_read=None if self._is_batched else tokens_read(outputs))
        return _Texts(self._call.divided(response).text for response in responses)

    def _note_reply(self, reply: Any) -> None:
        self._last_reply = time.monotonic()
        if isinstance(reply, dict):
            self._check_model(reply.get("model"))

    def model_call(self, messages: Any, **how: Any) -> _Texts:
        _prompt_count.set(len(messages))
        tries = 0
        while True:
            sent_with = self._dialect.notes()
            try:
                return self.parse_generations(self._send(messages, **how))
            except Exception as error:
                step = self._next_step(error, sent_with, tries)
            if not isinstance(step, _Retry):
                self._call.note(step)
                return _Texts([""])
            time.sleep(step.after)
            tries += 1

    async def amodel_call(self, session: Any, sem: asyncio.Semaphore, **how: Any) -> Any:
        _prompt_count.set(len(how["messages"]))
        # The first failure ends the run. This loop, which is lm-eval's own, would print a traceback for every other.
        asyncio.get_running_loop().set_exception_handler(lambda loop, context: None)
        if self._seeds:
            [(prompt, settings)] = how["cache_keys"]
            settings = settings | {"seed": self._seeds.take(prompt)}
            how |= {"gen_kwargs": settings, "cache_keys": [(prompt, settings)]}
        telling_session = SimpleNamespace(post=partial(session.post, raise_for_status=_raise_with_body))
        # lm-eval writes a request before it waits for its turn, and so before the server has rejected a field.
        # We wait first, and give it a semaphore that never makes it wait.
        async with sem:
            always_free = asyncio.Semaphore()
            tries = 0
            while True:
                sent_with = self._dialect.notes()
                try:
                    return await self._send_concurrently(telling_session, always_free, **how)
                except Exception as error:
                    step = self._next_step(error, sent_with, tries)
                if not isinstance(step, _Retry):
                    self._call.note(step)
                    self._call.add_partial("generate_until", how["cache_keys"][0], "")
                    return [""]
                await asyncio.sleep(step.after)
                tries += 1

    def _next_step(self, error: Exception, sent_with: dict[str, Any], tries: int) -> Generation | _Retry:
        """The server's last word on this prompt, or when to send it again.

        Any other error is raised, and lm-eval tries again up to `max_retries` times.
        """
        failure = server_error(error)
        if not failure:
            raise error
        if failure.is_rate_limit():
            return _Retry(self._wait_after(failure, tries))
        if failure.blocks_the_content() and not self._is_batched:
            return Response("", finish_reason=REFUSAL, tokens=0)
        if self._dialect.adapts_to(failure, sent_with):
            return _Retry(0)
        token_limit = self._call.settings["max_gen_toks"]
        if failure.blames_the_token_limit(token_limit):
            window = failure.window()
            raise Halt(
                f"The server refuses the token limit max_gen_toks={token_limit} ({self._keys.quoted(failure.body)}). "
                f"Lower it with --gen_kwargs max_gen_toks={window // 2 if window else 'N'}, "
                "or raise the server's own limit."
            )
        if not failure.blames_the_prompt():
            raise error
        if self._is_batched:
            raise Halt("One prompt of a batch is too long. Use --batch_size 1, with num_concurrent for speed.")
        return TooLong(self._keys.quoted(failure.body))

    def _wait_after(self, failure: ServerError, tries: int) -> float:
        seconds = failure.seconds_to_wait()
        if not seconds > 0:
            seconds = float(min(2**tries, MAX_BACKOFF))
        now = time.monotonic()
        said = f"status {failure.status}: {self._keys.quoted(failure.body)}"
        if now + seconds - self._last_reply > PATIENCE:
            raise Halt(f"The server's rate limit lets no request through for over an hour ({said}).")
        if now >= self._announced_until:  # once for all requests that wait together
            log.warning(f"Waiting {seconds:,.1f} s for the server's rate limit ({said}).")
            self._announced_until = now + seconds
        return seconds
