"""Every use of something that lm-eval does not offer publicly. docs/code.md says why each is needed.

What a run cannot be true without is fetched with `_private`, which stops the run if it has gone.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from types import FrameType, SimpleNamespace
from typing import Any

from lm_eval.api.model import CachingLM, hash_args
from lm_eval.tasks._yaml_loader import load_yaml

from custom_metrics.messages import UsageError

DEFAULT_TIMEOUT = 300  # seconds, of the API back ends
_ASSUMED_API_WINDOW = 2047  # what they report when the user gave no max_length
_DEFAULT_SEEDS = (0, 1234, 1234)
_STANDARD_PARSERS = ("LocalCompletionsAPI", "LocalChatCompletion", "AnthropicChat")

Tap = AbstractContextManager[None]


def _private(owner: Any, name: str) -> Any:
    if not hasattr(owner, name):
        raise UsageError(
            f"final-answer relies on {type(owner).__name__}.{name}, which lm-eval {version('lm_eval')} does not have. "
            "Install lm-eval 0.4.13, and please report this."
        )
    return getattr(owner, name)


def _callers(module: str) -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_globals.get("__name__", "").startswith(module):
            yield frame
        frame = frame.f_back


def _locals_of(module: str, function: str) -> dict[str, Any]:
    return next((dict(frame.f_locals) for frame in _callers(module) if frame.f_code.co_name == function), {})


def in_command_line() -> bool:
    return any(_callers("lm_eval._cli"))


def requested_tasks() -> list[str]:
    tasks = _locals_of("lm_eval.evaluator", "simple_evaluate").get("tasks") or []
    return [str(task.get("task") if isinstance(task, dict) else task) for task in tasks]


def read_yaml(path: Path) -> dict[str, Any]:
    return dict(load_yaml(path))


def set_requests(task: Any, requests: list[Any]) -> None:
    task._instances = requests
    if task.instances is not requests:
        _private(task, "_instances, as its list of requests,")


def cache_key(*arguments: Any) -> str:
    return str(hash_args("generate_until", arguments))


def open_cache(path: str, rank: int) -> Any:
    """The response cache that `--use_cache path` opens."""
    return CachingLM(SimpleNamespace(set_cache_hook=lambda hook: None), f"{path}_rank{rank}.db").dbdict


@contextmanager
def replaced(owner: Any, **attributes: Any) -> Iterator[None]:
    """On this one object, and only for the block."""
    own = {name: vars(owner)[name] for name in attributes if name in vars(owner)}
    vars(owner).update(attributes)
    try:
        yield
    finally:
        for name in attributes:
            vars(owner).pop(name, None)
        vars(owner).update(own)


class Model:
    """The model that is about to run. lm-eval offers a task no route to it, so it is found in the caller's frame."""

    def __init__(self) -> None:
        found = _locals_of("lm_eval.evaluator", "evaluate")
        if any(_callers("lm_eval.evaluator")):
            found = {
                name: _private(SimpleNamespace(**found), name) for name in ("lm", "eval_tasks", "eval_results_acc")
            }
        self.outer: Any = found.get("lm")  # what lm-eval sends its requests to; None outside an evaluation
        self.tasks: dict[str, Any] = found.get("eval_tasks", {})
        self._results = found.get("eval_results_acc", {})
        is_cached = isinstance(self.outer, CachingLM)
        self.lm: Any = _private(self.outer, "lm") if is_cached else self.outer
        self.cache: Any = _private(self.outer, "dbdict") if is_cached else None

        call = _locals_of("lm_eval.evaluator", "simple_evaluate")
        seeds = tuple(call.get(f"{name}random_seed") for name in ("", "numpy_", "torch_"))
        self.run_seed = "" if not call or seeds == _DEFAULT_SEEDS else str(seeds)  # of --seed
        self.cache_path: str | None = _private(self.outer, "cache_db").rpartition("_rank")[0] if is_cached else None

        self._classes: dict[str, Any] = {cls.__name__: cls for cls in type(self.lm).__mro__}
        self.is_api, self.is_hf, self.is_vllm, self.is_gguf = (
            name in self._classes for name in ("TemplateAPI", "HFLM", "VLLM", "GGUFLM")
        )
        self.has_standard_parser = self.is_api and _private(self.lm, "parse_generations").__qualname__.startswith(
            _STANDARD_PARSERS
        )
        self.shares_window = getattr(self.lm, "backend", None) != "seq2seq"  # prompt and response
        self.can_count = _private(self.lm, "tokenizer") is not None if self.is_api else hasattr(self.lm, "tok_encode")
        self.may_think = getattr(self.lm, "enable_thinking", None) is not False
        end = getattr(self.lm, "think_end_token", None)
        self.think_end: str | None = self.decode([end], special=True) if isinstance(end, int) else end

    @property
    def window(self) -> int | None:
        try:
            window = (
                _private(self.lm, "max_length") if self.is_api or self.is_hf or self.is_vllm else self.lm.max_length
            )
        except (AttributeError, NotImplementedError):
            return None
        # An assumed window matters only where lm-eval cuts prompts to it.
        is_guess = self.is_api and window == _ASSUMED_API_WINDOW and not _private(self.lm, "tokenized_requests")
        return window if isinstance(window, int) and window > 0 and not is_guess else None

    def count(self, text: str) -> int:
        # The chat back ends override tok_encode to return the text itself.
        return len(self._classes["TemplateAPI"].tok_encode(self.lm, text) if self.is_api else self.lm.tok_encode(text))

    def decode(self, tokens: list[int], *, special: bool = False) -> str:
        return str(self.lm.tok_decode(tokens, skip_special_tokens=not special))

    def expect_metrics(self, task: str, names: list[str]) -> None:
        """Gathering from several processes fails unless each has every metric, even one that has no rows."""
        for name in names if task in self._results else []:
            self._results[task]["raw_metrics"][name, "none"] = []

    # The API back ends

    def payload(self, settings: dict[str, Any]) -> dict[str, Any] | None:
        """What a request with these settings would hold. None if the back end wants more to build one."""
        create, seed = _private(self.lm, "_create_payload"), _private(self.lm, "_seed")
        settings = settings | {"until": list(settings["until"])}
        eos = {} if _private(self.lm, "_concurrent") > 1 else {"eos": self.lm.eos_string}  # as lm-eval does
        try:
            message = [{"role": "user", "content": "?"}]
            return dict(create(message, generate=True, gen_kwargs=settings, seed=seed, **eos))
        except Exception:
            return None

    @property
    def api_batch_size(self) -> int:
        return int(_private(self.lm, "_batch_size"))

    @property
    def seed(self) -> int | None:
        """The seed that goes with every request, if this back end takes one."""
        if self.is_api:
            payload = self.payload({"until": []})
            return int(self.lm._seed) if payload is None or "seed" in payload else None
        return int(_private(self.lm, "model_args").get("seed", 0)) if self.is_vllm else None

    def tap_api(
        self,
        on_payload: Callable[[dict[str, Any]], dict[str, Any]],
        on_error: Callable[[int, str], Any],
        parse: Callable[[Any, Callable[..., Any]], list[Any]],
        timeout: int,
    ) -> Tap:
        """`on_error` may return a stand-in for a failed reply. What `parse` raises is tried again."""
        lm = self.lm
        create, call, acall, own_parse = (
            _private(lm, name) for name in ("_create_payload", "model_call", "amodel_call", "parse_generations")
        )

        def model_call(messages: Any, **how: Any) -> Any:
            try:
                reply = call(messages, **how)
            except Exception as error:
                failed = getattr(error, "response", None)
                if failed is None or (stand_in := on_error(failed.status_code, failed.text)) is None:
                    raise
                reply = stand_in
            return _Parsed(parse(reply, own_parse))

        async def amodel_call(session: Any, **how: Any) -> Any:
            async def look(reply: Any) -> None:  # aiohttp's own error leaves the body out
                if not reply.ok and (stand_in := on_error(reply.status, await reply.text())) is not None:

                    async def json() -> Any:
                        return stand_in

                    reply.status, reply.json = 200, json

            return await acall(SimpleNamespace(post=partial(session.post, raise_for_status=look)), **how)

        return replaced(
            lm,
            _create_payload=lambda *given, **named: on_payload(create(*given, **named)),
            model_call=model_call,
            amodel_call=amodel_call,
            parse_generations=lambda outputs, **_: (
                outputs if isinstance(outputs, _Parsed) else parse(outputs, own_parse)
            ),
            timeout=timeout,
        )

    # hf and vLLM

    def tap_hf(self, budget: int, on_tokens: Callable[[list[int]], None]) -> Tap:
        """`on_tokens` gets each response as it was generated, with any padding."""
        generate = _private(self.lm, "_model_generate")

        def model_generate(context: Any, **how: Any) -> Any:
            config = getattr(self.lm.model, "generation_config", None)
            if getattr(config, "max_new_tokens", None):  # it would beat the length that lm-eval asks for
                how["max_new_tokens"] = budget
            rows = generate(context=context, **how)
            for row in rows.tolist():
                on_tokens(row[context.shape[1] if self.shares_window else 1 :])
            return rows

        return replaced(self.lm, _model_generate=model_generate)

    @property
    def end_tokens(self) -> set[int]:
        own = getattr(getattr(self.lm.model, "generation_config", None), "eos_token_id", None)
        return {self.lm.eot_token_id, *(own if isinstance(own, list) else [own])}

    def tap_vllm(self, on_output: Callable[[str, str | None, int], None]) -> Tap:
        """`on_output` gets each response's text, why it ended, and its tokens."""
        generate = _private(self.lm, "_model_generate")

        def model_generate(*given: Any, **named: Any) -> Any:
            results = generate(*given, **named)
            for output in (result.outputs[0] for result in results):
                on_output(output.text, output.finish_reason, len(output.token_ids))
            return results

        return replaced(self.lm, _model_generate=model_generate)

    def tap_finished(self, on_finished: Callable[[Any, Any], None]) -> Tap:
        """Back ends tell their cache hook of each response as it is finished, with the request's arguments."""
        hook = SimpleNamespace(add_partial=lambda kind, arguments, text: on_finished(arguments, text))
        return replaced(self.lm, cache_hook=hook)


class _Parsed(list[Any]):
    """A reply that was parsed early, so that a faulty one is tried again."""
