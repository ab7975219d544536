"""Warn before millions of tokens go to an API."""

import re

from custom_metrics.harness.requests import Request, prompt_text
from custom_metrics.messages import log

MANY_TOKENS = 2_000_000  # of prompts

_TOKEN = re.compile(r"[A-Za-z]{1,7}|\d{1,3}|[^\sA-Za-z\d]{1,2}|\n")


def warn_of_cost(requests: list[Request]) -> None:
    """Tokens are estimated from a few prompts, because a chat API lends us no tokenizer."""
    texts = [prompt_text(request.prompt) for request in requests]
    sample = "".join(text[len(text) // 2 :][:5_000] for text in texts[:: len(texts) // 50 + 1])
    total = sum(map(len, texts)) * len(_TOKEN.findall(sample)) / max(1, len(sample))
    if total > MANY_TOKENS:
        log.warning(
            f"About to send roughly {total / 1e6:,.1f} million prompt tokens to the API in {len(requests):,} requests. "
            "To send fewer, press Ctrl-C and use --limit, or "
            """select GraphWalks prompts with --metadata '{"max_prompt_chars": 100000}'."""
        )
