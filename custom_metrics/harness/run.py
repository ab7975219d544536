"""What our tasks share in one evaluation: generation that loses nothing, and the closing warning."""

import os
import re
import shlex
import sys
import time
import traceback
import uuid
import zlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NoReturn

from lm_eval.api.instance import Instance

from custom_metrics.harness import draws, internals
from custom_metrics.harness.backends import Backend, FailedReply, Text, response_in
from custom_metrics.harness.prompts import prompt_text
from custom_metrics.messages import UsageError, log
from custom_metrics.options import Options
from custom_metrics.scoring.diagnosis import Diagnosis
from custom_metrics.scoring.responses import TOO_LONG, Response
from custom_metrics.storage import cache_folder

MANY_TOKENS = 2_000_000  # of prompts, which an API gets only after a notice
SLOW_SERVER = 4  # tokens a second, for which the timeout allows

_DETAILS = " final_answer"  # after a cache key: what we know beside the text
_TOKEN = re.compile(r"[A-Za-z]{1,7}|\d{1,3}|[^\sA-Za-z\d]{1,2}|\n")


class Draw(Instance):  # type: ignore[misc]
    """One of our requests, which keeps its response from the moment that it is finished."""

    response: Response | None = None

    def __init__(self, doc: Any, arguments: Any, draw: int, metadata: Any, options: Options) -> None:
        super().__init__("generate_until", doc, arguments, draw, metadata)
        self.options = options


class _Halt(BaseException):
    """Not an Exception, which lm-eval would answer by sending the request again."""


def stop(error: BaseException) -> NoReturn:
    """`lm_eval` ends on the message, with no traceback. A program gets the exception."""
    if isinstance(error, UsageError) and internals.in_command_line():
        raise SystemExit(f"final-answer: error: {error}") from None
    raise error


@contextmanager
def plainly() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        stop(error)


