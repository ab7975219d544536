"""Say why many responses hold no answer."""

from collections import Counter
from contextlib import suppress

from custom_metrics.harness.model import Model

THRESHOLD = 0.2  # the share of responses without an answer that earns a warning
MAX_EXAMINED = 50


def _cause(response: str, reason: str, model: Model, budget: int, is_chat: bool) -> str:
    budget_cause = f"the token budget of {budget} ran out. Raise max_gen_toks in --gen_kwargs, if the window allows"
    tokens = len(response) / 3
    with suppress(Exception):  # a tokenizer can be remote, or reject the text; the run must not be lost
        tokens = model.count(response[: 16 * budget]) if model.can_count else tokens
    if "still thinking" in reason:
        return budget_cause
    if "refused" in reason:
        return "the model refuses; see the metric `refused`"
    if "no </think>" in reason and tokens < 0.9 * budget:
        return "use_think is true, and the responses have no </think>. Turn it off if the model or server omits it"
    if tokens >= 0.9 * budget:
        return budget_cause + ("" if is_chat else ". A chat model also needs --apply_chat_template")
    if not is_chat:
        return "no chat template was applied. Pass --apply_chat_template, or --num_fewshot for a base model"
    if "empty" in reason:
        return "the responses are empty, as when a server filters them or reasoning uses up the token budget"
    return "the model ignores the answer format, or the token budget cuts it off. Read a few with --log_samples"


def diagnose(unanswered: list[tuple[str, str]], total: int, model: Model, budget: int, *, is_chat: bool) -> str | None:
    """`unanswered` holds each response with the reason of its reading."""
    if len(unanswered) < THRESHOLD * total:
        return None
    examined = unanswered[:: 1 + len(unanswered) // MAX_EXAMINED]
    causes = Counter(_cause(response, reason, model, budget, is_chat) for response, reason in examined)
    [(cause, _)] = causes.most_common(1)
    return f"{len(unanswered):,} of {total:,} responses hold no answer. The likely cause: {cause}."
