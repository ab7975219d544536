"""lm-eval's API back ends. We see each request before it is sent, and each reply before it is cut down to its text."""

import asyncio
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

from custom_metrics.harness.backends.base import Backend, Draw, Taps
from custom_metrics.harness.backends.call import Call, Deliver, Halt
from custom_metrics.harness.complaints import ServerError
from custom_metrics.harness.dialect import KEEP_MARKERS, Dialect
from custom_metrics.harness.replies import check_for_error, responses_in, tokens_read
from custom_metrics.harness.requests import Request, TooLong
from custom_metrics.harness.settings import Settings
from custom_metrics.harness.window import Window, announce
from custom_metrics.internals import private, replaced
from custom_metrics.messages import UsageError, log

SLOW_SERVER = 4  # tokens a second, for which the timeout allows

_DEFAULT_TIMEOUT = 300  # seconds
_ASSUMED_WINDOW = 2047  # what lm-eval reports when the user gave no max_length
_STANDARD_PARSERS = ("LocalCompletionsAPI", "LocalChatCompletion", "AnthropicChat")


class _Texts(list[Any]):
    """A reply that was parsed early, so that a faulty one is tried again."""


async def _raise_with_body(reply: Any) -> None:
    """aiohttp's own error leaves the body out."""
    if not reply.ok:
        raise ServerError(reply.status, await reply.text())


def _server_error(error: Exception) -> ServerError | None:
    if isinstance(error, ServerError):
        return error
    if isinstance(status := getattr(error, "status_code", None), int):  # LiteLLM's
        return ServerError(status, str(error))
    reply = getattr(error, "response", None)
    return None if reply is None else ServerError(reply.status_code, reply.text)


