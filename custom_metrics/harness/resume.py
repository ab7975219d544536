"""What a stopped run keeps: its responses, in the format of lm-eval's response cache."""

import hashlib
import json
import os
import shlex
import time
import uuid
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from sqlitedict import SqliteDict

from custom_metrics.harness.requests import Request
from custom_metrics.messages import log
from custom_metrics.scoring.responses import INTERRUPTED, Response, restored
from custom_metrics.storage import cache_folder

_DETAILS = " final_answer"  # after a key: what we know beside the text


def _hash(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(["generate_until", *parts]).encode()).hexdigest()


def _key(request: Request) -> str:
    """lm-eval's key, which for a sampled request must also tell one draw from another."""
    if request.seed is None:
        return _hash(request.prompt, request.settings)
    return _hash(request.prompt, request.settings, request.seed)


def _key_of_release_0_2(request: Request) -> str:
    """For a sampled request. That release gave one seed to all problems of a draw."""
    settings, seeding = request.settings, request.seeding
    seed = seeding.base(settings)
    run = "" if "seed" in settings else seeding.run
    if seed is not None and (request.options.rollouts > 1 or run):
        seed = zlib.crc32(f"{seed} {request.draw}{run}".encode()) >> 1
    if seed is not None:
        settings = settings | {"seed": seed}
    return _hash(request.prompt, settings, request.draw, seeding.run)


def save(cache: Any, finished: Iterable[tuple[Request, Response]]) -> None:
    entries: dict[str, Any] = {}
    for request, response in finished:
        key = _key(request)
        entries |= {key + _DETAILS: response.details(), key: response.text}
    cache.update(entries)


def _entry(cache: Any, key: str, needs_details: bool) -> Response | None:
    text, details = cache.get(key), cache.get(key + _DETAILS)
    # Without our details, an empty text may be a failed request, and any may have lost its reasoning.
    if text is None or (not details and (needs_details or not text)):
        return None
    response = restored(text, details or {})
    return None if response.finish_reason == INTERRUPTED else response  # release 0.2.0 kept some of these


def recall(cache: Any, requests: list[Request], *, needs_details: bool) -> dict[Request, Response]:
    found, outdated = {}, 0
    for request in requests:
        response = _entry(cache, _key(request), needs_details)
        if not response and request.seed is not None:
            response = _entry(cache, _key_of_release_0_2(request), needs_details)
            outdated += bool(response)
        if response:
            found[request] = response
    if outdated:
        log.warning(
            f"{outdated:,} sampled responses come from a cache of final-answer 0.2.0, which sent one seed for all "
            "problems. They may not be independent, and intervals then come out too narrow. "
            "To draw them again, use a new cache."
        )
    return found


def keep(finished: Mapping[Request, Response], others: Mapping[str, Any], rank: int, world_size: int) -> str:
    """Save what is finished, ours and other tasks', in a new cache, and return its path."""
    # The processes of one launcher must agree on the name.
    name = f"{time.strftime('%Y-%m-%d')}-{os.getppid() if world_size > 1 else uuid.uuid4().hex[:8]}"
    path = str(cache_folder().absolute() / "runs" / name)
    if finished or others:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with SqliteDict(f"{path}_rank{rank}.db", autocommit=True) as cache:
            cache.update(others)
            save(cache, finished.items())
    return path


def advice(done: int, total: int, path: str) -> str:
    return (
        f"{done:,} of {total:,} responses are finished and kept. "
        f"To ask only for the rest, run the same command with --use_cache {shlex.quote(path)}"
    )
