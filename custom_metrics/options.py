"""Every option, and how a task's options are picked from metadata. Each kind names those that it takes."""

import difflib
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, NamedTuple

from custom_metrics.messages import UsageError
from custom_metrics.pack import MATH_TAG, TAG, pack_names
from custom_metrics.readers.reasoning import MARKERS, Markers

# Those of --model_args that decide only where and how fast a model answers.
SPEED_ARGUMENTS = frozenset(
    """
    batch_size max_batch_size max_num_seqs max_num_batched_tokens num_concurrent max_retries timeout
    device device_map parallelize tp_plan tensor_parallel_size pipeline_parallel_size data_parallel_size
    tp_size dp_size gpu_memory_utilization mem_fraction_static max_memory_per_gpu max_cpu_memory offload_folder
    cpu_offload_gb enforce_eager enable_prefix_caching enable_chunked_prefill attn_implementation
    trust_remote_code token api_key cache_dir download_dir
    """.split()
)

# Our options that decide which problems run, how often and how fast, and not what a response is or earns.
INCIDENTAL_OPTIONS = frozenset(
    "rollouts num_examples shuffle_seed continuous_batching check_prompt_tokens judge_timeout judge_concurrency".split()
)


PROBLEM_TYPES = ("bfs", "parents")  # of GraphWalks
DEFAULT_JUDGE = "gpt-4o-mini"

Rule = tuple[str, Callable[[Any], object]]  # the allowed values: in words, and as a test


def _whole(least: int, most: int | None = None) -> Rule:
    allowed = f"a whole number from {least:,}" + (f" to {most:,}" if most else "")
    return allowed, lambda v: type(v) is int and least <= v and (most is None or v <= most)


def _one_of(*values: str) -> Rule:
    return " or ".join(f'"{value}"' for value in values), lambda v: v in values


def _matching(allowed: str, pattern: str) -> Rule:
    return allowed, lambda v: isinstance(v, str) and re.fullmatch(pattern, v)


def _one_or_several(rule: Rule) -> Rule:
    allowed, accepts = rule
    return f"{allowed}, or a list of them", lambda v: all(map(accepts, v if v and isinstance(v, list | tuple) else [v]))


def _is_pair_of_markers(value: Any) -> bool:
    if not isinstance(value, list | tuple) or len(value) != 2 or value[0] == value[1]:
        return False
    return all(isinstance(marker, str) and marker.strip() for marker in value)


FLAG: Rule = "true or false", lambda v: isinstance(v, bool)
NAME = _matching("a non-empty string", r".+")
_COUNT: Rule = "-1 (all) or a whole number from 1", lambda v: type(v) is int and (v > 0 or v == -1)
_PAIR: Rule = 'two different strings, as in ["<reason>", "</reason>"]', _is_pair_of_markers
_SECONDS: Rule = "a number of seconds above 0", lambda v: type(v) in (int, float) and v > 0
_URL = _matching("an http(s) URL without credentials or a query", r"https?://[^@?\s]+")
_VARIABLE = _matching("the name of an environment variable, not the key", r"[A-Za-z_]\w*")
_LENGTHS = _one_or_several(_whole(500, 4_000_000))


class About(NamedTuple):
    allowed: str
    accepts: Callable[[Any], object]
    help: str
    rescorable: bool  # whether a saved run can be scored again under another value
    secret: bool  # whether a wrong value might be a key


def option(default: Any, rule: Rule, help: str, *, rescorable: bool = False, secret: bool = False) -> Any:
    return field(default=default, metadata={"about": About(*rule, help, rescorable, secret)})


