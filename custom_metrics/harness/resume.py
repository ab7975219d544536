"""What a stopped run keeps: its responses, in the format of lm-eval's response cache."""

import hashlib
import json
import os
import shlex
import time
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from sqlitedict import SqliteDict

from custom_metrics.harness.requests import Request
from custom_metrics.harness.settings import is_sampled
from custom_metrics.scoring.responses import Response, plain
from custom_metrics.storage import cache_folder

_DETAILS = " final_answer"  # after a key: what we know beside the text


def _key(request: Request) -> str:
    """lm-eval's key knows neither the draw nor --seed, and would bring one sample back for all."""
    salt = (request.draw, request.seeding.run) if is_sampled(request.settings) else ()
    return hashlib.sha256(json.dumps(["generate_until", *request.arguments(), *salt]).encode()).hexdigest()


def save(cache: Any, finished: Iterable[tuple[Request, Response]]) -> None:
    entries: dict[str, Any] = {}
    for request, response in finished:
        key = _key(request)
        entries |= {key + _DETAILS: response.details(), key: response.text}
    cache.update(entries)


def recall(cache: Any, requests: list[Request], *, needs_details: bool) -> dict[Request, Response]:
    found = {}
    for request in requests:
        key = _key(request)
        text, details = cache.get(key), cache.get(key + _DETAILS)
        # Without our details, an empty text may be a failed request, and any may have lost its reasoning.
        if text is not None and (details or (text and not needs_details)):
            found[request] = plain(text)._replace(**details or {})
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
