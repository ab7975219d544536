"""lm-eval's `hf` back end, whose generated tokens we read ourselves."""

import bisect
import sys
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any

from custom_metrics.harness.backends.base import Backend, Taps, name_from
from custom_metrics.harness.backends.call import Call
from custom_metrics.harness.settings import Settings
from custom_metrics.harness.window import Window
from custom_metrics.internals import private, replaced
from custom_metrics.messages import UsageError
from custom_metrics.readers.boxed import GLM_BOX
from custom_metrics.scoring.responses import LENGTH, STOP, Response


class HuggingFace(Backend):
    is_local = True

    def name(self) -> str | None:
        weights = getattr(self.lm, "pretrained", None)
        if not isinstance(weights, str):  # a model in memory
            weights = getattr(weights, "name_or_path", None)
        return name_from(weights, *(getattr(self.lm, part, None) for part in ("revision", "peft", "delta")))

    def window(self) -> Window:
        private(self.lm, "max_length")  # stops the run if it has gone, or prompts would go unchecked
        return super().window()

    def as_sent(self, task: str, settings: Settings, user: Settings) -> Settings:
        if "max_length" in settings:
            raise UsageError(f"{task}: max_length in --gen_kwargs would override the token limit. Use max_gen_toks.")
        return settings

    def begin(self, cached: int) -> None:
        """lm-eval seeds every process alike, and a resumed run would replay the numbers that made the cached draws."""
        if cached or self.lm.rank:
            torch = sys.modules["torch"]
            torch.manual_seed(zlib.crc32(f"{torch.initial_seed()} {cached} {self.lm.rank}".encode()))

    def _own_setting(self, name: str) -> Any:
        return getattr(getattr(self.lm.model, "generation_config", None), name, None)

    def _taps(self, call: Call) -> Taps:
        generate = private(self.lm, "_model_generate")
        decode = self._decoder(call)

        def model_generate(context: Any, **how: Any) -> Any:
            if self._own_setting("max_new_tokens"):  # it would beat the length that lm-eval asks for
                how["max_new_tokens"] = call.settings["max_gen_toks"]
            rows = generate(context=context, **how)
            start = 1 if getattr(self.lm, "backend", None) == "seq2seq" else context.shape[1]
            for row in rows.tolist():
                call.note(self._response(row[start:], call.settings, decode))
            return rows

        return replaced(self.lm, _model_generate=model_generate)

    def _decoder(self, call: Call) -> Callable[[list[int]], str]:
        """Special tokens go, as in lm-eval, except those that mark reasoning or an answer."""
        marks = "".join([*GLM_BOX, self.think_end or "", *(mark for pair in call.markers for mark in pair)])

        def whole(tokens: list[int]) -> str:
            return str(self.lm.tok_decode(tokens, skip_special_tokens=False))

        @cache
        def is_kept(token: int) -> bool:
            return bool(self.lm.tok_decode([token], skip_special_tokens=True)) or whole([token]) in marks

        return lambda tokens: whole(list(filter(is_kept, tokens)))

    def _response(self, tokens: list[int], settings: Settings, decode: Callable[[list[int]], str]) -> Response:
        """`tokens` is one row of a batch, which goes on until its last row has stopped."""
        own = self._own_setting("eos_token_id")
        ends = {self.lm.eot_token_id, *(own if isinstance(own, list) else [own])}
        count = next((at + 1 for at, token in enumerate(tokens) if token in ends), None)
        tokens = tokens[:count]
        stops = list(filter(None, settings["until"]))
        ended = STOP if count or len(tokens) < settings["max_gen_toks"] else LENGTH

        def has_stopped(length: int) -> bool:
            text = decode(tokens[:length])
            return any(stop in text for stop in stops)

        if stops and has_stopped(len(tokens)):
            tokens = tokens[: bisect.bisect_left(range(len(tokens)), True, key=has_stopped)]
            ended = STOP
        return self._divided(Response(decode(tokens), None, ended, len(tokens)), stops)
