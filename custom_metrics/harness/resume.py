"""A response in a cache: its key, what is kept beside its text, and what earlier releases wrote."""

import hashlib
import json
import zlib
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from custom_metrics.harness.requests import Request
from custom_metrics.harness.settings import KEEP_MARKERS, Settings
from custom_metrics.messages import log, some
from custom_metrics.scoring.responses import INTERRUPTED, Response, restored

_DETAILS = " final_answer"  # after a key: what we know beside the text


class Origin(NamedTuple):
    """What wrote a response."""

    model: str | None
    concessions: dict[str, Any]  # what its request had to do without


class Recalled(NamedTuple):
    response: Response
    origin: Origin


def _hash(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(["generate_until", *parts]).encode()).hexdigest()


def _settings_in_key(request: Request) -> Settings:
    """The fields that we add stay out, and so does the user's wish to go without one."""
    return {name: value for name, value in request.settings.items() if (name, value) != (KEEP_MARKERS, None)}


def _key(request: Request) -> str:
    """lm-eval's key, which for a sampled request must also tell one draw from another."""
    if request.seed is None:
        return _hash(request.prompt, _settings_in_key(request))
    return _hash(request.prompt, _settings_in_key(request), request.seed)


def _key_of_release_0_2(request: Request) -> str:
    """For a sampled request. That release gave one seed to all problems of a draw."""
    settings = _settings_in_key(request)
    seeding = request.seeding
    seed = seeding.base(settings)
    run = "" if "seed" in settings else seeding.run
    if seed is not None and (request.options.rollouts > 1 or run):
        seed = zlib.crc32(f"{seed} {request.draw}{run}".encode()) >> 1
    if seed is not None:
        settings = settings | {"seed": seed}
    return _hash(request.prompt, settings, request.draw, seeding.run)


def entries_for(finished: Iterable[tuple[Request, Response]], origin: Origin) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    written_by = origin._asdict()
    for request, response in finished:
        key = _key(request)
        entries[key + _DETAILS] = response.details() | written_by
        entries[key] = response.text
    return entries


def _entry(cache: Any, key: str, needs_details: bool) -> Recalled | None:
    text, details = cache.get(key), cache.get(key + _DETAILS, {})
    if text is None:
        return None
    # Without our details, an empty text may be a failed request, and any may have lost its reasoning.
    if not details and (needs_details or not text):
        return None
    response = restored(text, details)
    if response.finish_reason == INTERRUPTED:  # release 0.2.0 kept some of these
        return None
    return Recalled(response, Origin(details.get("model"), details.get("concessions", {})))


def _warn_of_other_models(found: Iterable[Recalled], model: str | None) -> None:
    others = Counter(each.origin.model for each in found if each.origin.model not in (None, model))
    if others and model:
        log.warning(
            f"{others.total():,} responses come from a cache that another model wrote: "
            f"{some(list(map(repr, others)))}, not {model!r}. They are scored as this model's. "
            "Unless these are names of one model, use a new cache."
        )


def recall(cache: Any, requests: list[Request], model: str | None, *, needs_details: bool) -> dict[Request, Recalled]:
    found, outdated = {}, 0
    for request in requests:
        entry = _entry(cache, _key(request), needs_details)
        if not entry and request.seed is not None:
            entry = _entry(cache, _key_of_release_0_2(request), needs_details)
            if entry:
                outdated += 1
        if entry:
            found[request] = entry
    log.info(f"{len(found):,} of {len(requests):,} responses come from the cache.")
    _warn_of_other_models(found.values(), model)
    if outdated:
        log.warning(
            f"{outdated:,} sampled responses come from a cache of final-answer 0.2.0, which sent one seed for all "
            "problems. They may not be independent, and intervals then come out too narrow. "
            "To sample them again, use a new cache."
        )
    return found
