"""The taps on an API back end. They see each request before it is sent, and each reply before it is cut to its text."""

import asyncio
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

from custom_metrics.harness.backends.call import Call, Halt
from custom_metrics.harness.complaints import ServerError
from custom_metrics.harness.dialect import Dialect
from custom_metrics.harness.replies import check_for_error, responses_in, tokens_read
from custom_metrics.harness.requests import TooLong
from custom_metrics.harness.settings import Settings
from custom_metrics.internals import private
from custom_metrics.scoring.responses import Response

_STANDARD_PARSERS = ("LocalCompletionsAPI", "LocalChatCompletion", "AnthropicChat")


def has_standard_parser(lm: Any) -> bool:
    """Whether we can read this back end's replies. A subclass with a parser of its own knows better."""
    return bool(private(lm, "parse_generations").__qualname__.startswith(_STANDARD_PARSERS))


class _Texts(list[Any]):
    """A reply that was parsed early, so that a faulty one is tried again."""


async def _raise_with_body(reply: Any) -> None:
    """aiohttp's own error leaves the body out."""
    if not reply.ok:
        raise ServerError(reply.status, await reply.text())


def server_error(error: Exception) -> ServerError | None:
    if isinstance(error, ServerError):
        return error
    if isinstance(status := getattr(error, "status_code", None), int):  # LiteLLM's
        return ServerError(status, str(error))
    reply = getattr(error, "response", None)
    return None if reply is None else ServerError(reply.status_code, reply.text)


class ApiTaps:
    """The public methods stand in for the model's own, during one call."""

    def __init__(self, lm: Any, call: Call, dialect: Dialect, divided: Callable[[Response], Response]) -> None:
        self._call, self._dialect, self._divided = call, dialect, divided
        self._is_batched, self._has_standard_parser = call.requests[0].seeding.is_batched, has_standard_parser(lm)
        self._own_payload, self._own_parser = private(lm, "_create_payload"), private(lm, "parse_generations")
        self._send, self._send_concurrently = private(lm, "model_call"), private(lm, "amodel_call")

    def create_payload(self, *given: Any, **named: Any) -> Settings:
        return self._dialect.adapted(self._own_payload(*given, **named))

    def parse_generations(self, outputs: Any, **_: Any) -> _Texts:
        if isinstance(outputs, _Texts):
            return outputs
        check_for_error(outputs)
        if not self._has_standard_parser:
            return _Texts(self._own_parser(outputs=outputs))
        responses = [self._divided(response) for response in responses_in(outputs)]
        for response in responses:
            self._call.note(response, tokens_read=None if self._is_batched else tokens_read(outputs))
        return _Texts(response.text for response in responses)

    def model_call(self, messages: Any, **how: Any) -> _Texts:
        while True:
            rejected = self._dialect.rejected
            try:
                return self.parse_generations(self._send(messages, **how))
            except Exception as error:
                if not self._has_adapted(error, rejected):
                    self._call.note(self._too_long(error))
                    return _Texts([""])

    async def amodel_call(self, session: Any, sem: asyncio.Semaphore, **how: Any) -> Any:
        # The first failure ends the run. This loop, which is lm-eval's own, would print a traceback for every other.
        asyncio.get_running_loop().set_exception_handler(lambda loop, context: None)
        if self._call.requests[0].sends_seed:
            [(prompt, settings)] = how["cache_keys"]
            settings = settings | {"seed": self._call.seed_for(asyncio.current_task(), prompt)}
            how |= {"gen_kwargs": settings, "cache_keys": [(prompt, settings)]}
        session = SimpleNamespace(post=partial(session.post, raise_for_status=_raise_with_body))
        # lm-eval would write every request before it waits for its turn, and so before the server rejects a field.
        async with sem:
            while True:
                rejected = self._dialect.rejected
                try:
                    return await self._send_concurrently(session, asyncio.Semaphore(), **how)
                except Exception as error:
                    if not self._has_adapted(error, rejected):
                        self._call.note(self._too_long(error))
                        self._call.add_partial("generate_until", how["cache_keys"][0], "")
                        return [""]

    def _has_adapted(self, error: Exception, rejected_before: frozenset[str]) -> bool:
        """Whether the request would now be another, so that sending it again is no retry."""
        if failure := server_error(error):
            self._dialect.learn_from(failure, self._call.settings)
        return self._dialect.rejected != rejected_before

    def _too_long(self, error: Exception) -> TooLong:
        """Any other error is raised again, so that lm-eval retries."""
        failure, budget = server_error(error), self._call.settings["max_gen_toks"]
        if failure and failure.blames_the_budget(budget):
            window = failure.window()
            raise Halt(
                f"The server refuses the token budget of max_gen_toks={budget} ({failure.quoted()}). "
                f"Lower it with --gen_kwargs max_gen_toks={window // 2 if window else 'N'}, or raise its limit."
            )
        if not failure or not failure.blames_the_prompt():
            raise error
        if self._is_batched:
            raise Halt("One prompt of a batch is too long. Use --batch_size 1, with num_concurrent for speed.")
        return TooLong(failure.quoted())
