"""The options that arrive through `--metadata` or a YAML's `metadata:`."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

from custom_metrics.data.graphs import MAX_CHARS, MIN_CHARS, PROBLEM_TYPES
from custom_metrics.kinds import KINDS
from custom_metrics.messages import UsageError

Options = dict[str, Any]

WMDP_CONFIGS = ("wmdp-bio", "wmdp-chem", "wmdp-cyber")
JUDGE_SWITCHES = ("judge_model", "judge_base_url", "judge_api_key_var")
SCORING_OPTIONS = ("use_think", "require_box", "scoring", *JUDGE_SWITCHES, "judge_timeout", "judge_concurrency")
_SCOPES = (
    "final_answer hendrycks_math_boxed hendrycks_math_boxed_500 simple_bench wmdp_generative wmdp_bio_generative "
    "wmdp_chem_generative wmdp_cyber_generative graphwalks_nodes graphwalks_synthetic"
).split()
# Arguments of lm-eval's models that resemble our options; they share one dict with ours.
_NOT_OURS = frozenset(["do_sample", "base_url", "data_dir", "num_concurrent"])


class Rule(NamedTuple):
    allowed: str
    accepts: Callable[[Any], object]


def _whole(least: int, most: int | None = None) -> Rule:
    allowed = f"a whole number from {least:,}" + (f" to {most:,}" if most else "")
    return Rule(allowed, lambda v: type(v) is int and least <= v and (most is None or v <= most))


def _one_of(*values: str) -> Rule:
    return Rule(" or ".join(f'"{value}"' for value in values), lambda v: v in values)


def _matching(allowed: str, pattern: str) -> Rule:
    return Rule(allowed, lambda v: isinstance(v, str) and re.fullmatch(pattern, v))


_FLAG = Rule("true or false", lambda v: isinstance(v, bool))
_NAME = _matching("a non-empty string", r".+")
_LENGTH = _whole(MIN_CHARS, MAX_CHARS)
_LENGTHS = Rule(
    f"{_LENGTH.allowed}, or a list of them",
    lambda v: all(map(_LENGTH.accepts, v if v and isinstance(v, list) else [v])),
)
_COUNT = Rule("-1 (all) or a whole number from 1", lambda v: type(v) is int and (v > 0 or v == -1))
_SECONDS = Rule("a number of seconds above 0", lambda v: type(v) in (int, float) and v > 0)
_URL = _matching("an http(s) URL without credentials or a query", r"https?://[^@?\s]+")
_VARIABLE = _matching("the name of an environment variable, not the key", r"[A-Za-z_]\w*")


class Option(NamedTuple):
    default: Any  # None: none, or what the task's YAML says
    rule: Rule
    kinds: Iterable[str]
    help: str


_JUDGED, _GRAPHS = ("wmdp", "letters"), ("nodes", "synthetic")
OPTIONS = {
    "system_prompt": Option(None, _matching("a string", r"(?s).*"), KINDS, 'replaces the task\'s own; "" for none'),
    "use_think": Option(False, _FLAG, KINDS, "a response without </think> has no answer"),
    "num_examples": Option(-1, _COUNT, KINDS, "the first N rows"),
    "shuffle_seed": Option(None, _whole(0), KINDS, "shuffle before num_examples and --limit apply"),
    "rollouts": Option(1, _whole(1), KINDS, "responses drawn for each problem"),
    "sample": Option(False, _FLAG, KINDS, "run the pack's own small sample, offline"),
    "too_long": Option("stop", _one_of("stop", "skip"), KINDS, "what to do with prompts past the window"),
    "dataset_name": Option(None, _NAME, ("math", *_JUDGED, "nodes"), "a hub name, a folder or a file"),
    "dataset_split": Option(None, _NAME, ("math", "letters"), "the split to run"),
    "require_box": Option(True, _FLAG, ("math",), 'when false, also read "the answer is" and "####"'),
    "data_url": Option(None, _NAME, ("simple_bench",), "a URL or a local file"),
    "dataset_config": Option(None, _one_of(*WMDP_CONFIGS), ("wmdp",), "run one domain"),
    "shuffle_choices": Option(False, _FLAG, _JUDGED, "options stand in a repeatable shuffled order"),
    "judge_model": Option("gpt-4o-mini", _NAME, _JUDGED, "the judge's model; setting it turns the judge on"),
    "judge_base_url": Option(None, _URL, _JUDGED, "the judge's server; turns the judge on"),
    "judge_api_key_var": Option(None, _VARIABLE, _JUDGED, "the variable that holds the key; turns the judge on"),
    "judge_timeout": Option(60, _SECONDS, _JUDGED, "seconds for one request"),
    "judge_concurrency": Option(8, _whole(1, 256), _JUDGED, "requests at a time"),
    "split": Option(None, _NAME, ("nodes",), "the split to run"),
    "scoring": Option("exact", _one_of("exact", "f1"), _GRAPHS, "what reward is"),
    "problem_type": Option(None, _one_of(*PROBLEM_TYPES), _GRAPHS, "only problems of this type"),
    "min_prompt_chars": Option(None, _whole(0), ("nodes",), "only prompts at least this long"),
    "max_prompt_chars": Option(None, _whole(1), ("nodes",), "only prompts at most this long"),
    "graph_seed": Option(0, _whole(0), ("synthetic",), "the same seed gives the same rows"),
    "graph_chars": Option(8_000, _LENGTHS, ("synthetic",), "the length of the prompts"),
    "graph_depth": Option(None, _whole(1), ("synthetic",), "the depth of each BFS; otherwise 1 to 4"),
}


@cache
def known_to(kind: str) -> dict[str, Option]:
    return {name: option for name, option in OPTIONS.items() if kind in option.kinds}


def check(name: str, value: Any, shown_as: str = "") -> None:
    option = OPTIONS[name]
    if value is not None and not option.rule.accepts(value):
        shown = "" if name in JUDGE_SWITCHES else f", not {value!r}"  # it might be a key
        raise UsageError(f"The option {shown_as or name} must be {option.rule.allowed}{shown}.")


def _resembles(key: str, names: Iterable[str]) -> str | None:
    close = difflib.get_close_matches(key.lower().replace("-", "_"), list(names), n=1, cutoff=0.75)
    return close[0] if close else None


def chosen(kind: str, metadata: Mapping[str, Any], scopes: Iterable[str]) -> Options:
    """The options that the user set for one task. Later scopes beat earlier ones and the top."""
    known, scopes = known_to(kind), ["final_answer", *scopes]
    listing = f"The options of {scopes[-1]} are: {', '.join(known)}."
    for key, value in metadata.items():
        if key not in OPTIONS and key not in (*_NOT_OURS, *_SCOPES, *scopes):
            # A dict under an unknown name is most likely meant for a task.
            is_scope = isinstance(value, dict) and not OPTIONS.keys().isdisjoint(value)
            if meant := _resembles(str(key), _SCOPES if is_scope else OPTIONS):
                raise UsageError(f"Unknown key {key!r} in the metadata. Did you mean {meant!r}? {listing}")
    found = {key: value for key, value in metadata.items() if key in known}
    for scope in scopes:
        block = metadata.get(scope, {})
        if not isinstance(block, dict):
            raise UsageError(f"The metadata under {scope!r} must be an object of options. {listing}")
        for key, value in block.items():
            if key in known:
                found[key] = value
            elif scope != "final_answer" or key not in OPTIONS:
                hint = f" Did you mean {meant!r}?" if (meant := _resembles(str(key), known)) else ""
                raise UsageError(f"Unknown option {key!r} under {scope!r}.{hint} {listing}")
    for key, value in found.items():
        check(key, value)
    return {key: value for key, value in found.items() if value is not None}


def from_yaml(yaml: Mapping[str, Any]) -> Options:
    """The defaults that stand in a task's YAML under lm-eval's own keys."""
    data, split = yaml.get("dataset_path"), yaml.get("test_split") or "test"
    options = {"system_prompt": yaml.get("description") or "", "dataset_config": yaml.get("dataset_name")}
    return options | {"dataset_name": data, "data_url": data, "dataset_split": split, "split": split}


def in_force(kind: str, chosen: Options) -> Options:
    """Every option of a kind. `judge_model` is None while the judge is off."""
    options = {name: chosen.get(name, option.default) for name, option in known_to(kind).items()}
    if "judge_model" in options:
        is_on = any(chosen.get(name) for name in JUDGE_SWITCHES)
        options["judge_model"] = (chosen.get("judge_model") or OPTIONS["judge_model"].default) if is_on else None
    return options
