"""Find the boxes of a maths response, with what stands so close to one that it is part of its value."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from custom_metrics.english import THEREFORE, WordList
from custom_metrics.maths.demands import Demands
from custom_metrics.maths.words import EXTREMES, SCALE_ABROAD, SCALES, extremes_in
from custom_metrics.readers.candidates import Candidate, Firmness
from custom_metrics.readers.reasoning import after_thinking
from custom_metrics.readers.stance import MAX_BEFORE, changes_mind, speaks_against

MAX_BOXES = 64  # looked at, from the end
MAX_BRACES = 25_000  # and backslashes, in all of those boxes together
MAX_BLANK = 160  # characters of a box that holds only a placeholder

GLM_BOX = ("<|begin_of_box|>", "<|end_of_box|>")

_OPENING = re.compile(r"\s{0,8}\{|[ ]{1,8}(?![A-Za-z]{2,}\b)([^\s${}]{1,80})|(\d{1,80})")
_BRACE = re.compile(r"[\\{}](?:(?<=\\).)?", re.S)  # a brace, or an escaped character
_DEPTH = {"{": 1, "}": -1}
_PLACEHOLDER = r"(?i:your|final|answer|here|\\?_)"
_BLANK = re.compile(rf"(?:[\s{{}}.…?]|\\[,;! ]|\\q?quad|\\[lc]?dots|\\text|\\phantom\{{\w*\}}|{_PLACEHOLDER})*")
NUMBER = r"-?(?:\d+(?:[./]\d+)?|\\[dt]?frac\{\d+\}\{\d+\})"

_MARKUP = re.compile(r"\\(?:text\w*|mbox|q?quad|displaystyle|[,;! ()\[\]])|[${}*]")
_NAME = r"(?P<name>\\?[A-Za-z]+(?:_\w+)?(?:\(\w\))? ?=)?"
# What stands between two boxes of one answer, and how the parser is to join them.
_JOINTS = {
    r"\approx": re.compile(r"[,( ]*(?:or |which is |i\.e\.,? )?(?:\\approx|≈|approximately|about|roughly)"),
    r"\text{ or }": re.compile(r"[/•-]?|\d[.)]"),  # a slash, a bullet, or no words at all as between two displays
    ",": re.compile(rf"(?:[a-z]+ ?){{0,2}}?(?:[,;&](?: and\b)?|\band\b|as well as) ?{_NAME}"),
}
# " pens, and the number of books is ", or a label such as "Product:"
_NEXT_QUANTITY = re.compile(r"(?:(?!\. ).)*(?:,|\b(?:and|while|whereas)) (?:(?!\. ).)*|[\w -]{1,30}:")
_GOES_FURTHER = THEREFORE | WordList("or, answer, then, giving, gives, together, altogether, in total, in all")
_NAME_BEFORE = re.compile(r"(?:^|[\s$(\[])([A-Za-z](?:_\w+)?\s*=)[\s$]*$")
_NAMES_BEFORE = re.compile(r"(?<!\w)(\([a-z](?:, ?[a-z])+\))[ $\\)]*(?:=|is)[\s$\\(]*$")  # (x, y) =, but not f(x, y) =
_LABEL = re.compile(r"\w+(?:\([^()]*\))?")
_SIGN_BEFORE = re.compile(
    r"(?:(?:[$=]|\\[(\[])\s*(?:[-−]|\\pm)\s*|(?:^|[\s(])(?:[-−]|\\pm))$|\b(?:negative|minus) (?:\$|\\\( ?)?$"
)
# Here "negative" describes something else: "x is non-negative", "since the root is negative".
_DESCRIBES = re.compile(r"(?i)(?:\bnon[- ]?|\bnot (?:be )?|\b(?:since|because|as|if|when)\b[^,.]*)negative [ $\\(]*$")
_INSIDE_FORMULA = re.compile(  # is $2\boxed{4}$, or is $1+\boxed{4}$; but $16 = 2^{\boxed{4}}$ fills in a blank
    r"\bis:? (?:\$|\\\() ?(?:\d+ ?(?:\+|\^\{?|\\cdot|\\times)? ?|\\sqrt\{|\\d?frac\{(?:\w+\}\{)?)$"
)
_MORE_AFTER = re.compile(
    r"(?:\^\{?\d\}?|/\d+|\s?[-+]\s?\d+|\s?\\(?:times|cdot)\s?\d+(?:\^\{?-?\d+\}?)?|\s?\\pi|\s?\\sqrt(?:\d|\{\d+\})"
    r"|\s?\\[bp]?mod\s?\{?\d+\}?)"
    r"(?=\s?(?:\$|\\[)\]]|\.?$))"
)
_SCALE_AFTER = re.compile(
    rf"(?i)(?:[ $*]|\\[,; )]|\\text\{{){{0,8}}((?:{'|'.join(SCALES)})(?![a-z克米瓦卡焦])|{SCALE_ABROAD}\w*)"
)


class Box(NamedTuple):
    start: int
    end: int
    content: str
    is_closed: bool = True


def _boxes(text: str) -> Iterator[Box]:
    """The boxes that hold something, last first."""
    command = next((each for each in ("\\boxed", "\\fbox") if each in text), "\\framebox")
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
            box = Box(start, limit, text[opening.end() : limit].strip(), is_closed=False)
            depth = 1
            for brace in _BRACE.finditer(text, opening.end(), limit):
                braces += 1
                if braces > MAX_BRACES:
                    return
                depth += _DEPTH.get(brace[0], 0)
                if not depth:
                    box = Box(start, brace.end(), text[opening.end() : brace.start()].strip())
                    break
        if box and (len(box.content) > MAX_BLANK or not _BLANK.fullmatch(box.content)):
            yield box
        limit = start


def with_usual_boxes(text: str) -> str:
    return text.replace(GLM_BOX[0], "\\boxed{").replace(GLM_BOX[1], "}") if "|" in text else text


def boxes_in(text: str) -> list[Box]:
    """The whole boxes, in order. A last one that was cut off voids them, unless it was repeating the one before."""
    boxes = list(_boxes(text))
    if boxes and not boxes[0].is_closed:
        cut = boxes.pop(0)
        if not boxes or not boxes[0].is_closed or not boxes[0].content.startswith(cut.content):
            return []
    return [box for box in reversed(boxes) if box.is_closed]


def ends_inside_a_box(text: str) -> bool:
    last = next(_boxes(text), None)
    return last is not None and not last.is_closed


def extract_boxed(response: str) -> str | None:
    r"""The content of the last box that stands after the reasoning, or None.

    Args:
        response: What the model wrote.

    >>> extract_boxed(r"<think>\boxed{2}?</think> It is \boxed{3}.")
    '3'
    """
    boxes = boxes_in(with_usual_boxes(after_thinking(response)))
    return boxes[-1].content if boxes else None


def _joint(between: str, demands: Demands, boxes_so_far: int) -> str | None:
    r"""What joins two boxes, with the next one's name: ", y =" for `\boxed{1} and $y = \boxed{2}$`."""
    if len(between) > MAX_BEFORE:
        return None
    words = " ".join(_MARKUP.sub(" ", between).split())
    for joint, pattern in _JOINTS.items():
        if found := pattern.fullmatch(words):
            return f"{joint} {found.groupdict().get('name') or ''}".strip()
    if _GOES_FURTHER.is_in(words) or changes_mind(words, None) or speaks_against(words):
        return None
    is_another_quantity = demands.asks_for_several and _NEXT_QUANTITY.fullmatch(words)
    return "," if is_another_quantity or boxes_so_far < len(demands.notation.asked) else None


