"""Keep a transformers model busy with useful tokens: a finished response leaves the batch at once.

When most have left, the few long ones go back to wait with what they have written, and a full batch starts.
They go on later among others of their length. Rows for which there is no memory wait in the same way.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import torch
from accelerate.utils.memory import clear_device_cache, should_reduce_batch_size
from tqdm import tqdm

from custom_metrics.harness.backends.decoding import Batch, Row, Sampler
from custom_metrics.messages import UsageError, log

MOST_ROWS = {"cpu": 64, "cuda": 512}  # beyond which a step takes longer in proportion
REFILL_AT = 0.25  # of the rows with which a batch started
MEMORY_SHARE = 0.7  # of the free memory, for keys and values
HEADROOM = 512  # tokens that a new batch leaves each row room for
MOST_TOKENS_AT_ONCE, FEWEST_TOKENS_AT_ONCE = 2048, 64  # of prompts, in one forward pass
BYTES_A_LOGIT = 48  # with the copies that top-p and sampling make

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def free_bytes(device: Any) -> int:
    if device.type == "cuda":
        torch.cuda.empty_cache()
        return int(torch.cuda.mem_get_info(device)[0])
    free = psutil.virtual_memory().available
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # there is none
            free = min(free, int(Path(file).read_text()) - psutil.Process().memory_info().rss)
    return int(free)


class Unsupported(Exception):
    """Says why a model must run on lm-eval's own path."""


def _trial(model: Any, device: Any, row: Row) -> Batch:
    """A short row must get the same scores in a batch, padded and read in pieces, as it gets alone."""
    tokens = row.prompt.repeat(8)[:8]
    long, short = Row(row.request, tokens), Row(row.request, tokens[5:7])
    try:
        batch = Batch(model, device, [long, short], tokens_at_once=6)
        batch.drop({long})
        short.written.append(int(tokens[7]))
        batch.advance()
        alone = model(input_ids=tokens[None, 5:].to(device)).logits[0, -1].to(device, torch.float32)
    except Exception as error:  # models differ in what they take
        raise Unsupported(f"the model fails in a trial batch ({type(error).__name__})") from error
    is_precise = model.dtype == torch.float32 and not torch.is_autocast_enabled(device.type)
    if not (batch.logits[0] - alone).std() <= alone.std() * (0.01 if is_precise else 0.1):
        raise Unsupported("the model gives other scores in a batch than alone")
    return batch


