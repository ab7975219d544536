"""Tell what went wrong from a server's reply: an error, or a prompt that was cut. Each server has its own words."""

import json
import math
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from custom_metrics.harness.requests import Prompt, TooLong, prompt_text
from custom_metrics.scoring.replies import from_reply
from custom_metrics.scoring.responses import INTERRUPTED, REFUSAL, Response

_PROMPT_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window|limit)|max(?:imum)?[ _](?:model|prompt)[ _]len|too many (?:input )?tokens"
    r"|(?:prompt|input|request)[\w ]{0,20} too (?:long|large)|exceeds? the max\w*[\w ]{0,20} (?:tokens|length)"
    r"|`inputs` (?:tokens|must have)",
    re.I,
)
# "Too many tokens in flight", "Request took too long"
_BUSY = re.compile(
    r"in[ -]flight|rate[ _-]?limit|per min|overloaded|\bbusy\b|please wait|(?:again|retry) later"
    r"|took too long|timed? ?out",
    re.I,
)
# The codes of Azure's and OpenAI's safety checks, such as bio_policy.
_BLOCKED = re.compile(r"content_filter|content_?policy_?violation|invalid_prompt|code\W{1,8}[a-z]+_policy\b", re.I)
# Status 429 that no wait mends: the account is empty, or one request is over the limit for a whole minute.
_HOPELESS = re.compile(
    r"insufficient[_ ](?:quota|balance|credit|fund)|(?:no|any|available|out of|enough) credit|credit balance"
    r"|spending limit|request too large",
    re.I,
)
_OVERLOADED = (503, 529)
_CACHE_IS_FULL = re.compile(r"context size has been exceeded", re.I)  # llama.cpp, to all requests that share it

# "maximum context length is 4096 tokens", "max_model_len=4096", "`inputs` tokens + `max_new_tokens` must be <= 4096"
_WINDOW = re.compile(
    r"(?:(?:context[ _](?:length|size|window)|model[ _]len(?:gth)?)(?: is| of|=)[a-z_ =]{0,20}|must be <= )(\d{1,9})",
    re.I,
)
_TOKEN_LIMIT = re.compile(r"max_?(?:completion_?|new_?|output_?)?tokens", re.I)
# "max_tokens is too large", "the valid range of max_tokens is [1, 8192]"
_TOO_MUCH = re.compile(r"too (?:large|high|big)|range|at most|exceed|greater than|less than|maximum", re.I)
_PROMPT_LENGTH = re.compile(r"(?:prompt|input) (?:length|tokens)", re.I)

_NO_SYSTEM_ROLE = re.compile(r"system (?:role|messages?)[\w ]{0,10} not supported|not support '?system\b", re.I)
_REJECTION = re.compile(
    r"unknown|unrecogni[sz]ed|unexpected|unsupported|extra[ _]|additional prop|invalid (?:param|arg|field|key|value)"
    r"|(?:not|n't) (?:a valid|allow|permit|support|recogni[sz]|accept)",
    re.I,
)
_ALLOWED_FIELDS = re.compile(r"expected one of[^\"]*")  # follows the unknown one, in servers written in Rust
_ECHOED_VALUE = r"""\\*["']\s*:\s*(?:false|\d)"""  # after a field's name, where an error quotes the whole request


class ServerError(Exception):
    """A reply that holds no response, whatever its status."""

    def __init__(self, status: int, body: str, retry_after: str | None = None) -> None:
        super().__init__(f"status {status}")
        self.status, self.body, self._retry_after = status, body, retry_after
        self._words = re.sub(r"(?<=\d),(?=\d{3}\b)", "", body)  # 4,096 as 4096

    def is_rate_limit(self) -> bool:
        """Whether the server only asks us to wait, also because it is overloaded."""
        if self.status == 429:
            return not _HOPELESS.search(self.body)
        return self.status in _OVERLOADED or (self.status >= 500 and bool(self._retry_after))

    def is_crowded_out(self) -> bool:
        """Whether the requests in flight have filled the server's memory together, however short each prompt is."""
        return bool(_CACHE_IS_FULL.search(self.body))

    def seconds_to_wait(self) -> float:
        """By the header Retry-After, which holds a number or a date. 0 if it says nothing."""
        with suppress(ValueError):
            return float(self._retry_after or 0)
        with suppress(ValueError):
            return parsedate_to_datetime(str(self._retry_after)).timestamp() - time.time()
        return 0

    def window(self) -> int | None:
        found = _WINDOW.search(self._words)
        return int(found[1]) if found else None

    def _is_about_the_request(self) -> bool:
        """Whether the request is at fault, and not the state of the server, which may get better."""
        if self.status not in (200, 400, 413, 422, 500) or self.is_crowded_out():
            return False
        return bool(self.window()) or not _BUSY.search(self._words)

    def blames_the_token_limit(self, token_limit: int) -> bool:
        """Whether no prompt, however short, would be taken with this token limit."""
        if not self._is_about_the_request():
            return False
        names_field = bool(_TOKEN_LIMIT.search(self._words))
        if window := self.window():
            names_number = bool(re.search(rf"\b{token_limit}\b", _WINDOW.sub("", self._words)))
            return token_limit >= window and (names_field or names_number)
        return names_field and bool(_TOO_MUCH.search(self._words)) and not _PROMPT_LENGTH.search(self._words)

    def blames_the_prompt(self) -> bool:
        return self._is_about_the_request() and (self.status == 413 or bool(_PROMPT_TOO_LONG.search(self._words)))

    def blocks_the_content(self) -> bool:
        return self.status == 400 and bool(_BLOCKED.search(self._words))

    def rejects_system_role(self) -> bool:
        return bool(_NO_SYSTEM_ROLE.search(self._words))

    def rejects_field(self, name: str) -> bool:
        is_named = re.search(rf"\b{name}\b(?!{_ECHOED_VALUE})", _ALLOWED_FIELDS.sub("", self._words), re.I)
        if not is_named or not self._is_about_the_request() or self.blames_the_prompt():
            return False
        # These two statuses say that the request is at fault, in whatever words.
        return self.status in (400, 422) or bool(_REJECTION.search(self._words))


