"""What a cache knows a model by, so that it never gives one model's responses to another."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lm_eval.utils import simple_parse_args_string

from custom_metrics.frames import frames
from custom_metrics.options import SPEED_ARGUMENTS

# Arguments that leave the responses as they are. Any other, also one that we do not know, makes another model.
_HARMLESS = SPEED_ARGUMENTS | frozenset(
    "max_length max_model_len max_gen_toks seed enable_thinking chat_template_args think_end_token".split()
)
# Not every file of a folder: a trainer may add logs to it, and lm-eval its results.
_MODEL_FILES = ("*.safetensors", "*.bin", "*.pt", "*.pth", "*.gguf", "*.onnx", "*config.json", "tokenizer*")


def given_arguments() -> dict[str, Any] | None:
    """--model and --model_args. None for a model that a program has built itself."""
    called = frames()
    if not isinstance(called.model, str):
        return None
    arguments = called.model_args
    if isinstance(arguments, str):
        arguments = simple_parse_args_string(arguments)
    return {"--model": called.model} | dict(arguments)


def _with_its_files(value: Any) -> Any:
    """The path of a model stands for the files that are there now."""
    if not isinstance(value, str | Path) or not os.path.exists(value):
        return value
    path = Path(value).resolve()
    files = [path] if path.is_file() else sorted(file for pattern in _MODEL_FILES for file in path.glob(pattern))
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
    return stamps or value


def identity_of(arguments: Mapping[str, Any]) -> str:
    telling = {
        name: _with_its_files(value) for name, value in arguments.items() if value is not None and name not in _HARMLESS
    }
    return hashlib.sha256(json.dumps(telling, sort_keys=True, default=repr).encode()).hexdigest()[:32]


def name_from(weights: object, *variants: object) -> str | None:
    """A local model's name, with its revision and adapters, as release 0.3.0 wrote it into a cache."""
    if not weights:
        return None
    return " ".join(str(part) for part in (weights, *variants) if part not in (None, "main"))