class Run:
    def __init__(self, model: internals.Model, tasks: list[str], *, own_timeout: bool) -> None:
        self.model, self.own_timeout = model, own_timeout
        self.is_chat = False
        self.has_system_role = True
        self._unbuilt, self._unscored = set(tasks), set(tasks)
        self._draws: list[Draw] = []
        self._others: dict[str, Any] = {}  # other tasks' responses, by cache key
        self._diagnoses: dict[str, Diagnosis] = defaultdict(Diagnosis)
        self._attached = ExitStack()
        self._server_said = ""

    def awaits(self, task: str) -> bool:
        return task in self._unbuilt

    def built(self, task: str) -> None:
        """Once all our tasks have their requests, step in between lm-eval and the model."""
        self._unbuilt.discard(task)
        if self._unbuilt or (outer := self.model.outer) is None:
            return
        calls = {
            name: partial(self._guarded, getattr(outer, name))
            for name in ("loglikelihood", "loglikelihood_rolling", "barrier")
        }
        calls["generate_until"] = partial(self._guarded, partial(self._generate, outer.generate_until))
        self._attached.enter_context(internals.replaced(outer, **calls))

    def timeout(self, budget: int) -> int:
        timeout = int(getattr(self.model.lm, "timeout", 0)) if self.model.is_api else 0
        is_default = timeout == internals.DEFAULT_TIMEOUT and not self.own_timeout
        return timeout + budget // SLOW_SERVER * is_default

    # Generation

    def _generate(self, usual: Callable[..., list[Any]], requests: list[Any]) -> list[Any]:
        model = self.model
        self._draws = [request for request in requests if isinstance(request, Draw)]
        if model.cache is not None:
            self._recall()
        missing = [draw for draw in self._draws if draw.response is None]
        if model.is_api:
            _announce(missing)
        alike: list[tuple[Any, list[Draw]]] = []
        for draw in missing:
            traits = draw.args[1] | {"seed": None}, draw.options.reasoning_markers
            if not (group := next((members for known, members in alike if known == traits), None)):
                alike.append((traits, group := []))
            group.append(draw)
        for _, group in alike:
            self._ask(usual if model.cache is None else model.lm.generate_until, group)
        answers: Iterator[Any] = iter([])
        if others := [request for request in requests if not isinstance(request, Draw)]:
            with ExitStack() as stack:
                if model.cache is None:
                    keep = self._others.__setitem__
                    stack.enter_context(model.tap_finished(lambda args, text: keep(internals.cache_key(*args), text)))
                answers = iter(usual(others))
        return [Text.of(r.response) if isinstance(r, Draw) and r.response else next(answers) for r in requests]

    def _ask(self, generate: Callable[..., list[Any]], group: list[Draw]) -> None:
        model, settings = self.model, group[0].args[1]
        backend = Backend(model, settings, group[0].options.markers, self.timeout(settings["max_gen_toks"]))
        backend.has_system_role = self.has_system_role
        # Draws with one prompt and one seed can stand in for each other.
        waiting: dict[Any, deque[Draw]] = defaultdict(deque)
        heard: set[str] = set()

        def finished(arguments: Any, text: object) -> None:
            for draw in [] if waiting else group:
                waiting[str(draw.args[0]), draw.args[1].get("seed")].append(draw)
            response = backend.finished(text)
            heard.add(response_in(text).text)
            if queue := waiting[str(arguments[0]), arguments[1].get("seed")]:
                self._keep(queue.popleft(), response)

        try:
            with backend.tapped(), model.tap_finished(finished):
                texts = generate(group)
        except _Halt as halt:
            raise UsageError(str(halt)) from None
        finally:
            self.has_system_role, self._server_said = backend.has_system_role, backend.last_error
        if (model.is_hf or model.is_vllm) and not heard:
            log.warning("This back end did not show us its tokens, so `truncated` and `response_tokens` are unknown.")
        is_tapped = all(draw.response for draw in group)
        for draw, text in zip(group, texts, strict=True):
            if not is_tapped or not draw.response:
                self._keep(draw, response_in(text))
            elif (own := response_in(text).text) not in heard:  # a subclass has reworked it
                self._keep(draw, draw.response._replace(text=own))

    def _keep(self, draw: Draw, response: Response) -> None:
        if response.finish_reason == TOO_LONG and draw.options.too_long == "stop":
            raise _Halt(
                f"{draw.task_name}: the server finds the prompt of row {draw.doc_id} too long ({response.text!r}). You "
                """can skip such prompts (--metadata '{"too_long": "skip"}'), lower the budget (--gen_kwargs """
                "max_gen_toks=N), or select shorter GraphWalks prompts (max_prompt_chars)."
            )
        draw.response = response
        if self.model.cache is not None:
            self._store(self.model.cache, draw)

    # The cache

    def _key(self, draw: Draw) -> str:
        """lm-eval's key knows neither the draw nor --seed, and would bring one sample back for all."""
        salt = (draw.idx, self.model.run_seed) if draws.is_sampled(draw.args[1]) else ()
        return internals.cache_key(*draw.args, *salt)

    def _store(self, cache: Any, draw: Draw) -> bool:
        if not draw.response or draw.response.finish_reason == TOO_LONG:
            return False
        key = self._key(draw)
        cache.update({key + _DETAILS: draw.response.details(), key: draw.response.text})
        return True

    def _recall(self) -> None:
        model, found = self.model, 0
        for draw in self._draws:
            text, details = model.cache.get(key := self._key(draw)), model.cache.get(key + _DETAILS)
            # Without our details, an empty text may be a failed request, and any may have lost its reasoning.
            if text is not None and (details or (text and not model.think_end)):
                draw.response, found = response_in(text)._replace(**details or {}), found + 1
        if found and model.is_hf:  # a resumed run would replay the random numbers that made the cached draws
            torch = sys.modules["torch"]
            torch.manual_seed(zlib.crc32(f"{torch.initial_seed()} {found}".encode()))
        log.info(f"{found:,} of {len(self._draws):,} responses come from the cache.")

    def _saved(self) -> str:
        """Save what is finished, and say how to go on."""
        model, path = self.model, self.model.cache_path
        done = sum(bool(draw.response and draw.response.finish_reason != TOO_LONG) for draw in self._draws)
        if not path and not done and not self._others:
            return "No response was finished, so none is lost. A run can be resumed from its --use_cache."
        if path:
            model.cache.commit()
        else:
            # The processes of one launcher must agree on the name.
            name = f"{time.strftime('%Y-%m-%d')}-{os.getppid() if model.lm.world_size > 1 else uuid.uuid4().hex[:8]}"
            cache = internals.open_cache(path := str(cache_folder().absolute() / "runs" / name), model.lm.rank)
            cache.update(self._others)
            for draw in self._draws:
                self._store(cache, draw)
            cache.close()
        return (
            f"{done:,} of {len(self._draws):,} responses are finished and kept. "
            f"To ask only for the rest, run the same command with --use_cache {shlex.quote(path)}"
        )

    def _guarded(self, call: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        with self.losing_nothing():
            return call(*arguments, **named)

    @contextmanager
    def losing_nothing(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._attached.close()
            if not self._draws:
                raise
            resume = self._saved()
            if internals.in_command_line():  # closes lm-eval's progress bar, which would print after our last line
                traceback.clear_frames(error.__traceback__)
            if isinstance(error, UsageError):
                stop(UsageError(f"{error} {resume}"))
            if isinstance(error, Exception) and (self.model.is_api or isinstance(error, FailedReply)):
                said = f" The server last said: {self._server_said[:300]!r}." if self._server_said else ""
                message = f"A request failed ({type(error).__name__}: {error}), and nothing was scored.{said} {resume}"
                log.debug("The request's error", exc_info=True)
                stop(UsageError(message))
            if not internals.in_command_line():
                log.error(f"The run has stopped. {resume}")
                raise
            log.error("The run has stopped.", exc_info=isinstance(error, Exception))
            print(f"final-answer: {resume}", file=sys.stderr)
            raise SystemExit(130 if isinstance(error, KeyboardInterrupt) else 1) from None

    # Scoring

    @contextmanager
    def scoring(self, task: str, benchmark: str) -> Iterator[Diagnosis]:
        """Hands the model back, and warns once the last of our tasks is scored."""
        self._attached.close()
        with self.losing_nothing():
            yield self._diagnoses[benchmark]
        self._unscored.discard(task)
        if not self._unscored:
            self._draws = []
            for name, diagnosis in self._diagnoses.items():
                for warning in diagnosis.warnings(is_chat=self.is_chat):
                    log.warning(f"{name}: {warning}")


def _announce(requests: list[Draw]) -> None:
    """Tokens are estimated from a few prompts, because a chat API lends us no tokenizer."""
    sizes: dict[str, list[int]] = defaultdict(list)
    rates: dict[str, list[float]] = defaultdict(list)
    for request in requests:
        text = prompt_text(request.args[0])
        sizes[request.task_name].append(len(text))
        if len(rates[request.task_name]) < 10 and (piece := text[len(text) // 2 :][:5_000]):
            rates[request.task_name].append(len(_TOKEN.findall(piece)) / len(piece))
    tokens = {task: sum(sizes[task]) * sum(rate) / max(1, len(rate)) for task, rate in rates.items()}
    if (total := sum(tokens.values())) > MANY_TOKENS:
        most = max(tokens, key=tokens.__getitem__)
        log.warning(
            f"About to send roughly {total / 1e6:,.1f} million prompt tokens to the API in {len(requests):,} requests, "
            f"{tokens[most] / 1e6:,.1f} million of them for {most}. To send fewer, press Ctrl-C and use --limit, or "
            """select GraphWalks prompts with --metadata '{"max_prompt_chars": 100000}'."""
        )