class Scheduler:
    def __init__(self, model: Any, device: Any, rows: list[Row], most_rows: int | None) -> None:
        """Raises Unsupported."""
        self._model, self._device, self._waiting = model, device, list(rows)
        self._token_limit = rows[0].request.settings["max_gen_toks"]
        self._most_rows = most_rows or MOST_ROWS[device.type]
        self._tokens_at_once = MOST_TOKENS_AT_ONCE

        trial = _trial(model, device, rows[0])
        tensors = [getattr(layer, name, None) for layer in trial.cache.layers for name in ("keys", "values")]
        self._bytes_a_token = sum(each[:, :, :1].nbytes for each in tensors if each is not None and each.numel())
        self._bytes_a_row = trial.logits.numel() * BYTES_A_LOGIT
        self._free = max(1, free_bytes(device))
        # Rounded, so that a little more or less free memory makes the same batches, and the same rounding errors.
        self._memory = 2.0 ** math.floor(math.log2(self._free * MEMORY_SHARE))

    def _bytes(self, rows: int, width: int) -> int:
        return int(rows * (self._bytes_a_row + width * self._bytes_a_token))

    def _next_rows(self) -> list[Row]:
        """The shortest, as many as fit with room to grow, and none that would need much padding of the others."""
        self._waiting.sort(key=len)
        rows = self._waiting[:1]
        for row in self._waiting[1 : self._most_rows]:
            growth = min(max(len(row.written), HEADROOM), self._token_limit - len(row.written))
            if self._bytes(len(rows) + 1, len(row) + growth) > self._memory or len(row) > 2 * len(rows[0]) + 128:
                break
            rows.append(row)
        del self._waiting[: len(rows)]
        return rows

    def run(self, sampler: Sampler, finish: Callable[[Row], bool], bar: "Bar") -> None:
        """`finish` sees each row after each token, and says whether it has finished."""
        while self._waiting:
            rows = self._next_rows()
            in_flight = dict.fromkeys(rows)
            is_out_of_memory = False
            try:
                self._decode(in_flight, sampler, finish, bar)
            except RuntimeError as error:
                if not isinstance(error, torch.OutOfMemoryError) and not should_reduce_batch_size(error):
                    raise
                is_out_of_memory = True
            if is_out_of_memory:  # only here has the error let go of the batch
                self._shrink(list(in_flight))
            self._waiting += in_flight
        clear_device_cache()

    def _decode(self, in_flight: dict[Row, None], sampler: Sampler, finish: Callable[[Row], bool], bar: "Bar") -> None:
        """Takes rows out of `in_flight` as they finish. The rest are to wait."""
        rows = list(in_flight)
        first_width = len(rows[-1])
        if self._bytes(1, first_width) > self._free:  # on the CPU the system would kill us without a word
            raise self._too_large(rows[-1])
        batch = Batch(self._model, self._device, rows, self._tokens_at_once)
        full = len(rows)
        while True:
            for row, token in zip(batch.rows, sampler.next_tokens(batch), strict=True):
                row.written.append(token)
            leaving = {row for row in batch.rows if finish(row)}
            for row in leaving:
                del in_flight[row]
            bar.add(tokens=len(batch.rows), responses=len(leaving))

            width = batch.tokens.shape[1]
            if len(in_flight) > 1 and self._bytes(len(in_flight), width) > self._memory:
                row, _ = in_flight.popitem()
                self._waiting.append(row)
                leaving.add(row)
                full = len(in_flight)
            # A row that waits is read again, which must not take longer than it has spent writing.
            is_worth_a_refill = self._waiting and width >= 1.25 * first_width
            if not in_flight or (len(in_flight) <= REFILL_AT * full and is_worth_a_refill):
                return
            if leaving:
                batch.drop(leaving)
            batch.advance()

    def _shrink(self, rows: list[Row]) -> None:
        if len(rows) == 1 and self._tokens_at_once == FEWEST_TOKENS_AT_ONCE:
            raise self._too_large(rows[0])
        clear_device_cache(garbage_collection=True)
        self._tokens_at_once = max(self._tokens_at_once // 2, FEWEST_TOKENS_AT_ONCE)
        self._memory = min(self._memory, self._bytes(len(rows), max(map(len, rows)))) * 0.75
        log.warning(f"Out of memory with {len(rows)} responses in flight. They go on in smaller batches.")

    def _too_large(self, row: Row) -> UsageError:
        return UsageError(
            f"{row.request.task}: row {row.request.doc_id} alone does not fit in the memory of {self._device}, with "
            f"{len(row.prompt):,} tokens of prompt and {len(row.written):,} of response. Use a smaller dtype or "
            "several GPUs (parallelize=True), lower the token limit (--gen_kwargs max_gen_toks=N), or leave long "
            """prompts out (max_length=N in --model_args, with --metadata '{"too_long": "skip"}')."""
        )


class Bar(tqdm):  # type: ignore[type-arg]
    """Responses done, tokens a second and the time left."""

    def __init__(self, total: int, *, disable: bool) -> None:
        layout = "Generating: {n_fmt}/{total_fmt} responses |{bar}| {elapsed}, {remaining} left{postfix}"
        super().__init__(total=total, disable=disable, bar_format=layout, smoothing=0, miniters=0, mininterval=1)
        self._tokens, self._start = 0, time.perf_counter()

    def add(self, tokens: int, responses: int) -> None:
        self._tokens += tokens
        self.set_postfix_str(f"{self._tokens / (time.perf_counter() - self._start):,.0f} tokens/s", refresh=False)
        self.update(responses)
