"""lm-eval's `hf` back end, whose generated tokens we read ourselves."""

import bisect
import inspect
import re
import zlib
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any

from custom_metrics.frames import frames
from custom_metrics.harness.backends.base import Backend, Unsupported
from custom_metrics.harness.backends.listener import Deliver, Listener
from custom_metrics.harness.cache import Cached
from custom_metrics.harness.identity import given_arguments, name_from
from custom_metrics.harness.internals import private, replaced
from custom_metrics.harness.requests import NEUTRAL, PENALTIES, Request, Settings
from custom_metrics.messages import UsageError, log
from custom_metrics.scoring.responses import LENGTH, STOP, Response

SAMPLED_WEIGHTS = 256  # of each tensor

_PLAIN_SETTINGS = frozenset([*NEUTRAL, *PENALTIES, "do_sample", "seed", "until", "max_gen_toks"])
_NAMES = ("pretrained", "revision", "peft", "delta")
# What stays of a checkpoint's generation_config.json: its special tokens, and what decides only the speed.
_KEPT = frozenset(
    """
    bos_token_id pad_token_id decoder_start_token_id forced_bos_token_id
    cache_implementation cache_config compile_config disable_compile prefill_chunk_size
    """.split()
)


def _checksum(model: Any) -> int:
    """A checksum of a few weights from each tensor, which shows another dtype or training in place."""
    import torch

    checksum = 0
    for parameter in model.parameters():
        if type(parameter.data) is torch.Tensor and not parameter.is_meta:  # neither sharded nor offloaded
            step = (parameter.numel() // SAMPLED_WEIGHTS) | 1
            sample = parameter.data.flatten()[::step].clone()
            checksum = zlib.crc32(bytes(sample.view(torch.uint8).tolist()), checksum)
    return checksum


def _for_transformers(settings: Settings) -> Settings:
    """The settings without the seed, in types that transformers takes: no top_k=20.0 or -1."""
    settings = {name: value for name, value in settings.items() if name != "seed"}
    for name in NEUTRAL.keys() & settings.keys():
        settings[name] = type(NEUTRAL[name])(settings[name])
    if settings.get("top_k", 0) < 0:
        settings["top_k"] = 0
    return settings


def _turn_end(tokenizer: Any) -> int | None:
    """The token with which the chat template ends the model's turn: the first after a made-up reply, as <|im_end|>."""
    reply = {"role": "assistant", "content": "ANSWER", "thinking": "THOUGHT", "reasoning_content": "THOUGHT"}
    try:
        text = tokenizer.apply_chat_template([{"role": "user", "content": "?"}, reply], tokenize=False)
    except Exception:  # there is no template, or it wants another chat
        return None
    before, found, after_answer = text.partition("ANSWER")
    if not found:
        return None
    added = tokenizer.added_tokens_decoder
    marks = [token for token in tokenizer.encode(after_answer, add_special_tokens=False) if token in added]
    # One that comes twice in the turn closes other things too, such as the reasoning.
    turn = before.partition("THOUGHT")[2] + after_answer
    used_once = [token for token in marks if added[token].content.strip() and turn.count(added[token].content) == 1]
    special = [token for token in used_once if added[token].special]
    return next(iter(special or used_once), None)


def _is_overridden(method: Any, usual: Any) -> bool:
    return getattr(method, "__func__", None) is not usual


def _is_sharded(model: Any) -> bool:
    """Whether the model is spread over processes, which must then all take the same steps."""
    from transformers.integrations import is_deepspeed_zero3_enabled, is_fsdp_managed_module

    is_tensor_parallel = (getattr(model, "tp_size", None) or 1) > 1
    return bool(is_tensor_parallel or is_fsdp_managed_module(model) or is_deepspeed_zero3_enabled())


@contextmanager
def _without_dropout(model: Any) -> Iterator[None]:
    """A training loop may have gone back to train mode since it built its `HFLM`."""
    training = [module for module in getattr(model, "modules", list)() if module.training]
    for module in training:
        module.training = False
    try:
        yield
    finally:
        for module in training:
            module.training = True


@contextmanager
def _without_cudnn_attention() -> Iterator[None]:
    """Keep cuDNN out of attention. It is reported to corrupt text on B200, and to stall on each new width."""
    import torch

    was_enabled = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(was_enabled)


def _depends_on_width(config: Any) -> bool:
    """Whether a row's scores change with its padding or with the longest row, in ways that a short trial misses."""
    text_config = config.get_text_config() if hasattr(config, "get_text_config") else config
    if getattr(text_config, "attn_temperature_tuning", False):  # Llama 4
        return True
    return bool(re.search("'(?:longrope|dynamic)'", str(getattr(text_config, "rope_scaling", None))))


class HuggingFace(Backend):
    is_local = True
    is_batched = True

    def __init__(self, lm: Any) -> None:
        super().__init__(lm)
        self._starts: dict[Request, bytes] = {}  # the tokens of cached responses that are to go on

    def traits(self) -> dict[str, Any] | None:
        if not isinstance(private(self.lm, "pretrained"), str):
            return None
        arguments = (given_arguments() or {}) | {name: getattr(self.lm, name, None) for name in _NAMES}
        more = {"add_bos_token": self.lm.add_bos_token, "weights": _checksum(self.lm.model)}
        arguments.pop("--model", None)  # which a program does not give
        arguments.pop("dtype", None)  # the checksum shows what `auto` has come to
        return arguments | more

    def name(self) -> str | None:
        if not isinstance(self.lm.pretrained, str):
            return None
        return name_from(*(getattr(self.lm, name, None) for name in _NAMES))

    def as_sent(self, task: str, settings: Settings, user: Settings) -> Settings:
        from transformers import GenerationConfig, GenerationMixin

        if "max_length" in settings:
            raise UsageError(f"{task}: max_length in --gen_kwargs would override the token limit. Use max_gen_toks.")
        known = {*vars(GenerationConfig()), *vars(self._own_config()), *PENALTIES, "until", "max_gen_toks", "seed"}
        known |= inspect.signature(GenerationMixin.generate).parameters.keys()
        known -= {"use_cache", "pad_token_id", "stop_strings"}  # lm-eval sees to these
        for name, value in settings.items():
            if name not in known and value is not None:
                raise UsageError(f"{task}: --model hf does not take the generation setting {name!r}. Remove it.")
            if name in PENALTIES and value is not None and not (type(value) in (int, float) and -2 <= value <= 2):
                raise UsageError(f"{task}: {name} must be a number from -2 to 2, as on vLLM, not {value!r}.")
        return super().as_sent(task, settings, user)

    def account(self, request: Request, dropped: list[str]) -> dict[str, Any]:
        return super().account(request, dropped) | {"end_tokens": sorted(self._end_tokens)}

    def accepts(self, request: Request, entry: Cached) -> bool:
        """Whether a cached response is what we would generate now."""
        ends = self.lm.tokenizer.convert_ids_to_tokens(list(self._end_tokens))
        if any(end and end in entry.response.text for end in ends):  # it ran on after its turn
            return False
        if not entry.is_old:
            return True
        # Earlier releases let transformers and the checkpoint add settings, and cached models in memory.
        if not self.name():
            return False
        added = NEUTRAL | {"top_k": 50} | self._own_config().to_diff_dict()
        in_force = ["repetition_penalty"] if request.seed is None else NEUTRAL
        return all(name in request.settings or added[name] == NEUTRAL[name] for name in in_force)

    def take_up(self, request: Request, entry: Cached) -> Response | None:
        """A longer response is cut to the limit. One that was cut off sooner is noted as the batch row's start."""
        limit, response = request.settings["max_gen_toks"], entry.response
        if request.arguments()[1].keys() - _PLAIN_SETTINGS:  # beam search, say, writes other text under another limit
            return response if limit == entry.token_limit else None
        if not response.token_ids or not response.tokens:
            return super().take_up(request, entry)
        if response.tokens > limit:
            return self._response(array("I", response.token_ids)[:limit].tolist(), request.settings)
        if response.tokens == limit or not response.cut_off:
            return response
        self._starts[request] = max(self._starts.get(request, b""), response.token_ids, key=len)
        return None

    def _own_config(self) -> Any:
        from transformers import GenerationConfig

        return getattr(self.lm.model, "generation_config", None) or GenerationConfig()

    @cached_property
    def _end_tokens(self) -> set[int]:
        own = self._own_config().eos_token_id
        ends = [self.lm.eot_token_id, _turn_end(self.lm.tokenizer), *(own if isinstance(own, list) else [own])]
        return {token for token in ends if token is not None}

    def _generate_alike(self, requests: list[Request], deliver: Deliver) -> None:
        with _without_dropout(self.lm.model), _without_cudnn_attention():
            if _depends_on_width(getattr(self.lm.model, "config", None)):
                log.warning("Generating one response at a time, because this model writes other text in a batch.")
                with replaced(self.lm, batch_size_per_gpu=1):
                    super()._generate_alike(requests, deliver)
                return
            if requests[0].options.continuous_batching:
                try:
                    self._check_support(requests[0].arguments()[1])
                    self._generate_continuously(requests, deliver)
                    return
                except Unsupported as cause:  # which is raised before the first token
                    size = self.lm.batch_size
                    log.warning(f"Using lm-eval's fixed batches of --batch_size {size}, because {cause}.")
            super()._generate_alike(requests, deliver)

    def _check_support(self, settings: Settings) -> None:
        from lm_eval.models.huggingface import HFLM
        from transformers import GenerationMixin, cache_utils

        lm, model = self.lm, self.lm.model
        inner = model.get_base_model() if hasattr(model, "get_base_model") else model  # of an adapter
        if (
            _is_overridden(lm.generate_until, HFLM.generate_until)
            or _is_overridden(lm._model_generate, HFLM._model_generate)
            or _is_overridden(inner.generate, GenerationMixin.generate)
        ):
            raise Unsupported("this model has its own way to generate")
        if not hasattr(cache_utils, "DynamicLayer"):
            raise Unsupported("transformers is too old. Upgrade it to 4.57 or later")
        if lm.backend != "causal":
            raise Unsupported("the model has an encoder")
        if lm.device.type not in ("cpu", "cuda"):
            raise Unsupported(f"the device is {lm.device.type}")
        if _is_sharded(lm._model):
            raise Unsupported("the model is sharded over processes")
        if others := settings.keys() - _PLAIN_SETTINGS:
            raise Unsupported(f"of the setting {min(others)}")

    def _generate_continuously(self, requests: list[Request], deliver: Deliver) -> None:
        import torch

        from custom_metrics.harness.backends.batching import Bar, BatchRow, Scheduler
        from custom_metrics.harness.backends.sampling import Sampler

        lm, settings = self.lm, _for_transformers(requests[0].arguments()[1])
        tokens_of = {prompt: lm.tok_batch_encode([prompt])[0][0] for prompt in {request.prompt for request in requests}}
        rows = [
            BatchRow(request, tokens_of[request.prompt], array("I", self._starts.pop(request, b"")).tolist())
            for request in dict.fromkeys(requests)
        ]
        has_finished = self._end_test(settings)

        def deliver_if_finished(row: BatchRow) -> bool:
            if not has_finished(row.written):
                return False
            deliver([(row.request, self._response(row.written, settings))])
            return True

        dtype = lm.mixed_precision_dtype
        with torch.no_grad(), torch.autocast(lm.device.type, dtype, enabled=dtype is not None):
            scheduler = Scheduler(lm.model, lm.device, rows, self._most_in_flight(), deliver_if_finished)
            with Bar(len(rows), disable=lm.rank != 0) as bar:
                scheduler.run(Sampler(settings, is_sampled=requests[0].seed is not None), bar)

    def _most_in_flight(self) -> int | None:
        if isinstance(self.lm.batch_size, int) and self.lm.batch_size > 1:
            return self.lm.batch_size
        return frames().max_batch_size

    def _end_test(self, settings: Settings) -> Callable[[list[int]], bool]:
        """Whether a response ends with its latest token. As in lm-eval, the end token may also be spelled out."""
        ends = self._end_tokens
        end_text = self.lm.tok_decode(self.lm.eot_token_id, skip_special_tokens=False)
        stops = list(filter(None, [*settings["until"], end_text]))
        reach = max((len(stop.encode()) for stop in stops), default=0) + 2  # a token is at least a byte

        @cache
        def may_end_a_stop(token: int) -> bool:
            text = self.lm.tok_decode([token], skip_special_tokens=False)
            is_unclear = "\ufffd" in text  # a part of a character. A leading space may be lost as well
            return is_unclear or any(stop[-1] in f" {text}" for stop in stops)

        def has_finished(tokens: list[int]) -> bool:
            if tokens[-1] in ends or len(tokens) >= settings["max_gen_toks"]:
                return True
            if not may_end_a_stop(tokens[-1]):
                return False
            tail = self.lm.tok_decode(tokens[-reach:], skip_special_tokens=False)
            return any(stop in tail for stop in stops)

        return has_finished

    @contextmanager
    def _patches(self, listener: Listener) -> Iterator[None]:
        import torch
        from transformers import GenerationConfig, LogitsProcessorList

        from custom_metrics.harness.backends.sampling import Penalties

        generate = private(self.lm, "_model_generate")
        penalties = Penalties(listener.settings)

        def model_generate(context: Any, **how: Any) -> Any:
            how = {name: value for name, value in _for_transformers(how).items() if name not in PENALTIES}
            if how.get("do_sample"):
                how.setdefault("top_k", 0)  # transformers' default is 50
            start = 1 if getattr(self.lm, "backend", None) == "seq2seq" else context.shape[1]
            how["max_length"] = start + listener.settings["max_gen_toks"]  # lm-eval adds an encoder's prompt too

            def penalised(tokens: Any, scores: Any) -> Any:
                return penalties.applied([tokens.shape[1] - start] * len(tokens), tokens, scores)

            if penalties.is_active:
                how["logits_processor"] = LogitsProcessorList([penalised])
            rows = generate(context=context, **how)
            for row in rows.tolist():
                listener.noted.append(self._response(row[start:], listener.settings))
            return rows

        unset = {name: value for name, value in vars(GenerationConfig()).items() if name not in _KEPT}
        unset["eos_token_id"] = sorted(self._end_tokens) or None
        device = torch.device(self.lm.device)
        with (
            replaced(self.lm, _model_generate=model_generate),
            replaced(self._own_config(), **unset),
            torch.random.fork_rng([device] if device.type == "cuda" else []),
        ):
            # lm-eval's one seed would give the same numbers to each process, and to a run that adds rollouts.
            seeds = [torch.initial_seed(), *(request.seed for request in listener.requests)]
            torch.manual_seed(zlib.crc32(repr(seeds).encode()))
            yield

    def _text(self, tokens: list[int]) -> str:
        """The response's text, with the special tokens that mark its reasoning, as a server gives it."""
        if tokens and tokens[-1] in self._end_tokens:
            tokens = tokens[:-1]
        if tokens and tokens[0] == self.lm.tokenizer.bos_token_id:  # with which a decoder may be made to start
            tokens = tokens[1:]
        return str(self.lm.tok_decode(tokens, skip_special_tokens=False))

    def _response(self, tokens: list[int], settings: Settings) -> Response:
        """The response in one row of a batch, which may have gone on after its end."""
        ends = self._end_tokens
        count = next((at + 1 for at, token in enumerate(tokens) if token in ends), None)
        tokens = tokens[:count]
        stops = list(filter(None, settings["until"]))
        ended = STOP if count or len(tokens) < settings["max_gen_toks"] else LENGTH

        def has_stopped(length: int) -> bool:
            text = self._text(tokens[:length])
            return any(stop in text for stop in stops)

        if stops and has_stopped(len(tokens)):
            tokens = tokens[: bisect.bisect_left(range(len(tokens)), True, key=has_stopped)]
            ended = STOP
        return Response(self._text(tokens), None, ended, len(tokens), array("I", tokens).tobytes())
