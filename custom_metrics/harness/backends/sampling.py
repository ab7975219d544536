"""Pick each row's next token from the model's scores."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy
import torch
import transformers

from custom_metrics.harness.requests import NEUTRAL, PENALTIES, Request, Settings
from custom_metrics.messages import UsageError

BLOCK = 256  # tokens of the vocabulary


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
            self._processors.append(transformers.TopKLogitsWarper(stated["top_k"]))
        if stated["top_p"] < 1:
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


def _sampled(scores: Any, rows: Sequence[Unfinished]) -> Any:
    """A token for each row, by Gumbel-max, which rounding seldom sways. Picking a block first saves noise."""
    padded = torch.nn.functional.pad(scores, (0, -scores.shape[1] % BLOCK), value=-torch.inf)
    blocks = padded.view(len(rows), -1, BLOCK)
    noise = scores.new_tensor(numpy.stack([_noise(row, BLOCK + blocks.shape[1]) for row in rows]))
    block = (blocks.logsumexp(-1) + noise[:, BLOCK:]).argmax(-1)
    inside = blocks[torch.arange(len(rows), device=scores.device), block]
    return block * BLOCK + (inside + noise[:, :BLOCK]).argmax(-1)


def _noise(row: Unfinished, size: int) -> Any:
    """Random numbers for the row's next token. They depend neither on the batch nor on the other rows."""
    return numpy.random.default_rng([abs(row.request.seed or 0), len(row.written)]).gumbel(size=size)
