"""lm-eval's API back ends: what they will send, and what they know of the window."""

from typing import Any

from custom_metrics.harness.backends.api_taps import ApiTaps, has_standard_parser, server_error
from custom_metrics.harness.backends.base import Backend, Draw, Taps
from custom_metrics.harness.backends.call import Call, Deliver
from custom_metrics.harness.backends.cost import warn_of_cost
from custom_metrics.harness.backends.dialect import Dialect
from custom_metrics.harness.requests import Request
from custom_metrics.harness.settings import KEEP_MARKERS, Settings
from custom_metrics.harness.window import Window
from custom_metrics.internals import private, replaced
from custom_metrics.messages import UsageError, log

SLOW_SERVER = 4  # tokens a second, for which the timeout allows

_DEFAULT_TIMEOUT = 300  # seconds
_ASSUMED_WINDOW = 2047  # what lm-eval reports when the user gave no max_length


class Api(Backend):
    def __init__(self, lm: Any, *, is_users_timeout: bool) -> None:
        super().__init__(lm)
        self._is_users_timeout = is_users_timeout
        self._create_payload = private(lm, "_create_payload")
        self.is_batched = private(lm, "_batch_size") > 1
        self._is_concurrent = private(lm, "_concurrent") > 1
        self._shows_reasoning = has_standard_parser(lm) or not self.think_end
        is_like_openai = has_standard_parser(lm) and not lm.parse_generations.__qualname__.startswith("Anthropic")
        self._dialect = Dialect(asks_for_markers=is_like_openai, takes_seed=not self.is_batched)

    # Before generation

    def name(self) -> str | None:
        return str(self.lm.model) if self.lm.model else None

    def window(self) -> Window:
        size = private(self.lm, "max_length")
        # An assumed window matters only where lm-eval cuts prompts to it.
        is_guess = size == _ASSUMED_WINDOW and not private(self.lm, "tokenized_requests")
        return Window(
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

    def shows_reasoning(self) -> bool:
        return self._shows_reasoning

    def as_sent(self, task: str, settings: Settings, user: Settings) -> Settings:
        payload = self._trial_payload(settings)
        if not payload:
            return settings
        forced: Any = payload.get("temperature", settings["temperature"])
        if forced != settings["temperature"]:
            facts = f"{task}: lm-eval sends temperature={forced} for this model's name, not {settings['temperature']}"
            remedy = "If the model takes another, use --model local-chat-completions."
            if "temperature" in user:
                raise UsageError(f"{facts}. Ask for temperature={forced}. {remedy}")
            log.warning(f"{facts}. {remedy}")
            settings = {name: value for name, value in settings.items() if name != "do_sample"}
        stops = payload.get("stop") or payload.get("stop_sequences") or []
        if "messages" in payload and (lost := [stop for stop in settings["until"] if stop not in stops]):
            log.warning(f"{task}: this back end does not send the stop strings {lost}.")
            settings = settings | {"until": [stop for stop in settings["until"] if stop in stops]}
        return settings | {"temperature": float(forced)}

    def _timeout(self, settings: Settings) -> int:
        timeout = int(self.lm.timeout)
        if timeout != _DEFAULT_TIMEOUT or self._is_users_timeout:
            return timeout
        return timeout + int(settings["max_gen_toks"]) // SLOW_SERVER

    def account(self, request: Request) -> dict[str, Any]:
        payload = self._trial_payload(request.arguments()[1])
        if not payload:
            return {}
        fields = {k: v for k, v in self._dialect.adapted(payload).items() if k not in ("messages", "prompt", "text")}
        return {"request": fields, "timeout": self._timeout(request.settings)}

    def concessions(self) -> dict[str, Any]:
        return self._dialect.concessions()

    # Generation

    def generate(self, requests: list[Request], deliver: Deliver) -> None:
        warn_of_cost(requests)
        super().generate(requests, deliver)

    def explain(self, error: Exception) -> str:
        cause = f"A request failed ({type(error).__name__}: {str(error)[:300]}), and nothing was scored."
        if failure := server_error(error):
            cause += f" The server last said: {failure.quoted()}."
            if failure.status in (400, 422):
                cause += f" If it rejects a field that we add, pass --gen_kwargs {KEEP_MARKERS}=None or seed=None."
        return cause

    def _draws(self, call: Call) -> list[Draw]:
        """lm-eval sends only requests with equal settings at the same time, so there the tap adds the seeds."""
        return [Draw(request, with_seed=not self._is_concurrent) for request in call.requests]

    def _taps(self, call: Call) -> Taps:
        taps = ApiTaps(self.lm, call, self._dialect, self._divided)
        return replaced(
            self.lm,
            _create_payload=taps.create_payload,
            model_call=taps.model_call,
            amodel_call=taps.amodel_call,
            parse_generations=taps.parse_generations,
            timeout=self._timeout(call.settings),
        )
