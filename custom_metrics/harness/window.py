"""Measure prompts before anything is generated: against the model's window, and for what an API will charge."""

import re
from collections import defaultdict
from typing import Any

from custom_metrics.harness.draws import Draw
from custom_metrics.harness.internals import Model
from custom_metrics.harness.prompts import prompt_text
from custom_metrics.messages import UsageError, log

SPECIAL_TOKENS = 16  # at most this many are added to a text's own
MANY_TOKENS = 2_000_000  # of prompts, which an API gets only after a notice

_TOKEN = re.compile(r"[A-Za-z]{1,7}|\d{1,3}|[^\sA-Za-z\d]{1,2}|\n")


class Guard:
    """A default budget steps down to ¾, ½ or ¼ of the window if it must. The user's own stays."""

    def __init__(self, task: str, model: Model, budget: int, *, is_default: bool) -> None:
        self.task, self.model, self.asked, self.is_default = task, model, budget, is_default
        self.window = window = model.window
        self.wider = " Give the server's real window as max_length in --model_args." if model.is_api else ""
        self.seen = self.longest = 0
        self.too_long: list[int] = []  # their lengths
        self.rooms: dict[int, int] = {}  # for a prompt, beside each budget; empty if we cannot check
        if window and model.shares_window and budget >= window and not is_default:
            raise UsageError(
                f"{task}: max_gen_toks={budget} leaves no room for a prompt in the window of {window:,} tokens. "
                f"Lower it with --gen_kwargs max_gen_toks={window // 2}.{self.wider}"
            )
        if window and model.can_count:
            steps = [min(budget, max(1, window * quarters // 4)) for quarters in (3, 2, 1)] if is_default else []
            budgets = [step for step in (budget, *steps) if step < window or not is_default]
            self.rooms = {step: window - step * model.shares_window for step in budgets}
        # A token is at least a byte, which spares most prompts the tokenizer.
        self._surely_fits = min(self.rooms.values(), default=0) - SPECIAL_TOKENS
        self._room = max(self.rooms.values(), default=0)

    def admits(self, prompts: list[Any]) -> bool:
        """Whether one problem's prompts fit."""
        self.seen += 1
        texts = map(prompt_text, prompts if self.rooms else ())
        length = max([self.model.count(text) for text in texts if len(text.encode()) > self._surely_fits], default=0)
        if length > self._room:
            self.too_long.append(length)
            return False
        self.longest = max(self.longest, length)
        return True

    def _unchecked(self) -> int:
        budget = min(self.asked, self.window // 2) if self.window and self.is_default else self.asked
        cause = "this back end has no tokenizer" if self.window else "the model's window is unknown"
        if self.model.lm is None:
            cause += " outside lm_eval.evaluate"
        log.warning(
            f"{self.task}: {cause}, so prompts are not checked for length. The budget is max_gen_toks={budget}."
        )
        return budget

    def budget(self, *, skip: bool) -> int:
        """The budget that suits the admitted prompts. Raises if the others cannot be skipped."""
        task, window = self.task, self.window
        if not self.rooms:
            return self._unchecked()
        if self.too_long:
            facts = (
                f"{task}: {len(self.too_long):,} of {self.seen:,} prompts are too long. The longest has "
                f"{max(self.too_long):,} tokens, and a window of {window:,} "
                f"with max_gen_toks={min(self.rooms)} leaves {self._room:,}."
            )
            remedies = (
                "lower the budget (--gen_kwargs max_gen_toks=N) or --num_fewshot, select shorter GraphWalks prompts "
                f"(max_prompt_chars, graph_chars), or use a larger window.{self.wider}"
            )
            if len(self.too_long) == self.seen:
                raise UsageError(f"{facts} Skipping them would leave nothing to score. You can {remedies}")
            if not skip:
                raise UsageError(f"""{facts} You can skip them (--metadata '{{"too_long": "skip"}}'), {remedies}""")
            log.warning(f"{facts} They are skipped, and the score covers the rest.")
        chosen = max(step for step, room in self.rooms.items() if room >= self.longest)
        if chosen < self.asked:
            log.warning(
                f"{task}: using a token budget of max_gen_toks={chosen}, because the default of {self.asked} "
                f"does not fit in the window of {window:,} tokens.{self.wider}"
            )
        else:
            log.info(f"{task}: using a token budget of max_gen_toks={chosen} in a window of {window:,} tokens.")
        return chosen


def announce(requests: list[Draw]) -> None:
    """Tokens are estimated from a few prompts, because a chat API lends us no tokenizer."""
    sizes: dict[str, list[int]] = defaultdict(list)
    rates: dict[str, list[float]] = defaultdict(list)
    for request in requests:
        text = prompt_text(request.args[0])
        sizes[request.task_name].append(len(text))
        if len(rates[request.task_name]) < 10 and (piece := text[len(text) // 2 :][:5_000]):
            rates[request.task_name].append(len(_TOKEN.findall(piece)) / len(piece))
    tokens = {task: sum(sizes[task]) * sum(rate) / max(1, len(rate)) for task, rate in rates.items()}
    if (total := sum(tokens.values())) > MANY_TOKENS:
        most = max(tokens, key=tokens.__getitem__)
        log.warning(
            f"About to send roughly {total / 1e6:,.1f} million prompt tokens to the API in {len(requests):,} requests, "
            f"{tokens[most] / 1e6:,.1f} million of them for {most}. To send fewer, press Ctrl-C and use --limit, or "
            """select GraphWalks prompts with --metadata '{"max_prompt_chars": 100000}'."""
        )
