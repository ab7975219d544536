"""lm-eval's API back ends: what they send, what they know of the window, and what a reply holds."""

import os
import re
import threading
from contextlib import AbstractContextManager, nullcontext
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from tqdm import tqdm

from custom_metrics.harness.backends.base import Backend, until_a_stop
from custom_metrics.harness.backends.dialect import Dialect
from custom_metrics.harness.backends.failures import ServerError, check_for_error, responses_in, silent_cut, tokens_read
from custom_metrics.harness.backends.listener import Deliver
from custom_metrics.harness.backends.patience import Patience
from custom_metrics.harness.backends.sender import Sender
from custom_metrics.harness.cache import Cached
from custom_metrics.harness.identity import given_arguments
from custom_metrics.harness.internals import private, replaced
from custom_metrics.harness.requests import NEUTRAL, NO_STREAMS, PENALTIES, Generation, Request, Settings, prompt_text
from custom_metrics.harness.thinking import SERVER_FIELD, SWITCH
from custom_metrics.harness.window import ContextWindow
from custom_metrics.messages import UsageError, log
from custom_metrics.readers.reasoning import split_reasoning
from custom_metrics.scoring.responses import Response, response_of

MANY_TOKENS = 2_000_000  # of prompts

_TOKEN = re.compile(r"[A-Za-z]{1,7}|\d{1,3}|[^\sA-Za-z\d]{1,2}|\n")


