"""Keep a transformers model busy with useful tokens: a finished response leaves the batch at once.

When most have left, the few long ones go back to wait with what they have written, and a full batch starts.
They go on later among others of their length. Rows for which there is no memory wait in the same way.
"""

import inspect
import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
import transformers
from accelerate.utils.memory import clear_device_cache, should_reduce_batch_size
from tqdm import tqdm
from transformers.cache_utils import DynamicLayer

from custom_metrics.harness.backends.base import Unsupported
from custom_metrics.harness.backends.memory import free_bytes
from custom_metrics.harness.backends.sampling import Sampler
from custom_metrics.harness.requests import Request
from custom_metrics.messages import UsageError, log
from custom_metrics.text import one_line

SPARE_COLUMNS = 128  # tokens by which the KV cache grows at a time


@dataclass(eq=False)
class BatchRow:
    request: Request
    prompt: Any  # a tensor of tokens, which the rollouts of a problem share
    written: list[int] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.prompt) + len(self.written)


class _InPlaceLayer(DynamicLayer):  # type: ignore[misc]
    """A KV cache that grows in place. transformers' own copies everything for each new token."""

    keys: Any
    values: Any
    _buffers: tuple[Any, ...] = ()  # of which `keys` and `values` are the start

    def update(self, keys: Any, values: Any, *_: Any, **__: Any) -> tuple[Any, Any]:
        if not self.is_initialized:
            takes_values = len(inspect.signature(self.lazy_initialization).parameters) > 1  # not in transformers 4
            self.lazy_initialization(*([keys, values] if takes_values else [keys]))
        start = self.get_seq_length()
        end = start + keys.shape[2]
        if not self._buffers or end > self._buffers[0].shape[2]:
            self._buffers = self._grown(self.keys, keys, start, end), self._grown(self.values, values, start, end)
        self._buffers[0][:, :, start:end] = keys
        self._buffers[1][:, :, start:end] = values
        self.keys, self.values = (buffer[:, :, :end] for buffer in self._buffers)
        return self.keys, self.values

    @staticmethod
    def _grown(old: Any, new: Any, start: int, end: int) -> Any:
        rows, heads, _, head_size = new.shape
        buffer = new.new_empty(rows, heads, end + SPARE_COLUMNS, head_size)
        if start:
            buffer[:, :, :start] = old
        return buffer

    def reorder_cache(self, places: Any) -> None:
        if not self._buffers or len(places) > len(self.keys):  # rollouts copy the prompt that they share
            super().reorder_cache(places)
            self._buffers = ()
            return
        places = places.to(self.keys.device)
        moved = (places != torch.arange(len(places), device=places.device)).nonzero()[:, 0]
        for tensor in (self.keys, self.values):
            tensor[moved] = tensor[places[moved]]
        self._buffers = tuple(buffer[: len(places)] for buffer in self._buffers)
        self.keys, self.values = self.keys[: len(places)], self.values[: len(places)]


