"""What a server's error complains of. Each server has words of its own."""

import re

_PROMPT_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window|limit)|max(?:imum)?[ _]model[ _]len|too many (?:input )?tokens"
    r"|(?:prompt|input|request)[\w ]{0,20} too (?:long|large)|exceeds? the max\w*[\w ]{0,20} (?:tokens|length)"
    r"|`inputs` (?:tokens|must have)",
    re.I,
)
# "Too many tokens in flight"
_BUSY = re.compile(r"in[ -]flight|rate[ _-]?limit|per min|overloaded|\bbusy\b|please wait|(?:again|retry) later", re.I)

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
_ECHOED_VALUE = r"""\\*["']\s*:\s*(?:false|\d)"""  # after a field's name, where an error quotes the whole request


class ServerError(Exception):
    """A reply that holds no response, whatever its status."""

    def __init__(self, status: int, body: str) -> None:
        super().__init__(f"status {status}")
        self.status, self.body = status, body

    def _may_be_our_fault(self) -> bool:
        return self.status in (200, 400, 422, 500) and not _BUSY.search(self.body)

    def quoted(self) -> str:
        return repr(self.body[:300])

    def window(self) -> int | None:
        found = _WINDOW.search(self.body)
        return int(found[1]) if found else None

    def blames_the_budget(self, budget: int) -> bool:
        """Whether no prompt, however short, would be taken with this budget."""
        if not self._may_be_our_fault():
            return False
        names_field = bool(_BUDGET.search(self.body))
        if window := self.window():
            names_number = bool(re.search(rf"\b{budget}\b", _WINDOW.sub("", self.body)))
            return budget >= window and (names_field or names_number)
        return names_field and bool(_TOO_MUCH.search(self.body)) and not _PROMPT_LENGTH.search(self.body)

    def blames_the_prompt(self) -> bool:
        return self.status == 413 or (self._may_be_our_fault() and bool(_PROMPT_TOO_LONG.search(self.body)))

    def rejects_system_role(self) -> bool:
        return bool(_NO_SYSTEM_ROLE.search(self.body))

    def rejects_field(self, name: str) -> bool:
        is_named = re.search(rf"\b{name}\b(?!{_ECHOED_VALUE})", self.body, re.I)
        return self._may_be_our_fault() and bool(is_named and _REJECTION.search(self.body))
