"""Responses in a cache file, each under its model, prompt, sampling and seed, and then its token limit."""

import hashlib
import json
import pickle
import shlex
import sqlite3
import zlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from custom_metrics.harness.identity import Identity
from custom_metrics.harness.requests import KEEP_MARKERS, Request, Settings
from custom_metrics.harness.window import lower_limits
from custom_metrics.messages import UsageError, log
from custom_metrics.scoring.responses import INTERRUPTED, REFUSAL, Response, restored

_OWNER = "final_answer: the model of other packs' responses"  # a key


class Cached(NamedTuple):
    response: Response
    notes: dict[str, Any]  # for the results file: the model that a server named, and what the request went without
    token_limit: int  # under which it was generated
    is_old: bool = False  # from a release whose keys left out the model and what it added to the settings


def _hash(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _settings_in_key(request: Request) -> Settings:
    """The fields that we add stay out, and so does the user's wish to go without one."""
    return {name: value for name, value in request.settings.items() if (name, value) != (KEEP_MARKERS, None)}


def _key(model: str, request: Request, token_limit: int | None) -> str:
    settings = sorted((_settings_in_key(request) | {"max_gen_toks": token_limit}).items())
    return _hash(model, request.prompt, settings, request.seed)


def _key_start(identity: Identity, request: Request) -> str:
    """What the keys of a request's responses share. They end on their token limit."""
    return _key(identity.current, request, None) + " limit "


def _entry(saved: dict[str, Any], token_limit: int) -> Cached:
    response = restored(saved["text"], saved)._replace(token_ids=saved.get("token_ids"))
    return Cached(response, saved["notes"], token_limit)


class Cache:
    """The file is lm-eval's, in the format of sqlitedict. That library would hang when the disk is full."""

    def __init__(self, file: Path, identity: Identity | None, name: str | None) -> None:
        """Nothing is saved for a model without an identity."""
        self.file, self._identity, self._name = file, identity, name
        self._unsaved: dict[str, Any] = {}
        self._has_warned = False  # of the seeds of release 0.2.0
        self.flag = f"--use_cache {shlex.quote(str(file).rpartition('_rank')[0])}"
        self._database = sqlite3.connect(file, timeout=60, check_same_thread=False)

    def close(self) -> None:
        self._database.close()

    @property
    def unsaved(self) -> int:
        return len(self._unsaved)

    def save(self, entries: dict[Request, Cached]) -> None:
        """What cannot be written now, as on a full disk, is tried again with the next."""
        if not self._identity:
            return
        has_failed_before = bool(self._unsaved)
        for request, entry in entries.items():
            key = f"{_key_start(self._identity, request)}{entry.token_limit}"
            self._unsaved[key] = entry.response._asdict() | {"notes": entry.notes}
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
        if not self._identity:
            return
        if self._get(_OWNER) not in (None, *self._identity):
            raise UsageError(
                f"{self.flag} holds another model's responses to other packs' tasks, and lm-eval would score them "
                "as this model's. Give each model its own cache."
            )
        self._unsaved[_OWNER] = self._identity.current
        self.save({})

    @property
    def is_empty(self) -> bool:
        return not self._database.execute("SELECT 1 FROM unnamed WHERE key != ? LIMIT 1", [_OWNER]).fetchone()

    def entries(self, request: Request, *, window: int | None, needs_reasoning: bool) -> Iterator[Cached]:
        """What is saved for this request under any token limit. `window` is the size of the model's context window."""
        if self._identity:
            start = _key_start(self._identity, request)
            rows = self._database.execute(
                "SELECT key, value FROM unnamed WHERE key BETWEEN ? AND ?", [start, start + "~"]
            )
            for key, value in rows.fetchall():
                yield _entry(pickle.loads(value), int(key.removeprefix(start)))
        if not self._has_old_keys:
            return
        yield from self._of_release_0_4(request, window)
        if entry := self._of_earlier_release(request, needs_reasoning):
            yield entry

    # Release 0.4.0 had the token limit inside the hash, so we can only try the likely ones.

    @cached_property
    def _has_old_keys(self) -> bool:
        return bool(self._database.execute("SELECT 1 FROM unnamed WHERE length(key) = 64 LIMIT 1").fetchone())

    def _of_release_0_4(self, request: Request, window: int | None) -> Iterator[Cached]:
        if not self._identity:
            return
        defaults = lower_limits(window) if window else []
        limits = [request.settings["max_gen_toks"], *defaults, *(2**power for power in range(8, 16))]
        for limit in dict.fromkeys(limits):
            if saved := self._get(_key(self._identity.in_release_0_4, request, limit)):
                yield _entry(saved, limit)

    # Releases 0.1.0 to 0.3.0 kept the text under a key without the model, and from 0.2.0 on its details beside it.

    def _of_earlier_release(self, request: Request, needs_reasoning: bool) -> Cached | None:
        arguments = "generate_until", request.prompt, _settings_in_key(request)
        if request.seed is None:
            return self._old_entry(_hash(*arguments), request, needs_reasoning)
        if entry := self._old_entry(_hash(*arguments, request.seed), request, needs_reasoning):
            return entry
        entry = self._old_entry(_sampled_key_of_release_0_2(request), request, needs_reasoning)
        if entry and not self._has_warned:
            self._has_warned = True
            log.warning(
                "Sampled responses come from a cache of final-answer 0.2.0, which sent one seed for all problems. They "
                "may not be independent, and intervals then come out too narrow. To sample them again, use a new cache."
            )
        return entry

    def _old_entry(self, key: str, request: Request, needs_reasoning: bool) -> Cached | None:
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
        return Cached(response, details.get("concessions", {}), request.settings["max_gen_toks"], is_old=True)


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