def warn_of_cost(requests: list[Request]) -> None:
    """Say so before millions of prompt tokens are sent. It estimates, since a chat API has no tokenizer."""
    texts = [prompt_text(request.prompt) for request in requests]
    sample = "".join(text[len(text) // 2 :][:5_000] for text in texts[:: len(texts) // 50 + 1])
    total = sum(map(len, texts)) * len(_TOKEN.findall(sample)) / max(1, len(sample))
    if total > MANY_TOKENS:
        log.warning(
            f"About to send roughly {total / 1e6:,.1f} million prompt tokens to the API in {len(requests):,} requests. "
            "To send fewer, press Ctrl-C and use --limit, or "
            """select GraphWalks prompts with --metadata '{"max_prompt_chars": 100000}'."""
        )


_PROMPT_FIELDS = ("messages", "prompt", "text", "input_ids")
_STANDARD_PARSERS = ("LocalCompletionsAPI", "LocalChatCompletion", "AnthropicChat", "SGLANGGENERATEAPI")
_DEFAULT_TIMEOUT = 300  # seconds
_ASSUMED_WINDOW = 2047  # what lm-eval reports when the user gave no max_length


def _refuse_ignored(arguments: dict[str, Any]) -> None:
    """Stop on those --model_args that lm-eval's API back ends would take and never send."""
    if arguments.get("stream"):
        raise UsageError(NO_STREAMS)
    for name in ("chat_template_args", SERVER_FIELD, *NEUTRAL, *PENALTIES):
        if arguments.get(name) is not None:
            raise UsageError(
                f"This back end never sends {name} from --model_args. Give it in --gen_kwargs; "
                f"or, to turn reasoning off, write {SWITCH}=False."
            )


def _without_proxy(url: str | None) -> AbstractContextManager[Any]:
    """Keep requests to this machine away from `http_proxy`, which could not reach it."""
    host = urlsplit(url or "").hostname
    if host not in ("127.0.0.1", "localhost", "::1"):
        return nullcontext()
    return patch.dict(os.environ, no_proxy=f"{os.environ.get('no_proxy', os.environ.get('NO_PROXY', ''))},{host}")


def _turns_reasoning_off(request: Request) -> bool:
    return request.options.enable_thinking is False or request.settings.get(SWITCH) is False


class Api(Backend):
    def __init__(self, lm: Any, *, is_users_timeout: bool) -> None:
        super().__init__(lm)
        if type(lm).__module__.startswith("lm_eval."):
            _refuse_ignored(given_arguments() or {})
        self._is_users_timeout = is_users_timeout
        self._create_payload = private(lm, "_create_payload")
        parser = private(lm, "parse_generations").__qualname__
        self._reads_replies = parser.startswith(_STANDARD_PARSERS)  # a subclass with a parser of its own knows better
        self._is_anthropic = parser.startswith("Anthropic")
        self._asks_for_markers = self._reads_replies and not self._is_anthropic
        self.shows_reasoning = self._reads_replies or not self.think_end
        self._tokenizer_lock = threading.Lock()
        self._dialect: Dialect | None = None  # of the requests under way
        self._served_model: str | None = None  # as the server's replies name it
        self._witness: Request | None = None  # which is sent again, to see which model is at this address now
        self._obeys_the_switch = False  # whether a reply has shown that the server turns reasoning off

    # Before generation

    def traits(self) -> dict[str, Any] | None:
        # A server may move to another address, so that counts only where the model has no name.
        cuts_at = None if self.shows_reasoning else self.think_end
        name = self.name() or self.lm.base_url
        return {"served": name, "add_bos_token": self.lm.add_bos_token, "cuts at": cuts_at}

    def name(self) -> str | None:
        return str(self.lm.model) if self.lm.model else None

    def window(self) -> ContextWindow:
        size = private(self.lm, "max_length")
        # An assumed window matters only where lm-eval cuts prompts to it.
        is_guess = size == _ASSUMED_WINDOW and not private(self.lm, "tokenized_requests")
        return ContextWindow(
            size=None if is_guess or size <= 0 else size,
            tokens_in=None if private(self.lm, "tokenizer") is None else self._count,
            remedy=" Give the server's real context window as max_length in --model_args.",
        )

    def _count(self, text: str) -> int:
        from lm_eval.models.api_models import TemplateAPI  # needs the extra `api`

        # The chat back ends override tok_encode to return the text itself.
        return len(TemplateAPI.tok_encode(self.lm, text))

    def _trial_payload(self, settings: Settings) -> Settings | None:
        """What lm-eval would send with these settings. None if the back end wants more to build a request."""
        how = {"gen_kwargs": settings | {"until": list(settings["until"])}, "seed": private(self.lm, "_seed")}
        how["eos"] = self.lm.eos_string
        try:
            return dict(self._create_payload([{"role": "user", "content": "?"}], generate=True, **how))
        except Exception:
            return None

    def seed(self) -> int | None:
        payload = self._trial_payload({"until": []})
        return int(self.lm._seed) if payload is None or "seed" in payload else None

    def as_sent(self, task: str, settings: Settings, user: Settings) -> Settings:
        if self._is_anthropic and SERVER_FIELD in settings:
            raise UsageError(f"{task}: Anthropic's API takes neither {SWITCH} nor {SERVER_FIELD}. Remove it.")
        payload = self._trial_payload(settings)
        if not payload:
            return settings
        forced: Any = payload.get("temperature", settings["temperature"])
        if settings["temperature"] not in (None, forced):
            facts = f"{task}: lm-eval sends temperature={forced} for this model's name, not {settings['temperature']}"
            remedy = "If the model takes another, use --model local-chat-completions."
            if "temperature" in user:
                raise UsageError(f"{facts}. Ask for temperature={forced}. {remedy}")
            log.warning(f"{facts}. {remedy}")
            settings = {name: value for name, value in settings.items() if name != "do_sample"}
            settings["temperature"] = float(forced)
        stops = payload.get("stop") or payload.get("stop_sequences") or []
        if "messages" in payload and (lost := [stop for stop in settings["until"] if stop not in stops]):
            log.warning(f"{task}: this back end does not send the stop strings {lost}.")
            settings = settings | {"until": [stop for stop in settings["until"] if stop in stops]}
        return settings

    def _patience(self, settings: Settings) -> Patience:
        timeout = int(self.lm.timeout)
        if timeout != _DEFAULT_TIMEOUT or self._is_users_timeout:
            return Patience(timeout)
        return Patience.for_tokens(settings["max_gen_toks"], self.lm.base_url)

    def account(self, request: Request, dropped: list[str]) -> dict[str, Any]:
        payload = self._trial_payload(request.arguments()[1])
        if not payload:
            return {}
        payload = Dialect(request, asks_for_markers=self._asks_for_markers, dropped=dropped).adapted(payload)
        fields = {name: value for name, value in payload.items() if name not in _PROMPT_FIELDS}
        return {"request": fields, "timeout": self._patience(request.settings).timeout}

    # Generation

    def notes(self) -> dict[str, Any]:
        notes = self._dialect.notes() if self._dialect else {}
        return notes | {"served_model": self._served_model} if self._served_model else notes

    def accepts(self, request: Request, entry: Cached) -> bool:
        for name in entry.notes.get("dropped_fields", []):
            if request.settings.get(name) is not None and name not in request.defaults:  # the user now asks for it
                return False
        self._obeys_the_switch |= _turns_reasoning_off(request) and not entry.response.cut_off  # it passed that check
        is_first = self._served_model is None
        self._check_model(entry.notes.get("served_model"))
        if is_first and self._served_model and not self.name():
            self._witness = request
        return request is not self._witness

    def _check_model(self, served: object) -> None:
        if not served or not isinstance(served, str):
            return
        if self._served_model not in (None, served):
            raise UsageError(
                f"The server's replies came from the model {self._served_model!r}, and then from {served!r}. "
                "To score the second, start again without this cache. To go on with the first, serve it again."
            )
        self._served_model = served

    def _check_switch(self, request: Request, response: Response) -> None:
        """Stop if the model reasons although that is off. The first whole reply decides: a model may slip later."""
        if self._obeys_the_switch or not _turns_reasoning_off(request):
            return
        reasoning = response.reasoning or split_reasoning(response.text, request.options.markers).reasoning
        if len(reasoning.split()) > 2:  # more than its markers
            raise UsageError(
                f"The model reasons although {SWITCH}=False was sent, so this server or its chat template ignores "
                "that. Give it in --model_args; or remove it, and turn reasoning off in the server's own way."
            )
        self._obeys_the_switch = bool(response.text) and not response.cut_off

    def generate(self, requests: list[Request], deliver: Deliver) -> None:
        warn_of_cost(requests)
        super().generate(requests, deliver)

    def _generate_alike(self, requests: list[Request], deliver: Deliver) -> None:
        lm, first = self.lm, requests[0]
        patience = self._patience(first.settings)
        self._dialect = dialect = Dialect(first, asks_for_markers=self._asks_for_markers)

        def create_payload(*given: Any, **named: Any) -> Settings:
            return dialect.adapted(self._create_payload(*given, **named))

        # A subclass that rewords prompts or texts must do the sending. We then see only texts, and wait out nothing.
        if type(lm).generate_until.__qualname__ != "TemplateAPI.generate_until":
            timeout = patience.longest_silence or patience.timeout  # since nobody probes the server
            with replaced(lm, _create_payload=create_payload, timeout=timeout):
                super()._generate_alike(requests, deliver)
            return

        # lm-eval would add a BOS token even where the chat template has written one.
        bos = getattr(lm.tokenizer, "bos_token", None)
        has_bos = bos and isinstance(first.prompt, str) and first.prompt.startswith(bos)
        changes = {"timeout": patience.timeout, "add_bos_token": lm.add_bos_token and not has_bos}
        # Each prompt is a request of its own, since several would share one seed and one token count.
        in_flight = max(1, private(lm, "_concurrent") * private(lm, "_batch_size"))
        bar = tqdm(desc="Requesting API", total=len(requests), disable=lm.rank != 0)

        def take(request: Request, result: Generation) -> None:
            if isinstance(result, Response):
                self._check_switch(request, result)
            deliver([(request, result)])
            bar.update()

        with replaced(lm, _create_payload=create_payload, _batch_size=1, **changes), _without_proxy(lm.base_url), bar:
            Sender(lm, dialect, self._ask, in_flight, patience).send(requests, take)

    def _ask(self, request: Request) -> Generation:
        """One try at a request, in a thread of its own."""
        prompt, settings = request.arguments()
        messages = [prompt]
        if self.lm.tokenized_requests:
            with self._tokenizer_lock:
                messages = self.lm.tok_encode(messages, add_special_tokens=self.lm.add_bos_token)
        reply = private(self.lm, "model_call")(messages=messages, generate=True, gen_kwargs=settings)
        check_for_error(reply)
        if self._reads_replies:
            responses = responses_in(reply)
        else:
            responses = list(map(response_of, self.lm.parse_generations(outputs=reply, contexts=[prompt])))
        if len(responses) != 1:
            raise ServerError(200, f"{len(responses)} choices for 1 prompt")
        if isinstance(reply, dict):
            self._check_model(reply.get("model"))
        count = tokens_read(reply) if request.options.check_prompt_tokens else None
        if "stop" in self.notes().get("dropped_fields", []):
            responses = [until_a_stop(responses[0], request.settings["until"])]
        return silent_cut(prompt, count or 0) or responses[0]
