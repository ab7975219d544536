"""Pick each row's next token from the model's scores."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Protocol

import numpy
import torch
import transformers

from custom_metrics.harness.requests import NEUTRAL, PENALTIES, Request, Settings
from custom_metrics.messages import UsageError

BLOCK = 64  # tokens of the vocabulary, or blocks of them, among which one draw picks


class Unfinished(Protocol):
    request: Request
    written: list[int]


class Penalties:
    """presence_penalty and frequency_penalty as vLLM has them: only the response's own tokens count."""

    def __init__(self, settings: Settings) -> None:
        self._presence, self._frequency = (settings.get(name) or 0 for name in PENALTIES)
        self.is_active = bool(self._presence or self._frequency)

    def applied(self, written: list[int], tokens: Any, scores: Any) -> Any:
        """The last `written` of each row's `tokens` are its response."""
        width = tokens.shape[1]
        is_written = torch.arange(width, device=tokens.device) >= width - tokens.new_tensor(written)[:, None]
        counts = torch.zeros_like(scores).scatter_add_(1, tokens, is_written.to(scores.dtype))
        return scores - self._frequency * counts - self._presence * (counts > 0)


class Sampler:
    """Picks each row's next token, with transformers' own processors in the order of `generate`."""

    def __init__(self, settings: Settings, *, is_sampled: bool) -> None:
        self._is_sampled = is_sampled
        stated = NEUTRAL | settings
        self._repetition = transformers.RepetitionPenaltyLogitsProcessor(stated["repetition_penalty"])
        self._penalties = Penalties(settings)
        self._processors: list[Any] = []
        if not is_sampled:
            return
        self._processors.append(transformers.TemperatureLogitsWarper(stated["temperature"]))
        if stated["top_k"] > 0:
            self._processors.append(partial(_likeliest, top_k=stated["top_k"], top_p=stated["top_p"]))
        elif stated["top_p"] < 1:
            self._processors.append(transformers.TopPLogitsWarper(stated["top_p"]))
        if stated["min_p"] > 0:
            self._processors.append(transformers.MinPLogitsWarper(stated["min_p"]))

    def next_tokens(self, rows: Sequence[Unfinished], tokens: Any, scores: Any) -> list[int]:
        """`tokens` has each row's prompt and response, padded on the left."""
        if self._repetition.penalty != 1:
            scores = self._repetition(tokens, scores)
        if self._penalties.is_active:
            scores = self._penalties.applied([len(row.written) for row in rows], tokens, scores)
        for process in self._processors:
            scores = process(tokens, scores)
        best, likeliest = scores.max(-1)
        if best.isnan().any():
            raise UsageError(
                "The model's scores are NaN, as after an overflow in float16. Use dtype=bfloat16 or float32."
            )
        return list((_sampled(scores, rows) if self._is_sampled else likeliest).tolist())


def _likeliest(_: Any, scores: Any, *, top_k: int, top_p: float) -> Any:
    """The scores under top_k and then top_p, for which only k of them need sorting."""
    best = scores.topk(min(top_k, scores.shape[1])).values
    if top_p < 1:
        shares = best.softmax(-1)
        is_beyond = shares.cumsum(-1) - shares >= top_p
        is_beyond[:, 0] = False
        best = best.masked_fill(is_beyond, torch.inf)  # so that the minimum skips them
    lowest_kept = best.amin(-1, keepdim=True)
    return scores.masked_fill(scores < lowest_kept, -torch.inf)


def _sampled(scores: Any, rows: Sequence[Unfinished]) -> Any:
    """A token for each row, by Gumbel-max, which rounding seldom sways.

    It picks a block of blocks, then a block, then a token, which takes far fewer random numbers.
    """
    levels = []  # of blocks, from those of tokens upwards
    while scores.shape[1] > 1:
        padded = torch.nn.functional.pad(scores, (0, -scores.shape[1] % BLOCK), value=-torch.inf)
        levels.append(padded.view(len(rows), -1, BLOCK))
        scores = levels[-1].logsumexp(-1)
    noise = scores.new_tensor(_noise(rows, len(levels) * BLOCK)).view(len(rows), len(levels), BLOCK)
    every_row = torch.arange(len(rows), device=scores.device)
    picked = torch.zeros_like(every_row)
    for depth, blocks in enumerate(reversed(levels)):
        picked = picked * BLOCK + (blocks[every_row, picked] + noise[:, depth]).argmax(-1)
    return picked


def _mixed(numbers: Any) -> Any:
    """SplitMix64's hash of each number."""
    numbers = numbers * numpy.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        numbers ^= numbers >> numpy.uint64(shift)
        numbers *= numpy.uint64(factor)
    return numbers ^ (numbers >> numpy.uint64(31))


def _noise(rows: Sequence[Unfinished], size: int) -> Any:
    """Gumbel noise for each row's next token. It is a hash of the seed and the step, so no other row has a say."""
    counters = numpy.array([(abs(row.request.seed or 0) << 32) + len(row.written) + 1 for row in rows], numpy.uint64)
    bits = _mixed(_mixed(counters)[:, None] + numpy.arange(size, dtype=numpy.uint64))
    uniform = ((bits >> numpy.uint64(12)).view(numpy.int64) + 0.5) / 2**52
    return -numpy.log(-numpy.log(uniform))
