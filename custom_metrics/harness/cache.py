"""Responses in a cache file, each under its model, prompt, settings and seed."""

import hashlib
import json
import pickle
import shlex
import sqlite3
import zlib
from pathlib import Path
from typing import Any, NamedTuple

from custom_metrics.harness.requests import KEEP_MARKERS, Request, Settings
from custom_metrics.messages import UsageError, log
from custom_metrics.scoring.responses import INTERRUPTED, REFUSAL, Response, restored

_OWNER = "final_answer: the model of other packs' responses"  # a key


class Cached(NamedTuple):
    response: Response
    notes: dict[str, Any]  # for the results file: the model that a server named, and what the request went without
    is_old: bool = False  # from a release whose keys left out the model and what it added to the settings


def _hash(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _settings_in_key(request: Request) -> Settings:
    """The fields that we add stay out, and so does the user's wish to go without one."""
    return {name: value for name, value in request.settings.items() if (name, value) != (KEEP_MARKERS, None)}


class Cache:
    """The file is lm-eval's, in the format of sqlitedict. That library would hang when the disk is full."""

    def __init__(self, file: Path, identity: str | None, name: str | None) -> None:
        """`identity` and `name` are the back end's. Nothing is saved for a model without an identity."""
        self._identity, self._name = identity, name
        self._unsaved: dict[str, Any] = {}
        self._shared_seeds = 0  # responses of release 0.2.0
        self.flag = f"--use_cache {shlex.quote(str(file).rpartition('_rank')[0])}"
        self._database = sqlite3.connect(file, timeout=60, check_same_thread=False)

    def close(self) -> None:
        self._database.close()

    def _key(self, request: Request) -> str:
        return _hash(self._identity, request.prompt, sorted(_settings_in_key(request).items()), request.seed)

    @property
    def unsaved(self) -> int:
        return len(self._unsaved)

    def save(self, entries: dict[Request, Cached]) -> None:
        """What cannot be written now, as on a full disk, is tried again with the next."""
        if not self._identity:
            return
        has_failed_before = bool(self._unsaved)
        for request, entry in entries.items():
            self._unsaved[self._key(request)] = entry.response._asdict() | {"notes": entry.notes}
        rows = ((key, pickle.dumps(value)) for key, value in self._unsaved.items())
        try:
            self._database.execute("PRAGMA synchronous = OFF")  # this survives the end of a process, which is enough
            with self._database:
                self._database.execute("CREATE TABLE IF NOT EXISTS unnamed (key TEXT PRIMARY KEY, value BLOB)")
                self._database.executemany("REPLACE INTO unnamed (key, value) VALUES (?, ?)", rows)
            self._unsaved.clear()
        except sqlite3.Error as error:
            if not has_failed_before:
                log.warning(
                    f"Cannot save responses for {self.flag} ({error}). They wait in memory until there is room."
                )

    def _get(self, key: str) -> Any:
        row = self._database.execute("SELECT value FROM unnamed WHERE key = ?", [key]).fetchone()
        return pickle.loads(row[0]) if row else None

    def claim_for_other_packs(self) -> None:
        """Refuse a cache that another model has filled for other packs, whose keys name no model."""
        if self._get(_OWNER) not in (None, self._identity):
            raise UsageError(
                f"{self.flag} holds another model's responses to other packs' tasks, and lm-eval would score them "
                "as this model's. Give each model its own cache."
            )
        self._unsaved[_OWNER] = self._identity
        self.save({})

    def recall(self, requests: list[Request], *, needs_reasoning: bool) -> dict[Request, Cached]:
        found = {}
        for request in requests:
            if saved := self._get(self._key(request)):
                found[request] = Cached(restored(saved["text"], saved), saved["notes"])
            elif entry := self._of_earlier_release(request, needs_reasoning):
                found[request] = entry
        if self._shared_seeds:
            log.warning(
                f"{self._shared_seeds:,} sampled responses come from a cache of final-answer 0.2.0, which sent one "
                "seed for all problems. They may not be independent, and intervals then come out too narrow. "
                "To sample them again, use a new cache."
            )
        return found

    # Releases 0.1.0 to 0.3.0 kept the text under a key without the model, and from 0.2.0 on its details beside it.

    def _of_earlier_release(self, request: Request, needs_reasoning: bool) -> Cached | None:
        arguments = "generate_until", request.prompt, _settings_in_key(request)
        if request.seed is None:
            return self._old_entry(_hash(*arguments), needs_reasoning)
        if entry := self._old_entry(_hash(*arguments, request.seed), needs_reasoning):
            return entry
        if entry := self._old_entry(_sampled_key_of_release_0_2(request), needs_reasoning):
            self._shared_seeds += 1
        return entry

    def _old_entry(self, key: str, needs_reasoning: bool) -> Cached | None:
        text = self._get(key)
        if text is None:
            return None
        details = self._get(f"{key} final_answer") or {}
        if details.get("model") not in (None, self._name):
            return None
        if needs_reasoning and not details:
            return None
        response = restored(text, details)
        may_have_failed = not (response.chars or response.tokens or response.finish_reason == REFUSAL)
        if may_have_failed or response.finish_reason == INTERRUPTED:
            return None
        return Cached(response, details.get("concessions", {}), is_old=True)


def _sampled_key_of_release_0_2(request: Request) -> str:
    settings = _settings_in_key(request)
    seeding = request.seeding
    seed = seeding.base(settings)
    run = "" if "seed" in settings else seeding.run
    if seed is not None and (request.options.rollouts > 1 or run):
        seed = zlib.crc32(f"{seed} {request.rollout}{run}".encode()) >> 1
    if seed is not None:
        settings = settings | {"seed": seed}
    return _hash("generate_until", request.prompt, settings, request.rollout, seeding.run)
