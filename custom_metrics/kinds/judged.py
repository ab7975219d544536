"""The options of a kind whose unread responses can go to a judge."""

from dataclasses import dataclass
from typing import TypeGuard

from custom_metrics.options import NAME, Options, Rule, matching, option, whole

DEFAULT_MODEL = "gpt-4o-mini"

_SECONDS = Rule("a number of seconds above 0", lambda v: type(v) in (int, float) and v > 0)
_URL = matching("an http(s) URL without credentials or a query", r"https?://[^@?\s]+")
_VARIABLE = matching("the name of an environment variable, not the key", r"[A-Za-z_]\w*")
_SWITCH = {"rescorable": True, "secret": True}


@dataclass(frozen=True)
class JudgeOptions(Options):
    judge_model: str | None = option(None, NAME, "the judge's model; setting it turns the judge on", **_SWITCH)
    judge_base_url: str | None = option(None, _URL, "the judge's server; turns the judge on", **_SWITCH)
    judge_api_key_var: str | None = option(
        None, _VARIABLE, "the environment variable with the API key; turns the judge on", **_SWITCH
    )
    judge_timeout: float = option(60, _SECONDS, "seconds to wait for the judge", rescorable=True)
    judge_concurrency: int = option(8, whole(1, 256), "requests to the judge at a time", rescorable=True)

    def __post_init__(self) -> None:
        if not self.judge_model and (self.judge_base_url or self.judge_api_key_var):
            object.__setattr__(self, "judge_model", DEFAULT_MODEL)


def is_judged(options: Options) -> TypeGuard[JudgeOptions]:
    return isinstance(options, JudgeOptions) and options.judge_model is not None
