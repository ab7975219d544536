"""Warn before millions of tokens go to an API."""

import re
from collections import defaultdict

from custom_metrics.harness.requests import Request, prompt_text
from custom_metrics.messages import log

MANY_TOKENS = 2_000_000  # of prompts

_TOKEN = re.compile(r"[A-Za-z]{1,7}|\d{1,3}|[^\sA-Za-z\d]{1,2}|\n")


def warn_of_cost(requests: list[Request]) -> None:
    """Tokens are estimated from a few prompts, because a chat API lends us no tokenizer."""
    sizes: dict[str, list[int]] = defaultdict(list)
    rates: dict[str, list[float]] = defaultdict(list)
    for request in requests:
        text = prompt_text(request.prompt)
        sizes[request.task].append(len(text))
        if len(rates[request.task]) < 10 and (piece := text[len(text) // 2 :][:5_000]):
            rates[request.task].append(len(_TOKEN.findall(piece)) / len(piece))
    tokens = {task: sum(sizes[task]) * sum(rate) / max(1, len(rate)) for task, rate in rates.items()}
    if (total := sum(tokens.values())) > MANY_TOKENS:
        most = max(tokens, key=tokens.__getitem__)
        log.warning(
            f"About to send roughly {total / 1e6:,.1f} million prompt tokens to the API in {len(requests):,} requests, "
            f"{tokens[most] / 1e6:,.1f} million of them for {most}. To send fewer, press Ctrl-C and use --limit, or "
            """select GraphWalks prompts with --metadata '{"max_prompt_chars": 100000}'."""
        )
