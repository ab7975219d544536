"""What any of lm-eval's models offers. The other files add what one back end offers besides."""

from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any

from lm_eval.api.instance import Instance

from custom_metrics.harness.backends.replies import silent_cut
from custom_metrics.harness.cache import Cached
from custom_metrics.harness.identity import given_arguments, identity_of
from custom_metrics.harness.internals import private, replaced
from custom_metrics.harness.requests import NEUTRAL, Generation, Request, Settings, TooLong
from custom_metrics.harness.window import ContextWindow
from custom_metrics.messages import counted, log
from custom_metrics.readers.reasoning import split_reasoning
from custom_metrics.scoring.responses import INTERRUPTED, STOP, Response, response_of
from custom_metrics.text import encodable

# lm-eval's back ends report through callbacks, so results go to a callback too. To yield them would take a thread.
Deliver = Callable[[list[tuple[Request, Generation]]], None]


class Halt(BaseException):
    """Ends a run with this message. It is no Exception, which lm-eval would answer by sending the request again."""


def _is_interrupted(result: Generation) -> bool:
    return isinstance(result, Response) and result.finish_reason == INTERRUPTED


class Call:
    """One call of the model's `generate_until`, from which each result is handed on as soon as it is finished.

    It stands in as the model's cache hook, which hears of each finished text with its prompt and settings.
    Just before that, a patch has noted the whole result.
    """

    def __init__(
        self, requests: list[Request], deliver: Deliver, divided: Callable[[Response, Request], Response]
    ) -> None:
        self.requests, self._deliver, self._divided = requests, deliver, divided
        self.settings = requests[0].settings
        self._noted: deque[tuple[Generation, int | None]] = deque()
        self.results: dict[Request, Generation] = {}
        self._texts: set[str] = set()

    @cached_property
    def _waiting(self) -> dict[tuple[str, Any], deque[Request]]:
        """Requests with one prompt and one seed can stand in for each other."""
        waiting: dict[tuple[str, Any], deque[Request]] = defaultdict(deque)
        for request in self.requests:
            prompt, settings = request.arguments()
            waiting[str(prompt), settings.get("seed")].append(request)
        return waiting

    def divided(self, response: Response) -> Response:
        return self._divided(response, self.requests[0])

    def note(self, result: Generation, tokens_read: int | None = None) -> None:
        """`tokens_read` is the server's count for the prompt."""
        self._noted.append((result, tokens_read))

    def add_partial(self, request_type: str, arguments: Any, text: object) -> None:
        result, tokens_read = self._noted.popleft() if self._noted else (response_of(text), None)
        self._texts.add(response_of(text).text)
        if queue := self._waiting[str(arguments[0]), arguments[1].get("seed")]:
            request = queue.popleft()
            if tokens_read and request.options.check_prompt_tokens:
                result = silent_cut(request.prompt, tokens_read) or result
            self.results[request] = result
            if not _is_interrupted(result):
                self._deliver([(request, result)])
        elif isinstance(result, TooLong):  # a subclass has reworded the prompts, so we cannot tell which to skip
            raise Halt(f"The server finds a prompt too long ({result.cause}).")

    def finish(self, texts: list[object]) -> None:
        """Hand on what only the returned texts show: many back ends never report, and a subclass may rework a text."""
        if interrupted := sum(map(_is_interrupted, self.results.values())):  # only now, so that the others are kept
            raise Halt(f"The engine interrupted {counted(interrupted, 'request')}, and nothing was scored.")
        all_reported = all(request in self.results for request in self.requests)
        corrections: list[tuple[Request, Generation]] = []
        for request, text in zip(self.requests, texts, strict=True):
            reported, returned = self.results.get(request), response_of(text)
            if reported is None:
                corrections.append((request, returned))
            elif isinstance(reported, TooLong) or reported.text == returned.text:
                continue
            elif not all_reported:  # the report may have been for another rollout on this prompt
                corrections.append((request, returned))
            elif returned.text not in self._texts:
                corrections.append((request, self.divided(reported)._replace(text=returned.text)))
        self._deliver(corrections)


Patches = AbstractContextManager[None]


class Unsupported(Exception):
    """Says why a model must run on lm-eval's own path."""


class OurInstance(Instance):  # type: ignore[misc]
    """One of our requests, as lm-eval takes it."""

    def __init__(self, request: Request, *, with_seed: bool = True) -> None:
        place = request.task, request.doc_id, 1
        super().__init__("generate_until", request.doc, request.arguments(with_seed=with_seed), request.rollout, place)
        self.request = request


