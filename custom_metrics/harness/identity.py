"""What a cache knows a model by, so that it never gives one model's responses to another."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import xxhash
from lm_eval.utils import simple_parse_args_string

from custom_metrics.frames import frames
from custom_metrics.options import SPEED_ARGUMENTS

# Arguments that leave the responses as they are. Any other, also one that we do not know, makes another model.
_HARMLESS = SPEED_ARGUMENTS | frozenset(
    "max_length max_model_len max_gen_toks seed enable_thinking chat_template_args think_end_token".split()
)
# Not every file of a folder: a trainer may add logs to it, and lm-eval its results.
_WEIGHTS = ("*.safetensors", "*.bin", "*.pt", "*.pth", "*.gguf", "*.onnx")
_MODEL_FILES = (*_WEIGHTS, "*config.json", "tokenizer*")
_MORE_FILES = (
    "vocab*",
    "merges.txt",
    "*.model",
    "*.tiktoken",
    "special_tokens_map.json",
    "added_tokens.json",
    "model*.py",
)
_OF_A_TRAINER = re.compile(
    r"^(?:optimizer|scheduler|scaler|sampler|rng_state|random_states|training_args)|optim_|^ds_config"
)
_PIECE = 2**20  # bytes that are read at a time


class Identity(NamedTuple):
    current: str
    in_release_0_4: str  # whose caches know a model by its files' paths, sizes and times

    @classmethod
    def of(cls, traits: Mapping[str, Any]) -> "Identity":
        return cls(identity_of(traits), _identity(traits, _by_stamps))


def given_arguments() -> dict[str, Any] | None:
    """--model and --model_args. None for a model that a program has built itself."""
    called = frames()
    if not isinstance(called.model, str):
        return None
    arguments = called.model_args
    if isinstance(arguments, str):
        arguments = simple_parse_args_string(arguments)
    return {"--model": called.model} | dict(arguments)


def _files_in(path: Path, patterns: tuple[str, ...]) -> list[Path]:
    files = [path] if path.is_file() else sorted(file for pattern in patterns for file in path.glob(pattern))
    return [file for file in files if file.is_file()]


def _digest(file: Path) -> str:
    digest = xxhash.xxh3_128()
    with file.open("rb") as opened:
        while piece := opened.read(_PIECE):
            digest.update(piece)
    return digest.hexdigest()


def _by_content(path: Path) -> Any:
    """The hashes of the weights, config and tokenizer that lie there now."""
    if path.is_file():
        return _digest(path)
    files = [file for file in set(_files_in(path, _MODEL_FILES + _MORE_FILES)) if not _OF_A_TRAINER.search(file.name)]
    with ThreadPoolExecutor() as pool:
        return dict(zip([file.name for file in files], pool.map(_digest, files), strict=True))


def _has_weights(folder: Path) -> bool:
    return any(not _OF_A_TRAINER.search(file.name) for file in _files_in(folder, _WEIGHTS))


def _by_stamps(path: Path) -> Any:
    return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in _files_in(path, _MODEL_FILES)]


def _identity(traits: Mapping[str, Any], describe: Callable[[Path], Any]) -> str:
    describe = cache(describe)  # the tokenizer often lies in the model's folder
    telling = {}
    for name, value in traits.items():
        if value is None or name in _HARMLESS:
            continue
        telling[name] = value
        is_path = isinstance(value, str | Path) and os.path.exists(value)
        if is_path and (files := describe(Path(value).resolve())):
            telling[name] = files
    return hashlib.sha256(json.dumps(telling, sort_keys=True, default=repr).encode()).hexdigest()[:32]


def identity_of(traits: Mapping[str, Any]) -> str:
    """A hash of a model's arguments, in which a path stands for the content of its files."""
    pretrained = traits.get("pretrained") or traits.get("model")
    if pretrained and (folder := Path(str(pretrained), traits.get("subfolder") or "")).is_dir():
        if not _has_weights(folder):  # in a format that we know, so only the place tells two fine-tunes apart
            return _identity(traits, _by_stamps)
        if traits.get("subfolder"):
            traits = {**traits, "pretrained": folder, "subfolder": None}
    return _identity(traits, _by_content)


def name_from(weights: object, *variants: object) -> str | None:
    """A local model's name, with its revision and adapters, as release 0.3.0 wrote it into a cache."""
    if not weights:
        return None
    return " ".join(str(part) for part in (weights, *variants) if part not in (None, "main"))
