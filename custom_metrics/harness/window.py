"""Fit prompts and the token budget into the model's window, before anything is generated."""

from collections.abc import Iterable
from typing import NamedTuple

from custom_metrics.harness.model import Model
from custom_metrics.messages import UsageError, log

SPECIAL_TOKENS = 16  # at most this many are added to a text's own


class Fit(NamedTuple):
    budget: int
    skipped: frozenset[int] = frozenset()


def _unchecked(task: str, model: Model, budget: int, *, is_default: bool) -> Fit:
    window = model.window
    if window and is_default:
        budget = min(budget, window // 2)
    cause = "this back end has no tokenizer" if window else "the model's window is unknown"
    log.warning(f"{task}: {cause}, so prompts are not checked for length. The budget is max_gen_toks={budget}.")
    return Fit(budget)


def fit(
    task: str, model: Model, prompts: Iterable[tuple[int, str]], budget: int, *, is_default: bool, skip: bool
) -> Fit:
    """A default budget steps down to ¾, ½ or ¼ of the window if it must. The user's own stays."""
    window = model.window
    wider = " Give the server's real window as max_length in --model_args." if model.is_api else ""
    if window and model.shares_window and budget >= window and not is_default:
        raise UsageError(
            f"{task}: max_gen_toks={budget} leaves no room for a prompt in the window of {window:,} tokens. "
            f"Lower it with --gen_kwargs max_gen_toks={window // 2}.{wider}"
        )
    if not window or not model.can_count:
        return _unchecked(task, model, budget, is_default=is_default)
    steps = [min(budget, max(1, window * quarters // 4)) for quarters in (3, 2, 1)] if is_default else []
    rooms = {step: window - step * model.shares_window for step in [budget, *steps] if step < window or not is_default}

    # A token is at least a byte, which spares most prompts the tokenizer.
    surely_fits, lengths = min(rooms.values()) - SPECIAL_TOKENS, {}
    for doc_id, prompt in prompts:
        lengths[doc_id] = 0 if len(prompt.encode()) <= surely_fits else model.count(prompt)
    room = max(rooms.values())
    too_long = {doc_id: length for doc_id, length in lengths.items() if length > room}
    if too_long:
        facts = (
            f"{task}: {len(too_long):,} of {len(lengths):,} prompts are too long. The longest has "
            f"{max(too_long.values()):,} tokens, and a window of {window:,} "
            f"with max_gen_toks={min(rooms)} leaves {room:,}."
        )
        remedies = (
            "lower the budget (--gen_kwargs max_gen_toks=N) or --num_fewshot, select shorter GraphWalks prompts "
            f"(max_prompt_chars, graph_chars), or use a larger window.{wider}"
        )
        if len(too_long) == len(lengths):
            raise UsageError(f"{facts} Skipping them would leave nothing to score. You can {remedies}")
        if not skip:
            raise UsageError(f"""{facts} You can skip them (--metadata '{{"too_long": "skip"}}'), {remedies}""")
        log.warning(f"{facts} They are skipped, and the score covers the rest.")
    longest = max(length for length in lengths.values() if length <= room)
    chosen = max(step for step, space in rooms.items() if space >= longest)
    if chosen < budget:
        log.warning(
            f"{task}: using a token budget of max_gen_toks={chosen}, because the default of {budget} "
            f"does not fit in the window of {window:,} tokens.{wider}"
        )
    else:
        log.info(f"{task}: using a token budget of max_gen_toks={chosen} in a window of {window:,} tokens.")
    return Fit(chosen, frozenset(too_long))
