"""What any of lm-eval's models offers. The other files add what one back end offers besides."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from lm_eval.api.instance import Instance

from custom_metrics.harness.backends.listener import Deliver, Listener
from custom_metrics.harness.cache import Cached
from custom_metrics.harness.identity import given_arguments
from custom_metrics.harness.internals import private, replaced
from custom_metrics.harness.requests import NEUTRAL, Request, Settings
from custom_metrics.harness.window import ContextWindow
from custom_metrics.messages import log
from custom_metrics.readers.reasoning import split_reasoning
from custom_metrics.scoring.responses import LENGTH, STOP, Response
from custom_metrics.text import encodable

Patches = AbstractContextManager[None]


class Unsupported(Exception):
    """Says why a model must run on lm-eval's own path."""


class OurInstance(Instance):  # type: ignore[misc]
    """One of our requests, as lm-eval takes it."""

    def __init__(self, request: Request) -> None:
        place = request.task, request.doc_id, 1
        super().__init__("generate_until", request.doc, request.arguments(), request.rollout, place)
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


def until_a_stop(response: Response, stops: list[str]) -> Response:
    for stop in filter(None, stops):
        if stop in response.text:
            response = response._replace(text=response.text.partition(stop)[0], finish_reason=STOP)
    return response


class Backend:
    """What we ask of any of lm-eval's models."""

    is_local = False  # whether the patches see every response of the engine itself
    is_batched = False  # whether several prompts are sampled together, under one seed

    def __init__(self, lm: Any) -> None:
        """`lm` is None outside an evaluation."""
        self.lm = lm
        end = getattr(lm, "think_end_token", None)
        self.think_end: str | None = lm.tok_decode([end], skip_special_tokens=False) if isinstance(end, int) else end
        self.shows_reasoning = self.is_local or not self.think_end  # or lm-eval removes it before we see it

    # Before generation

    def traits(self) -> dict[str, Any] | None:
        """The arguments that tell this model from others. None for one in memory, which may change."""
        arguments = given_arguments()
        return arguments | {"cuts at": self.think_end} if arguments else None

    def name(self) -> str | None:
        """What a cache of release 0.3.0 knows it by."""
        return None

    def from_first_process(self, number: int) -> int:
        """The number that the first process has given. All processes must call this together."""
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
        """Whether a cached response was generated as a fresh one would be, the token limit aside."""
        return True

    def take_up(self, request: Request, entry: Cached) -> Response | None:
        """Use a cached response: return what the request gets under its own token limit, or None to generate it."""
        response, limit = entry.response, request.settings["max_gen_toks"]
        if response.finish_reason == LENGTH:
            # A server with a small window cuts below our limit, and may have a larger one by now.
            is_cut_early = not self.is_local and response.is_cut_below(limit)
            return response if limit == entry.token_limit and not is_cut_early else None
        if limit == entry.token_limit:
            return response
        length = entry.token_limit if response.tokens is None else response.tokens
        is_end_known = response.cut_off is not None
        return response if is_end_known and length <= limit else None

    def generate(self, requests: list[Request], deliver: Deliver) -> None:
        for group in _alike(requests):
            self._generate_alike(group, deliver)

    def _generate_alike(self, requests: list[Request], deliver: Deliver) -> None:
        listener = Listener(requests, deliver, self.divided)
        with self._patches(listener), replaced(self.lm, cache_hook=listener):
            listener.finish(self.lm.generate_until([OurInstance(request) for request in requests]))
        if self.is_local and not listener.reported:
            log.warning("This back end did not show its tokens, so `truncated` and `response_tokens` are unknown.")

    def _patches(self, listener: Listener) -> Patches:
        """Changes to the model, with which it notes whole responses for the listener."""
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
        return until_a_stop(
            response._replace(text=encodable(text), reasoning=reasoning and encodable(reasoning)), stops
        )
