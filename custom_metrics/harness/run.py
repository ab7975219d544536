"""What our tasks share in one evaluation: generation that loses nothing, and the closing warning."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from custom_metrics.harness import internals, saved
from custom_metrics.harness.backends import Backend, FailedReply, Text, response_in
from custom_metrics.harness.draws import Draw
from custom_metrics.harness.endings import end_with
from custom_metrics.harness.window import announce
from custom_metrics.messages import UsageError, log
from custom_metrics.scoring.diagnosis import Diagnosis
from custom_metrics.scoring.responses import TOO_LONG, Response

SLOW_SERVER = 4  # tokens a second, for which the timeout allows


class _Halt(BaseException):
    """Not an Exception, which lm-eval would answer by sending the request again."""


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
            saved.recall(model, self._draws)
        missing = [draw for draw in self._draws if draw.response is None]
        if model.is_api:
            announce(missing)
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
            if not waiting:  # only now, since many back ends never report
                for draw in group:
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
            saved.store(self.model, self.model.cache, draw)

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
            resume = saved.keep(self.model, self._draws, self._others)
            end_with(error, resume, self._server_said, is_request=self.model.is_api or isinstance(error, FailedReply))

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
