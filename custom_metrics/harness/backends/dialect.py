"""Fit requests to one server, which shows by its errors what it does not take."""

from typing import Any

from custom_metrics.harness.backends.errors import ServerError
from custom_metrics.harness.requests import without_system_role
from custom_metrics.harness.settings import KEEP_MARKERS, Settings
from custom_metrics.messages import log

# Sent although the user has not asked for them, each with what is lost without it.
_OUR_FIELDS = {
    KEEP_MARKERS: "If it drops reasoning markers that are special tokens, unfinished reasoning can earn credit.",
    "seed": "Sampled responses cannot be reproduced.",
}
_SYSTEM_ROLE = "system role"
_NO_STOPS: tuple[Any, ...] = (None, [], [None])


class Dialect:
    def __init__(self, *, asks_for_markers: bool, takes_seed: bool) -> None:
        self._asks_for_markers, self._takes_seed = asks_for_markers, takes_seed
        self.rejected: frozenset[str] = frozenset()

    def adapted(self, payload: Settings) -> Settings:
        if self._asks_for_markers:
            payload.setdefault(KEEP_MARKERS, False)
        if not self._takes_seed:
            payload.pop("seed", None)
        for name in _OUR_FIELDS:
            if name in self.rejected or payload.get(name) is None:  # None is how a user leaves one out
                payload.pop(name, None)
        if _SYSTEM_ROLE in self.rejected and "messages" in payload:
            payload["messages"] = without_system_role(payload["messages"])
        # `transformers serve` refuses `"stop": []`, and Anthropic `"stop_sequences": [null]`.
        for name in ("stop", "stop_sequences"):
            if payload.get(name) in _NO_STOPS:
                payload.pop(name, None)
        return payload

    def learn_from(self, error: ServerError, settings: Settings) -> None:
        """A field among the user's `settings` is never dropped."""
        if _SYSTEM_ROLE not in self.rejected and error.rejects_system_role():
            log.warning("The server's chat template has no system role, so the instruction goes into the user's turn.")
            self.rejected |= {_SYSTEM_ROLE}
        for name in _OUR_FIELDS:
            if name not in self.rejected and name not in settings and error.rejects_field(name):
                log.warning(
                    f"The server does not take the field `{name}`, so requests go without it. {_OUR_FIELDS[name]}"
                )
                self.rejected |= {name}

    def concessions(self) -> dict[str, Any]:
        """For the results file."""
        made: dict[str, Any] = {}
        if dropped := sorted(self.rejected - {_SYSTEM_ROLE}):
            made["dropped_fields"] = dropped
        if _SYSTEM_ROLE in self.rejected:
            made["system_role"] = False
        return made
