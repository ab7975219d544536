"""The part of a response that counts."""


def as_text(response: object) -> str:
    """Whatever a back end returned, as a string."""
    if isinstance(response, bytes):
        return response.decode(errors="replace")
    return "" if response is None else str(response)


def encodable(text: str) -> str:
    """Replace lone surrogates, which make lm-eval write an empty samples log."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def ascii_lower(text: str) -> str:
    """For finding English words quickly: every character keeps its position."""
    return text.encode("ascii", "replace").lower().decode()


def after_thinking(response: object, *, required: bool = False) -> str:
    """The text after the last </think>; empty while the model is still thinking."""
    _, closed, text = as_text(response).rpartition("</think>")
    return "" if "<think>" in text or (required and not closed) else text


def shorten(text: str, limit: int) -> str:
    """Keep the start and the end, where questions and answers stand."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n[… {len(text) - limit:,} characters …]\n{text[-limit // 2 :]}"
