"""lm-eval's API back ends: what they will send, and what they know of the window."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from custom_metrics.harness.backends.api_calls import ApiCalls, Dialect, Keys, has_standard_parser, server_error
from custom_metrics.harness.backends.base import Backend, Call, Deliver, Halt, OurInstance
from custom_metrics.harness.cache import Cached
from custom_metrics.harness.identity import given_arguments, identity_of
from custom_metrics.harness.internals import private, replaced
from custom_metrics.harness.requests import NEUTRAL, NO_STREAMS, PENALTIES, Generation, Request, Settings, prompt_text
from custom_metrics.harness.thinking import SERVER_FIELD, SWITCH
from custom_metrics.harness.window import ContextWindow
from custom_metrics.messages import UsageError, log
from custom_metrics.readers.reasoning import split_reasoning
from custom_metrics.scoring.responses import Response

MANY_TOKENS = 2_000_000  # of prompts

_TOKEN = re.compile(r"[A-Za-z]{1,7}|\d{1,3}|[^\sA-Za-z\d]{1,2}|\n")


def warn_of_cost(requests: list[Request]) -> None:
    """Tokens are estimated from a few prompts, because a chat API lends us no tokenizer."""
    texts = [prompt_text(request.prompt) for request in requests]
    sample = "".join(text[len(text) // 2 :][:5_000] for text in texts[:: len(texts) // 50 + 1])
    total = sum(map(len, texts)) * len(_TOKEN.findall(sample)) / max(1, len(sample))
    if total > MANY_TOKENS:
        log.warning(
            f"About to send roughly {total / 1e6:,.1f} million prompt tokens to the API in {len(requests):,} requests. "
            "To send fewer, press Ctrl-C and use --limit, or "
            """select GraphWalks prompts with --metadata '{"max_prompt_chars": 100000}'."""
        )


SLOW_SERVER = 4  # tokens a second, for which the timeout allows

_PROMPT_FIELDS = ("messages", "prompt", "text", "input_ids")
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


def _turns_reasoning_off(request: Request) -> bool:
    return request.options.enable_thinking is False or request.settings.get(SWITCH) is False


class Api(Backend):
    def __init__(self, lm: Any, *, is_users_timeout: bool) -> None:
        super().__init__(lm)
        if type(lm).__module__.startswith("lm_eval."):
            _refuse_ignored(given_arguments() or {})
        self._is_users_timeout = is_users_timeout
        self._create_payload = private(lm, "_create_payload")
        self.is_batched = private(lm, "_batch_size") > 1
        self._is_concurrent = private(lm, "_concurrent") > 1
        self.shows_reasoning = has_standard_parser(lm) or not self.think_end
        self._is_anthropic = lm.parse_generations.__qualname__.startswith("Anthropic")
        self._asks_for_markers = has_standard_parser(lm) and not self._is_anthropic
        self._dialect: Dialect | None = None  # of the requests under way
        self._served_model: str | None = None  # as the server's replies name it
        self._obeys_the_switch = False  # whether a reply has shown that the server turns reasoning off

    # Before generation

    def identity(self) -> str | None:
        """A server may move to another address, so that counts only where the model has no name."""
        cuts_at = None if self.shows_reasoning else self.think_end
        name = self.name() or self.lm.base_url
        return identity_of({"served": name, "add_bos_token": self.lm.add_bos_token, "cuts at": cuts_at})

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
        if not self._is_concurrent:  # as lm-eval does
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

    def _timeout(self, settings: Settings) -> int:
        timeout = int(self.lm.timeout)
        if timeout != _DEFAULT_TIMEOUT or self._is_users_timeout:
            return timeout
        return timeout + int(settings["max_gen_toks"]) // SLOW_SERVER

    def account(self, request: Request, dropped: list[str]) -> dict[str, Any]:
        payload = self._trial_payload(request.arguments()[1])
        if not payload:
            return {}
        payload = Dialect(request, asks_for_markers=self._asks_for_markers, dropped=dropped).adapted(payload)
        fields = {name: value for name, value in payload.items() if name not in _PROMPT_FIELDS}
        return {"request": fields, "timeout": self._timeout(request.settings)}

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
        # Where the run names no model, only a fresh reply shows which one is at this address now.
        needs_fresh_reply = is_first and self._served_model and not self.name()
        return not needs_fresh_reply

    def _check_model(self, served: object) -> None:
        if not served or not isinstance(served, str):
            return
        if self._served_model not in (None, served):
            raise Halt(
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
            raise Halt(
                f"The model reasons although {SWITCH}=False was sent, so this server or its chat template ignores "
                "that. Give it in --model_args; or remove it, and turn reasoning off in the server's own way."
            )
        self._obeys_the_switch = bool(response.text) and not response.cut_off

    def generate(self, requests: list[Request], deliver: Deliver) -> None:
        def checked(finished: list[tuple[Request, Generation]]) -> None:
            for request, result in finished:
                if isinstance(result, Response):
                    self._check_switch(request, result)
            deliver(finished)

        warn_of_cost(requests)
        try:
            super().generate(requests, checked)
        except UsageError:
            raise
        except Exception as error:
            keys = Keys(self.lm)
            cause = f"A request failed ({type(error).__name__}: {keys.quoted(str(error))}), and nothing was scored."
            if failure := server_error(error):
                cause += f" The server last said: {keys.quoted(failure.body)}."
                if failure.rejects_field(SERVER_FIELD):
                    cause += f" That field carries {SWITCH}, which this server cannot honour."
                elif failure.status in (400, 422):
                    cause += " To leave out a field that it rejects, pass --gen_kwargs FIELD=None."
            raise UsageError(cause) from None

    def _instances(self, call: Call) -> list[OurInstance]:
        """lm-eval sends only requests with equal settings at the same time, so there the patch adds the seeds."""
        return [OurInstance(request, with_seed=not self._is_concurrent) for request in call.requests]

    def _adds_bos(self, call: Call) -> bool:
        """lm-eval would add one even where the chat template has written it."""
        bos, prompt = getattr(self.lm.tokenizer, "bos_token", None), call.requests[0].prompt
        has_bos = bos and isinstance(prompt, str) and prompt.startswith(bos)
        return self.lm.add_bos_token and not has_bos

    @contextmanager
    def _patches(self, call: Call) -> Iterator[None]:
        self._dialect = Dialect(call.requests[0], asks_for_markers=self._asks_for_markers)
        keys = Keys(self.lm)
        calls = ApiCalls(self.lm, call, self._dialect, keys, self._check_model)
        changes = {
            "_create_payload": calls.create_payload,
            "model_call": calls.model_call,
            "amodel_call": calls.amodel_call,
            "parse_generations": calls.parse_generations,
            "timeout": self._timeout(call.settings),
            "add_bos_token": self._adds_bos(call),
        }
        other_bars = set(getattr(tqdm, "_instances", ()))
        try:
            with keys.out_of_the_log(), replaced(self.lm, **changes):
                yield
        finally:  # after a failure lm-eval leaves its bar open, and it would print below our error
            for bar in set(getattr(tqdm, "_instances", ())) - other_bars:
                bar.close()
