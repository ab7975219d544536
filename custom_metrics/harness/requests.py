"""What is asked of the model, under which generation settings, and what comes back."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from custom_metrics.data.columns import Row
from custom_metrics.messages import UsageError
from custom_metrics.options import Options
from custom_metrics.scoring.responses import Response

Settings = dict[str, Any]

# Sent as false, or `vllm serve` drops markers that are special tokens, and unfinished reasoning passes for an answer.
KEEP_MARKERS = "skip_special_tokens"

DEFAULTS: Settings = {"until": [], "temperature": 0.0, "max_gen_toks": 16_384}
# What a local model gets of each setting that neither the YAML nor the run names.
NEUTRAL: Settings = {"temperature": 1.0, "top_k": 0, "top_p": 1.0, "min_p": 0.0, "repetition_penalty": 1.0}
PENALTIES = ("presence_penalty", "frequency_penalty")  # which transformers lacks
NO_STREAMS = "lm-eval cannot read a streamed reply. Remove stream=true."
_TOKEN_LIMIT_NAMES = ("max_completion_tokens", "max_tokens", "max_new_tokens", "max_gen_toks")


def unified(settings: Settings) -> Settings:
    """One name for the token limit, so that the YAML's cannot beat the user's; `until` as a list."""
    result = {name: value for name, value in settings.items() if name not in _TOKEN_LIMIT_NAMES}
    for name in _TOKEN_LIMIT_NAMES:
        if name in settings:
            if not str(settings[name]).isdecimal() or not int(settings[name]):
                raise UsageError(f"{name} must be a whole number from 1, not {settings[name]!r}.")
            result["max_gen_toks"] = int(settings[name])
    for name in ("n", "num_return_sequences"):
        if settings.get(name, 1) != 1:
            raise UsageError(f"""lm-eval keeps one response whatever {name} is. Use --metadata '{{"rollouts": N}}'.""")
    if settings.get("stream"):
        raise UsageError(NO_STREAMS)
    if not isinstance(until := result.get("until", []), list):
        result["until"] = [str(until)] if until else []
    return result


def merged(task: Settings, user: Settings) -> Settings:
    """The user's word on sampling replaces the YAML's whole, so that the two cannot disagree."""
    settings = task | user
    if "temperature" in user and "do_sample" not in user:
        settings.pop("do_sample", None)
    if settings.get("do_sample") and not settings["temperature"] and "temperature" not in user:
        settings["temperature"] = 1.0
    if settings["temperature"] is not None:  # which leaves it to the back end
        settings["temperature"] = float(settings["temperature"])  # transformers refuses a whole number
    return settings


def is_sampled(settings: Settings) -> bool:
    return settings["temperature"] != 0 and settings.get("do_sample") is not False and settings.get("top_k") != 1


Chat = list[dict[str, Any]]
Prompt = Any  # a text or, for the API back ends, a list of messages or one as JSON


def prompt_text(prompt: Prompt) -> str:
    if isinstance(prompt, str):
        return prompt
    messages = json.loads(prompt.prompt) if hasattr(prompt, "prompt") else prompt
    return "\n".join(str(message["content"]) for message in messages)


def without_system_role(chat: Chat) -> Chat:
    if chat[0]["role"] != "system":
        return chat
    return [chat[1] | {"content": f"{chat[0]['content']}\n\n{chat[1]['content']}"}, *chat[2:]]


class Seeding(NamedTuple):
    """Where the seeds of sampled requests come from."""

    model: int | None = None  # the back end's own; None if it takes no seed
    run: str = ""  # --seed, or "" if that has its default
    is_batched: bool = False  # whether several prompts are sampled together, and so cannot each have a seed

    def base(self, settings: Settings) -> int | None:
        seed: int | None = settings.get("seed", self.model)
        return seed

    def for_rollout(self, settings: Settings, seed_key: str, rollout: int) -> int:
        """A seed for one rollout of one problem. vLLM would give requests with one seed the same numbers."""
        digest = hashlib.sha256(json.dumps([self.base(settings), self.run, seed_key, rollout]).encode()).digest()
        return int.from_bytes(digest[:4], "big") >> 1  # 31 bits, which every server takes


@dataclass(eq=False)
class Request:
    """One rollout for one problem."""

    task: str
    doc_id: int
    rollout: int
    doc: Row
    prompt: Prompt
    settings: Settings  # the task's. None leaves one out
    defaults: frozenset[str]  # those of them that come from the YAML, and not from the user
    options: Options
    seeding: Seeding
    seed: int | None  # None for greedy decoding. It also tells rollouts apart in the cache, even if it is not sent

    @property
    def sends_seed(self) -> bool:
        return self.seed is not None and not self.seeding.is_batched and self.seeding.base(self.settings) is not None

    def arguments(self) -> tuple[Prompt, Settings]:
        """The prompt and the settings as lm-eval takes them: a copy, since back ends write into them."""
        settings = {name: value for name, value in self.settings.items() if value is not None}
        settings["until"] = list(settings["until"])
        if self.sends_seed:
            settings["seed"] = self.seed
        return self.prompt, settings


class TooLong(NamedTuple):
    """In place of a response, where the server could not take the whole prompt."""

    cause: str


Generation = Response | TooLong