def _as_labelled(text: str, boxes: list[Box], asked: list[str]) -> str | None:
    """The list that the boxes give, where the words before each say which quantity it is."""
    by_label = {}
    for box in boxes:
        lead_in = _MARKUP.sub(" ", text[max(0, box.start - MAX_BEFORE) : box.start].rpartition("\\boxed")[2])
        labels = [each for each in _LABEL.findall(lead_in) if each in asked or each.lower() in {*asked, *EXTREMES}]
        by_label[labels[-1] if labels else ""] = box.content
    if len(boxes) == 2 and len(extremes_in(" ".join(by_label).lower())) == 2:
        return ", ".join(rf"\text{{{label}}} = {content}" for label, content in by_label.items())
    in_turn = [by_label.get(name) or by_label.get(name.capitalize()) for name in asked]
    return ", ".join(filter(None, in_turn)) if all(in_turn) and len(in_turn) == len(boxes) else None


def _listed(text: str, boxes: list[Box], joints: list[str], asked: list[str]) -> str:
    """What several boxes say together. One value twice is a repeat, unless it is for two unknowns."""
    if set(joints) == {","} and (labelled := _as_labelled(text, boxes, asked)):
        return labelled
    value, end = boxes[0].content, boxes[-1].end
    is_a_series = joints[0] == "," and "\n" not in text[boxes[0].end : boxes[1].start]
    is_one_each = is_a_series and (len(boxes) == len(asked) or "respectively" in text[end : end + 20])
    if is_one_each or "=" in joints[0] or any(box.content != value for box in boxes):
        if name := _NAME_BEFORE.search(text[max(0, boxes[0].start - 20) : boxes[0].start]):
            value = f"{name[1]} {value}"
        for joint, box in zip(joints, boxes[1:], strict=True):
            value += f" {joint} {box.content}"
    return value


def _candidate(text: str, boxes: list[Box], joints: list[str], demands: Demands) -> Candidate[str]:
    start, end = boxes[0].start, boxes[-1].end
    before = text[max(0, start - 40) : start]
    if _INSIDE_FORMULA.search(before):
        return Candidate(None, start, end, Firmness.BOXED)
    value = _listed(text, boxes, joints, demands.notation.asked) if joints else boxes[0].content
    if "," in value and "=" not in value and (names := _NAMES_BEFORE.search(before)):
        value = f"{names[1]} = {value}"
    if more := _MORE_AFTER.match(text, end):
        value, end = f"({value}){more[0]}", more.end()
    if scale := _SCALE_AFTER.match(text, end):
        value, end = rf"{value} \text{{ {scale[1].lower()}}}", scale.end()
    sign = _SIGN_BEFORE.search(before)
    if sign and not _DESCRIBES.search(before):
        mark = r"\pm " if r"\pm" in sign[0] else "-"
        value = mark + (value if re.fullmatch(NUMBER, value) else f"({value})")
    return Candidate(value, start, end, Firmness.BOXED)


def boxed_candidates(text: str, boxes: list[Box], demands: Demands) -> Iterator[Candidate[str]]:
    """A candidate for each box, or for several that form a list."""
    listed = [boxes[0]]
    joints: list[str] = []
    for box in boxes[1:]:
        if joint := _joint(text[listed[-1].end : box.start], demands, len(listed)):
            listed.append(box)
            joints.append(joint)
        else:
            yield _candidate(text, listed, joints, demands)
            listed, joints = [box], []
    yield _candidate(text, listed, joints, demands)


def is_only_an_answer(text: str) -> bool:
    """Whether a text is as short as `3/4` or `Paris`, with no box, sentence or working around it."""
    words = re.findall(r"(?<![\\\w{])[A-Za-z]{3,}(?![\w(])", text[:MAX_BLANK])
    return 0 < len(text) <= MAX_BLANK and "\n" not in text and "box" not in text and len(words) <= 1