def server_error(error: Exception) -> ServerError | None:
    """The reply behind an error of ours, of `requests` or of LiteLLM. None if there was no reply."""
    if isinstance(error, ServerError):
        return error
    reply = getattr(error, "response", None)
    headers = getattr(error, "litellm_response_headers", None) or getattr(reply, "headers", {})
    if isinstance(status := getattr(error, "status_code", None), int):  # LiteLLM's
        return ServerError(status, f"{error} {getattr(error, 'body', None) or ''}", headers.get("retry-after"))
    return None if reply is None else ServerError(reply.status_code, reply.text, headers.get("retry-after"))


SMALL_COUNT = 1_000  # tokens. No server cuts a prompt to fewer, but one that leaves out cached tokens may count fewer
NEAR = 8  # tokens, by which a cut prompt may differ from the window

_WORD_OR_NUMBER = re.compile(r"[A-Za-z]+|[0-9]+")  # each is at least one token, in the tokenizers of today's models


def check_for_error(reply: Any) -> None:
    if isinstance(reply, dict) and reply.get("error"):
        code = reply["error"].get("code") if isinstance(reply["error"], dict) else None
        raise ServerError(code if code in (429, *_OVERLOADED) else 200, json.dumps(reply))


def _is_void(reply: Any, responses: list[Response]) -> bool:
    """What a proxy sends when the provider behind it has failed: no text, and not even a token read."""
    if any(response.chars or response.tokens or response.finish_reason == REFUSAL for response in responses):
        return False
    return isinstance(reply, dict) and ((reply.get("usage") or {}).get("total_tokens") == 0 or tokens_read(reply) == 0)


def _without_text(reply: Any) -> Any:
    """The model's words must not be taken for the server's."""
    if isinstance(reply, list):
        return list(map(_without_text, reply))
    if not isinstance(reply, dict):
        return reply
    if "choices" in reply:
        return _without_text(reply["choices"])
    if "meta_info" in reply:
        return reply["meta_info"]["finish_reason"]
    return {name: value for name, value in reply.items() if name not in ("message", "text", "content", "logprobs")}


def responses_in(reply: Any) -> list[Response]:
    """The responses in a reply with status 200. Raises ServerError if it holds none, or a broken one."""
    try:
        responses = from_reply(reply)
    except (LookupError, TypeError, AttributeError):
        responses = []
    if not responses or _is_void(reply, responses):
        raise ServerError(200, json.dumps(reply))
    if any(response.finish_reason == INTERRUPTED for response in responses):
        raise ServerError(200, json.dumps(_without_text(reply)))
    return responses


def tokens_read(reply: Any) -> int | None:
    """The most that the server may have read of the prompt: cached tokens may or may not be in its main count."""
    usage = (reply.get("usage") if isinstance(reply, dict) else None) or {}
    details = usage.get("prompt_tokens_details")
    main = usage.get("prompt_tokens", usage.get("input_tokens"))
    cached = [usage.get("cache_read_input_tokens"), usage.get("cache_creation_input_tokens")]
    if isinstance(details, dict):
        cached.append(details.get("cached_tokens"))
    if not isinstance(main, int):
        return None
    return main + sum(count for count in cached if isinstance(count, int))


def silent_cut(prompt: Prompt, count: int) -> TooLong | None:
    """TooLong if the server has read too few tokens for this prompt, as when Ollama cuts it without a word."""
    if count < SMALL_COUNT:
        return None
    words = len(_WORD_OR_NUMBER.findall(prompt_text(prompt)))
    fewest_plausible = words / 2
    if abs(count - 2 ** round(math.log2(count))) <= NEAR:  # a usual window, which needs no margin to be suspect
        fewest_plausible = words
    if count >= fewest_plausible:
        return None
    return TooLong(
        f"it has read {count:,} tokens of about {words:,} or more, and cut the rest without an error. "
        "Give it a larger context window, as with OLLAMA_CONTEXT_LENGTH; or, if only its count is wrong, "
        """pass --metadata '{"check_prompt_tokens": false}'"""
    )
