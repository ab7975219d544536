"""Find the answers that a maths response gives outside a box."""

import re

from custom_metrics.text import ascii_lower

MAX_STATED = 2_000  # characters after "the answer is"
MAX_BARE = 160

_CUES = ("<answer>", "answer is", "answers are", "answer:", "answer**:", "#### ")
_STATEMENT_END = re.compile(r"(?<![ap]\.m)\.(?:\s|$)|\n|</answer>|,? (?:because|since|which|so|as)\b")


def stated_answer(text: str, *, cut_off: bool = False) -> str | None:
    """What follows the last "the answer is" or "####"."""
    lower = ascii_lower(text)
    starts = [at + len(cue) for cue in _CUES if (at := lower.rfind(cue)) >= 0]
    for start in sorted(starts, reverse=True):
        rest = text[start : start + MAX_STATED].lstrip(":* \t\r\n")
        if lower.endswith("<answer>", 0, start):
            inside, closed, _ = rest.partition("</answer>")
            return (closed and inside.strip().rstrip(".")) or None
        if rest.startswith(("\\[", "$$")):
            rest = " ".join(re.split(r"\\\]|\$\$", rest[2:], maxsplit=1)[0].split())
        elif cut_off and not _STATEMENT_END.search(rest.removesuffix(".")):
            return None  # "12" may be the start of "12.5"
        answer = _STATEMENT_END.split(rest, maxsplit=1)[0].strip("*` \r")
        is_heading = lower.endswith("#### ", 0, start) and re.match(r"[A-Za-z]{3}|\d+\. \w", rest)
        if answer and not is_heading and "\\boxed" not in answer:
            return answer
    return None


def is_bare(text: str) -> bool:
    """Whether a text is only an answer, such as `3/4` or `Paris`, with no sentence or working around it."""
    words = re.findall(r"(?<![\\\w{])[A-Za-z]{3,}(?![\w(])", text[:MAX_BARE])
    return 0 < len(text) <= MAX_BARE and "\n" not in text and "box" not in text and len(words) <= 1