class Api(Backend):
    def __init__(self, lm: Any, *, is_users_timeout: bool) -> None:
        super().__init__(lm)
        self._is_users_timeout = is_users_timeout
        self._create_payload, self._own_parser = private(lm, "_create_payload"), private(lm, "parse_generations")
        self._has_standard_parser = self._own_parser.__qualname__.startswith(_STANDARD_PARSERS)
        self.is_batched, self._is_concurrent = private(lm, "_batch_size") > 1, private(lm, "_concurrent") > 1
        is_like_openai = self._has_standard_parser and not self._own_parser.__qualname__.startswith("Anthropic")
        self._dialect = Dialect(asks_for_markers=is_like_openai, takes_seed=not self.is_batched)
        self._last_failure: ServerError | None = None

    # Before generation

    def window(self) -> Window:
        size = private(self.lm, "max_length")
        # An assumed window matters only where lm-eval cuts prompts to it.
        is_guess = size == _ASSUMED_WINDOW and not private(self.lm, "tokenized_requests")
        return Window(
            size=None if is_guess or size <= 0 else size,
            tokens_in=None if private(self.lm, "tokenizer") is None else self._count,
            remedy=" Give the server's real window as max_length in --model_args.",
        )

    def _count(self, text: str) -> int:
        from lm_eval.models.api_models import TemplateAPI  # needs the extra `api`

        # The chat back ends override tok_encode to return the text itself.
        return len(TemplateAPI.tok_encode(self.lm, text))

    def _trial_payload(self, settings: Settings) -> Settings | None:
        """What lm-eval would send with these settings. None if the back end wants more to build a request."""
        how = {"gen_kwargs": settings | {"until": list(settings["until"])}, "seed": private(self.lm, "_seed")}
        if not self._is_concurrent:  # as lm-eval does
            how["eos"] = self.lm.eos_string
        try:
            return dict(self._create_payload([{"role": "user", "content": "?"}], generate=True, **how))
        except Exception:
            return None

    def seed(self) -> int | None:
        payload = self._trial_payload({"until": []})
        return int(self.lm._seed) if payload is None or "seed" in payload else None

    def shows_reasoning(self) -> bool:
        return self._has_standard_parser or not self.think_end

    def as_sent(self, task: str, settings: Settings, user: Settings) -> Settings:
        payload = self._trial_payload(settings)
        if not payload:
            return settings
        forced: Any = payload.get("temperature", settings["temperature"])
        if forced != settings["temperature"]:
            facts = f"{task}: lm-eval sends temperature={forced} for this model's name, not {settings['temperature']}"
            remedy = "If the model takes another, use --model local-chat-completions."
            if "temperature" in user:
                raise UsageError(f"{facts}. Ask for temperature={forced}. {remedy}")
            log.warning(f"{facts}. {remedy}")
            settings = {name: value for name, value in settings.items() if name != "do_sample"}
        stops = payload.get("stop") or payload.get("stop_sequences") or []
        if "messages" in payload and (lost := [stop for stop in settings["until"] if stop not in stops]):
            log.warning(f"{task}: this back end does not send the stop strings {lost}.")
            settings = settings | {"until": [stop for stop in settings["until"] if stop in stops]}
        return settings | {"temperature": float(forced)}

    def _timeout(self, settings: Settings) -> int:
        timeout = int(self.lm.timeout)
        if timeout != _DEFAULT_TIMEOUT or self._is_users_timeout:
            return timeout
        return timeout + int(settings["max_gen_toks"]) // SLOW_SERVER

    def account(self, request: Request) -> dict[str, Any]:
        payload = self._trial_payload(request.arguments()[1])
        if not payload:
            return {}
        fields = {k: v for k, v in self._dialect.adapted(payload).items() if k not in ("messages", "prompt", "text")}
        return {"request": fields, "timeout": self._timeout(request.settings)}

    def concessions(self) -> dict[str, Any]:
        return self._dialect.concessions()

    # Generation

    def generate(self, requests: list[Request], deliver: Deliver) -> None:
        announce(requests)
        super().generate(requests, deliver)

    def explain(self, error: Exception) -> str:
        cause = f"A request failed ({type(error).__name__}: {str(error)[:300]}), and nothing was scored."
        if not self._last_failure:
            return cause
        cause += f" The server last said: {self._last_failure.body[:300]!r}."
        if self._last_failure.status in (400, 422):
            cause += f" If it minds a field that we add, pass --gen_kwargs {KEEP_MARKERS}=None or seed=None."
        return cause

    def _draws(self, call: Call) -> list[Draw]:
        """lm-eval sends only requests with equal settings at the same time, so there the tap adds the seeds."""
        return [Draw(request, with_seed=not self._is_concurrent) for request in call.requests]

    def _taps(self, call: Call) -> Taps:
        return replaced(
            self.lm,
            _create_payload=lambda *given, **named: self._dialect.adapted(self._create_payload(*given, **named)),
            model_call=partial(self._send, call, private(self.lm, "model_call")),
            amodel_call=partial(self._send_concurrently, call, private(self.lm, "amodel_call")),
            parse_generations=partial(self._parse, call),
            timeout=self._timeout(call.settings),
        )

    def _parse(self, call: Call, outputs: Any, **_: Any) -> _Texts:
        if isinstance(outputs, _Texts):
            return outputs
        check_for_error(outputs)
        if not self._has_standard_parser:
            return _Texts(self._own_parser(outputs=outputs))
        responses = [self._divided(response) for response in responses_in(outputs)]
        for response in responses:
            call.note(response, tokens_read=None if self.is_batched else tokens_read(outputs))
        return _Texts(response.text for response in responses)

    def _has_adapted(self, call: Call, error: Exception, rejected_before: frozenset[str]) -> bool:
        """Whether the request would now be another, so that sending it again is no retry."""
        if failure := _server_error(error):
            self._dialect.learn_from(failure, call.settings)
        return self._dialect.rejected != rejected_before

    def _too_long(self, call: Call, error: Exception) -> TooLong:
        """Any other error is raised again, so that lm-eval retries."""
        failure, budget = _server_error(error), call.settings["max_gen_toks"]
        if not failure:
            raise error
        self._last_failure = failure
        if failure.blames_the_budget(budget):
            window = failure.window()
            raise Halt(
                f"The server refuses the token budget of max_gen_toks={budget} ({failure.body[:300]!r}). "
                f"Lower it with --gen_kwargs max_gen_toks={window // 2 if window else 'N'}, or raise its limit."
            )
        if not failure.blames_the_prompt():
            raise error
        if self.is_batched:
            raise Halt("One prompt of a batch is too long. Use --batch_size 1, with num_concurrent for speed.")
        return TooLong(repr(failure.body[:300]))

    def _send(self, call: Call, send: Callable[..., Any], messages: Any, **how: Any) -> _Texts:
        while True:
            rejected = self._dialect.rejected
            try:
                return self._parse(call, send(messages, **how))
            except Exception as error:
                if not self._has_adapted(call, error, rejected):
                    call.note(self._too_long(call, error))
                    return _Texts([""])

    async def _send_concurrently(
        self, call: Call, send: Callable[..., Any], session: Any, sem: asyncio.Semaphore, **how: Any
    ) -> Any:
        if call.requests[0].sends_seed:
            [(prompt, settings)] = how["cache_keys"]
            settings = settings | {"seed": call.seed_for(asyncio.current_task(), prompt)}
            how |= {"gen_kwargs": settings, "cache_keys": [(prompt, settings)]}
        session = SimpleNamespace(post=partial(session.post, raise_for_status=_raise_with_body))
        # lm-eval would write every request before it waits for its turn, and so before the server rejects a field.
        async with sem:
            while True:
                rejected = self._dialect.rejected
                try:
                    return await send(session, asyncio.Semaphore(), **how)
                except Exception as error:
                    if not self._has_adapted(call, error, rejected):
                        call.note(self._too_long(call, error))
                        call.add_partial("generate_until", how["cache_keys"][0], "")
                        return [""]
