"""What any of lm-eval's models offers. The other files add what one back end offers besides."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from lm_eval.api.instance import Instance

from custom_metrics.harness.backends.call import Call, Deliver
from custom_metrics.harness.backends.identity import given_arguments, identity_of
from custom_metrics.harness.cache import Entry
from custom_metrics.harness.requests import Request
from custom_metrics.harness.settings import NEUTRAL, Settings
from custom_metrics.harness.window import Window
from custom_metrics.internals import private, replaced
from custom_metrics.messages import log
from custom_metrics.readers.reasoning import split_reasoning
from custom_metrics.scoring.responses import STOP, Response
from custom_metrics.text import encodable

Taps = AbstractContextManager[None]


class Unsupported(Exception):
    """Says why a model must run on lm-eval's own path."""


class Draw(Instance):  # type: ignore[misc]
    """One of our requests, as lm-eval takes it."""

    def __init__(self, request: Request, *, with_seed: bool = True) -> None:
        place = request.task, request.doc_id, 1
        super().__init__("generate_until", request.doc, request.arguments(with_seed=with_seed), request.draw, place)
        self.request = request


def name_from(weights: object, *variants: object) -> str | None:
    """A local model's name, with its revision and adapters, as release 0.3.0 wrote it into a cache."""
    if not weights:
        return None
    return " ".join(str(part) for part in (weights, *variants) if part not in (None, "main"))


def _alike(requests: list[Request]) -> list[list[Request]]:
    """Requests that one set of taps can serve."""
    groups: dict[str, list[Request]] = {}
    traits: dict[str, str] = {}  # by task
    for request in requests:
        if request.task not in traits:
            traits[request.task] = repr((request.settings, request.options.continuous_batching))
        groups.setdefault(traits[request.task], []).append(request)
    return list(groups.values())


class Backend:
    is_local = False  # whether the taps see every response of the engine itself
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

    def window(self) -> Window:
        if self.is_local:
            private(self.lm, "max_length")  # stops the run if it has gone, or prompts would go unchecked
        try:
            size = self.lm.max_length
        except (AttributeError, NotImplementedError):
            size = None
        return Window(
            size=size if isinstance(size, int) and size > 0 else None,
            tokens_in=self._count if hasattr(self.lm, "tok_encode") else None,
            holds_response=getattr(self.lm, "backend", None) != "seq2seq",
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

    def accepts(self, request: Request, entry: Entry) -> bool:
        """Whether a cached response can stand for a fresh one."""
        return True

    def generate(self, requests: list[Request], deliver: Deliver) -> None:
        for group in _alike(requests):
            self._generate_alike(group, deliver)

    def _generate_alike(self, requests: list[Request], deliver: Deliver) -> None:
        call = Call(requests, deliver, self.divided)
        with self._taps(call), replaced(self.lm, cache_hook=call):
            call.finish(self.lm.generate_until(self._draws(call)))
        if self.is_local and not call.results:
            log.warning("This back end did not show its tokens, so `truncated` and `response_tokens` are unknown.")

    def _draws(self, call: Call) -> list[Draw]:
        return [Draw(request) for request in call.requests]

    def _taps(self, call: Call) -> Taps:
        return nullcontext()

    def divided(self, response: Response, settings: Settings) -> Response:
        """Do as lm-eval does with `think_end_token` and stop strings, but keep what it throws away."""
        text = response.text
        reasoning = response.reasoning
        end = self.think_end
        stops = settings["until"] if self.is_local else []  # a server has applied them
        may_think = getattr(self.lm, "enable_thinking", None) is not False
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