def _alike(requests: list[Request]) -> list[list[Request]]:
    """Requests that one set of patches can serve."""
    groups: dict[str, list[Request]] = {}
    traits: dict[str, str] = {}  # by task
    for request in requests:
        if request.task not in traits:
            traits[request.task] = repr((request.settings, request.options.continuous_batching))
        groups.setdefault(traits[request.task], []).append(request)
    return list(groups.values())


class Backend:
    is_local = False  # whether the patches see every response of the engine itself
    is_batched = False  # whether several prompts are sampled together, under one seed

    def __init__(self, lm: Any) -> None:
        """`lm` is None outside an evaluation."""
        self.lm = lm
        end = getattr(lm, "think_end_token", None)
        self.think_end: str | None = lm.tok_decode([end], skip_special_tokens=False) if isinstance(end, int) else end
        self.shows_reasoning = self.is_local or not self.think_end  # or lm-eval removes it before we see it

    # Before generation

    def identity(self) -> str | None:
        """What a cache knows this model by. None for one in memory, which may be another by the next run."""
        arguments = given_arguments()
        return identity_of(arguments | {"cuts at": self.think_end}) if arguments else None

    def name(self) -> str | None:
        """What a cache of release 0.3.0 knows it by."""
        return None

    def from_first_process(self, number: int) -> int:
        """All processes must call this together."""
        if self.lm.world_size == 1:
            return number
        import torch

        return int(self.lm.all_gather(torch.tensor(number, device=self.lm.device))[0])

    def window(self) -> ContextWindow:
        if self.is_local:
            private(self.lm, "max_length")  # stops the run if it has gone, or prompts would go unchecked
        try:
            size = self.lm.max_length
        except (AttributeError, NotImplementedError):
            size = None
        return ContextWindow(
            size=size if isinstance(size, int) and size > 0 else None,
            tokens_in=self._count if hasattr(self.lm, "tok_encode") else None,
            holds_response=getattr(self.lm, "backend", None) != "seq2seq",
            remedy=" If the model has a larger window, as with YaRN, give it as max_length in --model_args.",
        )

    def _count(self, text: str) -> int:
        return len(self.lm.tok_encode(text))

    def seed(self) -> int | None:
        """The model's own, if this back end takes a seed with each request."""
        return None

    def as_sent(self, task: str, settings: Settings, user: Settings) -> Settings:
        """The settings that this back end will really use, or a refusal."""
        if settings["temperature"] is None:  # lm-eval would take that for 0
            return settings | {"temperature": NEUTRAL["temperature"]}
        return settings

    def account(self, request: Request, dropped: list[str]) -> dict[str, Any]:
        """For the results file: how such a request is sent, without the fields that were dropped."""
        return {"request": NEUTRAL | request.arguments()[1]} if self.is_local else {}

    # Generation

    def notes(self) -> dict[str, Any]:
        """What is saved beside the response that has just finished."""
        return {}

    def accepts(self, request: Request, entry: Cached) -> bool:
        """Whether a cached response can stand for a fresh one."""
        return True

    def generate(self, requests: list[Request], deliver: Deliver) -> None:
        for group in _alike(requests):
            self._generate_alike(group, deliver)

    def _generate_alike(self, requests: list[Request], deliver: Deliver) -> None:
        call = Call(requests, deliver, self.divided)
        with self._patches(call), replaced(self.lm, cache_hook=call):
            call.finish(self.lm.generate_until(self._instances(call)))
        if self.is_local and not call.results:
            log.warning("This back end did not show its tokens, so `truncated` and `response_tokens` are unknown.")

    def _instances(self, call: Call) -> list[OurInstance]:
        return [OurInstance(request) for request in call.requests]

    def _patches(self, call: Call) -> Patches:
        return nullcontext()

    def divided(self, response: Response, request: Request) -> Response:
        """Do as lm-eval does with `think_end_token` and stop strings, but keep what it throws away."""
        text = response.text
        reasoning = response.reasoning
        end = self.think_end
        stops = request.settings["until"] if self.is_local else []  # a server has applied them
        may_think = request.options.enable_thinking is not False
        if end and (at := text.rfind(end, 0, split_reasoning(text).turn_end)) >= 0:
            reasoning = (reasoning or "") + text[: at + len(end)]
            text = text[at + len(end) :].lstrip()
        elif end and response.cut_off and may_think and not reasoning:
            text, reasoning = "", text
        for stop in filter(None, stops):
            if stop in text:
                text = text.partition(stop)[0]
                response = response._replace(finish_reason=STOP)
        return response._replace(text=encodable(text), reasoning=reasoning and encodable(reasoning))
