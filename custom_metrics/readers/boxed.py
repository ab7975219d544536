"""Find the answer that a maths response states."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from custom_metrics.readers.reasoning import after_thinking
from custom_metrics.text import ascii_lower

MAX_BOXES = 64  # looked at, from the end
MAX_BRACES = 25_000  # and backslashes, in all of those boxes together
MAX_GAP = 160  # characters between two boxes of one answer
MAX_AFTER = 300  # characters after the last box in which it may be taken back
MAX_STATED = 2_000  # characters after "the answer is"

GLM_BOX = ("<|begin_of_box|>", "<|end_of_box|>")

_OPENING = re.compile(r"\s{0,8}\{|[ ]{1,8}(?![A-Za-z]{2,}\b)([^\s${}]{1,80})|(\d{1,80})")
_BRACE = re.compile(r"[\\{}](?:(?<=\\).)?", re.S)  # a brace, or an escaped character
_BLANK = re.compile(r"(?:[\s{}.…?]|\\[,;! ]|\\q?quad|\\[lc]?dots|\\text|\\phantom\{\w*\})*")
_GAP_DRESS = re.compile(r"\\(?:text\w*|mbox|q?quad|displaystyle|[,;! ()\[\]])|[${}*]")
_NAME = r"(?P<name>\\?[A-Za-z]+(?:_\w+)?(?:\(\w\))? ?=)?"
_DOUBT = r"(?:maybe|perhaps|possibly|probably|alternatively|else|even|also)"
_IT_IS = r"(?:(?:it|the answer)(?:'s| is| (?:could|might|may)(?: also)? be) ?)"
_JOINTS = {
    r"\approx": re.compile(r"[,( ]*(?:or |which is |i\.e\.,? )?(?:\\approx|≈|approximately|about|roughly)"),
    r"\text{ or }": re.compile(
        rf"(?:[^.]*\b(?:or)\b|[^.]*\. (?:or\b|{_DOUBT},? (?={_IT_IS})|(?=\w+ (?:could|might|may) )))"
        # The last alternative is no words at all, as between two displays.
        rf"[, ]*(?:{_DOUBT}[, ]*)?{_IT_IS}?{_NAME}|[,( ]*{_DOUBT}|/|",
        re.I,
    ),
    ",": re.compile(rf"(?:[a-z]+ ?){{0,2}}?(?:[,;&](?: and\b)?|\band\b) ?{_NAME}"),
}
_NAME_BEFORE = re.compile(r"(?:^|[\s$(\[])([A-Za-z](?:_\w+)?\s*=)[\s$]*$")
_NUMBER = r"-?(?:\d+(?:[./]\d+)?|\\[dt]?frac\{\d+\}\{\d+\})"
# What stands just outside a box and changes its claim.
_USUAL_BEFORE = ("final answer is $", "final answer is \\(", "the answer is $", ":\n\\[\n", ":\n\n\\[\n")
_USUAL_AFTER = frozenset(["", "$", "$.", "\\).", "\n\\]"])
_SIGN_BEFORE = re.compile(r"(?:(?:[$=]|\\[(\[])\s*([-−]|\\pm)\s*|[\s(]([-−]|\\pm))$|\b(negative|minus)[ $]+$")
_OTHER_BEFORE = re.compile(rf"(?:\bis|\bbe|either|[=:])[ $]*({_NUMBER})[ $,]* or (?:{_DOUBT} )?(?:\$|\\\()? ?$")
_DENIAL_BEFORE = re.compile(
    r"(?:\bnot|n't|\bnever|\\neq?|≠|(?:wrong|incorrect) answer (?:is|would))(?: be| equal(?: to)?)?(?:[ $*]|\\\()*$"
    r"|\bis:? (?:\$|\\\() ?(?:\d+|\\sqrt\{|\\d?frac\{(?:\w+\}\{)?)$"  # or the box is only a part of the answer
)
_MORE_AFTER = re.compile(
    r"(?:\^\{?\d\}?|/\d+|\s?\+\s?\d+|-\d+|\s?\\(?:times|cdot)\s?\d+(?:\^\{?-?\d+\}?)?|\s?\\pi|\s?\\sqrt\{\d+\})"
    r"(?=\s?(?:\$|\\[)\]]|\.?$))"
)
_OTHER_AFTER = re.compile(
    rf"(?:[\s$,(*]|\\[)\]]|\\text\{{){{0,8}}(?:\. (?=O))?[oO]r[ }}]+(?:(?:{_DOUBT} \$?({_NUMBER}))"
    rf"|(?:\$|\\\()? ?(?:[a-z] ?= ?)?({_NUMBER}|more|less|fewer|greater|higher|lower)"
    r"(?= ?(?:\\\)|[$);\n]|[.,](?!\d)|$)))"
)
_WRONG = r"(?:'s|\ is|\ was)\ (?:\w+ly\ )?(?:wrong|incorrect|not\ (?:right|correct)|a\ mistake|an\ error)\b"
_RETRACTION = re.compile(
    rf"""
      \A[$\\)\]]*{_WRONG}
    | (?:\A[\s$\\)\].!,*—-]*|\b(?:but|wait|no|actually|hmm|oops)[\s,.!:—-]+)
        (?: (?:(?:that|this)(?:\ answer)?|which|my\ answer){_WRONG}
          | i\ (?:have\ )?made\ (?:a\ mistake|an\ error) | i\ was\ wrong | scratch\ that | i\ take\ that\ back )
    | \b(?:wait|actually|correction|no[,.]|sorry)[^.\n]{{0,40}}?(?:answer\ is|should\ be|it's|it\ is)
        [\ $]+(?P<instead>{_NUMBER})[\ $]*(?:\.(?!\d)|\n|$|,\ not)
    """,
    re.VERBOSE,
)
_CUES = ("<answer>", "answer is", "answers are", "answer:", "answer**:", "#### ")
_STATEMENT_END = re.compile(r"(?<![ap]\.m)\.(?:\s|$)|\n|</answer>|,? (?:because|since|which|so|as)\b")


class Box(NamedTuple):
    start: int
    end: int
    content: str


def _boxes(text: str) -> Iterator[Box]:
    """The boxes that hold something, last first. An unclosed one has an end of -1."""
    command = "\\boxed" if "\\boxed" in text else "\\fbox"
    limit, braces = len(text), 0
    for _ in range(MAX_BOXES):
        start = text.rfind(command, 0, limit)
        if start < 0:
            return
        opening = _OPENING.match(text, start + len(command), limit)
        box = None
        if opening and opening.lastindex:
            box = Box(start, opening.end(), opening[opening.lastindex].rstrip(".,"))
        elif opening:
            depth, box = 1, Box(start, -1, text[opening.end() : limit].strip())
            for brace in _BRACE.finditer(text, opening.end(), limit):
                braces += 1
                if braces > MAX_BRACES:
                    return
                depth += (brace[0] == "{") - (brace[0] == "}")
                if not depth:
                    box = Box(start, brace.end(), text[opening.end() : brace.start()].strip())
                    break
        if box and (len(box.content) > MAX_GAP or not _BLANK.fullmatch(box.content)):
            yield box
        limit = start


def _final_boxes(text: str) -> list[Box]:
    """The last box, and before it those that belong to the same answer, each after its joint."""
    boxes = _boxes(text)
    last = next(boxes, None)
    if last and last.end < 0:
        # Cut off: the box before still stands only if this one was repeating it.
        cut, last = last, next(boxes, None)
        if last and (last.end < 0 or not last.content.startswith(cut.content)):
            return []
    if not last:
        return []
    found = [last]
    for box in boxes:
        if box.end < 0 or found[0].start - box.end > MAX_GAP:
            break
        gap = " ".join(_GAP_DRESS.sub(" ", text[box.end : found[0].start]).split())
        for joint, pattern in _JOINTS.items():
            if match := pattern.fullmatch(gap):
                name = match.groupdict().get("name") or ""
                found[:0] = [box, Box(box.end, box.end, f"{joint} {name}".strip())]
                break
        else:
            break
    return found


def _with_usual_boxes(text: str) -> str:
    return text.replace(GLM_BOX[0], "\\boxed{").replace(GLM_BOX[1], "}") if "|" in text else text


def extract_boxed(response: str) -> str | None:
    """The content of the last box, or None."""
    boxes = _final_boxes(_with_usual_boxes(after_thinking(response)))
    return boxes[-1].content if boxes else None


def _in_context(answer: str, before: str, after: str) -> str | None:
    """The answer with the sign, operation or alternative beside its box; None if it is denied or taken back."""
    if before.endswith(_USUAL_BEFORE) and after in _USUAL_AFTER:
        return answer
    if _DENIAL_BEFORE.search(before):
        return None
    if len(after) > 3:
        retraction = _RETRACTION.search(after.lower().replace("’", "'"))
        if retraction and retraction["instead"] not in re.findall(_NUMBER, answer):
            return None
    if more := _MORE_AFTER.match(after):
        answer = f"({answer}){more[0]}"
    if sign := _SIGN_BEFORE.search(before):
        mark = r"\pm " if r"\pm" in sign[0] else "-"
        answer = mark + (answer if re.fullmatch(_NUMBER, answer) else f"({answer})")
    others = (_OTHER_BEFORE.search(before) if " or " in before else None), _OTHER_AFTER.match(after)
    return " \\text{ or } ".join([answer, *(other[other.lastindex or 0] for other in others if other)])


def boxed_answer(text: str) -> str | None:
    """What the last box claims, joined with its neighbours where they form one list or a hedge."""
    boxes = _final_boxes(text := _with_usual_boxes(text))
    if not boxes:
        return None
    parts, before = [box.content for box in boxes], text[max(0, boxes[0].start - 40) : boxes[0].start]
    if len(set(parts[::2])) == 1:
        parts = parts[-1:]
    elif name := _NAME_BEFORE.search(before[-20:]):
        parts.insert(0, name[1])
    return _in_context(" ".join(parts), before, text[boxes[-1].end : boxes[-1].end + MAX_AFTER])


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
    words = re.findall(r"(?<![\\\w{])[A-Za-z]{3,}(?![\w(])", text[:MAX_GAP])
    return 0 < len(text) <= MAX_GAP and "\n" not in text and "box" not in text and len(words) <= 1
