"""lm-eval's `vllm` back end, whose engine says how each response ended."""

from typing import Any

from custom_metrics.harness.backends.base import Backend, Taps, name_from
from custom_metrics.harness.backends.call import Call
from custom_metrics.harness.window import Window
from custom_metrics.internals import private, replaced
from custom_metrics.scoring.responses import Response, ending

CHUNK = 512  # requests that one engine gets at a time


class Vllm(Backend):
    is_local = True

    def name(self) -> str | None:
        arguments = private(self.lm, "model_args")
        adapter = getattr(self.lm, "lora_request", None)
        return name_from(arguments.get("model"), arguments.get("revision"), getattr(adapter, "lora_path", None))

    def window(self) -> Window:
        private(self.lm, "max_length")  # stops the run if it has gone, or prompts would go unchecked
        return super().window()

    def seed(self) -> int:
        return int(private(self.lm, "model_args").get("seed", 0))

    def _taps(self, call: Call) -> Taps:
        generate = private(self.lm, "_model_generate")

        def model_generate(*given: Any, **named: Any) -> Any:
            results = generate(*given, **named)
            for result in results:
                output = result.outputs[0]
                response = Response(output.text, None, ending(output.finish_reason), len(output.token_ids))
                call.note(self._divided(response, call.settings["until"]))
            return results

        batch_size = private(self.lm, "batch_size")
        if batch_size == "auto":  # which would return nothing, and so save nothing, until all are finished
            batch_size = CHUNK * private(self.lm, "data_parallel_size")
        return replaced(self.lm, _model_generate=model_generate, batch_size=batch_size)
