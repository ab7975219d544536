"""Get whole responses from lm-eval's back ends, which return only their text."""

import bisect
import json
import re
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from custom_metrics.harness.draws import Settings, without_empty_stops
from custom_metrics.harness.internals import Model
from custom_metrics.harness.prompts import without_system_role
from custom_metrics.messages import log
from custom_metrics.readers.boxed import GLM_BOX
from custom_metrics.readers.reasoning import Markers
from custom_metrics.scoring.responses import LENGTH, STOP, TOO_LONG, Response, from_message, plain
from custom_metrics.scoring.scorer import Scored
from custom_metrics.text import encodable

_PROMPT_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window|limit)|max(?:imum)?[ _]model[ _]len|too many (?:input )?tokens"
    r"|(?:prompt|input|request)[\w ]{0,20} too (?:long|large)|exceeds? the max\w*[\w ]{0,20} (?:tokens|length)"
    r"|`inputs` (?:tokens|must have)",
    re.I,
)
_NO_SYSTEM_ROLE = re.compile(r"system (?:role|messages?)[\w ]{0,10} not supported|not support '?system\b", re.I)


class Text(str):
    """A response's text as lm-eval handles it, with the rest riding along to the filter and to `process_results`."""

    response: Response
    scored: Scored | None = None

    @classmethod
    def of(cls, response: Response) -> "Text":
        text = cls(response.text)
        text.response = response
        return text


def response_in(text: object) -> Response:
    return text.response if isinstance(text, Text) else plain(text)


class FailedReply(Exception):
    """A reply with status 200 that holds no response."""


def _responses_in(reply: Any) -> list[Response]:
    if not isinstance(reply, dict) or reply.get("error"):
        raise ValueError
    usage = reply.get("usage") or {}
    if "choices" not in reply:  # Anthropic
        if "content" not in reply and "stop_reason" not in reply:
            raise ValueError
        return [from_message(reply, reply.get("stop_reason"), usage.get("output_tokens"))]
    choices = sorted(reply["choices"], key=lambda choice: choice.get("index") or 0)
    if not choices or any(
        choice.get("error") or choice.get("finish_reason") in ("error", "abort") for choice in choices
    ):
        raise ValueError
    tokens = usage.get("completion_tokens") if len(choices) == 1 else None  # a batch has one count for all
    return [from_message(c.get("message") or {"content": c["text"]}, c.get("finish_reason"), tokens) for c in choices]


class Backend:
    """One call of the model, for requests with the same settings."""

    def __init__(self, model: Model, settings: Settings, markers: Markers, timeout: int) -> None:
        self.model, self.settings, self.timeout = model, settings, timeout
        self._marks = "".join([*GLM_BOX, model.think_end or "", *(mark for pair in markers for mark in pair)])
        self._generated: deque[Response] = deque()
        self._drops = cache(self._is_dropped)
        self.has_system_role = True
        self.last_error = ""

    def tapped(self) -> AbstractContextManager[Any]:
        model = self.model
        if model.is_api:
            return model.tap_api(self._on_payload, self._on_error, self._parse, self.timeout)
        if model.is_hf:
            return model.tap_hf(self.settings["max_gen_toks"], self._on_tokens)
        return model.tap_vllm(self._on_output) if model.is_vllm else nullcontext()

    def finished(self, text: object) -> Response:
        """The response that the back end has just reported as `text`."""
        return self._generated.popleft() if self._generated else response_in(text)

    def _divided(self, response: Response, stops: list[str]) -> Response:
        """Do as lm-eval does with `think_end_token` and stop strings, but keep what it throws away."""
        text, reasoning, end = response.text, response.reasoning, self.model.think_end
        if end and end in text:
            before, _, text = text.rpartition(end)
            text, reasoning = text.lstrip(), (reasoning or "") + before + end
        elif end and response.cut_off and self.model.may_think and not reasoning:
            text, reasoning = "", text
        for stop in filter(None, stops):
            if stop in text:
                text, response = text.partition(stop)[0], response._replace(finish_reason=STOP)
        return response._replace(text=encodable(text), reasoning=reasoning and encodable(reasoning))

    # APIs

    def _on_payload(self, payload: dict[str, Any]) -> dict[str, Any]:
        if not self.has_system_role and "messages" in payload:
            payload["messages"] = without_system_role(payload["messages"])
        return without_empty_stops(payload)

    def _on_error(self, status: int, body: str) -> Any:
        self.last_error = body
        if self.has_system_role and _NO_SYSTEM_ROLE.search(body):
            log.warning("The server's chat template has no system role, so the instruction goes into the user's turn.")
            self.has_system_role = False
        if status == 413 or (status in (200, 400, 422, 500) and _PROMPT_TOO_LONG.search(body)):
            return Text.of(Response(body[:300], finish_reason=TOO_LONG))
        return None

    def _too_long(self, stand_in: Text) -> list[Any]:
        if self.model.api_batch_size > 1:
            raise FailedReply("one prompt of a batch is too long. Use --batch_size 1, with num_concurrent for speed")
        return [stand_in]

    def _parse(self, reply: Any, own_parse: Callable[..., Any]) -> list[Any]:
        if isinstance(reply, Text):
            return self._too_long(reply)
        if not self.model.has_standard_parser and not (isinstance(reply, dict) and reply.get("error")):
            return list(own_parse(outputs=reply))
        try:
            return [Text.of(self._divided(response, [])) for response in _responses_in(reply)]
        except (ValueError, LookupError, TypeError, AttributeError):
            body = json.dumps(reply)
        if stand_in := self._on_error(200, body):
            return self._too_long(stand_in)
        raise FailedReply(f"the server's reply holds no response: {body[:300]}")

    # hf and vLLM

    def _is_dropped(self, token: int) -> bool:
        """Special tokens go, as in lm-eval, except those that mark reasoning or an answer."""
        return not self.model.decode([token]) and self.model.decode([token], special=True) not in self._marks

    def _text(self, tokens: list[int]) -> str:
        return self.model.decode([token for token in tokens if not self._drops(token)], special=True)

    def _on_tokens(self, tokens: list[int]) -> None:
        ends = self.model.end_tokens
        count = next((at + 1 for at, token in enumerate(tokens) if token in ends), None)
        tokens, stops = tokens[:count], list(filter(None, self.settings["until"]))
        ended = STOP if count or len(tokens) < self.settings["max_gen_toks"] else LENGTH
        text = self._text(tokens)
        if any(stop in text for stop in stops):  # a batch goes on until its last row has stopped

            def has_stopped(length: int) -> bool:
                return any(map(self._text(tokens[:length]).__contains__, stops))

            tokens = tokens[: bisect.bisect_left(range(len(tokens)), True, key=has_stopped)]
            text, ended = self._text(tokens), STOP
        self._on_output(text, ended, len(tokens))

    def _on_output(self, text: str, finish_reason: str | None, tokens: int) -> None:
        if finish_reason in ("abort", "error"):
            raise FailedReply(f"the engine ended a request with {finish_reason!r}")
        self._generated.append(self._divided(Response(text, None, finish_reason, tokens), self.settings["until"]))
