"""Measure prompts against the model's context window, before anything is generated."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from custom_metrics.harness.requests import Prompt, prompt_text
from custom_metrics.messages import UsageError, log

SPECIAL_TOKENS = 16  # at most this many are added to a text's own
LONGEST_TOKEN = 16  # bytes. No text has longer ones on average


class ContextWindow(NamedTuple):
    """What is known of a model's context window."""

    size: int | None = None
    tokens_in: Callable[[str], int] | None = None  # None without a tokenizer
    holds_response: bool = True  # false for an encoder and a decoder
    remedy: str = ""  # for a size that may be wrong


def lower_limits(window: int) -> list[int]:
    """The steps of a default token limit: ¾, ½ and ¼ of the window."""
    return [max(1, window * quarters // 4) for quarters in (3, 2, 1)]


class Guard:
    """A default token limit steps down if it must. The user's own stays."""

    def __init__(self, task: str, window: ContextWindow, token_limit: int, *, is_default: bool) -> None:
        self.task = task
        self.window = window
        self.asked = token_limit
        self.is_default = is_default
        self.seen = self.longest = 0
        self._uncounted: list[Prompt] = []
        self.too_long: list[int] = []  # their lengths
        if window.size and window.holds_response and token_limit >= window.size and not is_default:
            raise UsageError(
                f"{task}: max_gen_toks={token_limit} leaves no room for a prompt in the context window of "
                f"{window.size:,} tokens. Lower it with --gen_kwargs max_gen_toks={window.size // 2}.{window.remedy}"
            )
        self.rooms = self._rooms()
        # A token is at least a byte, which spares most prompts the tokenizer.
        self._surely_fits = min(self.rooms.values(), default=0) - SPECIAL_TOKENS
        self._room = max(self.rooms.values(), default=0)

    def _rooms(self) -> dict[int, int]:
        """The room for a prompt beside each token limit that we may use. Empty if prompts cannot be checked."""
        size = self.window.size
        if not size or not self.window.tokens_in:
            return {}
        token_limits = [self.asked]
        if self.is_default:
            token_limits += [min(self.asked, lower) for lower in lower_limits(size)]
            token_limits = [token_limit for token_limit in token_limits if token_limit < size]
        return {token_limit: size - token_limit if self.window.holds_response else size for token_limit in token_limits}

    def admits(self, prompts: list[Prompt]) -> bool:
        """Whether one problem's prompts fit."""
        self.seen += 1
        if not self.rooms or not self.window.tokens_in:
            return True
        length = 0
        for prompt in prompts:
            text = prompt_text(prompt)
            if len(text.encode()) > self._surely_fits:
                length = max(length, self.window.tokens_in(text))
            else:
                self._uncounted.append(prompt)
        if length > self._room:
            self.too_long.append(length)
            return False
        self.longest = max(self.longest, length)
        return True

    def fit_default_limit_to(self, prompts: Iterable[Prompt]) -> None:
        """Let the default token limit also suit the prompts of other shards, so that all shards agree on it."""
        if len(self.rooms) < 2 or not self.window.tokens_in:
            return
        second_largest_room = sorted(self.rooms.values())[-2]
        for text in map(prompt_text, prompts):
            size = len(text.encode())
            may_fit = size <= LONGEST_TOKEN * self._room
            if may_fit and size > self._surely_fits:
                length = self.window.tokens_in(text)
                if length <= self._room:
                    self.longest = max(self.longest, length)
            if self.longest > second_largest_room:  # the limit can go no lower
                return

    def highest_limit(self) -> int | None:
        """The highest token limit that fits beside every prompt. None if the window sets none that we know."""
        if not self.window.size or not self.window.tokens_in or not self.window.holds_response:
            return None
        while self._uncounted:
            self.longest = max(self.longest, self.window.tokens_in(prompt_text(self._uncounted.pop())))
        return self.window.size - self.longest

    def _unchecked(self) -> int:
        size = self.window.size
        token_limit = min(self.asked, size // 2) if size and self.is_default else self.asked
        cause = "this back end has no tokenizer" if size else "the model's context window is unknown"
        log.warning(
            f"{self.task}: {cause}, so prompts are not checked for length. "
            f"The token limit is max_gen_toks={token_limit}."
        )
        return token_limit

    def token_limit(self, *, skip: bool) -> int:
        """The token limit that suits the admitted prompts. Raises if the others cannot be skipped."""
        task, window = self.task, self.window.size
        if not self.rooms:
            return self._unchecked()
        if self.too_long:
            facts = (
                f"{task}: {len(self.too_long):,} of {self.seen:,} prompts are too long. The longest has "
                f"{max(self.too_long):,} tokens, and a context window of {window:,} "
                f"with max_gen_toks={min(self.rooms)} leaves {self._room:,}."
            )
            remedies = (
                "lower the token limit (--gen_kwargs max_gen_toks=N) or --num_fewshot, "
                "select shorter GraphWalks prompts (max_prompt_chars, graph_chars), "
                f"or use a larger context window.{self.window.remedy}"
            )
            if len(self.too_long) == self.seen:
                raise UsageError(f"{facts} Skipping them would leave nothing to score. You can {remedies}")
            if not skip:
                raise UsageError(f"""{facts} You can skip them (--metadata '{{"too_long": "skip"}}'), {remedies}""")
            log.warning(f"{facts} They are skipped, and the score covers the rest.")
        chosen = max(step for step, room in self.rooms.items() if room >= self.longest)
        if chosen < self.asked:
            log.warning(
                f"{task}: using a token limit of max_gen_toks={chosen}, because the default of {self.asked} "
                f"does not fit in the context window of {window:,} tokens.{self.window.remedy}"
            )
        else:
            log.info(f"{task}: using a token limit of max_gen_toks={chosen} in a context window of {window:,} tokens.")
        return chosen
