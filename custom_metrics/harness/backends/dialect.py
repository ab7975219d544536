"""Fit requests to one server, which shows by its errors what it does not take."""

import threading
from collections.abc import Sequence
from typing import Any

from custom_metrics.harness.backends.failures import ServerError
from custom_metrics.harness.requests import KEEP_MARKERS, Request, Settings, without_system_role
from custom_metrics.messages import log

_NEWER_LIMIT = "max_completion_tokens"  # which OpenAI's reasoning models ask for

# Sent although the user has not asked for them, each with what is lost without it. An error that names several
# costs only the first: some models take either top_p or the temperature.
_DROPPABLE = {
    KEEP_MARKERS: "If it drops reasoning markers that are special tokens, unfinished reasoning can earn credit.",
    "seed": "Sampled responses cannot be reproduced.",
    "top_p": "The server's own value applies.",
    "temperature": "The server's own value applies, so responses may be sampled.",
    "stop": "We cut the text at the stop strings instead.",
    "max_tokens": f"The limit is sent as `{_NEWER_LIMIT}`.",
}
_NO_STOPS: tuple[Any, ...] = ([], [None])


class Dialect:
    """What we have learnt of a server, for the requests that share these settings."""

    def __init__(self, request: Request, *, asks_for_markers: bool, dropped: Sequence[str] = ()) -> None:
        settings = request.settings
        self._asks_for_markers = asks_for_markers
        self._left_out = [name for name, value in settings.items() if value is None]
        ours = {KEEP_MARKERS, "seed", "stop", "max_tokens"} - settings.keys()
        self._token_limit = settings["max_gen_toks"]
        self._sent: set[str] = set()
        of_yaml = {"top_p", "temperature"} & request.defaults
        self._droppable = [name for name in _DROPPABLE if name in ours | of_yaml]
        self._dropped = list(dropped)
        self._has_system_role = True
        self._lock = threading.Lock()

    def adapted(self, payload: Settings) -> Settings:
        fields = payload.get("sampling_params", payload)  # where SGLang's own endpoint has them
        if self._asks_for_markers:
            fields.setdefault(KEEP_MARKERS, False)
        if "max_tokens" in self._dropped:
            fields[_NEWER_LIMIT] = self._token_limit
        for name in self._left_out + self._dropped:
            fields.pop(name, None)
        if not self._has_system_role and "messages" in payload:
            payload["messages"] = without_system_role(payload["messages"])
        # `transformers serve` refuses `"stop": []`, and Anthropic `"stop_sequences": [null]`.
        for name in ("stop", "stop_sequences"):
            if payload.get(name) in _NO_STOPS:
                payload.pop(name, None)
        self._sent.update(fields)
        return payload

    def adapts_to(self, error: ServerError, sent_with: dict[str, Any]) -> bool:
        """Whether a request that was sent with these `notes` would now be another."""
        with self._lock:
            return self._adapts_to(error, sent_with)

    def _adapts_to(self, error: ServerError, sent_with: dict[str, Any]) -> bool:
        if self.notes() != sent_with:  # another request has met this error first
            return True
        if self._has_system_role and error.rejects_system_role():
            log.warning("The server's chat template has no system role, so the instruction goes into the user's turn.")
            self._has_system_role = False
            return True
        for name in self._droppable:
            if name in self._sent and name not in self._dropped and self._is_rejected(name, error):
                log.warning(f"The server rejects the field `{name}`, so requests go without it. {_DROPPABLE[name]}")
                self._dropped.append(name)
                return True
        return False

    def _is_rejected(self, name: str, error: ServerError) -> bool:
        if name == "max_tokens" and (_NEWER_LIMIT not in error.body or error.blames_the_token_limit(self._token_limit)):
            return False
        return error.rejects_field(name)

    def notes(self) -> dict[str, Any]:
        """What requests go without."""
        made: dict[str, Any] = {}
        if self._dropped:
            made["dropped_fields"] = sorted(self._dropped)
        if not self._has_system_role:
            made["system_role"] = False
        return made
