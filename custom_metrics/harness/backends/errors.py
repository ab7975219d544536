"""What a server's error complains of. Each server has words of its own."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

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
_HOPELESS = re.compile(r"insufficient_quota|request too large", re.I)

# "maximum context length is 4096 tokens", "max_model_len=4096", "`inputs` tokens + `max_new_tokens` must be <= 4096"
_WINDOW = re.compile(
    r"(?:(?:context[ _](?:length|size|window)|model[ _]len(?:gth)?)(?: is| of|=)[a-z_ =]{0,20}|must be <= )(\d{1,9})",
    re.I,
)
_BUDGET = re.compile(r"max_?(?:completion_?|new_?|output_?)?tokens", re.I)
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
        if self.status == 429:
            return not _HOPELESS.search(self.body)
        return self.status >= 500 and bool(self._retry_after)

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
        """And not about the state of the server, which a retry may find better."""
        if self.status not in (200, 400, 413, 422, 500):
            return False
        return bool(self.window()) or not _BUSY.search(self._words)

    def blames_the_budget(self, budget: int) -> bool:
        """Whether no prompt, however short, would be taken with this budget."""
        if not self._is_about_the_request():
            return False
        names_field = bool(_BUDGET.search(self._words))
        if window := self.window():
            names_number = bool(re.search(rf"\b{budget}\b", _WINDOW.sub("", self._words)))
            return budget >= window and (names_field or names_number)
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
