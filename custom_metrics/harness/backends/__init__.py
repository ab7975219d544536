"""lm-eval's back ends return only text. Ours get the rest of a response from each: see `base.Backend`."""

from typing import Any

from custom_metrics.harness.backends.api import Api
from custom_metrics.harness.backends.base import Backend
from custom_metrics.harness.backends.hf import HuggingFace
from custom_metrics.harness.backends.vllm import Vllm
from custom_metrics.messages import UsageError


def backend_of(lm: Any, *, is_users_timeout: bool) -> Backend:
    # By name, since importing these classes would need torch or vLLM.
    classes = {cls.__name__: cls for cls in type(lm).__mro__}
    if "GGUFLM" in classes:
        raise UsageError(
            "lm-eval's gguf back end sends neither a token limit nor a temperature. Use the same server "
            "through --model local-chat-completions, with base_url=http://HOST:PORT/v1/chat/completions."
        )
    if "TemplateAPI" in classes:
        return Api(lm, is_users_timeout=is_users_timeout)
    if "HFLM" in classes:
        return HuggingFace(lm)
    if "VLLM" in classes:
        return Vllm(lm)
    return Backend(lm)
