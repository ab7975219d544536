"""lm-eval's `vllm` back end, whose engine says how each response ended."""

from typing import Any

from custom_metrics.harness.backends.base import Backend, Taps
from custom_metrics.harness.backends.call import Call
from custom_metrics.harness.window import Window
from custom_metrics.internals import private, replaced
from custom_metrics.scoring.responses import Response, ending


class Vllm(Backend):
    is_local = True

    def window(self) -> Window:
        private(self.lm, "max_length")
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

        return replaced(self.lm, _model_generate=model_generate)
