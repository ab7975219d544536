"""What we can learn about the model that is about to run."""

import inspect
import json
from typing import Any

from lm_eval.api.model import CachingLM

_ASSUMED_API_WINDOW = 2047  # what the API back ends report when the user gave no max_length


class Model:
    """lm-eval offers a task no route to the model, so it is found in the caller's frame."""

    def __init__(self) -> None:
        frame = inspect.currentframe()
        while frame and not (frame.f_code.co_name == "evaluate" and "lm" in frame.f_locals):
            frame = frame.f_back
        found = frame.f_locals if frame else {}
        lm: Any = found.get("lm")
        self.tasks: list[Any] = list(found.get("eval_tasks", {}).values())  # all of this run
        self.cache: Any = lm.dbdict if isinstance(lm, CachingLM) else None
        self.lm: Any = lm.lm if isinstance(lm, CachingLM) else lm
        self._classes: dict[str, Any] = {cls.__name__: cls for cls in type(self.lm).__mro__}
        self.is_api = "TemplateAPI" in self._classes
        self.strips_thinking = bool(getattr(self.lm, "think_end_token", None))
        self.shares_window = getattr(self.lm, "backend", None) != "seq2seq"  # prompt and response
        self.can_count = self.lm.tokenizer is not None if self.is_api else hasattr(self.lm, "tok_encode")

    @property
    def window(self) -> int | None:
        try:
            window = self.lm.max_length
        except (AttributeError, NotImplementedError):
            return None
        # An assumed window matters only where lm-eval cuts prompts to it.
        is_guess = self.is_api and window == _ASSUMED_API_WINDOW and not self.lm.tokenized_requests
        return window if isinstance(window, int) and window > 0 and not is_guess else None

    @property
    def seed(self) -> int | None:
        """The seed that goes with every request, if this back end takes one."""
        if self.is_api:
            try:
                message = [{"role": "user", "content": "?"}]
                payload = self.lm._create_payload(message, generate=True, gen_kwargs={"until": []}, seed=self.lm._seed)
            except Exception:  # a back end that wants more than this to build a request
                return int(self.lm._seed)
            return int(self.lm._seed) if "seed" in payload else None
        return int(self.lm.model_args.get("seed", 0)) if "VLLM" in self._classes else None

    def count(self, text: str) -> int:
        # The chat back ends override tok_encode to return the text itself.
        return len(self._classes["TemplateAPI"].tok_encode(self.lm, text) if self.is_api else self.lm.tok_encode(text))


def prompt_text(prompt: Any) -> str:
    """A prompt as text. For the API back ends it can be a list of messages, or one as JSON."""
    if isinstance(prompt, str):
        return prompt
    messages = json.loads(prompt.prompt) if hasattr(prompt, "prompt") else prompt
    return "\n".join(str(message["content"]) for message in messages)
