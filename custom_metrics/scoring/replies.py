"""The responses in an API's reply, as a server sends it or a file has saved it."""

from collections.abc import Mapping
from typing import Any

from custom_metrics.scoring.responses import INTERRUPTED, REFUSAL, REPETITION, STOP, Response, finish_reason_of
from custom_metrics.text import as_text, encodable


def from_message(message: Mapping[str, Any], finish_reason: object = None, tokens: object = None) -> Response:
    """An assistant's message, as OpenAI, Anthropic or one of their followers writes it."""
    content = message.get("content")
    parts = [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []
    thoughts = [
        part.get("thinking") or part.get("text") for part in parts if part.get("type") in ("thinking", "reasoning")
    ]
    apart = message.get("reasoning_content") or message.get("reasoning") or message.get("thinking")
    reasoning = as_text(apart or thoughts)
    refusal = as_text(message.get("refusal") or [part.get("refusal") for part in parts])
    return Response(
        encodable(as_text(content) or refusal),
        encodable(reasoning) or None,
        REFUSAL if refusal else finish_reason_of(finish_reason),
        tokens if type(tokens) is int and tokens >= 0 else None,
    )


def _tokens_written(usage: dict[str, Any]) -> object:
    """The response's tokens, with hidden reasoning that some servers count only in the total."""
    written, read, total = (usage.get(f"{name}_tokens") for name in ("completion", "prompt", "total"))
    if isinstance(written, int) and isinstance(read, int) and isinstance(total, int) and read:
        return max(written, total - read)
    return written


def _from_choice(choice: dict[str, Any], tokens: object) -> Response:
    reason = choice.get("finish_reason")
    if choice.get("error"):
        reason = INTERRUPTED
    # LiteLLM and OpenRouter translate the reason, and say "stop" for one that they do not know.
    native = (choice.get("provider_specific_fields") or choice).get("native_finish_reason")
    if finish_reason_of(reason) == STOP and finish_reason_of(native) in (INTERRUPTED, REPETITION, REFUSAL):
        reason = native
    if not choice.get("message") and finish_reason_of(reason) == REFUSAL:  # as Gemini blocks
        return from_message({"content": choice.get("text")}, reason, tokens)
    return from_message(choice.get("message") or {"content": choice["text"]}, reason, tokens)


def _from_sglang(output: dict[str, Any]) -> Response:
    about = output.get("meta_info") or {}
    reason = (about.get("finish_reason") or {}).get("type")
    return from_message({"content": output["text"]}, reason, about.get("completion_tokens"))


def _from_responses_api(reply: dict[str, Any]) -> Response:
    parts = []
    for item in reply["output"]:
        if item["type"] == "message":
            parts += item["content"]
        elif item["type"] == "reasoning":
            thoughts = [part["text"] for part in item.get("content") or item.get("summary") or []]
            parts.append({"type": "reasoning", "text": "\n".join(thoughts)})
    reason = (reply.get("incomplete_details") or {}).get("reason") or reply.get("status")
    return from_message({"content": parts}, reason, (reply.get("usage") or {}).get("output_tokens"))


def from_reply(reply: Any) -> list[Response]:
    """The responses in the body of a server's reply."""
    if isinstance(reply, list):
        return list(map(_from_sglang, reply))
    if "output" in reply and "choices" not in reply:
        return [_from_responses_api(reply)]
    if "text" in reply and "choices" not in reply:
        return [_from_sglang(reply)]
    usage = reply.get("usage") or {}
    if "choices" not in reply:  # Anthropic
        if "content" not in reply and "stop_reason" not in reply:
            return []
        return [from_message(reply, reply.get("stop_reason"), usage.get("output_tokens"))]
    choices = sorted(reply["choices"], key=lambda choice: choice.get("index") or 0)
    tokens = _tokens_written(usage) if len(choices) == 1 else None  # a batch has one count for all
    return [_from_choice(choice, tokens) for choice in choices]
