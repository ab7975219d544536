"""A batch of rows on a transformers model. Unlike the batch of `generate`, it can let a row go."""

import inspect
from dataclasses import dataclass, field
from typing import Any

import numpy
import torch
import transformers
from transformers.cache_utils import DynamicLayer

from custom_metrics.harness.requests import Request
from custom_metrics.harness.settings import NEUTRAL, Settings
from custom_metrics.messages import UsageError

SPARE_COLUMNS = 128  # tokens by which the KV cache grows at a time
BLOCK = 256  # tokens of the vocabulary, for sampling


@dataclass(eq=False)
class Row:
    request: Request
    prompt: Any  # a tensor of tokens, which the rollouts of a problem share
    written: list[int] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.prompt) + len(self.written)

    def noise(self, size: int) -> Any:
        """For the next token. It depends neither on the batch nor on the other rows."""
        return numpy.random.default_rng([abs(self.request.seed or 0), len(self.written)]).gumbel(size=size)


class _InPlaceLayer(DynamicLayer):  # type: ignore[misc]
    """transformers' own layer copies all keys and values for each new token, which takes longer than the model."""

    keys: Any
    values: Any
    _buffers: tuple[Any, ...] = ()  # of which `keys` and `values` are the start

    def update(self, keys: Any, values: Any, *_: Any, **__: Any) -> tuple[Any, Any]:
        if not self.is_initialized:
            self.lazy_initialization(keys, values)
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

    def __init__(self, model: Any, device: Any, rows: list[Row], prefill_tokens: int) -> None:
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

    def drop(self, leaving: set[Row]) -> None:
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
    """transformers is renaming it, and a checkpoint with its own code may know either name."""
    inner = model.get_base_model() if hasattr(model, "get_base_model") else model  # of an adapter
    return "cache" if "cache" in inspect.signature(inner.forward).parameters else "past_key_values"


def _padded(row: Row, width: int) -> Any:
    """With its own first token, since a repetition penalty would count any other."""
    padding = row.prompt[:1].repeat(width - len(row))
    return torch.cat([padding, row.prompt, torch.tensor(row.written, dtype=torch.long)])


class Sampler:
    """Picks each row's next token, with transformers' own processors in the order of `generate`."""

    def __init__(self, settings: Settings, *, is_sampled: bool) -> None:
        self._is_sampled = is_sampled
        stated = NEUTRAL | settings
        self._processors = []
        if stated["repetition_penalty"] != 1:
            self._processors.append(transformers.RepetitionPenaltyLogitsProcessor(stated["repetition_penalty"]))
        if not is_sampled:
            return
        self._processors.append(transformers.TemperatureLogitsWarper(stated["temperature"]))
        if stated["top_k"] > 0:
            self._processors.append(transformers.TopKLogitsWarper(stated["top_k"]))
        if stated["top_p"] < 1:
            self._processors.append(transformers.TopPLogitsWarper(stated["top_p"]))
        if stated["min_p"] > 0:
            self._processors.append(transformers.MinPLogitsWarper(stated["min_p"]))

    def next_tokens(self, batch: Batch) -> list[int]:
        scores = batch.logits
        for process in self._processors:
            scores = process(batch.tokens, scores)
        best, tokens = scores.max(-1)
        if best.isnan().any():
            raise UsageError(
                "The model's scores are NaN, as after an overflow in float16. Use dtype=bfloat16 or float32."
            )
        return list((_sampled(scores, batch.rows) if self._is_sampled else tokens).tolist())


def _sampled(scores: Any, rows: list[Row]) -> Any:
    """By Gumbel-max, which rounding errors seldom sway. Picking a block first takes far fewer random numbers."""
    padded = torch.nn.functional.pad(scores, (0, -scores.shape[1] % BLOCK), value=-torch.inf)
    blocks = padded.view(len(rows), -1, BLOCK)
    noise = scores.new_tensor(numpy.stack([row.noise(BLOCK + blocks.shape[1]) for row in rows]))
    block = (blocks.logsumexp(-1) + noise[:, BLOCK:]).argmax(-1)
    inside = blocks[torch.arange(len(rows), device=scores.device), block]
    return block * BLOCK + (inside + noise[:, :BLOCK]).argmax(-1)
