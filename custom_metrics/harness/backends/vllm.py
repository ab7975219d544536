"""lm-eval's `vllm` back end, whose engine says how each response ended."""

from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache

from custom_metrics.harness.backends.base import Backend, Patches
from custom_metrics.harness.backends.listener import Listener
from custom_metrics.harness.identity import name_from
from custom_metrics.harness.internals import private, replaced
from custom_metrics.scoring.responses import Response, finish_reason_of

CHUNK = 512  # requests that one engine gets at a time


def _downloaded_commit(name: str | None, revision: str | None) -> str | None:
    """A branch on the hub may have moved on to other weights."""
    if not name:
        return None
    try:
        file = try_to_load_from_cache(name, "config.json", revision=revision)
    except ValueError:  # a path
        return None
    return Path(file).parent.name if isinstance(file, str) else None


class Vllm(Backend):
    is_local = True

    def traits(self) -> dict[str, Any] | None:
        arguments = private(self.lm, "model_args")
        adapter = getattr(self.lm, "lora_request", None)
        more = {
            "adapter": getattr(adapter, "lora_path", None),
            "commit": _downloaded_commit(arguments.get("model"), arguments.get("revision")),
            "add_bos_token": self.lm.add_bos_token,
            "ignores stop strings": bool(self.think_end),  # lm-eval then applies them afterwards
        }
        return dict(arguments) | more

    def name(self) -> str | None:
        arguments = private(self.lm, "model_args")
        adapter = getattr(self.lm, "lora_request", None)
        return name_from(arguments.get("model"), arguments.get("revision"), getattr(adapter, "lora_path", None))

    def seed(self) -> int:
        return int(private(self.lm, "model_args").get("seed", 0))

    def _patches(self, listener: Listener) -> Patches:
        generate = private(self.lm, "_model_generate")

        def model_generate(*given: Any, **named: Any) -> Any:
            results = generate(*given, **named)
            for result in results:
                output = result.outputs[0]
                listener.noted.append(
                    Response(output.text, None, finish_reason_of(output.finish_reason), len(output.token_ids))
                )
            return results

        batch_size = private(self.lm, "batch_size")
        if batch_size == "auto":  # which would return nothing, and so save nothing, until all are finished
            batch_size = CHUNK * private(self.lm, "data_parallel_size")
        return replaced(self.lm, _model_generate=model_generate, batch_size=batch_size)
