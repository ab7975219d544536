"""How the pack speaks to its user."""

import logging

# Under lm-eval's logger, so that its verbosity and format apply.
log = logging.getLogger("lm_eval.final_answer")


class UsageError(ValueError):
    """A problem that the user can fix. The message names the cause and the remedy."""


def some(names: list[str], most: int = 10) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