class Batch:
    """The rows are padded on the left, and `logits` has the scores of each one's next token."""

    logits: Any

    def __init__(self, model: Any, device: Any, rows: list[BatchRow], prefill_tokens: int) -> None:
        """Prefills the rows: equal ones only once, and long ones in pieces."""
        self.rows = list(rows)
        self._model, self._device = model, device
        self._cache_keyword = _cache_keyword(model)
        self.cache = transformers.DynamicCache(config=model.config)
        self.cache.layers = [_InPlaceLayer() if type(layer) is DynamicLayer else layer for layer in self.cache.layers]

        contents = [(id(row.prompt), *row.written) for row in rows]
        distinct = dict(zip(contents, rows, strict=True))
        width = max(map(len, rows))
        self.tokens: Any = torch.stack([_padded(row, width) for row in distinct.values()]).to(device)
        self._padding: Any = torch.tensor([[width - len(row)] for row in distinct.values()], device=device)
        piece = max(1, prefill_tokens // len(distinct))
        for start in range(0, width, piece):
            self._read(start, min(start + piece, width))
        place_of = {content: place for place, content in enumerate(distinct)}
        places = [place_of[content] for content in contents]
        self._select(places)
        self.logits = self.logits[places]

    def _read(self, start: int, end: int) -> None:
        positions = torch.arange(end, device=self._device) - self._padding
        output = self._model(
            input_ids=self.tokens[:, start:end],
            attention_mask=(positions >= 0).long(),
            position_ids=positions[:, start:].clamp(min=0),
            use_cache=True,
            logits_to_keep=1,
            **{self._cache_keyword: self.cache},
        )
        self.logits = output.logits[:, -1].to(self._device, torch.float32)

    def _select(self, places: list[int]) -> None:
        index = torch.tensor(places, device=self._device)
        self.cache.reorder_cache(index)
        self.tokens, self._padding = self.tokens[index], self._padding[index]

    def drop(self, leaving: set[BatchRow]) -> None:
        """The last rows take the free places, so that the others' keys and values need not move."""
        places = list(range(len(self.rows)))
        for place in reversed(range(len(self.rows))):
            if self.rows[place] in leaving:
                places[place] = places[-1]
                places.pop()
        self.rows = [self.rows[place] for place in places]
        self._select(places)

    def advance(self) -> None:
        """Reads the token that each row has just written."""
        latest = torch.tensor([row.written[-1:] for row in self.rows], device=self._device)
        self.tokens = torch.cat([self.tokens, latest], 1)
        self._read(self.tokens.shape[1] - 1, self.tokens.shape[1])


def _cache_keyword(model: Any) -> str:
    """The name under which the model takes its KV cache, which transformers is changing."""
    inner = model.get_base_model() if hasattr(model, "get_base_model") else model  # of an adapter
    return "cache" if "cache" in inspect.signature(inner.forward).parameters else "past_key_values"


def _padded(row: BatchRow, width: int) -> Any:
    """The row's tokens, padded on the left."""
    # With its own first token, since a repetition penalty would count any other.
    padding = row.prompt[:1].repeat(width - len(row))
    return torch.cat([padding, row.prompt, torch.tensor(row.written, dtype=torch.long)])


MOST_ROWS = {"cpu": 64, "cuda": 512}  # beyond which a step takes longer in proportion
REFILL_AT = 0.25  # of the rows with which a batch started
LEAST_GROWTH = 1.25  # of a batch's width before a refill. Until then it is quicker to go on than to prefill again
SPARE_PADDING = 128  # tokens. Beyond these, no row is padded to more than twice its length
MEMORY_SHARE = 0.7  # of the free memory, for the batch
MEMORY_STEP = 1.1  # that share is rounded down to a power of this
HEADROOM = 512  # tokens that a new batch leaves each row room for
MOST_PREFILL_TOKENS, FEWEST_PREFILL_TOKENS = 2048, 64  # in one forward pass
BYTES_PER_LOGIT = 48  # with the copies that top-p and sampling make


def _trial(model: Any, device: Any, row: BatchRow) -> Batch:
    """A row must get the same scores in a batch as alone, even if its first piece is all padding."""
    tokens = row.prompt.repeat(8)[:8]
    long, short = BatchRow(row.request, tokens), BatchRow(row.request, tokens[:2])
    try:
        batch = Batch(model, device, [long, short], prefill_tokens=6)
        batch.drop({long})
        short.written.append(int(tokens[2]))
        batch.advance()
        alone = model(input_ids=tokens[None, :3].to(device)).logits[0, -1].to(device, torch.float32)
    except Exception as error:  # models differ in what they take
        raise Unsupported(f"the model fails in a trial batch ({one_line(repr(error), 120)})") from error
    is_precise = model.dtype == torch.float32 and not torch.is_autocast_enabled(device.type)
    agrees = (batch.logits[0] - alone).std() <= alone.std() * (0.01 if is_precise else 0.1)
    if not agrees and not alone.isnan().any():  # the sampler names that fault
        raise Unsupported("the model gives other scores in a batch than alone")
    return batch


class _Footprint:
    """The memory that a batch takes on the model's first device, from a batch of one row."""

    def __init__(self, batch: Batch) -> None:
        self._per_row = batch.logits.numel() * BYTES_PER_LOGIT
        self._per_token: Counter[float] = Counter()  # by the number of tokens that the layers keep
        for layer in batch.cache.layers:
            window = getattr(layer, "sliding_window", math.inf)
            for name, value in vars(layer).items():
                for tensor in value.values() if isinstance(value, dict) else [value]:
                    if not isinstance(tensor, torch.Tensor) or tensor.device != batch.logits.device:
                        continue
                    if name in ("keys", "values") and tensor.numel():
                        self._per_token[window] += tensor[:, :, :1].nbytes
                    else:  # the state of a recurrent layer
                        self._per_row += tensor.nbytes

    def of(self, rows: int, width: int) -> float:
        cache = sum(size * min(width, window) for window, size in self._per_token.items())
        return float(rows * (self._per_row + cache))


class Scheduler:
    def __init__(
        self,
        model: Any,
        device: Any,
        rows: list[BatchRow],
        most_rows: int | None,
        deliver_if_finished: Callable[[BatchRow], bool],
    ) -> None:
        """Raises Unsupported."""
        self._model, self._device, self._deliver_if_finished = model, device, deliver_if_finished
        self._waiting = list(rows)
        self._in_flight: list[BatchRow] = []  # the shortest first
        self._token_limit = rows[0].request.settings["max_gen_toks"]
        self._most_rows = most_rows or MOST_ROWS[device.type]
        self._prefill_tokens = MOST_PREFILL_TOKENS
        self._footprint = _Footprint(_trial(model, device, rows[0]))
        self._free = max(1, free_bytes(device))
        # Rounded, so that a little more or less free memory makes the same batches, and the same rounding errors.
        self._memory = MEMORY_STEP ** math.floor(math.log(self._free * MEMORY_SHARE, MEMORY_STEP))

    def _next_rows(self) -> list[BatchRow]:
        """The shortest, as many as fit with room to grow."""
        self._waiting.sort(key=len)
        rows = self._waiting[:1]
        for row in self._waiting[1 : self._most_rows]:
            growth = min(max(len(row.written), HEADROOM), self._token_limit - len(row.written))
            fits = self._footprint.of(len(rows) + 1, len(row) + growth) <= self._memory
            if not fits or len(row) > 2 * len(rows[0]) + SPARE_PADDING:
                break
            rows.append(row)
        del self._waiting[: len(rows)]
        return rows

    def run(self, sampler: Sampler, bar: "Bar") -> None:
        while self._waiting:
            rows = self._next_rows()
            first_width = len(rows[-1])
            if self._device.type == "cpu" and self._footprint.of(1, first_width) > self._free:
                raise self._too_large(rows[-1])  # before the system kills the process without a word
            self._in_flight = list(rows)
            try:
                self._decode(sampler, bar)
            except RuntimeError as error:
                if not isinstance(error, torch.OutOfMemoryError) and not should_reduce_batch_size(error):
                    raise
                self._shrink(rows, in_prefill=len(rows[-1]) == first_width)
            self._waiting += self._in_flight
            clear_device_cache()

    def _decode(self, sampler: Sampler, bar: "Bar") -> None:
        """Generate until so few rows are in flight that they had better wait."""
        batch = Batch(self._model, self._device, self._in_flight, self._prefill_tokens)
        rows_at_start, first_width = batch.tokens.shape
        while True:
            for row, token in zip(batch.rows, sampler.next_tokens(batch.rows, batch.tokens, batch.logits), strict=True):
                row.written.append(token)
            leaving = {row for row in batch.rows if self._deliver_if_finished(row)}
            self._in_flight = [row for row in self._in_flight if row not in leaving]
            bar.add(tokens=len(batch.rows), responses=len(leaving))

            width = batch.tokens.shape[1]
            if len(self._in_flight) > 1 and self._footprint.of(len(self._in_flight), width) > self._memory:
                longest = self._in_flight.pop()
                self._waiting.append(longest)
                leaving.add(longest)
                rows_at_start = len(self._in_flight)  # there is no room for a fuller batch
            is_thin = len(self._in_flight) <= REFILL_AT * rows_at_start
            if not self._in_flight or (is_thin and self._waiting and width >= LEAST_GROWTH * first_width):
                return
            if leaving:
                batch.drop(leaving)
            batch.advance()

    def _shrink(self, rows: list[BatchRow], *, in_prefill: bool) -> None:
        """Plan smaller steps, after a batch that started with these rows has run out of memory."""
        if len(rows) == 1 and self._prefill_tokens == FEWEST_PREFILL_TOKENS:
            raise self._too_large(rows[0]) from None
        if in_prefill or len(rows) == 1:
            self._prefill_tokens = max(self._prefill_tokens // 2, FEWEST_PREFILL_TOKENS)
        if len(rows) > 1:
            self._memory = min(self._memory, self._footprint.of(len(rows), max(map(len, rows)))) * 0.75
        log.warning(f"Out of memory with a batch of {len(rows)}. Its responses go on in smaller steps.")

    def _too_large(self, row: BatchRow) -> UsageError:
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