@dataclass(frozen=True)
class Options:
    """The options of one task. Build them with `of`, which checks every value."""

    # For every task
    system_prompt: str | None = option(None, _matching("a string", r"(?s).*"), 'replaces description; "" for none')
    prompt_template: str | None = option(None, _matching("a template", r"(?s).+"), "replaces doc_to_text")
    enable_thinking: bool | None = option(
        None, FLAG, "the chat template's switch for reasoning; give it in --model_args"
    )
    use_think: bool = option(False, FLAG, "a response without </think> or the like has no answer", rescorable=True)
    reasoning_markers: tuple[str, str] | None = option(
        None, _PAIR, "other markers for the start and end of reasoning", rescorable=True
    )
    num_examples: int = option(-1, _COUNT, "run only the first N rows")
    shuffle_seed: int | None = option(None, _whole(0), "shuffle before num_examples and --limit apply")
    rollouts: int = option(1, _whole(1), "responses sampled for each problem")
    sample: bool = option(False, FLAG, "run the pack's own small sample, offline")
    too_long: str = option("stop", _one_of("stop", "skip"), "what to do with prompts too long for the context window")
    check_prompt_tokens: bool = option(True, FLAG, "notice when a server cuts a prompt, from its token count")
    continuous_batching: bool = option(
        True, FLAG, "on hf, a finished response leaves the batch; false for lm-eval's path"
    )
    question_column: str | None = option(None, NAME, "the column with the question")
    gold_column: str | None = option(None, NAME, "the column with the gold answer")

    # For other data
    dataset_name: str | None = option(None, NAME, "a hub name, a folder or a file")
    dataset_config: str | None = option(None, NAME, "one config of that data")
    dataset_split: str | None = option(None, NAME, "the split to run")
    split: str | None = option(None, NAME, "the split to run")
    data_url: str | None = option(None, NAME, "a URL or a local file")

    # Maths
    require_box: bool = option(True, FLAG, "when false, also read a stated or concluded answer", rescorable=True)
    rounded_golds: bool = option(False, FLAG, "an answer that agrees with a rounded gold is right", rescorable=True)

    # Letters
    gold_as: str | None = option(
        None, _one_of("index", "text"), "whether a gold such as 2 is an option's index or its text"
    )
    shuffle_choices: bool = option(False, FLAG, "shuffle the options, the same way in every run")
    rotate_choices: bool = option(False, FLAG, "each rollout moves the options up by one")
    judge_model: str | None = option(
        None, NAME, "the judge's model; setting it turns the judge on", rescorable=True, secret=True
    )
    judge_base_url: str | None = option(
        None, _URL, "the judge's server; turns the judge on", rescorable=True, secret=True
    )
    judge_api_key_var: str | None = option(
        None, _VARIABLE, "the environment variable with the API key; turns the judge on", rescorable=True, secret=True
    )
    judge_timeout: float = option(60, _SECONDS, "seconds to wait for the judge", rescorable=True)
    judge_concurrency: int = option(8, _whole(1, 256), "requests to the judge at a time", rescorable=True)

    # Nodes
    scoring: str = option("exact", _one_of("exact", "f1"), "whether `reward` is exact match or F1", rescorable=True)
    problem_type: str | None = option(None, _one_of(*PROBLEM_TYPES), "only problems of this type")
    min_prompt_chars: int | None = option(None, _whole(0), "only prompts at least this long")
    max_prompt_chars: int | None = option(None, _whole(1), "only prompts at most this long")
    graph_seed: int = option(0, _whole(0), "the same seed gives the same rows")
    graph_chars: int | tuple[int, ...] = option(8_000, _LENGTHS, "the length of the prompts")
    graph_depth: int | None = option(None, _whole(1), "the depth of each BFS; otherwise 1 to 4")

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Options":
        """From values as a user gives them, in which None stands for the default."""
        given = {name: value for name, value in values.items() if value is not None}
        for name, value in given.items():
            about = EVERY_OPTION[name]
            if not about.accepts(value):
                shown = "" if about.secret else f", not {value!r}"
                raise UsageError(f"The option {name} must be {about.allowed}{shown}.")
            if isinstance(value, list):
                given[name] = tuple(value)
        if "judge_base_url" in given or "judge_api_key_var" in given:
            given.setdefault("judge_model", DEFAULT_JUDGE)
        return cls(**given)

    @property
    def moves_choices(self) -> bool:
        return self.shuffle_choices or self.rotate_choices

    @cached_property
    def markers(self) -> Markers:
        return (*MARKERS, self.reasoning_markers) if self.reasoning_markers else MARKERS


EVERY_OPTION: dict[str, About] = {each.name: each.metadata["about"] for each in fields(Options)}
COMMON = tuple(
    """system_prompt prompt_template enable_thinking use_think reasoning_markers num_examples shuffle_seed rollouts
    sample too_long check_prompt_tokens continuous_batching question_column gold_column""".split()
)
DATASET = ("dataset_name", "dataset_config")
JUDGE = tuple(name for name in EVERY_OPTION if name.startswith("judge_"))


def resembling(key: str, names: Sequence[str], cutoff: float = 0.75) -> str | None:
    return next(iter(difflib.get_close_matches(key.lower().replace("-", "_"), names, n=1, cutoff=cutoff)), None)


def scopes_of(kind: str, groups: Sequence[str | None], task: str) -> list[str]:
    """The names under which options reach a task, from the widest to the narrowest."""
    tag = MATH_TAG if kind == "math" else None
    return [name for name in (tag, *groups, task) if name]


def chosen(known: Sequence[str], metadata: Mapping[str, Any], scopes: Sequence[str]) -> dict[str, Any]:
    """The options that the user set for one task. Later scopes beat earlier ones and the top."""
    found = {key: value for key, value in metadata.items() if key in known}
    listing = f"The options of {scopes[-1]} are: {', '.join(known)}."
    for scope in (TAG, *scopes):
        block = metadata.get(scope, {})
        if not isinstance(block, dict):
            raise UsageError(f"The metadata under {scope!r} must be an object of options. {listing}")
        for key, value in block.items():
            if key in known:
                found[key] = value
            elif scope != TAG or key not in EVERY_OPTION:
                meant = _INSTEAD.get(key) or resembling(str(key), known)
                hint = f" Did you mean {meant!r}?" if meant else ""
                raise UsageError(f"Unknown option {key!r} under {scope!r}.{hint} {listing}")
    return {key: value for key, value in found.items() if value is not None}


_INSTEAD = {"doc_to_text": "prompt_template"}
# Arguments of lm-eval's models that resemble our options; they share one dict with ours.
_NOT_OURS = frozenset(["do_sample", "base_url", "data_dir", "num_concurrent", "chat_template", "hf_chat_template"])


def near_misses(
    known: Sequence[str], metadata: Mapping[str, Any], scopes: Sequence[str], other_tasks: Collection[str]
) -> Iterator[str]:
    """Keys at the top that look meant for this task, though they may be another task's."""
    for key, value in metadata.items():
        if key in EVERY_OPTION or key in _NOT_OURS:
            continue
        if isinstance(value, dict) and key in other_tasks:
            continue
        if isinstance(value, dict) and not EVERY_OPTION.keys().isdisjoint(value):
            # A longer name is another task, such as a variant of one of ours.
            names = [*scopes, *pack_names()]
            meant = None if str(key).startswith(tuple(names)) else resembling(str(key), names, 0.85)
        elif key in _INSTEAD:
            meant = _INSTEAD[key]
        else:
            meant = resembling(str(key), [name for name in known if EVERY_OPTION[name].accepts(value)])
        if meant:
            yield f"{scopes[-1]} does not know the key {key!r} in the metadata. Did you mean {meant!r}?"
