"""Our responses in lm-eval's response cache, with what it would not keep of them."""

import os
import shlex
import sys
import time
import uuid
import zlib
from typing import Any

from custom_metrics.harness import internals
from custom_metrics.harness.draws import Draw, is_sampled
from custom_metrics.messages import log
from custom_metrics.scoring.responses import TOO_LONG, plain
from custom_metrics.storage import cache_folder

_DETAILS = " final_answer"  # after a key: what we know beside the text


def _key(model: internals.Model, draw: Draw) -> str:
    """lm-eval's key knows neither the draw nor --seed, and would bring one sample back for all."""
    salt = (draw.idx, model.run_seed) if is_sampled(draw.args[1]) else ()
    return internals.cache_key(*draw.args, *salt)


def store(model: internals.Model, cache: Any, draw: Draw) -> None:
    if draw.response and draw.response.finish_reason != TOO_LONG:
        key = _key(model, draw)
        cache.update({key + _DETAILS: draw.response.details(), key: draw.response.text})


def recall(model: internals.Model, draws: list[Draw]) -> None:
    found = 0
    for draw in draws:
        text, details = model.cache.get(key := _key(model, draw)), model.cache.get(key + _DETAILS)
        # Without our details, an empty text may be a failed request, and any may have lost its reasoning.
        if text is not None and (details or (text and not model.think_end)):
            draw.response, found = plain(text)._replace(**details or {}), found + 1
    if found and model.is_hf:  # a resumed run would replay the random numbers that made the cached draws
        torch = sys.modules["torch"]
        torch.manual_seed(zlib.crc32(f"{torch.initial_seed()} {found}".encode()))
    log.info(f"{found:,} of {len(draws):,} responses come from the cache.")


def keep(model: internals.Model, draws: list[Draw], others: dict[str, Any]) -> str:
    """Save what is finished, ours and other tasks', and say how to go on."""
    done = sum(bool(draw.response and draw.response.finish_reason != TOO_LONG) for draw in draws)
    if path := model.cache_path:
        model.cache.commit()
    else:
        # The processes of one launcher must agree on the name.
        name = f"{time.strftime('%Y-%m-%d')}-{os.getppid() if model.lm.world_size > 1 else uuid.uuid4().hex[:8]}"
        path = str(cache_folder().absolute() / "runs" / name)
        if done or others:
            with internals.open_cache(path, model.lm.rank) as cache:
                cache.update(others)
                for draw in draws:
                    store(model, cache, draw)
    return (
        f"{done:,} of {len(draws):,} responses are finished and kept. "
        f"To ask only for the rest, run the same command with --use_cache {shlex.quote(path)}"
    )
