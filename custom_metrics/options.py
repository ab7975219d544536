"""The options that every task has, and how all options are taken from metadata. A kind adds its own."""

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


class Rule(NamedTuple):
    allowed: str
    accepts: Callable[[Any], object]


def whole(least: int, most: int | None = None) -> Rule:
    allowed = f"a whole number from {least:,}" + (f" to {most:,}" if most else "")
    return Rule(allowed, lambda v: type(v) is int and least <= v and (most is None or v <= most))


def one_of(*values: str) -> Rule:
    return Rule(" or ".join(f'"{value}"' for value in values), lambda v: v in values)


def matching(allowed: str, pattern: str) -> Rule:
    return Rule(allowed, lambda v: isinstance(v, str) and re.fullmatch(pattern, v))


FLAG = Rule("true or false", lambda v: isinstance(v, bool))
NAME = matching("a non-empty string", r".+")
_COUNT = Rule("-1 (all) or a whole number from 1", lambda v: type(v) is int and (v > 0 or v == -1))
_MARKER = matching("", r"(?s)\s*\S.*")
_PAIR = Rule(
    'two different strings, as in ["<reason>", "</reason>"]',
    lambda v: isinstance(v, list | tuple) and len(v) == 2 and v[0] != v[1] and all(map(_MARKER.accepts, v)),
)


class About(NamedTuple):
    rule: Rule
    help: str
    rescorable: bool = False  # whether a saved run can be scored again under another value
    secret: bool = False  # whether a wrong value might be a key


def option(default: Any, rule: Rule, help: str, **more: bool) -> Any:
    return field(default=default, metadata={"about": About(rule, help, **more)})


@dataclass(frozen=True)
class Options:
    system_prompt: str | None = option(None, matching("a string", r"(?s).*"), 'replaces description; "" for none')
    prompt_template: str | None = option(None, matching("a template", r"(?s).+"), "replaces doc_to_text")
    enable_thinking: bool | None = option(
        None, FLAG, "the chat template's switch for reasoning; give it in --model_args"
    )
    use_think: bool = option(False, FLAG, "a response without </think> or the like has no answer", rescorable=True)
    reasoning_markers: tuple[str, str] | None = option(
        None, _PAIR, "other markers for the start and end of reasoning", rescorable=True
    )
    num_examples: int = option(-1, _COUNT, "run only the first N rows")
    shuffle_seed: int | None = option(None, whole(0), "shuffle before num_examples and --limit apply")
    rollouts: int = option(1, whole(1), "responses sampled for each problem")
    sample: bool = option(False, FLAG, "run the pack's own small sample, offline")
    too_long: str = option("stop", one_of("stop", "skip"), "what to do with prompts too long for the context window")
    check_prompt_tokens: bool = option(True, FLAG, "notice when a server cuts a prompt, from its token count")
    continuous_batching: bool = option(
        True, FLAG, "on hf, a finished response leaves the batch; false for lm-eval's path"
    )
    question_column: str | None = option(None, NAME, "the column with the question")
    gold_column: str | None = option(None, NAME, "the column with the gold answer")

    @cached_property
    def markers(self) -> Markers:
        return (*MARKERS, self.reasoning_markers) if self.reasoning_markers else MARKERS

    @classmethod
    def about(cls) -> dict[str, About]:
        return {each.name: each.metadata["about"] for each in fields(cls)}

    def as_dict(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}


@dataclass(frozen=True)
class DatasetOptions(Options):
    dataset_name: str | None = option(None, NAME, "a hub name, a folder or a file")
    dataset_config: str | None = option(None, NAME, "one config of that data")


@dataclass(frozen=True)
class SplitOptions(DatasetOptions):
    dataset_split: str | None = option(None, NAME, "the split to run")


def check(name: str, value: Any, about: About) -> None:
    if value is not None and not about.rule.accepts(value):
        given = "" if about.secret else f", not {value!r}"
        raise UsageError(f"The option {name} must be {about.rule.allowed}{given}.")


def resembling(key: str, names: Sequence[str], cutoff: float = 0.75) -> str | None:
    return next(iter(difflib.get_close_matches(key.lower().replace("-", "_"), names, n=1, cutoff=cutoff)), None)


def scopes_of(kind: str, groups: Sequence[str | None], task: str) -> list[str]:
    """The names under which options reach a task, from the widest to the narrowest."""
    tag = MATH_TAG if kind == "math" else None
    return [name for name in (tag, *groups, task) if name]


def chosen(
    known: Mapping[str, About], every: Mapping[str, About], metadata: Mapping[str, Any], scopes: Sequence[str]
) -> dict[str, Any]:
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
            elif scope != TAG or key not in every:
                meant = _INSTEAD.get(key) or resembling(str(key), list(known))
                hint = f" Did you mean {meant!r}?" if meant else ""
                raise UsageError(f"Unknown option {key!r} under {scope!r}.{hint} {listing}")
    for key, value in found.items():
        check(key, value, known[key])
    return {key: value for key, value in found.items() if value is not None}


_INSTEAD = {"doc_to_text": "prompt_template"}
# Arguments of lm-eval's models that resemble our options; they share one dict with ours.
_NOT_OURS = frozenset(["do_sample", "base_url", "data_dir", "num_concurrent", "chat_template", "hf_chat_template"])


def near_misses(
    known: Mapping[str, About],
    every: Mapping[str, About],
    metadata: Mapping[str, Any],
    scopes: Sequence[str],
    other_tasks: Collection[str],
) -> Iterator[str]:
    """Keys at the top that look meant for this task, though they may be another task's."""
    for key, value in metadata.items():
        if key in every or key in _NOT_OURS:
            continue
        if isinstance(value, dict) and key in other_tasks:
            continue
        if isinstance(value, dict) and not every.keys().isdisjoint(value):
            # A longer name is another task, such as a variant of one of ours.
            names = [*scopes, *pack_names()]
            meant = None if str(key).startswith(tuple(names)) else resembling(str(key), names, 0.85)
        elif key in _INSTEAD:
            meant = _INSTEAD[key]
        else:
            meant = resembling(str(key), [name for name, about in known.items() if about.rule.accepts(value)])
        if meant:
            yield f"{scopes[-1]} does not know the key {key!r} in the metadata. Did you mean {meant!r}?"
