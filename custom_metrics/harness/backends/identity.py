"""What makes a model the same model, so that a cache may give it the responses of an earlier run."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lm_eval.utils import simple_parse_args_string

from custom_metrics.harness import frames

# Arguments that leave the responses as they are. Any other, also one that we do not know, makes another model.
_HARMLESS = frozenset(
    """
    batch_size max_batch_size max_num_seqs max_num_batched_tokens num_concurrent max_retries timeout
    device device_map parallelize tp_plan tensor_parallel_size pipeline_parallel_size data_parallel_size
    tp_size dp_size gpu_memory_utilization mem_fraction_static max_memory_per_gpu max_cpu_memory offload_folder
    cpu_offload_gb enforce_eager enable_prefix_caching enable_chunked_prefill attn_implementation
    max_length max_model_len max_gen_toks seed trust_remote_code token api_key cache_dir download_dir
    enable_thinking chat_template_args think_end_token
    """.split()
)
# Not every file of a folder: a trainer may add logs to it, and lm-eval its results.
_MODEL_FILES = ("*.safetensors", "*.bin", "*.pt", "*.pth", "*.gguf", "*.onnx", "*config.json", "tokenizer*")


def given_arguments() -> dict[str, Any] | None:
    """--model and --model_args. None for a model that a program has built itself."""
    call = frames.arguments()
    if not isinstance(call.get("model"), str):
        return None
    arguments = call.get("model_args") or {}
    if isinstance(arguments, str):
        arguments = simple_parse_args_string(arguments)
    return {"--model": call["model"]} | dict(arguments)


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
